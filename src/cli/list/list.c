/* tally list. */
#include "cli/list/print.h"
#include "cli/verb.h"

#include <stdlib.h>

extern const struct verb list_verb;

static const char help[] =
    "usage: tally list [OPTIONS] [WORD...]\n\n"
    "Shows the events and metrics that can be counted here: each was opened to check.\n"
    "Every WORD must occur in the name, a mask or the description, or be the kind: generic,\n"
    "software, cache, sysfs, tracepoint, native, preset or metric. A WORD may hold * and ?.\n"
    "Tracepoints appear only in a search, and are tried only if it finds at most 40.\n\n"
    "  -a, --all              also what cannot be counted, with the reason\n"
    "  -v, --verbose          with masks, codes and formulas, as in a search\n"
    "      --pmu MODEL        another processor's: netburst, montecito, ibs, skl...\n"
    "      --supports WORDS   only events that can be combined with these, such as drange\n"
    "      --backend NAME     auto (the default), kernel, soft or registers\n" OUTPUT_HELP
        FORMAT_HELP "\n"
    "Example:\n"
    "  tally list --all tlb\n";

static const struct option options[] = {
    { "all", no_argument, NULL, 'a' },           { "verbose", no_argument, NULL, 'v' },
    { "pmu", required_argument, NULL, 'P' },     { "supports", required_argument, NULL, 'S' },
    { "backend", required_argument, NULL, 'B' }, { "format", required_argument, NULL, 'F' },
    { "output", required_argument, NULL, 'o' },  { 0 },
};

static int run_list(int argc, char **argv)
{
    struct tally_list_opts opts = { .size = sizeof opts };
    struct list_view view = { 0 };
    const char *format_name = NULL;
    const char *output = NULL;
    for (int option; (option = next_option(&list_verb, argc, argv, "avo:", options)) != -1;) {
        view.all |= option == 'a';
        view.detailed |= option == 'v';
        if (option == 'P')
            opts.pmu = optarg;
        else if (option == 'S')
            opts.supports = optarg;
        else if (option == 'B')
            opts.backend = option_backend(optarg);
        else if (option == 'F')
            format_name = optarg;
        else if (option == 'o')
            output = optarg;
    }
    enum format format = option_format(format_name, output);
    char *search = NULL;
    while (optind < argc)
        option_join(&search, argv[optind++]);
    opts.search = search;
    opts.kinds = search ? 0 : ~(uint32_t)TALLY_KIND_TRACEPOINT;
    view.detailed |= search != NULL;

    struct tally_error why;
    struct tally_list *list;
    int status = tally_list_open(&list, &opts, &why);
    view.list = list;
    if (status == 0)
        status = output_open(&view.out, output, stdout, &why);
    if (status == 0)
        status = list_print(&view, format, &why);
    if (status == 0)
        status = output_close(&view.out, &why);
    output_discard(&view.out);
    tally_list_close(list);
    free(search);
    return exit_status_of(status, &why);
}

const struct verb list_verb = {
    .name = "list",
    .summary = "show the events and metrics that can be counted",
    .help = help,
    .run = run_list,
};
