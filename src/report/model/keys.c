#include "report/model/keys.h"

#include "base/suggest.h"
#include "base/text.h"
#include "report/model/data.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum {
    SMALLEST_PAGE = 4096,
    CACHE_LINE = 64
};

enum key_kind {
    KEY_EVENT,
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_RING,
    KEY_ADDRESS,
    KEY_DATA_SYMBOL,
    KEY_DATA_ADDRESS,
    KEY_PAGE,
    KEY_PAGE_SIZE,
    KEY_CACHE_LINE,
    KEY_LEVEL,
    KEY_TLB,
    KEY_ACCESS,
    KEY_LATENCY,
    KEY_IBS_SOURCE,
    KEY_IBS_DERIVED,
    KEY_IBS_PAGE_SIZE,
    KEY_IBS_LATENCY,
    KEY_DSO, /* this one and those after it need only a site */
    KEY_SYMBOL,
    KEY_SYMBOL_OR_DSO,
    KEY_INLINED,
    KEY_FILE,
    KEY_LINE,
    KEY_OFFSET,
    KEY_SITE,
};

enum {
    OF_FUNCTION = KEY_OF_FRAME | KEY_IS_NAME,
    OF_SOURCE = KEY_OF_FRAME | KEY_NEEDS_LINES,
};

static const struct report_key keys[] = {
    { { "event", COLUMN_ID, .roles = COLUMN_SECTION }, KEY_EVENT, 0, 0 },
    { { "comm", .type = COLUMN_TEXT }, KEY_COMM, 0, TALLY_SAMPLE_THREAD },
    { { "pid", .type = COLUMN_ID }, KEY_PID, 0, TALLY_SAMPLE_THREAD },
    { { "tid", .type = COLUMN_ID }, KEY_TID, 0, TALLY_SAMPLE_THREAD },
    { { "cpu", .type = COLUMN_ID }, KEY_CPU, 0, TALLY_SAMPLE_CPU },
    { { "ring", .type = COLUMN_TEXT }, KEY_RING, 0, 0 },
    { { "dso", .type = COLUMN_TEXT }, KEY_DSO, KEY_OF_FRAME, 0 },
    { { "symbol", .type = COLUMN_TEXT }, KEY_SYMBOL, OF_FUNCTION, 0 },
    { { "file", .type = COLUMN_TEXT }, KEY_FILE, OF_SOURCE, 0 },
    { { "line", .type = COLUMN_TEXT }, KEY_LINE, OF_SOURCE | KEY_IN_FUNCTION, 0 },
    { { "address", .type = COLUMN_HEX }, KEY_ADDRESS, KEY_IN_FUNCTION, 0 },
    { { "offset", .type = COLUMN_HEX }, KEY_OFFSET, KEY_OF_FRAME | KEY_IN_FUNCTION, 0 },
    { { "to_dso", .type = COLUMN_TEXT }, KEY_DSO, KEY_OF_BRANCH, 0 },
    { { "to_symbol", .type = COLUMN_TEXT }, KEY_SYMBOL, KEY_OF_BRANCH | KEY_IS_NAME, 0 },
    { { "to_line", .type = COLUMN_TEXT }, KEY_LINE, KEY_OF_BRANCH | KEY_NEEDS_LINES, 0 },
    { { "to_address", .type = COLUMN_HEX }, KEY_ADDRESS, KEY_OF_BRANCH, 0 },
    { { "data_symbol", .type = COLUMN_TEXT },
      KEY_DATA_SYMBOL,
      KEY_IS_NAME,
      TALLY_SAMPLE_DATA_ADDRESS },
    { { "data_address", .type = COLUMN_HEX }, KEY_DATA_ADDRESS, 0, TALLY_SAMPLE_DATA_ADDRESS },
    { { "page", .type = COLUMN_HEX }, KEY_PAGE, 0, TALLY_SAMPLE_DATA_ADDRESS },
    { { "page_size", .type = COLUMN_COUNT }, KEY_PAGE_SIZE, KEY_IS_SCALE, TALLY_SAMPLE_PAGE_SIZE },
    { { "cache_line", .type = COLUMN_HEX }, KEY_CACHE_LINE, 0, TALLY_SAMPLE_DATA_ADDRESS },
    { { "level", .type = COLUMN_TEXT }, KEY_LEVEL, 0, TALLY_SAMPLE_DATA_SOURCE },
    { { "tlb", .type = COLUMN_TEXT }, KEY_TLB, 0, TALLY_SAMPLE_DATA_SOURCE },
    { { "access", .type = COLUMN_TEXT }, KEY_ACCESS, 0, TALLY_SAMPLE_DATA_SOURCE },
    { { "latency", .type = COLUMN_COUNT }, KEY_LATENCY, KEY_IS_SCALE, TALLY_SAMPLE_LATENCY },
    { { "source", .type = COLUMN_TEXT }, KEY_IBS_SOURCE, 0, TALLY_SAMPLE_IBS },
    { { "derived", .type = COLUMN_TEXT }, KEY_IBS_DERIVED, 0, TALLY_SAMPLE_IBS },
};

