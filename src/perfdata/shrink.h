/* Adding one of the kernel's samples, without the bulk of its copy of the stack. `user` is what
 * the decoder made of the record, and points into it. */
#ifndef TALLY_PERFDATA_SHRINK_H
#define TALLY_PERFDATA_SHRINK_H

#include "perfdata/bytes.h"

#include <tally/sample.h>

/* Drops the room that the kernel left beyond the end of the stack. */
void put_trimmed(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user);
/* Drops the copy and the registers, and appends `chain` to the call chain, which it must have. */
void put_unwound(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user, uint64_t sample_type, const uint64_t *chain,
                 size_t depth);

#endif
