/* The format of Valgrind's Callgrind, which KCachegrind and callgrind_annotate read. */
#include "base/text.h"
#include "output/safe_text.h"
#include "report/formats/formats.h"
#include "report/views/site_costs.h"
#include "symbol/code.h"

#include <inttypes.h>
#include <string.h>

#define NO_FILE "???"

enum name_kind {
    OBJECT_NAMES,
    FILE_NAMES,
    FUNCTION_NAMES,
    NAME_KINDS
};

struct callgrind_writer {
    struct report *report;
    FILE *file;
    struct interner names[NAME_KINDS];
};

/* Where a function starts. */
struct function_home {
    uint64_t address;
    const char *file;
    uint32_t line;
};

/* A name is written once, and is a number from then on. */
static void write_name(struct callgrind_writer *writer, const char *key, enum name_kind kind,
                       const char *name)
{
    size_t known = writer->names[kind].keys.count;
    size_t number = intern(&writer->names[kind], name, strlen(name));
    writer->report->arena.exhausted |= number == INTERN_FAILED;
    fprintf(writer->file, "%s=(%zu)%s", key, number + 1, number == known ? " " : "");
    if (number == known)
        safe_print(writer->file, *name ? name : NO_FILE);
    fputc('\n', writer->file);
}

static const char *path_of(struct report *report, const struct site *site,
                           const struct site_frame *frame)
{
    return frame->file ? symbols_source_path(report->symbols, site, frame->file) : NO_FILE;
}

static struct function_home home_of(struct report *report, const struct costed_function *function)
{
    struct code_extent extent;
    struct site *site = function->site;
    if (symbols_code_extent(report->symbols, site, &extent))
        site = symbols_site_in(report->symbols, site->binary, extent.offset);
    symbols_expand(report->symbols, site);
    const struct site_frame *frame = &site->frames[site->frame_count - 1];
    return (struct function_home){ extent.address, path_of(report, site, frame), frame->line };
}

/* Its readers take only letters, digits and underscores. */
static void write_event_name(FILE *file, const char *name)
{
    for (const char *at = name; *at; at++)
        fputc(text_is_name_character(*at) && *at != '-' && *at != '.' ? *at : '_', file);
}

static void write_head(const struct report *report, FILE *file)
{
    const char *command = report->samples->origin.command;
    fputs("# callgrind format\nversion: 1\ncreator: tally " TALLY_VERSION "\ncmd: ", file);
    safe_print(file, command ? command : report->opts->path);
    fputs("\npositions: instr line\n", file);
    for (size_t i = 0; i < report->samples->events.count; i++) {
        const struct tally_sampled_event *event = report->samples->events.items[i];
        fputs("event: ", file);
        write_event_name(file, event->name);
        fputs(" : ", file);
        safe_print(file, event->name);
        fprintf(file, " (%s, %s%s)\n", tally_source_name(event->source),
                tally_quality_name(event->quality),
                report_is_counted(report, i) ? "" : ", sampled");
    }
    fputs("events:", file);
    for (size_t i = 0; i < report->samples->events.count; i++) {
        fputc(' ', file);
        write_event_name(file, report_event_name(report, i));
    }
    fputs("\nsummary:", file);
    for (size_t i = 0; i < report->samples->events.count; i++)
        fprintf(file, " %" PRIu64, report_amount(report, i, report_total(report, i)));
    fputc('\n', file);
}

/* Readers add up the lines of one place, so each event can have a line of its own. */
static void write_cost(const struct callgrind_writer *writer, const struct site_cost *cost,
                       struct weight weight)
{
    struct report *report = writer->report;
    fprintf(writer->file, "0x%" PRIx64 " %" PRIu32,
            symbols_code_address(report->symbols, cost->site), cost->site->frames->line);
    for (uint32_t event = 0; event < cost->event; event++)
        fputs(" 0", writer->file);
    fprintf(writer->file, " %" PRIu64 "\n", report_amount(report, cost->event, weight));
}

static void write_function(struct callgrind_writer *writer, const struct function_home *homes,
                           size_t number)
{
    const struct site_costs *costs = writer->report->costs;
    const struct costed_function *function = &costs->functions.items[number];
    const char *file = homes[number].file;
    fputc('\n', writer->file);
    write_name(writer, "ob", OBJECT_NAMES, function->site->binary->path);
    write_name(writer, "fl", FILE_NAMES, file);
    write_name(writer, "fn", FUNCTION_NAMES, function->title);
    for (size_t i = 0; i < function->cost_count; i++) {
        const struct site_cost *cost = function->costs[i];
        symbols_expand(writer->report->symbols, cost->site);
        const char *path = path_of(writer->report, cost->site, cost->site->frames);
        if (path != file)
            write_name(writer, path == homes[number].file ? "fe" : "fi", FILE_NAMES, file = path);
        if (cost->own.samples)
            write_cost(writer, cost, cost->own);
        for (uint32_t next = cost->last_call; next;) {
            const struct call_cost *call = &costs->calls.items[next - 1];
            const struct costed_function *callee = &costs->functions.items[call->callee];
            write_name(writer, "cob", OBJECT_NAMES, callee->site->binary->path);
            write_name(writer, "cfi", FILE_NAMES, homes[call->callee].file);
            write_name(writer, "cfn", FUNCTION_NAMES, callee->title);
            fprintf(writer->file, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n", call->calls,
                    homes[call->callee].address, homes[call->callee].line);
            write_cost(writer, cost, call->inclusive);
            next = call->earlier_call;
        }
    }
}

int callgrind_write(struct report *report, struct tally_error *why)
{
    const struct site_costs *costs = report->costs;
    struct callgrind_writer writer = { report, .file = report->out->file };
    struct function_home *homes =
        arena_alloc(&report->arena, costs->functions.count, sizeof *homes);
    if (!homes)
        return fail_memory(why);
    for (size_t i = 0; i < costs->functions.count; i++)
        homes[i] = home_of(report, &costs->functions.items[i]);
    write_head(report, writer.file);
    for (size_t i = 0; i < costs->functions.count; i++)
        write_function(&writer, homes, i);
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        interner_free(&writer.names[kind]);
    return 0;
}
