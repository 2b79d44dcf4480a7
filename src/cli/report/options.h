/* The options with which report, annotate and diff choose samples and find names. */
#ifndef TALLY_CLI_REPORT_OPTIONS_H
#define TALLY_CLI_REPORT_OPTIONS_H

#include "base/array.h"
#include "cli/options.h"
#include "report/model/options.h"

#define FILTERS_HELP                                                                               \
    "Filters, as in tally report:\n"                                                               \
    "  -e, --event, --comm, --pid, --tid, --cpu, --dso, --symbol LIST\n"                           \
    "      --where KEY=LIST, --time FROM-TO, --frames LIST\n"
#define NAMES_HELP                                                                                 \
    "      --symfs DIR        look for all files below this folder\n"                              \
    "      --debug-dir DIR    look for debug files here first\n"                                   \
    "      --kallsyms FILE    a copy of the recorded kernel's /proc/kallsyms\n"

/* Start with all zero, and free filters.items afterwards. */
struct report_request {
    struct report_opts opts;
    ARRAY(struct report_filter) filters;
};

/* Parses those options and the verb's own, whose `take` functions get the request. */
void report_request_parse(struct report_request *request, struct command_line *line,
                          const struct option_spec *own);
void report_add_filter(struct report_request *request, const char *key, const char *patterns);
/* The `take` functions of --input and --source-dir. */
void report_take_path(void *request, const char *path);
void report_take_source_folder(void *request, const char *path);

#endif
