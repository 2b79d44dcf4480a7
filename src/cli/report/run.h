/* Making a report as the command does it, for `report` and for `record --html`. */
#ifndef TALLY_CLI_REPORT_RUN_H
#define TALLY_CLI_REPORT_RUN_H

#include "report/report.h"

/* Writes to `path`, or to standard output for NULL; progress, notes and errors go to standard
 * error. Returns the exit status. */
int run_report(struct report_opts opts, const char *path);

/* Two of its steps, for a verb that reads `count` recordings. The output is no more readable to
 * others than any of them. */
int report_open_output(struct output *out, const char *path, const struct report_opts *opts,
                       size_t count, struct tally_error *why);
/* report_read, with a line of progress on a terminal. `opts` are those of the report. */
int report_read_visibly(struct report *report, struct report_opts *opts, const struct output *out,
                        struct tally_error *why);

#endif
