/* stat's results in the three formats. */
#ifndef TALLY_CLI_STAT_PRINT_H
#define TALLY_CLI_STAT_PRINT_H

#include "cli/stat/options.h"
#include "cli/stat/result.h"
#include "output/readings.h"
#include "results/collector.h"

/* Lasts over all the intervals of one call. */
struct printer {
    const struct stat_options *options;
    struct output out;
    struct footnotes notes;
    struct saved regions; /* those that the program has sent */
    bool has_printed;
    uint64_t time_ns;    /* since the start, at the end of this interval */
    size_t passes;       /* how often the command ran for one result */
    int exit_status;     /* the command's; -1 while it runs, or without one */
    bool times_inflated; /* the program ran translated while the times were taken */
    const char *hint;    /* how to get more, or NULL */
};

int print_table(struct printer *printer, const struct result *result, struct tally_error *why);
int print_json(const struct printer *printer, const struct result *result, struct tally_error *why);
void print_csv(const struct printer *printer, const struct result *result);

#endif
