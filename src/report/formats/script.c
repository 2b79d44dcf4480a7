/* The text of `perf script`, which Firefox Profiler, speedscope and flame-graph tools read. It has
 * a paragraph for each sample, so it is written while the recording is read. */
#include "output/safe_text.h"
#include "report/formats/formats.h"
#include "report/model/stack.h"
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

enum place_form {
    PLACE_ALONE,       /* the end of a sample's line */
    PLACE_INTERRUPTED, /* lines of a stack */
    PLACE_CALLER,      /* the same, but its site lies one byte before the address that is shown */
    PLACE_FORMS
};

struct script_view {
    struct view view;
    struct map texts; /* by site and form */
};

static void print_frames(struct report *report, FILE *file, struct site *site, enum place_form form)
{
    uint64_t offset = site->offset + (form == PLACE_CALLER);
    struct code_extent extent;
    bool has_start = symbols_code_extent(report->symbols, site, &extent);
    symbols_expand(report->symbols, site);
    for (size_t i = form == PLACE_ALONE ? site->frame_count - 1 : 0; i < site->frame_count; i++) {
        const struct site_frame *frame = &site->frames[i];
        if (form != PLACE_ALONE)
            fprintf(file, "\t%16" PRIx64 " ", offset);
        safe_print(file, frame->name ? frame->name->brief : UNKNOWN_NAME);
        if (frame->name && has_start)
            fprintf(file, "+0x%" PRIx64, offset - extent.offset);
        fputs(" (", file);
        safe_print(file, frame->inlined ? "inlined" : site->binary->path);
        fputs(")\n", file);
    }
}

static void print_place(struct script_view *script, struct report *report, struct site *site,
                        enum place_form form)
{
    uint64_t key = (uint64_t)site->number * PLACE_FORMS + form;
    const char *text = map_get_pointer(&script->texts, key);
    if (!text) {
        struct pool_text made;
        print_frames(report, pool_text_begin(&made), site, form);
        text = pool_text_end(report->pool, &made);
        pool_put(report->pool, &script->texts, key, (uintptr_t)text);
    }
    fputs_unlocked(text, report->out->file);
}

static void print_stack(struct script_view *script, struct report *report,
                        const struct sample_point *point)
{
    struct tally_symbols *symbols = report->symbols;
    struct sample_stack stack = report_stack(report, point);
    report->truncated += stack.end != UNWIND_COMPLETE;
    fputc('\n', report->out->file);
    for (size_t i = 0; i < stack.depth; i++) {
        struct site *site = stack.sites[i];
        bool is_real = site != &symbols->unknown.site && site != &symbols->truncated.site;
        bool was_interrupted = !i || report_has_call_graph(report) ||
                               (stack.sites[i - 1]->binary->kind >= BINARY_KERNEL &&
                                site->binary->kind < BINARY_KERNEL);
        if (!i && site == &symbols->unknown.site)
            fprintf(report->out->file, "\t%16" PRIx64 " " UNKNOWN_NAME " (" UNKNOWN_NAME ")\n",
                    point->sample->address);
        else
            print_place(script, report, site,
                        is_real && !was_interrupted ? PLACE_CALLER : PLACE_INTERRUPTED);
    }
    fputc('\n', report->out->file);
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct script_view *script = (struct script_view *)view;
    bool has_stack = point->sample->fields & (TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE);
    print_head(report, point, has_stack);
    if (has_stack) {
        print_stack(script, report, point);
        return;
    }
    fprintf(report->out->file, " %16" PRIx64 " ", point->sample->address);
    print_place(script, report, point->site, PLACE_ALONE);
}

void script_view_add(struct report *report)
{
    static const struct view view = { .add = add };
    report_add_view(report, &view, sizeof(struct script_view));
}
