/* The forms in which a report is printed. */
#ifndef TALLY_REPORT_FORMATS_FORMATS_H
#define TALLY_REPORT_FORMATS_FORMATS_H

#include "output/grid.h"
#include "report/views/stacks.h"

/* Each is in the file that its name starts with. */
int table_write(struct report *report, struct tally_error *why);
void rows_write(struct report *report);
int folded_write(struct report *report, struct tally_error *why);
void folded_print_name(FILE *file, const char *name);
int pprof_write(struct report *report, struct tally_error *why);
void callgrind_write(struct report *report);
void script_view_add(struct report *report);
/* The lines that a table starts with. */
void table_write_heading(const struct report *report, bool with_events);

/* summary.c: what a report says about the recording as a whole. */
void summary_add_notes(struct report *report);
void summary_write_json(const struct report *report, struct data_writer *json);
/* "once" or "3 times". */
struct number summary_times(uint64_t count);
bool event_counts_time(const struct tally_sampled_event *event);

#endif
