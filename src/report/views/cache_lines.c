/*
 * Cache lines. What each thread did to each line is kept apart while the samples pass, and put
 * together at the end. A program can touch any number of lines, so the cheapest are dropped when
 * there are too many.
 */
#include "report/views/cache_lines.h"

#include "report/model/data.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tally/ibs.h>

enum {
    LINE_SIZE = 64,
    MOST_USES = 1 << 15,
    CYCLES_OF_A_SAMPLE = 32, /* what an access weighs without a latency, when thinning */
    ROWS_BESIDE_ACCESSES = 10,
    MOST_LISTED = 16, /* threads in one cell */
};

enum line_amount {
    LINE_SAMPLES,
    LINE_LOADS,
    LINE_STORES,
    LINE_MISSES, /* of loads */
    LINE_CYCLES,
    LINE_MODIFIED,
    LINE_REMOTE,
    LINE_COHERENCE_MISSES,
    LINE_LOCKED, /* the page needs neither this one nor those after it */
    /* The model's samples say whether the other thread had used the same bytes. */
    LINE_ON_SAME_BYTES,
    LINE_ON_OTHER_BYTES,
    LINE_AMOUNTS
};

/* The instruction that most samples have, if any has a majority. */
struct main_site {
    struct site *site;
    uint64_t lead;
};

/* What one thread did to one line. */
struct line_use {
    uint64_t address;
    int32_t pid; /* -1 for the kernel's memory, which all processes share */
    int32_t tid;
    uint64_t read; /* a bit for each byte */
    uint64_t written;
    uint64_t amounts[LINE_AMOUNTS];
    const struct symbol_name *data;
    struct main_site reader;
    struct main_site writer;
};

struct cache_line {
    const struct line_use *first;
    size_t threads;
    size_t writers;
    bool shares_bytes; /* one thread uses what another writes */
    uint64_t amounts[LINE_AMOUNTS];
    struct site *writer;
};

static uint64_t identity_of(const struct line_use *use)
{
    return use->address ^ hash_word((uint64_t)(uint32_t)use->pid << 32 | (uint32_t)use->tid);
}

static uint64_t line_id(const struct line_use *use)
{
    return identity_of(&(struct line_use){ .address = use->address, .pid = use->pid });
}

static uint64_t accesses_of(const uint64_t *amounts)
{
    return amounts[LINE_LOADS] + amounts[LINE_STORES];
}

/* The logarithm of a use's cost. */
static size_t class_of(const struct line_use *use)
{
    uint64_t cost = use->amounts[LINE_CYCLES] + CYCLES_OF_A_SAMPLE * accesses_of(use->amounts);
    return (size_t)(63 - __builtin_clzll(cost | 1));
}

/* Keeps the costliest quarter. */
static void thin_out(struct cache_lines *lines, struct pool *pool)
{
    size_t sizes[64] = { 0 };
    for (size_t i = 0; i < lines->uses.count; i++)
        sizes[class_of(&lines->uses.items[i])]++;
    size_t border = COUNT_OF(sizes) - 1, room = MOST_USES / 4;
    for (; border && sizes[border] < room; border--)
        room -= sizes[border];

    size_t count = lines->uses.count;
    memset(lines->places.slots, 0, lines->places.capacity * sizeof *lines->places.slots);
    lines->places.count = lines->uses.count = 0;
    lines->was_thinned = true;
    for (size_t i = 0; i < count; i++) {
        const struct line_use *use = &lines->uses.items[i];
        if (class_of(use) < border || (class_of(use) == border && !room))
            continue;
        room -= class_of(use) == border;
        lines->uses.items[lines->uses.count++] = *use;
        pool_put(pool, &lines->places, identity_of(use), lines->uses.count);
    }
}

static struct line_use *find_use(struct cache_lines *lines, struct report *report,
                                 const struct sample_point *point, int32_t tid, uint64_t address)
{
    struct line_use use = { .address = address / LINE_SIZE * LINE_SIZE,
                            .pid = address >> 63 ? -1 : point->sample->pid,
                            .tid = tid };
    uint64_t place = map_get(&lines->places, identity_of(&use));
    if (place)
        return &lines->uses.items[place - 1];
    use.data = report_data_name(report, point, address);
    if (lines->uses.count == MOST_USES)
        thin_out(lines, report->pool);
    pool_push(report->pool, &lines->uses, use);
    pool_put(report->pool, &lines->places, identity_of(&use), lines->uses.count);
    return &lines->uses.items[lines->uses.count - 1];
}

