#include "report/model/ledger.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SLICES = 1 << 14,
    FEWEST_SLICES = 1 << 8, /* memory is not saved at the price of fewer */
    FIRST_MOST_WORDS = 6 << 20,
    RECENT_ENTRIES = 1 << 16,
};

struct ledger *ledger_open(struct report *report, size_t width, unsigned traits)
{
    if (report->opts->format != REPORT_HTML)
        return NULL;
    struct timeline *timeline = report->timeline;
    if (!timeline && (timeline = arena_alloc(&report->arena, 1, sizeof *timeline))) {
        keys_parse(&timeline->tracks.keys, "event,comm,pid,tid", NULL);
        keys_parse(&timeline->functions.keys, "dso,symbol", NULL);
        report->timeline = timeline;
    }
    struct ledger *ledger = arena_alloc(&report->arena, 1, sizeof *ledger);
    if (!timeline || !ledger || !array_push(&timeline->ledgers, ledger)) {
        report->arena.exhausted = true;
        return NULL;
    }
    *ledger = (struct ledger){ .width = width,
                               .traits = traits | LEDGER_ALL_DIGITS,
                               .most_words = FIRST_MOST_WORDS };
    return ledger;
}

static int by_place(const void *left, const void *right)
{
    const struct ledger_entry *a = left, *b = right;
    const uint64_t first[] = { a->slice, a->track, a->row, a->function, a->latency };
    const uint64_t second[] = { b->slice, b->track, b->row, b->function, b->latency };
    size_t i = 0;
    while (i + 1 < COUNT_OF(first) && first[i] == second[i])
        i++;
    return compare_counts(first[i], second[i]);
}

static void join(const struct ledger *ledger, struct ledger_entry *entry, const uint64_t *amounts)
{
    size_t sums = ledger->width - !!(ledger->traits & LEDGER_LAST_IS_MOST);
    for (size_t i = 0; i < sums; i++)
        sum_add(&entry->amounts[i], amounts[i]);
    if (sums < ledger->width && amounts[sums] > entry->amounts[sums])
        entry->amounts[sums] = amounts[sums];
}

/* Samples come in the order of time, so an equal entry is a recent one. If it is missed, the two
 * are joined when the ledger is compacted. There must be room for one more. */
static void book(struct ledger *ledger, const struct ledger_entry *place, const uint64_t *amounts)
{
    uint64_t hash = hash_word((uint64_t)place->track << 32 | place->row) ^
                    hash_word(place->latency << 32 | place->function) >> 1;
    uint32_t *recent = &ledger->recent[hash % RECENT_ENTRIES];
    size_t count = ledger_count(ledger);
    if (*recent && *recent <= count && by_place(ledger_at(ledger, *recent - 1), place) == 0) {
        join(ledger, ledger_at(ledger, *recent - 1), amounts);
        return;
    }
    struct ledger_entry *entry = ledger_at(ledger, count);
    *entry = *place;
    memmove(entry->amounts, amounts, ledger->width * sizeof *amounts);
    ledger->words.count += ledger_stride(ledger);
    *recent = (uint32_t)count + 1;
}

static void lengthen_slices(struct ledger *ledger, const struct timeline *timeline)
{
    size_t count = ledger_count(ledger);
    ledger->words.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct ledger_entry *entry = ledger_at(ledger, i);
        entry->slice =
            (uint32_t)((uint64_t)entry->slice >> (timeline->doublings - ledger->doublings));
        entry->function *= !!(ledger->traits & LEDGER_BY_FUNCTION);
        entry->latency *= !!(ledger->traits & LEDGER_BY_LATENCY);
        book(ledger, entry, entry->amounts);
    }
    ledger->doublings = timeline->doublings;
}

