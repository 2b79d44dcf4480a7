#include "report/keys.h"

#include "base/suggest.h"
#include "base/text.h"
#include "report/ibs/views.h"
#include "report/view.h"

#include <inttypes.h>
#include <string.h>

enum {
    SMALLEST_PAGE = 4096,
    CACHE_LINE = 64
};

static uint64_t of_text(const char *text)
{
    return text ? (uintptr_t)text : ABSENT;
}

static uint64_t of_field(const struct hit *hit, uint64_t field, uint64_t value)
{
    return hit->sample->fields & field ? value : ABSENT;
}

/* Texts that are put together are kept under what they were made of. */
static uint64_t keep_text(struct report *report, uint64_t origin, const char *text)
{
    uint64_t value = of_text(symbols_text(report->symbols, text));
    report->arena.exhausted |= !map_put(&report->key_texts, origin, value);
    return value;
}

static const struct frame *frame_of(struct report *report, const struct hit *hit)
{
    if (hit->frame)
        return hit->frame;
    symbols_expand(report->symbols, hit->site);
    return hit->site->frames;
}

static struct hit target_of(struct report *report, const struct hit *hit)
{
    uint64_t to = hit->branch->to;
    return (struct hit){ .site = to ? symbols_any_site(report->symbols, hit->thread, to)
                                    : &report->symbols->no_site };
}

#define KEY_VALUE(name)                                                                            \
    static uint64_t name(struct report *report __attribute__((unused)), const struct hit *hit)

KEY_VALUE(event)
{
    return hit->sample->event;
}

KEY_VALUE(comm)
{
    return of_text(hit->thread->name);
}

KEY_VALUE(pid)
{
    return hit->sample->pid < 0 ? ABSENT
                                : of_field(hit, TALLY_SAMPLE_THREAD, (uint64_t)hit->sample->pid);
}

KEY_VALUE(tid)
{
    return hit->sample->tid < 0 ? ABSENT
                                : of_field(hit, TALLY_SAMPLE_THREAD, (uint64_t)hit->sample->tid);
}

KEY_VALUE(cpu)
{
    return of_field(hit, TALLY_SAMPLE_CPU, hit->sample->cpu);
}

KEY_VALUE(ring)
{
    return of_text(tally_rings_name(hit->sample->ring));
}

KEY_VALUE(dso)
{
    return of_text(hit->site->binary->name);
}

KEY_VALUE(symbol)
{
    if (hit->frame || report->opts->inlining == INLINING_ALWAYS)
        return of_text(frame_of(report, hit)->function->name);
    return of_text(symbols_function(report->symbols, hit->site)->name);
}

KEY_VALUE(symbol_or_dso)
{
    uint64_t value = symbol(report, hit);
    const char *name = hit->site->binary->name;
    if (value != ABSENT || *name == '[')
        return value != ABSENT ? value : of_text(name);
    char text[512];
    snprintf(text, sizeof text, "[%s]", name);
    return of_text(symbols_text(report->symbols, text));
}

KEY_VALUE(inlined)
{
    return frame_of(report, hit)->function->inlined;
}

KEY_VALUE(site)
{
    return hit->site->number;
}

KEY_VALUE(file)
{
    return of_text(frame_of(report, hit)->file);
}

KEY_VALUE(line)
{
    const struct frame *frame = frame_of(report, hit);
    uint64_t known = frame->file ? map_get(&report->key_texts, (uintptr_t)frame) : ABSENT;
    if (known)
        return known;
    const char *slash = strrchr(frame->file, '/');
    char text[512];
    snprintf(text, sizeof text, "%.480s:%" PRIu32, slash ? slash + 1 : frame->file, frame->line);
    return keep_text(report, (uintptr_t)frame, text);
}

KEY_VALUE(address)
{
    return hit->branch ? hit->branch->from
                       : of_field(hit, TALLY_SAMPLE_ADDRESS, hit->sample->address);
}

KEY_VALUE(offset)
{
    return hit->site == &report->symbols->no_site ? ABSENT : hit->site->offset;
}

