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
    MOST_USES = 1 << 15,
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
struct line_use {
    uint64_t address;
    int32_t pid; /* -1 for the kernel's memory, which all processes share */
    int32_t tid;
    uint64_t used; /* a bit for each byte */
    uint64_t written;
    struct line_counts counts;
    const struct symbol_name *data;
    struct site *writer; /* of its first store */
};

struct cache_line {
    const struct line_use *first;
    size_t threads;
    size_t writers;
    bool shares_bytes; /* one thread uses what another writes */
    struct line_counts counts;
    struct site *writer;
};

static uint64_t identity_of(const struct line_use *use)
{
    return use->address ^ hash_word((uint64_t)(uint32_t)use->pid << 32 | (uint32_t)use->tid);
}

/* The logarithm of a use's cost. */
static size_t class_of(const struct line_use *use)
{
    const struct line_counts *counts = &use->counts;
    uint64_t cost = counts->cycles + CYCLES_OF_A_SAMPLE * (counts->loads + counts->stores);
    return (size_t)(63 - __builtin_clzll(cost | 1));
}

/* Keeps the costliest quarter. */
static bool thin_out(struct cache_lines *lines)
{
    size_t sizes[64] = { 0 };
    for (size_t i = 0; i < lines->uses.count; i++)
        sizes[class_of(&lines->uses.items[i])]++;
    size_t border = COUNT_OF(sizes) - 1, room = MOST_USES / 4;
    for (; border && sizes[border] < room; border--)
        room -= sizes[border];

    size_t count = lines->uses.count;
    bool fits = true;
    memset(lines->places.slots, 0, lines->places.capacity * sizeof *lines->places.slots);
    lines->places.count = lines->uses.count = 0;
    lines->was_thinned = true;
    for (size_t i = 0; i < count; i++) {
        const struct line_use *use = &lines->uses.items[i];
        if (class_of(use) < border || (class_of(use) == border && !room))
            continue;
        room -= class_of(use) == border;
        lines->uses.items[lines->uses.count++] = *use;
        fits &= map_put(&lines->places, identity_of(use), lines->uses.count);
    }
    return fits;
}

static struct line_use *find_use(struct cache_lines *lines, struct report *report,
                                 const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    struct line_use use = { .address = sample->data_address / LINE_SIZE * LINE_SIZE,
                            .pid = sample->data_address >> 63 ? -1 : sample->pid,
                            .tid = sample->tid };
    uint64_t place = map_get(&lines->places, identity_of(&use));
    if (place)
        return &lines->uses.items[place - 1];
    use.data = symbols_data_name(report->symbols, point->thread, sample->data_address);
    if ((lines->uses.count == MOST_USES && !thin_out(lines)) || !array_push(&lines->uses, use) ||
        !map_put(&lines->places, identity_of(&use), lines->uses.count)) {
        report->arena.exhausted = true;
        return NULL;
    }
    return &lines->uses.items[lines->uses.count - 1];
}

/* Processors that do not report the width are taken to touch one byte. */
static uint64_t bytes_of(const struct tally_ibs_sample *ibs)
{
    uint64_t bytes = ibs->width < LINE_SIZE ? (UINT64_C(1) << ibs->width) - 1 : UINT64_MAX;
    return (bytes | 1) << ibs->data_address % LINE_SIZE;
}

void lines_add(struct cache_lines *lines, struct report *report,
               const struct sample_amounts *counted)
{
    const struct tally_sample *sample = counted->point->sample;
    struct line_use *use =
        sample->fields & TALLY_SAMPLE_DATA_ADDRESS ? find_use(lines, report, counted->point) : NULL;
    if (!use)
        return;
    const struct tally_data_source *source = &sample->data_source;
    bool stores = source->access & TALLY_ACCESS_STORE;
    use->used |= bytes_of(sample->ibs);
    use->written |= stores ? bytes_of(sample->ibs) : 0;
    if (stores && !use->writer)
        use->writer = counted->point->site;
    use->counts.loads += !!(source->access & TALLY_ACCESS_LOAD);
    use->counts.stores += stores;
    use->counts.misses += counted->amounts[AMOUNT_TIMED];
    use->counts.cycles += counted->amounts[AMOUNT_CYCLES];
    lines->cycles += counted->amounts[AMOUNT_CYCLES];
    use->counts.modified += source->modified;
    use->counts.remote += source->remote;
    use->counts.locked += source->locked;
}

static int by_line(const void *left, const void *right)
{
    const struct line_use *a = left, *b = right;
    return a->address != b->address ? compare_counts(a->address, b->address)
                                    : compare_counts((uint32_t)a->pid, (uint32_t)b->pid);
}