/* Processors that do not report the width are taken to touch one byte. */
static uint64_t bytes_of(const struct tally_sample *sample)
{
    uint64_t width = sample->ibs ? sample->ibs->width : 1;
    uint64_t bytes = width < LINE_SIZE ? (UINT64_C(1) << width) - 1 : UINT64_MAX;
    return (bytes | 1) << sample->data_address % LINE_SIZE;
}

/* `use` is NULL for a sample that belongs to no line, but counts towards the shares. */
static void add_to_series(struct cache_lines *lines, struct report *report,
                          const struct sample_point *point, const struct line_use *use,
                          const uint64_t *amounts)
{
    series_add(lines->costliest, report, point, use ? line_id(use) : 0, amounts);
    series_add(lines->contended, report, point, use ? line_id(use) : 0, amounts);
}

static void note_bytes(struct line_use *use, uint64_t bytes, bool stores, struct site *site)
{
    *(stores ? &use->written : &use->read) |= bytes;
    struct main_site *main = stores ? &use->writer : &use->reader;
    if (!main->lead)
        main->site = site;
    main->lead += main->site == site ? 1 : UINT64_MAX;
}

/* A thread that ran first has no misses of its own, so the model names it in the other's. */
static void add_peer(struct cache_lines *lines, struct report *report,
                     const struct sample_point *point, const struct data_note *note)
{
    uint64_t address = point->sample->data_address;
    if (note->peer_bytes)
        address = address / LINE_SIZE * LINE_SIZE + (uint64_t)__builtin_ctzll(note->peer_bytes);
    struct line_use *use =
        note->peer_tid ? find_use(lines, report, point, note->peer_tid, address) : NULL;
    if (!use || !note->peer_bytes)
        return;
    note_bytes(use, note->peer_bytes, note->peer_stores,
               symbols_any_site(report->symbols, point->thread, note->peer_address));
    series_add(lines->sharers, report, point, identity_of(use) + note->peer_stores,
               &(uint64_t){ 1 });
}

/* A coherence miss is also a miss of each level, so one of the events stands for it. */
static bool counts_misses(const struct report *report, size_t event)
{
    static const char *const preferred[] = { "coherence-misses", "L1-d", "L2-", "LLC-" };
    for (size_t rank = 0; rank < COUNT_OF(preferred); rank++) {
        for (size_t i = 0; i < report->samples->events.count; i++) {
            const char *name = report_event_name(report, i);
            if (strstr(name, preferred[rank]) && strstr(name, "misses"))
                return strstr(report_event_name(report, event), preferred[rank]) &&
                       strstr(report_event_name(report, event), "misses");
        }
    }
    return false;
}

void lines_add(struct cache_lines *lines, struct report *report, const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    if (!(sample->fields & TALLY_SAMPLE_DATA_ADDRESS))
        return;
    if (!lines->sharers) {
        lines->costliest = series_open(report, LINE_REMOTE + 1, SERIES_BY_FUNCTION);
        lines->contended = series_open(report, LINE_LOCKED, SERIES_BY_FUNCTION);
        lines->sharers = series_open(report, 1, 0);
    }
    const struct tally_ibs_sample *ibs = sample->ibs;
    bool is_timed = ibs ? ibs->has & TALLY_IBS_HAS_LATENCY : sample->fields & TALLY_SAMPLE_LATENCY;
    uint64_t cycles = ibs ? ibs->latency : sample->latency;
    sum_add(&lines->cycles, cycles);
    struct data_note note;
    report_data_note(report, sample, &note);
    /* The model knows which misses are of contention, so nothing need be guessed from the rest. */
    if (!ibs && tally_samples_event(report->samples, sample->event)->source == TALLY_SOURCE_SOFT) {
        lines->is_modelled = true;
        if (!note.bytes) {
            add_to_series(lines, report, point, NULL,
                          (uint64_t[LINE_AMOUNTS]){ 1, [LINE_CYCLES] = cycles });
            return;
        }
        add_peer(lines, report, point, &note);
    }
    struct line_use *use = find_use(lines, report, point, sample->tid, sample->data_address);
    const struct tally_data_source *source = &sample->data_source;
    bool stores = source->access & TALLY_ACCESS_STORE;
    note_bytes(use, note.bytes ? note.bytes : bytes_of(sample), stores, point->site);
    const uint64_t amounts[LINE_AMOUNTS] = {
        [LINE_SAMPLES] = 1,
        [LINE_LOADS] = !!(source->access & TALLY_ACCESS_LOAD),
        [LINE_STORES] = stores,
        [LINE_MISSES] = is_timed,
        [LINE_CYCLES] = cycles,
        [LINE_MODIFIED] = source->modified || note.bytes,
        [LINE_REMOTE] = source->remote,
        [LINE_COHERENCE_MISSES] =
            note.bytes && counts_misses(report, sample->event) ? sample->period : 0,
        [LINE_LOCKED] = source->locked,
        [LINE_ON_SAME_BYTES] = (note.bytes & note.peer_bytes) != 0,
        [LINE_ON_OTHER_BYTES] = note.peer_bytes && !(note.bytes & note.peer_bytes),
    };
    amounts_add(use->amounts, amounts, LINE_AMOUNTS, 0);
    add_to_series(lines, report, point, use, amounts);
    series_add(lines->sharers, report, point, identity_of(use) + stores, amounts);
}

