/* Making a report as the command does it, for `report` and for `record --html`. */
#ifndef TALLY_CLI_REPORT_RUN_H
#define TALLY_CLI_REPORT_RUN_H

#include "report/report.h"

/* Writes to `path`, or to standard output for NULL; progress, notes and errors go to standard
 * error. Returns the exit status. */
int run_report(struct report_opts opts, const char *path);

#endif