void ledger_compact(struct ledger *ledger, const struct timeline *timeline)
{
    lengthen_slices(ledger, timeline);
    size_t count = ledger_count(ledger), kept = 0, size = ledger_stride(ledger) * sizeof(uint64_t);
    if (count)
        qsort(ledger->words.items, count, size, by_place);
    for (size_t i = 0; i < count; i++) {
        if (kept && by_place(ledger_at(ledger, kept - 1), ledger_at(ledger, i)) == 0)
            join(ledger, ledger_at(ledger, kept - 1), ledger_at(ledger, i)->amounts);
        else
            memmove(ledger_at(ledger, kept++), ledger_at(ledger, i), size);
    }
    ledger->words.count = kept * ledger_stride(ledger);
}

/* Longer slices cannot help a ledger whose entries nearly all have rows of their own. */
static void make_room(struct ledger *ledger, struct timeline *timeline, uint64_t tick)
{
    while (tick >> timeline->doublings >= MOST_SLICES)
        timeline->doublings++;
    bool is_full = ledger->words.count >= ledger->most_words;
    if (is_full && tick >> timeline->doublings >= FEWEST_SLICES &&
        ledger_count(ledger) > 4 * ledger->rows.count)
        timeline->doublings++;
    if (ledger->doublings < timeline->doublings)
        lengthen_slices(ledger, timeline);
    if (is_full && ledger->words.count > ledger->most_words / 4 * 3)
        ledger->most_words *= 2;
}

static uint32_t row_of(struct ledger *ledger, struct report *report, uint64_t id)
{
    uint64_t number = map_get(&ledger->rows, id);
    if (!number)
        report->arena.exhausted |= !map_put(&ledger->rows, id, number = ledger->rows.count + 1);
    return (uint32_t)number - 1;
}

void ledger_add(struct ledger *ledger, struct report *report, const struct sample_point *point,
                uint64_t id, const uint64_t *amounts)
{
    if (!ledger)
        return;
    const struct tally_sample *sample = point->sample;
    struct timeline *timeline = report->timeline;
    if (timeline->sample != report->shown) {
        timeline->sample = report->shown;
        timeline->track = (uint32_t)key_groups_find(&timeline->tracks, report, point);
        timeline->function = 0;
    }
    bool by_function = ledger->traits & LEDGER_BY_FUNCTION;
    if (by_function && !timeline->function)
        timeline->function = (uint32_t)key_groups_find(&timeline->functions, report, point) + 1;
    bool is_timed = sample->fields & TALLY_SAMPLE_TIME && sample->time > report->first_time;
    uint64_t tick = is_timed ? (sample->time - report->first_time) / SHORTEST_SLICE_NS : 0;
    uint64_t latency = sample->ibs ? sample->ibs->latency : sample->latency;

    if (!ledger->recent)
        ledger->recent = arena_alloc(&report->arena, RECENT_ENTRIES, sizeof *ledger->recent);
    if (!ledger->recent ||
        !array_reserve(&ledger->words, ledger->words.count + ledger_stride(ledger))) {
        report->arena.exhausted = true;
        return;
    }
    make_room(ledger, timeline, tick);
    book(ledger,
         &(struct ledger_entry){ (uint32_t)(tick >> timeline->doublings), timeline->track,
                                 row_of(ledger, report, id), by_function ? timeline->function : 0,
                                 ledger->traits & LEDGER_BY_LATENCY ? latency : 0 },
         amounts);
}

void ledger_name_row(struct ledger *ledger, struct sheet *sheet, uint64_t id)
{
    if (!ledger)
        return;
    ledger->sheet = sheet;
    sheet->exhausted |= !array_push(&ledger->row_ids, id);
}

void ledger_add_rule(struct ledger *ledger, struct sheet *sheet, struct column_rule rule)
{
    sheet->exhausted |= ledger && !array_push(&ledger->rules, rule);
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    for (size_t i = 0; i < timeline->ledgers.count; i++) {
        struct ledger *ledger = timeline->ledgers.items[i];
        free(ledger->words.items);
        free(ledger->row_ids.items);
        free(ledger->rules.items);
        map_free(&ledger->rows);
    }
    free(timeline->ledgers.items);
    key_groups_free(&timeline->tracks);
    key_groups_free(&timeline->functions);
}
