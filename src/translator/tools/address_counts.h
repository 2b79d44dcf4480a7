/* Counts by address and event. Neighbouring addresses share a row, since code comes in runs. */
#ifndef TALLY_TRANSLATOR_TOOLS_ADDRESS_COUNTS_H
#define TALLY_TRANSLATOR_TOOLS_ADDRESS_COUNTS_H

#include "translator/support/table.h"
#include "translator/tools/ring.h"

struct address_counts {
    struct table rows;
    uint32_t event_count;
    struct count_row *last_row;
};

struct address_counts address_counts_make(uint32_t event_count);
/* The address's count of each event, until the next call. NULL without memory. */
int64_t *address_counts_at(struct address_counts *counts, guest_address address);
/* Moves those within the range into the ring. */
void address_counts_hand_over(struct address_counts *counts, struct soft_range range,
                              const struct sample_origin *origin);
/* Adds those of `from`, and zeroes them there. False without memory. */
bool address_counts_move(struct address_counts *into, struct address_counts *from);
void address_counts_clear(struct address_counts *counts);

#endif
