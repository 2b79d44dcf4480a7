/* Where a process's regions go: to a file, to the `tally stat` above it, or to standard error. */
#ifndef TALLY_REGION_REPORT_H
#define TALLY_REGION_REPORT_H

#include "region/process.h"

/* A NULL pattern means TALLY_OUTPUT or, without that, a table on standard error. */
int report_now(const struct region_process *process, const char *pattern, struct tally_error *why);
void report_at_exit(const struct region_process *process);

#endif