const struct report_key
    key_inlined = { { "inlined", .type = COLUMN_FLAG }, KEY_INLINED, KEY_OF_FRAME, 0 },
    key_site = { { "site", .type = COLUMN_ID }, KEY_SITE, KEY_OF_FRAME, 0 },
    key_symbol_or_dso = { { "symbol", .type = COLUMN_TEXT }, KEY_SYMBOL_OR_DSO, OF_FUNCTION, 0 };
/* Unlike the page size and the latency of any sample, these two also cover instruction fetches. */
const struct report_key key_ibs_page_size = { { "page_size", .type = COLUMN_COUNT },
                                              KEY_IBS_PAGE_SIZE,
                                              0,
                                              TALLY_SAMPLE_IBS },
                        key_ibs_latency = { { "cycles_from", .type = COLUMN_COUNT },
                                            KEY_IBS_LATENCY,
                                            0,
                                            TALLY_SAMPLE_IBS };
/* Keeps the lines of two files with the same base name apart. */
static const struct report_key file_of_line = {
    { "file", COLUMN_TEXT, .roles = COLUMN_DETAIL }, KEY_FILE, OF_SOURCE, 0
};

_Static_assert(COUNT_OF(keys) + 2 <= MOST_KEYS, "a list has room for every key, and those added");

static uint64_t of_pointer(const void *pointer)
{
    return pointer ? (uintptr_t)pointer : ABSENT;
}

/* Formats a text only the first time that `id` is met. An id is the address of what the text is
 * made of, or a small number. */
PRINTF_LIKE(3)
static uint64_t cached_text(struct report *report, uint64_t id, const char *format, ...)
{
    uint64_t value = map_get(&report->key_texts, id);
    if (value)
        return value;
    char text[512];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    value = of_pointer(symbols_text(report->symbols, text));
    pool_put(report->pool, &report->key_texts, id, value);
    return value;
}

static uint64_t value_at_site(struct report *report, enum key_kind kind, struct site *site,
                              const struct site_frame *frame)
{
    struct tally_symbols *symbols = report->symbols;
    const char *dso = site->binary->name;
    if (kind == KEY_DSO)
        return of_pointer(dso);
    if (kind == KEY_SITE)
        return site->number;
    if (kind == KEY_OFFSET)
        return site == &symbols->unknown.site || site == &symbols->truncated.site ? ABSENT
                                                                                  : site->offset;
    if (kind == KEY_SYMBOL && !frame && report->opts->inlining != INLINING_ALWAYS)
        return of_pointer(symbols_function(symbols, site));
    if (!frame) {
        symbols_expand(symbols, site);
        frame = site->frames;
    }
    if (kind == KEY_INLINED)
        return frame->inlined;
    if (kind == KEY_LINE && frame->file)
        return cached_text(report, (uintptr_t)frame, "%.480s:%" PRIu32, basename(frame->file),
                           frame->line);
    if (kind == KEY_FILE || kind == KEY_LINE)
        return of_pointer(frame->file);
    if (kind == KEY_SYMBOL || frame->name)
        return of_pointer(frame->name);
    char bracketed[512];
    snprintf(bracketed, sizeof bracketed, "[%s]", dso);
    return of_pointer(symbols_name(symbols, *dso == '[' ? dso : bracketed));
}