static int by_line(const void *left, const void *right)
{
    const struct line_use *a = left, *b = right;
    return a->address != b->address ? compare_counts(a->address, b->address)
                                    : compare_counts((uint32_t)a->pid, (uint32_t)b->pid);
}

static int by_line_and_thread(const void *left, const void *right)
{
    const struct line_use *a = left, *b = right;
    return by_line(a, b) ? by_line(a, b) : compare_counts((uint32_t)a->tid, (uint32_t)b->tid);
}

static int by_cost(const void *left, const void *right)
{
    const struct cache_line *a = left, *b = right;
    int order = compare_counts(b->amounts[LINE_CYCLES], a->amounts[LINE_CYCLES]);
    if (!order)
        order = compare_counts(accesses_of(b->amounts), accesses_of(a->amounts));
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
        line.shares_bytes |= (use->read & written) || (use->written & used);
        used |= use->read | use->written;
        written |= use->written;
        if (use->written && use->amounts[LINE_STORES] + 1 > most_stores) {
            most_stores = use->amounts[LINE_STORES] + 1;
            line.writer = use->writer.site;
        }
        amounts_add(line.amounts, use->amounts, LINE_AMOUNTS, 0);
    }
    if (line.amounts[LINE_ON_SAME_BYTES] || line.amounts[LINE_ON_OTHER_BYTES])
        line.shares_bytes = line.amounts[LINE_ON_SAME_BYTES] > line.amounts[LINE_ON_OTHER_BYTES];
    return line;
}

/* A load of a modified line shows that there is a writer, even if no store was sampled. */
static bool is_contended(const struct cache_line *line, bool only_modified)
{
    return line->threads > 1 && (line->amounts[LINE_MODIFIED] || (line->writers && !only_modified));
}

/* The sheets that are being filled. */
struct line_writer {
    struct report *report;
    const struct cache_lines *lines;
    struct line_sheets wanted;
    struct sheet *sheet;
    struct sheet *sharers; /* beside the contended lines */
};

