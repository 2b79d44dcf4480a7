/* The text of `perf script`, which Firefox Profiler, speedscope and flame-graph tools read. It has
 * a paragraph for each sample, so it is written while the recording is read. */
#include "output/safe_text.h"
#include "report/formats/formats.h"
#include "symbol/code.h"

#include <inttypes.h>

enum {
    COMM_WIDTH = 16
};

static void print_padded(FILE *file, const char *text, size_t width)
{
    size_t length = width ? safe_print(NULL, text) : 0;
    fprintf(file, "%*s", (int)(length < width ? width - length : 0), "");
    safe_print(file, text);
}

static void print_head(const struct report *report, const struct sample_point *point,
                       bool has_stack)
{
    const struct tally_sample *sample = point->sample;
    FILE *file = report->out->file;
    print_padded(
        file, point->thread->name ? point->thread->name : words_of(":%" PRId32, sample->tid).text,
        has_stack ? 0 : COMM_WIDTH);
    fprintf(file, " %5" PRId32 " ", sample->tid);
    if (sample->fields & TALLY_SAMPLE_CPU)
        fprintf(file, "[%03" PRId32 "] ", (int32_t)sample->cpu);
    fprintf(file, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", sample->time / 1000000000,
            sample->time / 1000 % 1000000, sample->period ? sample->period : 1);
    size_t widest = 0;
    for (size_t i = 0; report->samples->events.count > 1 && i < report->samples->events.count;
         i++) {
        size_t width = safe_print(NULL, report_event_name(report, i));
        widest = width > widest ? width : widest;
    }
    print_padded(file, report_event_name(report, sample->event), widest);
    fputs(": ", file);
}

/* `beyond` is 1 for a caller, whose site lies one byte before its return address. */
static void print_place(struct report *report, struct site *site, const struct symbol_name *name,
                        uint64_t beyond, bool inlined)
{
    FILE *file = report->out->file;
    struct code_extent extent;
    safe_print(file, name ? name->brief : UNKNOWN_NAME);
    if (name && symbols_code_extent(report->symbols, site, &extent))
        fprintf(file, "+0x%" PRIx64, site->offset + beyond - extent.offset);
    fputs(" (", file);
    safe_print(file, inlined ? "inlined" : site->binary->path);
    fputs(")\n", file);
}

static void print_stack(struct report *report, const struct sample_point *point)
{
    struct tally_symbols *symbols = report->symbols;
    report->truncated += symbols_stack(symbols, point->thread, point->sample) != UNWIND_COMPLETE;
    fputc('\n', report->out->file);
    for (size_t i = 0; i < symbols->stack.count; i++) {
        struct site *site = symbols->stack.items[i];
        bool is_real = site != &symbols->unknown.site && site != &symbols->truncated.site;
        bool was_interrupted = !i || (symbols->stack.items[i - 1]->binary->kind >= BINARY_KERNEL &&
                                      site->binary->kind < BINARY_KERNEL);
        uint64_t beyond = is_real && !was_interrupted;
        symbols_expand(symbols, site);
        for (size_t depth = 0; depth < site->frame_count; depth++) {
            fprintf(report->out->file, "\t%16" PRIx64 " ",
                    is_real || i ? site->offset + beyond : point->sample->address);
            print_place(report, site, site->frames[depth].name, beyond,
                        site->frames[depth].inlined);
        }
    }
    fputc('\n', report->out->file);
}

static void add(struct view *view __attribute__((unused)), struct report *report,
                const struct sample_point *point)
{
    bool has_stack = point->sample->fields & (TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE);
    print_head(report, point, has_stack);
    if (has_stack) {
        print_stack(report, point);
        return;
    }
    fprintf(report->out->file, " %16" PRIx64 " ", point->sample->address);
    print_place(report, point->site, symbols_function(report->symbols, point->site), 0, false);
}

void script_view_add(struct report *report)
{
    static const struct view view = { .add = add };
    report_add_view(report, &view, sizeof view);
}