static uint64_t level_of(struct report *report, const struct tally_data_source *source)
{
    const char *name = tally_level_name(source->level);
    uint64_t id = source->level * 8U + source->remote * 4U + source->missed * 2U + source->modified;
    return !name
               ? ABSENT
               : cached_text(report, id, "%s%s%s%s", source->remote ? "remote " : "", name,
                             source->missed ? " miss" : "", source->modified ? " (modified)" : "");
}

static const char *access_name(unsigned access)
{
    static const char *const names[] = { NULL, "load", "store", "load and store" };
    if (access & (TALLY_ACCESS_PREFETCH | TALLY_ACCESS_FETCH))
        return access & TALLY_ACCESS_PREFETCH ? "prefetch" : "fetch";
    return names[access % COUNT_OF(names)];
}

/* Like the level, but in the processor's own terms where the answer came from beyond L2. */
static uint64_t ibs_source(struct report *report, const struct tally_sample *sample)
{
    const struct tally_data_source *data = &sample->data_source;
    const char *name = sample->ibs->source ? sample->ibs->source : tally_level_name(data->level);
    if (!name || (!data->remote && !data->missed))
        return of_pointer(name);
    /* No name is both remote and missed, so its address tells these texts apart. */
    return cached_text(report, (uintptr_t)name, data->missed ? "beyond %s" : "%s, remote", name);
}

/* The first of the chosen events that the sample counts towards. */
static const char *derived_event(const struct ibs_choice *chosen,
                                 const struct tally_ibs_sample *ibs)
{
    uint64_t amount;
    for (size_t i = 0; i < chosen->count; i++)
        if (tally_ibs_counts(ibs, chosen->order[i], &amount))
            return tally_ibs_event(ibs->decoder, chosen->order[i])->name;
    return NULL;
}

/* The least latency of its bucket. Buckets start at powers of two, and with `fine` also at √2 times
 * those. */
static uint64_t latency_bucket(uint64_t cycles, bool fine)
{
    uint64_t power = cycles ? UINT64_C(1) << (63 - __builtin_clzll(cycles)) : 0;
    uint64_t between = (power * 181 + 127) / 128;
    return fine && cycles >= between ? between : power;
}

uint64_t key_value(struct report *report, const struct report_key *key,
                   const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    enum key_kind kind = (enum key_kind)key->kind;
    if (key->traits & KEY_OF_BRANCH) {
        uint64_t to = point->branch->to;
        if (kind == KEY_ADDRESS)
            return to ? to : ABSENT;
        struct site *target = to ? symbols_any_site(report->symbols, point->thread, to)
                                 : &report->symbols->unknown.site;
        return value_at_site(report, kind, target, NULL);
    }
    if (key->field && !(sample->fields & key->field))
        return ABSENT;
    switch (kind) {
    case KEY_EVENT:
        return sample->event;
    case KEY_COMM:
        return of_pointer(point->thread->name);
    case KEY_PID:
        return sample->pid < 0 ? ABSENT : (uint64_t)sample->pid;
    case KEY_TID:
        return sample->tid < 0 ? ABSENT : (uint64_t)sample->tid;
    case KEY_CPU:
        return sample->cpu == UINT32_MAX ? ABSENT : sample->cpu;
    case KEY_RING:
        return of_pointer(tally_rings_name(sample->ring));
    case KEY_ADDRESS:
        if (point->branch)
            return point->branch->from;
        return sample->fields & TALLY_SAMPLE_ADDRESS ? sample->address : ABSENT;
    case KEY_DATA_SYMBOL:
        return of_pointer(report_data_name(report, point, sample->data_address));
    case KEY_DATA_ADDRESS:
        return sample->data_address;
    case KEY_PAGE:
        return sample->data_address -
               sample->data_address % (sample->page_size ? sample->page_size : SMALLEST_PAGE);
    case KEY_PAGE_SIZE:
        return sample->page_size;
    case KEY_CACHE_LINE:
        return sample->data_address / CACHE_LINE * CACHE_LINE;
    case KEY_LEVEL:
        return level_of(report, &sample->data_source);
    case KEY_TLB:
        return of_pointer(tally_tlb_name(sample->data_source.tlb));
    case KEY_ACCESS:
        return of_pointer(access_name(sample->data_source.access));
    case KEY_LATENCY:
        return latency_bucket(sample->latency, false);
    case KEY_IBS_SOURCE:
        return ibs_source(report, sample);
    case KEY_IBS_DERIVED:
        return of_pointer(derived_event(&report->opts->ibs_events, sample->ibs));
    case KEY_IBS_PAGE_SIZE:
        return sample->ibs->page_size ? sample->ibs->page_size : ABSENT;
    case KEY_IBS_LATENCY:
        return latency_bucket(sample->ibs->latency, true);
    default:
        return value_at_site(report, kind, point->site, point->frame);
    }
}

