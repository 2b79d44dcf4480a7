/* Names for the data that samples access, and for the instructions that do. */
#ifndef TALLY_REPORT_MODEL_DATA_H
#define TALLY_REPORT_MODEL_DATA_H

#include "report/model/view.h"
#include "sample/data_note.h"

/* All zero if the sample has none. */
static inline bool report_data_note(const struct report *report, const struct tally_sample *sample,
                                    struct data_note *note)
{
    return data_note_read(note, tally_samples_event(report->samples, sample->event), sample);
}

/*
 * What lies at the sample's data address, or another in its cache line. A heap object is named by
 * where it was allocated, as in "make_grid (grid.c:41)". NULL if nothing is known.
 */
const struct symbol_name *report_data_name(struct report *report, const struct sample_point *point,
                                           uint64_t address);
/* "NAME:NUMBER", whatever keys the report has; or NULL. For code that was inlined from the standard
 * library of C++ or Rust, such as an atomic's, it is the line that uses it. */
const char *report_source_line(struct report *report, struct site *site);

#endif
