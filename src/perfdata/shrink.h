/* Adding one of the kernel's samples, without the bulk of its copy of the stack. `user` is what
 * the decoder made of the record, and points into it. */
#ifndef TALLY_PERFDATA_SHRINK_H
#define TALLY_PERFDATA_SHRINK_H

#include "perfdata/bytes.h"

#include <tally/sample.h>

/* Drops the room that the kernel left beyond the end of the stack. */
void put_trimmed(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user);
/* Drops the copy and the registers, and appends the call chain of `unwound` to the record's own. */
void put_unwound(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user, uint64_t sample_type,
                 const struct tally_sample *unwound);

#endif