static void add_columns(const struct line_writer *writer)
{
    struct sheet *sheet = writer->sheet, *sharers = writer->sharers;
    unsigned unless_shared = sharers ? COLUMN_DETAIL : 0;
    unsigned unless_modelled = writer->lines->is_modelled ? COLUMN_DETAIL : 0;
    sheet_column(sheet, "pid", COLUMN_ID, COLUMN_KEY);
    sheet_column(sheet, "cache_line", COLUMN_HEX, COLUMN_KEY);
    sheet_column(sheet, "data_symbol", COLUMN_TEXT, COLUMN_KEY);
    sheet_rule(sheet, "wait_share", 0, RULE_SHARE, 1 << LINE_CYCLES, 0)->whole = "cycles waited";
    sheet_rule(sheet, "loads", unless_modelled, RULE_SUM, 1 << LINE_LOADS, 0);
    sheet_rule(sheet, "stores", unless_modelled, RULE_SUM, 1 << LINE_STORES, 0);
    sheet_rule(sheet, "latency_sum", COLUMN_DETAIL, RULE_SUM, 1 << LINE_CYCLES, 0);
    sheet_rule(sheet, "latency_mean", unless_shared, RULE_MEAN, 1 << LINE_CYCLES, 1 << LINE_MISSES);
    sheet_rule(sheet, "remote", unless_shared, RULE_SUM,
               writer->wanted.has_remote ? 1 << LINE_REMOTE : 0, 0);
    sheet_column(sheet, "threads", COLUMN_COUNT, 0);
    if (!sharers)
        return;
    sheet_column(sheet, "writers", COLUMN_COUNT, 0);
    sheet_rule(sheet, "modified", unless_modelled, RULE_SUM,
               writer->wanted.has_modified ? 1 << LINE_MODIFIED : 0, 0);
    sheet_rule(sheet, "locked", COLUMN_DETAIL, RULE_SUM, unless_modelled ? 0 : 1 << LINE_LOCKED, 0);
    sheet_column(sheet, "sharing", COLUMN_TEXT, 0);
    sheet_column(sheet, "written_by", COLUMN_TEXT, COLUMN_KEY);
    sheet_rule(sheet, "coherence_misses", unless_modelled ^ COLUMN_DETAIL, RULE_SUM,
               1 << LINE_COHERENCE_MISSES, 1 << LINE_COHERENCE_MISSES);
    sheet_column(sheet, "tids", COLUMN_TEXT, COLUMN_DETAIL);
    sheet_column(sheet, "offsets", COLUMN_TEXT, COLUMN_DETAIL);
    sheet_column(sheet, "source_lines", COLUMN_TEXT, sheet->series ? 0 : COLUMN_DETAIL);

    sheet_column(sharers, "pid", COLUMN_ID, COLUMN_DETAIL);
    sheet_column(sharers, "cache_line", COLUMN_HEX, COLUMN_KEY);
    sheet_column(sharers, "tid", COLUMN_ID, COLUMN_KEY);
    sheet_column(sharers, "access", COLUMN_TEXT, COLUMN_KEY);
    sheet_column(sharers, "offsets", COLUMN_TEXT, COLUMN_KEY);
    sheet_column(sharers, "data_symbol", COLUMN_TEXT, COLUMN_KEY);
    sheet_column(sharers, "line", COLUMN_TEXT, COLUMN_KEY);
    sheet_column(sharers, "symbol", COLUMN_TEXT, COLUMN_KEY);
}

static void sheet_name(struct sheet *sheet, const struct symbol_name *name)
{
    sheet_text(sheet, name ? name->shown : NULL);
}

static void sheet_words(struct report *report, struct sheet *sheet, const struct words *words)
{
    sheet_text(sheet, words->length ? pool_strdup(report->pool, words->text) : NULL);
}

/* Adds to a list, unless the item is NULL or there already. */
static void list_once(struct words *list, const char *item)
{
    if (item && !strstr(words_of(", %.990s, ", list->text).text, words_of(", %s, ", item).text))
        words_format(list, "%s%s", list->length ? ", " : "", item);
}

/* Adds the line's rows to the sharers, and the same in short to its own row. */
static void add_sharers(const struct line_writer *writer, const struct cache_line *line)
{
    struct report *report = writer->report;
    struct words tids = { 0 }, offsets = { 0 }, sources = { 0 };
    for (const struct line_use *use = line->first; use < line->first + line->threads; use++) {
        if (use < line->first + MOST_LISTED) {
            words_format(&tids, "%s%" PRId32, tids.length ? "; " : "", use->tid);
            words_add(&offsets, use == line->first ? "" : "; ");
            words_numbers(&offsets, use->read | use->written);
        }
        for (int stores = 1; stores >= 0; stores--) {
            struct site *site = stores ? use->writer.site : use->reader.site;
            if (!site)
                continue;
            struct words bytes = { 0 };
            words_numbers(&bytes, stores ? use->written : use->read);
            const char *source = report_source_line(report, site);
            list_once(&sources, source);
            sheet_name_row(writer->sharers, identity_of(use) + (uint64_t)stores);
            sheet_count(writer->sharers, use->pid < 0 ? ABSENT : (uint64_t)use->pid);
            sheet_count(writer->sharers, use->address);
            sheet_count(writer->sharers, use->tid < 0 ? ABSENT : (uint64_t)use->tid);
            sheet_text(writer->sharers, stores ? "store" : "load");
            sheet_words(report, writer->sharers, &bytes);
            sheet_name(writer->sharers, use->data);
            sheet_text(writer->sharers, source);
            sheet_name(writer->sharers, symbols_function(report->symbols, site));
        }
    }
    sheet_words(report, writer->sheet, &tids);
    sheet_words(report, writer->sheet, &offsets);
    sheet_words(report, writer->sheet, &sources);
}