KEY_VALUE(to_dso)
{
    struct hit target = target_of(report, hit);
    return dso(report, &target);
}

KEY_VALUE(to_symbol)
{
    struct hit target = target_of(report, hit);
    return symbol(report, &target);
}

KEY_VALUE(to_line)
{
    struct hit target = target_of(report, hit);
    return line(report, &target);
}

KEY_VALUE(to_address)
{
    return hit->branch->to ? hit->branch->to : ABSENT;
}

KEY_VALUE(data_address)
{
    return of_field(hit, TALLY_SAMPLE_DATA_ADDRESS, hit->sample->data_address);
}

KEY_VALUE(data_symbol)
{
    uint64_t at = data_address(report, hit);
    return at == ABSENT ? ABSENT : of_text(symbols_data_name(report->symbols, hit->thread, at));
}

KEY_VALUE(page)
{
    uint64_t size = hit->sample->page_size ? hit->sample->page_size : SMALLEST_PAGE;
    return of_field(hit, TALLY_SAMPLE_DATA_ADDRESS, hit->sample->data_address / size * size);
}

KEY_VALUE(page_size)
{
    return of_field(hit, TALLY_SAMPLE_PAGE_SIZE, hit->sample->page_size);
}

KEY_VALUE(cache_line)
{
    return of_field(hit, TALLY_SAMPLE_DATA_ADDRESS,
                    hit->sample->data_address / CACHE_LINE * CACHE_LINE);
}

KEY_VALUE(level)
{
    const struct tally_data_source *source = &hit->sample->data_source;
    const char *name = tally_level_name(source->level);
    /* Smaller than any address, which are the other origins. */
    uint64_t origin =
        source->level * 8U + source->remote * 4U + source->missed * 2U + source->modified;
    uint64_t known = name ? map_get(&report->key_texts, origin) : ABSENT;
    if (known)
        return known;
    char text[64];
    snprintf(text, sizeof text, "%s%s%s%s", source->remote ? "remote " : "", name,
             source->missed ? " miss" : "", source->modified ? " (modified)" : "");
    return keep_text(report, origin, text);
}

KEY_VALUE(tlb)
{
    return of_text(tally_tlb_name(hit->sample->data_source.tlb));
}

KEY_VALUE(access_kind)
{
    static const char *const names[] = { NULL, "load", "store", "load and store" };
    unsigned access = hit->sample->data_source.access;
    if (access & (TALLY_ACCESS_PREFETCH | TALLY_ACCESS_FETCH))
        return of_text(access & TALLY_ACCESS_PREFETCH ? "prefetch" : "fetch");
    return of_text(names[access % COUNT_OF(names)]);
}

/* The power of two at or below it. */
KEY_VALUE(latency)
{
    uint64_t cycles = hit->sample->latency;
    return of_field(hit, TALLY_SAMPLE_LATENCY,
                    cycles ? UINT64_C(1) << (63 - __builtin_clzll(cycles)) : 0);
}

enum {
    SOURCE = KEY_OF_FRAME | KEY_NEEDS_LINES
};

