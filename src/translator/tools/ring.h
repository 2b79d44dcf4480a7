/* Records on their way from the program's threads, in any process, to one reader. */
#ifndef TALLY_TRANSLATOR_TOOLS_RING_H
#define TALLY_TRANSLATOR_TOOLS_RING_H

#include "translator/support/sys.h"

enum {
    RING_CELLS = 8192
};

/* Starts as zeros. */
struct soft_ring {
    atomic_bool waits; /* for room, where the reader is another process; otherwise it drops */
    _Atomic uint64_t claimed;
    _Atomic uint64_t taken;
    _Atomic uint64_t lost;
    uint64_t stuck_since; /* when the reader first found the next cell unfinished */
    struct {
        _Atomic uint64_t sequence; /* the position, plus one, once the record is whole */
        struct soft_record record;
    } cells[RING_CELLS];
};

/* Stamps the record with the time and the calling thread. */
void ring_put(struct soft_ring *ring, struct soft_record *record);
/* Also hands over how many records were dropped since the last call. */
bool ring_take(struct soft_ring *ring, struct soft_record *record, uint64_t *lost);

#endif