static void add_row(const struct line_writer *writer, const struct cache_line *line)
{
    struct report *report = writer->report;
    struct sheet *sheet = writer->sheet;
    const uint64_t *amounts = line->amounts,
                   wholes[LINE_AMOUNTS] = { [LINE_CYCLES] = writer->lines->cycles };
    /* False sharing is often between two variables. */
    struct words names = { 0 };
    for (size_t i = 0; i < line->threads && i < MOST_LISTED; i++)
        list_once(&names, line->first[i].data ? line->first[i].data->shown : NULL);
    sheet_name_row(sheet, line_id(line->first));
    sheet_count(sheet, line->first->pid < 0 ? ABSENT : (uint64_t)line->first->pid);
    sheet_count(sheet, line->first->address);
    sheet_words(report, sheet, &names);
    sheet_apply_rules(sheet, amounts, wholes);
    sheet_count(sheet, line->threads);
    if (!writer->sharers)
        return;
    bool is_known = writer->lines->is_modelled
                        ? amounts[LINE_ON_SAME_BYTES] || amounts[LINE_ON_OTHER_BYTES]
                        : line->writers;
    sheet_count(sheet, line->writers);
    sheet_apply_rules(sheet, amounts, wholes);
    sheet_text(sheet, !is_known ? NULL : line->shares_bytes ? "true" : "false");
    sheet_name(sheet, line->writer ? symbols_function(report->symbols, line->writer) : NULL);
    sheet_apply_rules(sheet, amounts, wholes);
    add_sharers(writer, line);
}

static void add_sheet(struct line_writer writer, const struct cache_line *all, size_t count,
                      bool of_sharing)
{
    struct report *report = writer.report;
    size_t rows = 0, limit = writer.wanted.limit;
    for (size_t i = 0; i < count; i++)
        rows += !of_sharing || is_contended(&all[i], writer.wanted.only_modified);
    if (!rows && writer.wanted.only_modified && report->opts->format != REPORT_JSON)
        return;
    const char *title = of_sharing ? "Contended cache lines" : "Costliest cache lines";
    writer.sheet = report_add_sheet(report, of_sharing ? "sharing" : "lines",
                                    report_title(report, title, limit, rows));
    writer.sheet->series = of_sharing ? writer.lines->contended : writer.lines->costliest;
    if (of_sharing) {
        writer.sharers = report_add_sheet(report, "sharers", "Threads on contended lines");
        writer.sharers->series = writer.lines->sharers;
    }
    add_columns(&writer);
    double least_cycles = report->opts->least_share * (double)writer.lines->cycles / 100;
    for (const struct cache_line *line = all; line < all + count && limit; line++) {
        if ((of_sharing && !is_contended(line, writer.wanted.only_modified)) ||
            (double)line->amounts[LINE_CYCLES] < least_cycles)
            continue;
        limit--;
        add_row(&writer, line);
    }
}

void lines_finish(struct cache_lines *lines, struct report *report, struct line_sheets sheets)
{
    struct line_use *uses = lines->uses.items;
    struct cache_line *all = pool_alloc(report->pool, lines->uses.count, sizeof *all);
    if (uses)
        qsort(uses, lines->uses.count, sizeof *uses, by_line_and_thread);
    size_t count = 0;
    for (size_t i = 0; i < lines->uses.count; i += all[count++].threads)
        all[count] = join(uses + i, uses + lines->uses.count);
    qsort(all, count, sizeof *all, by_cost);

    const struct line_writer writer = { .report = report, .lines = lines, .wanted = sheets };
    size_t before = report->sheets.count;
    if (sheets.costliest)
        add_sheet(writer, all, count, false);
    if (sheets.contended)
        add_sheet(writer, all, count, true);
    if (lines->was_thinned && report->sheets.count > before &&
        sheet_row_count(report->sheets.items[before]))
        report_note(report,
                    "the threads touch more than %s cache lines; the cheapest were dropped on the "
                    "way, so the figures of lines are lower bounds",
                    number_count(MOST_USES).text);
}

struct sharing_view {
    struct view view;
    struct cache_lines lines;
};

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    if (!point->sample->ibs || !point->sample->ibs->void_reason)
        lines_add(&((struct sharing_view *)view)->lines, report, point);
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    (void)why;
    struct cache_lines *lines = &((struct sharing_view *)view)->lines;
    bool is_short = report->opts->format == REPORT_TABLE && !report->opts->limit;
    lines_finish(lines, report,
                 (struct line_sheets){ .contended = true,
                                       .only_modified = true,
                                       .limit = is_short ? ROWS_BESIDE_ACCESSES : SIZE_MAX,
                                       .has_modified = true });
    return 0;
}

void sharing_view_add(struct report *report)
{
    struct view view = { .add = add, .finish = finish };
    report_add_view(report, &view, sizeof(struct sharing_view));
}