static int by_cost(const void *left, const void *right)
{
    const struct cache_line *a = left, *b = right;
    int order = compare_counts(b->counts.cycles, a->counts.cycles);
    if (!order)
        order =
            compare_counts(b->counts.loads + b->counts.stores, a->counts.loads + a->counts.stores);
    return order ? order : by_line(a->first, b->first);
}

/* Joins `first` with the uses of the same line that follow it. */
static struct cache_line join(const struct line_use *first, const struct line_use *end)
{
    struct cache_line line = { .first = first };
    uint64_t used = 0, written = 0, most_stores = 0;
    for (const struct line_use *use = first; use < end && !by_line(first, use); use++) {
        line.threads++;
        line.writers += use->written != 0;
        line.shares_bytes |= (use->used & written) || (use->written & used);
        used |= use->used;
        written |= use->written;
        if (use->counts.stores > most_stores) {
            most_stores = use->counts.stores;
            line.writer = use->writer;
        }
        line.counts.loads += use->counts.loads;
        line.counts.stores += use->counts.stores;
        line.counts.misses += use->counts.misses;
        line.counts.cycles += use->counts.cycles;
        line.counts.modified += use->counts.modified;
        line.counts.remote += use->counts.remote;
        line.counts.locked += use->counts.locked;
    }
    return line;
}

/* A load of a modified line shows that there is a writer, even if no store was sampled. */
static bool is_contended(const struct cache_line *line)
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

static void sheet_name(struct sheet *sheet, const struct symbol_name *name)
{
    sheet_text(sheet, name ? name->shown : NULL);
}

static bool has_event(const struct ibs_context *context, const char *event)
{
    size_t index;
    return tally_ibs_event_find(context->decoder, event, &index, NULL) == 0 &&
           !tally_ibs_event(context->decoder, index)->absent;
}

static void add_sheet(const struct ibs_context *context, const struct cache_line *all, size_t count,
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
    bool has_remote = has_event(context, "IBS_OP_NB_REMOTE_ONLY");
    bool has_modified = has_event(context, "IBS_OP_NB_CACHE_OWNED");
    for (const struct cache_line *line = all; line < all + count && limit; line++) {
        if ((of_sharing && !is_contended(line)) ||
            100 * (double)line->counts.cycles < report->opts->least_share * (double)cycles)
            continue;
        limit--;
        sheet_count(sheet, line->first->pid < 0 ? ABSENT : (uint64_t)line->first->pid);
        sheet_count(sheet, line->first->address);
        sheet_name(sheet, line->first->data);
        sheet_percent(sheet, line->counts.cycles, cycles);
        sheet_count(sheet, line->counts.loads);
        sheet_count(sheet, line->counts.stores);
        sheet_count(sheet, line->counts.cycles);
        sheet_ratio(sheet, line->counts.cycles, line->counts.misses);
        sheet_count(sheet, has_remote ? line->counts.remote : ABSENT);
        sheet_count(sheet, line->threads);
        if (!of_sharing)
            continue;
        sheet_count(sheet, line->writers);
        sheet_count(sheet, has_modified ? line->counts.modified : ABSENT);
        sheet_count(sheet, line->counts.locked);
        sheet_text(sheet, !line->writers ? NULL : line->shares_bytes ? "true" : "false");
        sheet_name(sheet, line->writer ? symbols_function(report->symbols, line->writer) : NULL);
    }
}

void lines_finish(struct cache_lines *lines, const struct ibs_context *context, bool costliest,
                  bool contended)
{
    struct report *report = context->report;
    struct line_use *uses = lines->uses.items;
    struct cache_line *all = arena_alloc(&report->arena, lines->uses.count, sizeof *all);
    if (!all)
        return;
    if (uses)
        qsort(uses, lines->uses.count, sizeof *uses, by_line);
    size_t count = 0;
    for (size_t i = 0; i < lines->uses.count; i += all[count++].threads)
        all[count] = join(uses + i, uses + lines->uses.count);
    qsort(all, count, sizeof *all, by_cost);

    if (costliest)
        add_sheet(context, all, count, lines->cycles, false);
    if (contended)
        add_sheet(context, all, count, lines->cycles, true);
    if (lines->was_thinned)
        warnings_add(&report->notes,
                     "the threads touch more than %s cache lines; the cheapest were dropped on the "
                     "way, so the figures of lines are lower bounds",
                     number_count(MOST_USES).text);
}

void lines_free(struct cache_lines *lines)
{
    free(lines->uses.items);
    map_free(&lines->places);
}
