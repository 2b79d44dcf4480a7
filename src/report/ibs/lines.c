/*
 * Cache lines. What each thread did to each line is kept apart while the samples pass, and put
 * together at the end. A program can touch any number of lines, so the cheapest are dropped when
 * there are too many.
 */
#include "report/ibs/parts.h"

#include <stdlib.h>
#include <string.h>

enum {
    LINE_SIZE = 64,
    MOST_TOUCHES = 1 << 15,
    CYCLES_OF_A_SAMPLE = 32, /* what an access weighs without a latency, when thinning */
};

struct line_counts {
    uint64_t loads;
    uint64_t stores;
    uint64_t misses; /* of loads */
    uint64_t cycles;
    uint64_t modified;
    uint64_t remote;
    uint64_t locked;
};

/* What one thread did to one line. */
struct touch {
    uint64_t address;
    int32_t pid; /* -1 for the kernel's memory, which all processes share */
    int32_t tid;
    uint64_t used; /* a bit for each byte */
    uint64_t written;
    struct line_counts counts;
    const char *data;
    struct site *writer; /* of its first store */
};

struct line {
    const struct touch *first;
    size_t threads;
    size_t writers;
    bool shares_bytes; /* one thread uses what another writes */
    struct line_counts counts;
    struct site *writer;
};

static uint64_t identity_of(const struct touch *touch)
{
    return touch->address ^ hash_word((uint64_t)(uint32_t)touch->pid << 32 | (uint32_t)touch->tid);
}

/* The logarithm of what a touch has cost. */
static size_t class_of(const struct touch *touch)
{
    const struct line_counts *counts = &touch->counts;
    uint64_t cost = counts->cycles + CYCLES_OF_A_SAMPLE * (counts->loads + counts->stores);
    return (size_t)(63 - __builtin_clzll(cost | 1));
}

/* Keeps the costliest quarter. */
static bool thin_out(struct lines *lines)
{
    size_t sizes[64] = { 0 };
    for (size_t i = 0; i < lines->touches.count; i++)
        sizes[class_of(&lines->touches.items[i])]++;
    size_t border = COUNT_OF(sizes) - 1, room = MOST_TOUCHES / 4;
    for (; border && sizes[border] < room; border--)
        room -= sizes[border];

    size_t count = lines->touches.count;
    bool fits = true;
    memset(lines->places.slots, 0, lines->places.capacity * sizeof *lines->places.slots);
    lines->places.count = lines->touches.count = 0;
    lines->was_thinned = true;
    for (size_t i = 0; i < count; i++) {
        const struct touch *touch = &lines->touches.items[i];
        if (class_of(touch) < border || (class_of(touch) == border && !room))
            continue;
        room -= class_of(touch) == border;
        lines->touches.items[lines->touches.count++] = *touch;
        fits &= map_put(&lines->places, identity_of(touch), lines->touches.count);
    }
    return fits;
}

static struct touch *find_touch(struct lines *lines, struct report *report, const struct hit *hit)
{
    const struct tally_sample *sample = hit->sample;
    struct touch touch = { .address = sample->data_address / LINE_SIZE * LINE_SIZE,
                           .pid = sample->data_address >> 63 ? -1 : sample->pid,
                           .tid = sample->tid };
    uint64_t place = map_get(&lines->places, identity_of(&touch));
    if (place)
        return &lines->touches.items[place - 1];
    touch.data = symbols_data_name(report->symbols, hit->thread, sample->data_address);
    if ((lines->touches.count == MOST_TOUCHES && !thin_out(lines)) ||
        !array_push(&lines->touches, touch) ||
        !map_put(&lines->places, identity_of(&touch), lines->touches.count)) {
        report->arena.exhausted = true;
        return NULL;
    }
    return &lines->touches.items[lines->touches.count - 1];
}

