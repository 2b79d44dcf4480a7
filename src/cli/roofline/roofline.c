/* tally roofline: a command's functions and regions against this machine's ceilings. */
#include "backend/soft/settings.h"
#include "base/cpus.h"
#include "cli/options.h"
#include "cli/roofline/model.h"

#include <stdlib.h>
#include <string.h>

/* After those of enum format. */
enum {
    FORMAT_SVG = FORMAT_CSV + 1,
    FORMAT_HTML,
};

static const char *join_words(struct arena *arena, char *const *words)
{
    size_t size = 0;
    for (char *const *word = words; *word; word++)
        size += strlen(*word) + 1;
    char *text = size ? arena_alloc(arena, size, 1) : NULL;
    for (char *end = text; text && *words; words++)
        end = stpcpy(stpcpy(end, *words), words[1] ? " " : "");
    return text;
}

static int measure(struct roofline *roofline, char *const *command, unsigned threads, bool afresh,
                   struct tally_error *why)
{
    roofline->command = join_words(&roofline->arena, command);
    int status = soft_settings_parse(&roofline->config, roofline->settings, NULL, why);
    if (status == 0 && *command)
        status = roofline_run(roofline, command, why);
    if (status < 0)
        return status;
    threads = roofline_choose(roofline, threads);
    status = ceilings_get(&roofline->ceilings, threads, afresh, why);
    for (size_t i = 0; status == 0 && i < roofline->rows.count && !roofline->single.threads; i++)
        if (roofline->rows.items[i].threads < threads)
            status = ceilings_get(&roofline->single, 1, afresh, why);
    if (status == 0)
        roofline_place(roofline);
    return status == 0 && roofline->arena.exhausted ? fail_memory(why) : status;
}

static int print(const void *roofline, size_t format, const struct output *out,
                 struct tally_error *why)
{
    if (format == FORMAT_TABLE)
        return roofline_print_table(roofline, out, why);
    if (format >= FORMAT_SVG)
        roofline_print_chart(roofline, out, format == FORMAT_HTML);
    else
        roofline_print_data(roofline, out, format == FORMAT_CSV);
    return 0;
}

static int run(struct command_line *line)
{
    struct roofline roofline = { .notes.arena = &roofline.arena };
    const char *chart = NULL;
    uint64_t threads = 0;
    bool remeasure = false;
    const struct option_spec specs[] = {
        { "chart", .text = &chart },
        { "set", .settings = &roofline.settings },
        { "threads", .number = &threads, 1, CPUS_MOST },
        { "remeasure", .flag = &remeasure },
        { 0 },
    };
    options_parse(line, specs, NULL);
    if (threads > ceilings_cpu_count())
        return complain("--threads is at most %u, the number of CPUs that tally may run on",
                        ceilings_cpu_count());
    const char *ending = chart ? strrchr(chart, '.') : NULL;
    size_t chart_format = ending && strcasecmp(ending, ".svg") == 0 ? FORMAT_SVG : FORMAT_HTML;
    /* A chart in a file comes with the table. */
    if (line->format >= FORMAT_SVG && line->output && output_stream_of(line->output) < 0) {
        option_require(!chart, "-o names a chart already; leave out --chart");
        chart = line->output;
        chart_format = line->format;
        line->output = NULL;
        line->format = FORMAT_TABLE;
    }
    option_require(!chart || !line->output || strcmp(chart, line->output) != 0,
                   "-o and --chart name the same file");
    option_check_output(chart);

    /* Opened first, so that a bad path shows before the runs. */
    struct output out, chart_out = { 0 };
    struct tally_error why;
    int status = output_open(&out, line->output, *line->operands ? stderr : stdout, &why);
    if (status == 0 && chart)
        status = output_open(&chart_out, chart, NULL, &why);
    if (status == 0)
        status = measure(&roofline, line->operands, (unsigned)threads, remeasure, &why);
    if (status == 0)
        status = publish_results(print, &roofline, line->format, &out, &why);
    if (status == 0 && chart)
        status = output_finish(&chart_out, print(&roofline, chart_format, &chart_out, &why), &why);
    output_discard(&out);
    output_discard(&chart_out);
    int own_status = exit_status_of(status, &why);
    free(roofline.rows.items);
    free(roofline.notes.list.items);
    arena_free(&roofline.arena);
    return roofline.exit_status ? roofline.exit_status : own_status;
}

static const char help[] =
    "usage: tally roofline [OPTIONS] [-- COMMAND [ARGUMENTS]]\n\n"
    "Tells whether memory, a cache or computing bounds the command, each of its hot functions\n"
    "and each of its regions, and how near each comes to that bound. The command runs twice:\n"
    "natively for its times, and on the soft PMU, with its output hidden, for its FLOPs and\n"
    "traffic. Without a command, it shows this machine's ceilings.\n\n"
    "Ceilings:\n"
    "      --threads N        those of N threads; by default, of as many as the command uses\n"
    "      --remeasure        measure them again, though an earlier run has kept them\n"
    "Traffic:\n"
    "      --set KEY=VALUE    a cache of the model, as in llc=8m,16,64; by default this machine's\n"
    "Results:\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv, or a chart: svg or html\n"
    "      --chart FILE       write the chart as well: SVG if FILE ends in .svg, or else a page\n\n"
    "Exits with the command's status.\n\n"
    "Example:\n"
    "  tally roofline -o roofline.html -- ./solver\n";

const struct verb roofline_verb = {
    .name = "roofline",
    .summary = "whether memory or computing bounds each function, with a chart",
    .help = help,
    .formats = USUAL_FORMATS ",svg,html",
    .runs_command = true,
    .run = run,
};
