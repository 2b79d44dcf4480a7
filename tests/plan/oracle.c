#include "plan/oracle.h"

#include <strings.h>

static const struct tsv *events_table;
static const struct tsv *escrs_table;
static uint64_t escrs_of[64];    /* by event */
static uint32_t counters_of[64]; /* by ESCR */

static void load(void)
{
    if (events_table)
        return;
    events_table = reference("events");
    escrs_table = reference("escrs");
    for (size_t escr = 0; escr < escrs_table->row_count; escr++) {
        counters_of[escr] = (uint32_t)tsv_bits(escrs_table, escr, "counters");
        const char *name = text_of(",%s,", tsv_text(escrs_table, escr, "name"));
        for (size_t event = 0; event < events_table->row_count; event++)
            if (strstr(text_of(",%s,", tsv_text(events_table, event, "escrs")), name))
                escrs_of[event] |= UINT64_C(1) << escr;
    }
}

static size_t row_of(const struct tsv *table, const char *name)
{
    size_t length = strcspn(name, ":");
    for (size_t row = 0; row < table->row_count; row++) {
        const char *known = tsv_text(table, row, "name");
        if (strlen(known) == length && strncasecmp(known, name, length) == 0)
            return row;
    }
    fail_msg("%s lacks %s", table->name, name);
}

size_t oracle_event(const char *name)
{
    load();
    return row_of(events_table, name);
}

static bool can_place(const size_t *events, size_t count, uint64_t escrs, uint32_t counters)
{
    if (!count)
        return true;
    for (uint64_t open = escrs & escrs_of[*events]; open; open &= open - 1) {
        int escr = __builtin_ctzll(open);
        for (uint32_t free = counters & counters_of[escr]; free; free &= free - 1)
            if (can_place(events + 1, count - 1, escrs & ~(UINT64_C(1) << escr),
                          counters & ~(free & -free)))
                return true;
    }
    return false;
}

/* Block by block, since no ESCR feeds two. */
bool oracle_fits(const size_t *events, size_t count, uint32_t counters)
{
    static const uint32_t blocks[] = { 0xf, 0xf0, 0xf00, 0x3f000 };
    load();
    for (size_t block = 0; block < COUNT_OF(blocks); block++) {
        size_t members[64];
        size_t size = 0;
        for (size_t i = 0; i < count; i++)
            if (counters_of[__builtin_ctzll(escrs_of[events[i]])] & blocks[block])
                members[size++] = events[i];
        if (!can_place(members, size, UINT64_MAX, counters))
            return false;
    }
    return true;
}

size_t oracle_fewest_passes(const size_t *events, size_t count, uint32_t counters)
{
    enum {
        MOST = 10
    };
    assert_true(count <= MOST);
    size_t fewest[1 << MOST] = { 0 };
    for (unsigned set = 1; set < 1U << count; set++) {
        size_t members[MOST];
        size_t size = 0;
        for (size_t i = 0; i < count; i++)
            if (set >> i & 1)
                members[size++] = events[i];
        fewest[set] = oracle_fits(members, size, counters) ? 1 : MOST + 1;
        for (unsigned part = (set - 1) & set; part; part = (part - 1) & set)
            if (fewest[part] + fewest[set & ~part] < fewest[set])
                fewest[set] = fewest[part] + fewest[set & ~part];
    }
    return fewest[(1U << count) - 1];
}

void assert_wired(const struct tally_pass *pass)
{
    uint64_t escrs = 0;
    uint32_t counters = 0;
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct tally_placement *placed = pass->events[i];
        size_t event = oracle_event(placed->event);
        size_t escr = row_of(escrs_table, placed->escr);
        assert_true((escrs_of[event] & ~escrs) >> escr & 1);
        assert_true((counters_of[escr] & ~counters) >> placed->counter & 1);
        escrs |= UINT64_C(1) << escr;
        counters |= 1U << placed->counter;
        assert_int_equal(register_at(pass, tsv_number(escrs_table, escr, "msr")) >> 25,
                         tsv_number(events_table, event, "event_select"));
        assert_int_equal(register_at(pass, 0x360U + (unsigned)placed->counter) >> 13 & 7,
                         tsv_number(events_table, event, "escr_select"));
    }
}
