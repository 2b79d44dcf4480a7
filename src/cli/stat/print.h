/* stat's results in the three formats. */
#ifndef TALLY_CLI_STAT_PRINT_H
#define TALLY_CLI_STAT_PRINT_H

#include "cli/stat/options.h"
#include "cli/stat/tree.h"

/* The last measures of the whole program are its times, in this order. */
enum command_time {
    TIME_ELAPSED,
    TIME_USER, /* the command's, as its parent is told */
    TIME_SYSTEM,
    TIME_KINDS
};

/* Lasts over all the intervals of one call. */
struct stat_printer {
    const struct stat_options *options;
    struct output out;
    struct interner notes;
    struct outline outline; /* of the metrics */
    bool has_printed;
    uint64_t time_ns;      /* since the start, at the end of this interval */
    size_t passes;         /* how often the command ran for one result */
    bool has_exit_status;  /* there is a command, and it has ended */
    bool times_translated; /* the program ran translated while the times were taken */
};

static inline const struct measure *time_of(const struct result *result, enum command_time kind)
{
    return &result->whole.measures.items[result->whole.measures.count - TIME_KINDS + kind];
}

int stat_print_table(struct stat_printer *printer, const struct result *result,
                     struct tally_error *why);
int stat_print_json(const struct stat_printer *printer, const struct result *result,
                    struct tally_error *why);
void stat_print_csv(const struct stat_printer *printer, const struct result *result);

#endif
