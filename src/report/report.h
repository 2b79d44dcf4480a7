/*
 * Makes a report in one pass over a recording. The parts, each of which uses only those before it:
 *
 *   model/     what samples are grouped and filtered by, their totals, and the tables that result
 *   views/     add the samples up into tables or stacks; ibs/ has the views of AMD IBS
 *   annotate/  one function's instructions, loops and source lines, with their counts
 *   formats/   print those
 *   html/      makes the data of the HTML page; page/ is its script and style
 *   listing/   prints annotations
 *
 * diff/ compares two reports. If memory runs out, these calls exit (see model/pool.h).
 */
#ifndef TALLY_REPORT_REPORT_H
#define TALLY_REPORT_REPORT_H

#include "output/output.h"
#include "report/model/options.h"

struct report;

/* Checks the options and opens the recording. They must last until the close. */
int report_open(struct report **report, const struct report_opts *opts, struct tally_error *why);
/* Damage in the recording is no failure here: it makes the report partial. Only a view with a
 * row for each sample writes to `out` before report_write. */
int report_read(struct report *report, const struct output *out, struct tally_error *why);
int report_write(struct report *report, struct tally_error *why);
/* What cut the report short, or NULL. */
const char *report_damage(const struct report *report);
/* What else its reader should know. NULL past the last. */
const char *report_note_at(const struct report *report, size_t index);
/* Accepts NULL. */
void report_close(struct report *report);

#endif