/* Processors that do not tell the width are taken to touch one byte. */
static uint64_t bytes_of(const struct tally_ibs_sample *ibs)
{
    uint64_t bytes = ibs->width < LINE_SIZE ? (UINT64_C(1) << ibs->width) - 1 : UINT64_MAX;
    return (bytes | 1) << ibs->data_address % LINE_SIZE;
}

void lines_add(struct lines *lines, struct report *report, const struct judged *judged)
{
    const struct tally_sample *sample = judged->hit->sample;
    struct touch *touch =
        sample->fields & TALLY_SAMPLE_DATA_ADDRESS ? find_touch(lines, report, judged->hit) : NULL;
    if (!touch)
        return;
    const struct tally_data_source *source = &sample->data_source;
    bool stores = source->access & TALLY_ACCESS_STORE;
    touch->used |= bytes_of(sample->ibs);
    touch->written |= stores ? bytes_of(sample->ibs) : 0;
    if (stores && !touch->writer)
        touch->writer = judged->hit->site;
    touch->counts.loads += !!(source->access & TALLY_ACCESS_LOAD);
    touch->counts.stores += stores;
    touch->counts.misses += judged->amounts[AMOUNT_TIMED];
    touch->counts.cycles += judged->amounts[AMOUNT_CYCLES];
    lines->cycles += judged->amounts[AMOUNT_CYCLES];
    touch->counts.modified += source->modified;
    touch->counts.remote += source->remote;
    touch->counts.locked += source->locked;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_line(const void *left, const void *right)
{
    const struct touch *a = left, *b = right;
    return a->address != b->address ? compare(a->address, b->address)
                                    : compare((uint32_t)a->pid, (uint32_t)b->pid);
}

static int by_cost(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = compare(b->counts.cycles, a->counts.cycles);
    if (!order)
        order = compare(b->counts.loads + b->counts.stores, a->counts.loads + a->counts.stores);
    return order ? order : by_line(a->first, b->first);
}

/* Joins `first` with the touches of the same line behind it. */
static struct line join(const struct touch *first, const struct touch *end)
{
    struct line line = { .first = first };
    uint64_t used = 0, written = 0, most_stores = 0;
    for (const struct touch *touch = first; touch < end && !by_line(first, touch); touch++) {
        line.threads++;
        line.writers += touch->written != 0;
        line.shares_bytes |= (touch->used & written) || (touch->written & used);
        used |= touch->used;
        written |= touch->written;
        if (touch->counts.stores > most_stores) {
            most_stores = touch->counts.stores;
            line.writer = touch->writer;
        }
        line.counts.loads += touch->counts.loads;
        line.counts.stores += touch->counts.stores;
        line.counts.misses += touch->counts.misses;
        line.counts.cycles += touch->counts.cycles;
        line.counts.modified += touch->counts.modified;
        line.counts.remote += touch->counts.remote;
        line.counts.locked += touch->counts.locked;
    }
    return line;
}

/* A load of a modified line shows that there is a writer, even if no store was sampled. */
static bool is_contended(const struct line *line)
{
    return line->threads > 1 && (line->writers || line->counts.modified);
}

static void add_columns(struct sheet *sheet, bool of_sharing)
{
    sheet_column(sheet, "pid", COLUMN_ID, COLUMN_KEY);
    sheet_column(sheet, "cache_line", COLUMN_HEX, COLUMN_KEY);
    sheet_column(sheet, "data_symbol", COLUMN_TEXT, COLUMN_KEY);
    sheet_column(sheet, "wait_share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "loads", COLUMN_COUNT, 0);
    sheet_column(sheet, "stores", COLUMN_COUNT, 0);
    sheet_column(sheet, "latency_sum", COLUMN_COUNT, COLUMN_DETAIL);
    sheet_column(sheet, "latency_mean", COLUMN_REAL, of_sharing ? COLUMN_DETAIL : 0);
    sheet_column(sheet, "remote", COLUMN_COUNT, of_sharing ? COLUMN_DETAIL : 0);
    sheet_column(sheet, "threads", COLUMN_COUNT, 0);
    if (!of_sharing)
        return;
    sheet_column(sheet, "writers", COLUMN_COUNT, 0);
    sheet_column(sheet, "modified", COLUMN_COUNT, 0);
    sheet_column(sheet, "locked", COLUMN_COUNT, COLUMN_DETAIL);
    sheet_column(sheet, "sharing", COLUMN_TEXT, 0);
    sheet_column(sheet, "written_by", COLUMN_TEXT, COLUMN_KEY);
}

static bool tells(const struct ibs_context *context, const char *event)
{
    size_t index;
    return tally_ibs_event_find(context->decoder, event, &index, NULL) == 0 &&
           !tally_ibs_event(context->decoder, index)->absent;
}

static void add_sheet(const struct ibs_context *context, const struct line *all, size_t count,
                      uint64_t cycles, bool of_sharing)
{
    struct report *report = context->report;
    size_t rows = 0, limit = ibs_row_limit(context);
    for (size_t i = 0; i < count; i++)
        rows += !of_sharing || is_contended(&all[i]);
    struct sheet *sheet = of_sharing
                              ? ibs_add_sheet(context, "sharing", "Contended lines", limit, rows)
                              : ibs_add_sheet(context, "lines", "Costliest lines", limit, rows);
    if (!sheet)
        return;
    add_columns(sheet, of_sharing);
    bool tells_remote = tells(context, "IBS_OP_NB_REMOTE_ONLY");
    bool tells_modified = tells(context, "IBS_OP_NB_CACHE_OWNED");
    for (const struct line *line = all; line < all + count && limit; line++) {
        if ((of_sharing && !is_contended(line)) ||
            100 * (double)line->counts.cycles < report->opts->least_share * (double)cycles)
            continue;
        limit--;
        sheet_count(sheet, line->first->pid < 0 ? ABSENT : (uint64_t)line->first->pid);
        sheet_count(sheet, line->first->address);
        sheet_text(sheet, line->first->data);
        sheet_percent(sheet, line->counts.cycles, cycles);
        sheet_count(sheet, line->counts.loads);
        sheet_count(sheet, line->counts.stores);
        sheet_count(sheet, line->counts.cycles);
        sheet_ratio(sheet, line->counts.cycles, line->counts.misses);
        sheet_count(sheet, tells_remote ? line->counts.remote : ABSENT);
        sheet_count(sheet, line->threads);
        if (!of_sharing)
            continue;
        sheet_count(sheet, line->writers);
        sheet_count(sheet, tells_modified ? line->counts.modified : ABSENT);
        sheet_count(sheet, line->counts.locked);
        sheet_text(sheet, !line->writers ? NULL : line->shares_bytes ? "true" : "false");
        sheet_text(sheet,
                   line->writer ? symbols_function(report->symbols, line->writer)->name : NULL);
    }
}

void lines_finish(struct lines *lines, const struct ibs_context *context, bool costliest,
                  bool contended)
{
    struct report *report = context->report;
    struct touch *touches = lines->touches.items;
    struct line *all = arena_alloc(&report->arena, lines->touches.count, sizeof *all);
    if (!all)
        return;
    if (touches)
        qsort(touches, lines->touches.count, sizeof *touches, by_line);
    size_t count = 0;
    for (size_t i = 0; i < lines->touches.count; i += all[count++].threads)
        all[count] = join(touches + i, touches + lines->touches.count);
    qsort(all, count, sizeof *all, by_cost);

    if (costliest)
        add_sheet(context, all, count, lines->cycles, false);
    if (contended)
        add_sheet(context, all, count, lines->cycles, true);
    if (lines->was_thinned)
        report_note(report,
                    "the threads touch more than %s cache lines; the cheapest were dropped on the "
                    "way, so the figures of lines are lower bounds",
                    number_count(MOST_TOUCHES).text);
}

void lines_free(struct lines *lines)
{
    free(lines->touches.items);
    map_free(&lines->places);
}
