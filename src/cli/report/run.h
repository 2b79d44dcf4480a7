/* Making a report as the command does it, for `report` and for `record --html`. */
#ifndef TALLY_CLI_REPORT_RUN_H
#define TALLY_CLI_REPORT_RUN_H

#include "report/report.h"

/* Writes to `path`, or to standard output for NULL; progress, notes and errors go to standard
 * error. Returns the exit status. */
int run_report(struct report_opts opts, const char *path);

/* For a verb that reads `count` recordings. The output is no more readable to others than any of
 * them, and lasts until the exit, which removes it if it is unfinished. */
int report_open_output(struct output **out, const char *path, const struct report_opts *opts,
                       size_t count, struct tally_error *why);

#endif
