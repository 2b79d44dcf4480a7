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

/* Where a function starts. */
struct function_home {
    uint64_t address;
    const char *file;
    uint32_t line;
};

struct callgrind_writer {
    struct report *report;
    FILE *file;
    const struct function_home *homes;
    const char *source; /* the file that the next line is taken to be in */
    struct interner names[NAME_KINDS];
};

/* A name is written once, and is a number from then on. */
static void write_name(struct callgrind_writer *writer, const char *key, enum name_kind kind,
                       const char *name)
{
    size_t known = writer->names[kind].keys.count;
    size_t number = pool_intern(writer->report->pool, &writer->names[kind], name, strlen(name));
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
    return (struct function_home){ symbols_code_address(report->symbols, site),
                                   path_of(report, site, frame), frame->line };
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

/* The costs of one site, one for each of its events in their order. */
struct site_events {
    const struct site_cost *const *costs;
    size_t count;
};

/* What the site counted itself, or else in a callee. */
static void write_costs(const struct callgrind_writer *writer, struct site_events events,
                        const uint32_t *callee)
{
    struct report *report = writer->report;
    const struct site *site = events.costs[0]->site;
    fprintf(writer->file, "0x%" PRIx64 " %" PRIu32, symbols_code_address(report->symbols, site),
            site->frames->line);
    for (uint32_t event = 0, i = 0; i < events.count; event++) {
        struct weight weight = { 0 };
        if (events.costs[i]->event == event) {
            const struct site_cost *cost = events.costs[i++];
            const struct call_cost *call =
                callee ? site_cost_call(report->costs, cost, *callee) : NULL;
            weight = call ? call->inclusive : callee ? weight : cost->own;
        }
        fprintf(writer->file, " %" PRIu64, report_amount(report, event, weight));
    }
    fputc('\n', writer->file);
}

/* Nothing is written if an event before number `first` had the callee. */
static void write_call(struct callgrind_writer *writer, struct site_events events, size_t first,
                       uint32_t callee)
{
    const struct site_costs *costs = writer->report->costs;
    uint64_t calls = 0;
    for (size_t i = 0; i < events.count; i++) {
        const struct call_cost *call = site_cost_call(costs, events.costs[i], callee);
        if (call && i < first)
            return;
        /* In an exact call graph, each event has the same calls. */
        if (call)
            calls = call->calls + (report_is_exact(writer->report) ? 0 : calls);
    }
    const struct costed_function *function = &costs->functions.items[callee];
    const struct function_home *home = &writer->homes[callee];
    write_name(writer, "cob", OBJECT_NAMES, function->site->binary->path);
    /* callgrind_annotate shortens other paths but not this one, and would see two files. */
    if (home->file != writer->source)
        write_name(writer, "cfi", FILE_NAMES, home->file);
    write_name(writer, "cfn", FUNCTION_NAMES, function->title);
    /* Readers would take the cost of 0 calls for the caller's own. */
    fprintf(writer->file, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n", calls ? calls : 1,
            home->address, home->line);
    write_costs(writer, events, &callee);
}

static void write_site(struct callgrind_writer *writer, struct site_events events, const char *home)
{
    const struct call_cost *calls = writer->report->costs->calls.items;
    struct site *site = events.costs[0]->site;
    symbols_expand(writer->report->symbols, site);
    const char *path = path_of(writer->report, site, site->frames);
    if (path != writer->source)
        write_name(writer, path == home ? "fe" : "fi", FILE_NAMES, path);
    writer->source = path;
    bool has_own = false;
    for (size_t i = 0; i < events.count; i++)
        has_own |= events.costs[i]->own.samples != 0;
    if (has_own)
        write_costs(writer, events, NULL);
    for (size_t i = 0; i < events.count; i++)
        for (uint32_t next = events.costs[i]->last_call; next; next = calls[next - 1].earlier_call)
            write_call(writer, events, i, calls[next - 1].callee);
}

static void write_function(struct callgrind_writer *writer, size_t number)
{
    const struct costed_function *function = &writer->report->costs->functions.items[number];
    writer->source = writer->homes[number].file;
    fputc('\n', writer->file);
    write_name(writer, "ob", OBJECT_NAMES, function->site->binary->path);
    write_name(writer, "fl", FILE_NAMES, writer->source);
    write_name(writer, "fn", FUNCTION_NAMES, function->title);
    for (size_t first = 0, end = 0; first < function->cost_count; first = end) {
        while (end < function->cost_count &&
               function->costs[end]->site == function->costs[first]->site)
            end++;
        write_site(writer, (struct site_events){ function->costs + first, end - first },
                   writer->homes[number].file);
    }
}

void callgrind_write(struct report *report)
{
    const struct site_costs *costs = report->costs;
    struct function_home *homes = pool_alloc(report->pool, costs->functions.count, sizeof *homes);
    for (size_t i = 0; i < costs->functions.count; i++)
        homes[i] = home_of(report, &costs->functions.items[i]);
    struct callgrind_writer writer = { report, report->out->file, .homes = homes };
    write_head(report, writer.file);
    for (size_t i = 0; i < costs->functions.count; i++)
        write_function(&writer, i);
}