int key_find(const char *name, const struct report_key **key, struct tally_error *why)
{
    static const char *const aliases[][2] = {
        { "sym", "symbol" },   { "function", "symbol" },      { "srcline", "line" },
        { "srcfile", "file" }, { "cacheline", "cache_line" }, { "ip", "address" },
    };
    char room[SUGGEST_LONGEST];
    text_copy(room, sizeof room, name);
    char *spelt = text_trim(room);
    for (char *gap = spelt; (gap = strpbrk(gap, "- "));)
        *gap = '_';
    struct suggestions nearest = { .typed = spelt };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equal(spelt, aliases[i][0]))
            nearest.typed = aliases[i][1];
    for (*key = keys; *key < keys + COUNT_OF(keys); ++*key) {
        if (text_equal(nearest.typed, (*key)->column.name))
            return 0;
        suggest_offer(&nearest, (*key)->column.name);
    }
    error_set(why, TALLY_E_NOT_FOUND, "there is no key '%s'", spelt);
    if (!suggest_append(&nearest, why))
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            error_append(why, "%s%s", i ? ", " : "; the keys are ", keys[i].column.name);
    return TALLY_E_NOT_FOUND;
}

int keys_parse(struct key_list *list, const char *names, struct tally_error *why)
{
    list->count = 0;
    do {
        char name[SUGGEST_LONGEST];
        size_t length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        names += length;
        if (!*text_trim(name))
            continue;
        const struct report_key *key;
        int status = key_find(name, &key, why);
        if (status < 0)
            return status;
        if (!keys_have(list, key->column.name))
            list->keys[list->count++] = key;
    } while (*names++);
    if (keys_have(list, "line") && !keys_have(list, "file"))
        list->keys[list->count++] = &file_of_line;
    return list->count ? 0 : fail(why, TALLY_E_INVALID, "the list of keys is empty");
}

struct key_list keys_named(const char *names)
{
    struct key_list list;
    keys_parse(&list, names, NULL);
    return list;
}

struct key_list keys_or(const struct report *report, const char *names)
{
    return report->keys.count ? report->keys : keys_named(names);
}

struct key_list keys_with_event(const struct key_list *list)
{
    struct key_list all = { !keys_have(list, "event"), { &keys[KEY_EVENT] } };
    for (size_t i = 0; i < list->count; i++)
        all.keys[all.count++] = list->keys[i];
    return all;
}

bool keys_have(const struct key_list *list, const char *name)
{
    return keys_position(list, name) != SIZE_MAX;
}

size_t keys_position(const struct key_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->keys[i]->column.name, name) == 0)
            return i;
    return SIZE_MAX;
}

union cell key_cell(const struct report_key *key, uint64_t value)
{
    if (key->column.type != COLUMN_TEXT)
        return (union cell){ .count = value };
    if (value != ABSENT && key->traits & KEY_IS_NAME)
        return (union cell){ .text = ((const struct symbol_name *)(uintptr_t)value)->shown };
    return (union cell){ .text = value == ABSENT ? NULL : (const char *)(uintptr_t)value };
}

const char *key_text(const struct report *report, const struct report_key *key, uint64_t value,
                     struct number *room)
{
    if (key->column.roles & COLUMN_SECTION)
        return report_event_name(report, value);
    return cell_text(key->column.type, key_cell(key, value), room);
}
