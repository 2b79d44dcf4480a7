/* tally roofline: a command's functions and regions against this machine's ceilings. */
#include "backend/soft/settings.h"
#include "base/cpus.h"
#include "cli/options.h"
#include "cli/roofline/print.h"
#include "cli/roofline/runs.h"

#include <stdlib.h>
#include <string.h>

/* After those of enum format. */
enum {
    FORMAT_SVG = FORMAT_CSV + 1,
    FORMAT_HTML,
};

struct roofline_options {
    char **command;
    uint64_t threads;
    bool remeasure;
    const char *chart;
    const char *settings;
};

static const char *join_words(struct arena *arena, char *const *words)
{
    const char *text = *words;
    while (text && *++words && strlen(text) < 4096)
        text = arena_printf(arena, "%s %s", text, *words);
    return text;
}

static int measure(struct roofline *roofline, const struct roofline_options *options,
                   struct tally_error *why)
{
    roofline->command = join_words(&roofline->arena, options->command);
    roofline->settings = options->settings;
    struct soft_config config;
    int status = soft_settings_parse(&config, options->settings, NULL, why);
    memcpy(roofline->caches, config.geometry, sizeof roofline->caches);
    if (status == 0 && *options->command)
        status = roofline_run(roofline, options->command, why);
    if (status < 0)
        return status;
    unsigned threads = roofline_choose(roofline, (unsigned)options->threads);
    status = ceilings_get(&roofline->ceilings, threads, options->remeasure, why);
    for (size_t i = 0; status == 0 && i < roofline->pieces.count && !roofline->single.threads; i++)
        if (roofline->pieces.items[i].threads < threads)
            status = ceilings_get(&roofline->single, 1, options->remeasure, why);
    if (status == 0)
        roofline_place(roofline);
    return status;
}

static int print(const struct roofline *roofline, const struct output *out, size_t format,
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

static size_t chart_format(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcasecmp(ending, ".svg") == 0 ? FORMAT_SVG : FORMAT_HTML;
}

static int run(struct command_line *line)
{
    struct roofline_options options = { 0 };
    const struct option_spec specs[] = {
        { "chart", .text = &options.chart },
        { "set", .settings = &options.settings },
        { "threads", .number = &options.threads, 1, CPUS_MOST },
        { "remeasure", .flag = &options.remeasure },
        { 0 },
    };
    options_parse(line, specs, NULL);
    options.command = line->operands;
    if (options.threads > ceilings_cpu_count())
        return complain("--threads is at most %u, the number of CPUs that tally may run on",
                        ceilings_cpu_count());
    /* A chart in a file comes with the table. */
    bool is_chart =
        line->format >= FORMAT_SVG && output_stream_of(line->output ? line->output : "-") < 0;
    option_require(!is_chart || !options.chart, "-o names a chart already; leave out --chart");
    const char *paths[] = { is_chart ? NULL : line->output,
                            is_chart ? line->output : options.chart };
    const size_t formats[] = { is_chart ? FORMAT_TABLE : line->format,
                               options.chart ? chart_format(options.chart) : line->format };
    option_require(!paths[0] || !paths[1] || strcmp(paths[0], paths[1]) != 0,
                   "-o and --chart name the same file");

    /* Opened first, so that a bad path shows before the runs. */
    struct output outputs[COUNT_OF(paths)];
    struct tally_error why;
    size_t count = 0;
    int status = 0;
    for (; status == 0 && count < (paths[1] ? 2U : 1U); count += status == 0) {
        option_check_output(paths[count]);
        status =
            output_open(&outputs[count], paths[count], *options.command ? stderr : stdout, &why);
    }
    struct roofline roofline = { .notes.arena = &roofline.arena };
    if (status == 0)
        status = measure(&roofline, &options, &why);
    for (size_t i = 0; i < count; i++)
        status = output_finish(
            &outputs[i], status ? status : print(&roofline, &outputs[i], formats[i], &why), &why);
    int own_status = exit_status_of(status, &why);
    free(roofline.pieces.items);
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
