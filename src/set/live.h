/* What a recorder needs of a live iterator beyond <tally/sample.h>. */
#ifndef TALLY_SET_LIVE_H
#define TALLY_SET_LIVE_H

#include "backend/sampling.h"

/* The kernel's events behind the iterator; none if its samples come from another backend. */
size_t live_perf_streams(struct tally_samples *samples, const struct perf_stream **streams);
/* Whether records of what existed at the open are still to come through the iterator. */
bool live_has_snapshot_records(const struct tally_samples *samples);
/* After those, and where there are streams, this can take the iterator's place. */
const struct perf_event_header *live_next_perf_record(struct tally_samples *samples);

#endif