static const struct key keys[] = {
    { { "event", COLUMN_ID, COLUMN_SECTION }, 0, 0, event },
    { { "comm", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_THREAD, comm },
    { { "pid", COLUMN_ID, 0 }, 0, TALLY_SAMPLE_THREAD, pid },
    { { "tid", COLUMN_ID, 0 }, 0, TALLY_SAMPLE_THREAD, tid },
    { { "cpu", COLUMN_ID, 0 }, 0, TALLY_SAMPLE_CPU, cpu },
    { { "ring", COLUMN_TEXT, 0 }, 0, 0, ring },
    { { "dso", COLUMN_TEXT, 0 }, KEY_OF_FRAME, 0, dso },
    { { "symbol", COLUMN_TEXT, 0 }, KEY_OF_FRAME, 0, symbol },
    { { "file", COLUMN_TEXT, 0 }, SOURCE, 0, file },
    { { "line", COLUMN_TEXT, 0 }, SOURCE, 0, line },
    { { "address", COLUMN_HEX, 0 }, 0, 0, address },
    { { "offset", COLUMN_HEX, 0 }, KEY_OF_FRAME, 0, offset },
    { { "to_dso", COLUMN_TEXT, 0 }, KEY_OF_BRANCH, 0, to_dso },
    { { "to_symbol", COLUMN_TEXT, 0 }, KEY_OF_BRANCH, 0, to_symbol },
    { { "to_line", COLUMN_TEXT, 0 }, KEY_OF_BRANCH | KEY_NEEDS_LINES, 0, to_line },
    { { "to_address", COLUMN_HEX, 0 }, KEY_OF_BRANCH, 0, to_address },
    { { "data_symbol", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_DATA_ADDRESS, data_symbol },
    { { "data_address", COLUMN_HEX, 0 }, 0, TALLY_SAMPLE_DATA_ADDRESS, data_address },
    { { "page", COLUMN_HEX, 0 }, 0, TALLY_SAMPLE_DATA_ADDRESS, page },
    { { "page_size", COLUMN_COUNT, 0 }, KEY_IS_SCALE, TALLY_SAMPLE_PAGE_SIZE, page_size },
    { { "cache_line", COLUMN_HEX, 0 }, 0, TALLY_SAMPLE_DATA_ADDRESS, cache_line },
    { { "level", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_DATA_SOURCE, level },
    { { "tlb", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_DATA_SOURCE, tlb },
    { { "access", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_DATA_SOURCE, access_kind },
    { { "latency", COLUMN_COUNT, 0 }, KEY_IS_SCALE, TALLY_SAMPLE_LATENCY, latency },
    { { "source", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_IBS, ibs_key_source },
    { { "derived", COLUMN_TEXT, 0 }, 0, TALLY_SAMPLE_IBS, ibs_key_derived },
};

const struct key key_inlined = { { "inlined", COLUMN_FLAG, 0 }, KEY_OF_FRAME, 0, inlined };
const struct key key_site = { { "site", COLUMN_ID, 0 }, KEY_OF_FRAME, 0, site };
const struct key key_symbol_or_dso = {
    { "symbol", COLUMN_TEXT, 0 }, KEY_OF_FRAME, 0, symbol_or_dso
};
/* Keeps the lines of two files with the same base name apart. */
static const struct key file_of_line = { { "file", COLUMN_TEXT, COLUMN_DETAIL }, SOURCE, 0, file };

_Static_assert(COUNT_OF(keys) + 2 <= MOST_KEYS, "a list has room for every key, and those added");

int key_find(const char *name, const struct key **key, struct tally_error *why)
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
        const struct key *key;
        int status = key_find(name, &key, why);
        if (status < 0)
            return status;
        if (keys_position(list, key->column.name) == SIZE_MAX)
            list->keys[list->count++] = key;
    } while (*names++);
    if (keys_position(list, "line") != SIZE_MAX && keys_position(list, "file") == SIZE_MAX)
        list->keys[list->count++] = &file_of_line;
    return list->count ? 0 : fail(why, TALLY_E_INVALID, "the list of keys is empty");
}

struct key_list keys_or(const struct report *report, const char *names)
{
    struct key_list list = report->keys;
    if (!list.count)
        keys_parse(&list, names, NULL);
    return list;
}

size_t keys_position(const struct key_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->keys[i]->column.name, name) == 0)
            return i;
    return SIZE_MAX;
}

unsigned keys_traits(const struct key_list *list)
{
    unsigned traits = 0;
    for (size_t i = 0; i < list->count; i++)
        traits |= list->keys[i]->traits;
    return traits;
}

union cell key_cell(const struct key *key, uint64_t value)
{
    if (key->column.type != COLUMN_TEXT)
        return (union cell){ .count = value };
    return (union cell){ .text = value == ABSENT ? NULL : (const char *)(uintptr_t)value };
}

const char *key_text(const struct report *report, const struct key *key, uint64_t value,
                     struct number *room)
{
    if (key->column.roles & COLUMN_SECTION)
        return report_event_name(report, value);
    return cell_text(key->column.type, key_cell(key, value), room);
}
