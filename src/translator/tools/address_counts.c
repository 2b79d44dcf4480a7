#include "translator/tools/address_counts.h"

enum {
    ADDRESSES_IN_ROW = 16
};

struct count_row {
    struct table_key key; /* its first address */
    int64_t counts[];
};

struct address_counts address_counts_make(uint32_t event_count)
{
    size_t size = sizeof(struct count_row) + sizeof(int64_t) * ADDRESSES_IN_ROW * event_count;
    return (struct address_counts){ .rows.row_size = size, .event_count = event_count };
}

int64_t *address_counts_at(struct address_counts *counts, guest_address address)
{
    const struct table_key key = { address - address % ADDRESSES_IN_ROW, 0 };
    struct count_row *row = counts->last_row;
    if (!row || row->key.first != key.first)
        row = table_find(&counts->rows, key);
    if (!row && !(row = table_add(&counts->rows, key)))
        return NULL;
    counts->last_row = row;
    return &row->counts[address % ADDRESSES_IN_ROW * counts->event_count];
}

void address_counts_hand_over(struct address_counts *counts, struct soft_range range,
                              const struct sample_origin *origin)
{
    for (size_t number = 0; number < counts->rows.count; number++) {
        struct count_row *row = table_row(&counts->rows, number);
        if (!range_holds(range, row->key.first))
            continue;
        for (uint32_t i = 0; i < ADDRESSES_IN_ROW * counts->event_count; i++) {
            /* One below zero takes back what a running thread had counted ahead, and so waits. */
            if (row->counts[i] <= 0)
                continue;
            struct soft_sample sample = { .address = row->key.first + i / counts->event_count,
                                          .trigger = (uint8_t)(i % counts->event_count),
                                          .role = SOFT_ADDRESS_COUNT,
                                          .count = (uint64_t)row->counts[i] };
            ring_put_from(origin, &sample, NULL, NULL);
            row->counts[i] = 0;
        }
    }
}

bool address_counts_move(struct address_counts *into, struct address_counts *from)
{
    for (size_t number = 0; number < from->rows.count; number++) {
        struct count_row *row = table_row(&from->rows, number);
        int64_t *sums = address_counts_at(into, row->key.first);
        if (!sums)
            return false;
        for (uint32_t i = 0; i < ADDRESSES_IN_ROW * from->event_count; i++) {
            sums[i] += row->counts[i];
            row->counts[i] = 0;
        }
    }
    return true;
}

void address_counts_clear(struct address_counts *counts)
{
    table_free(&counts->rows);
    counts->last_row = NULL;
}
