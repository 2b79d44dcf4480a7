/* Stores one of the kernel's samples in less room than its copy of the stack takes. `user` is the
 * decoded user state, and points into the record. */
#ifndef TALLY_PERFDATA_SHRINK_H
#define TALLY_PERFDATA_SHRINK_H

#include "perfdata/bytes.h"

#include <tally/sample.h>

/* Drops the room that the kernel left beyond the end of the stack. */
void put_trimmed(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user);
/* Drops the copy and the registers, and appends the call chain of `unwound` to the record's own. */
void put_unwound(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user, const void *stored_chain,
                 const struct tally_sample *unwound);

#endif
