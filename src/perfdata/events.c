/* The events of a recording, and the names that perf gives to those that have none. */
#include "catalog/perf_names.h"
#include "perfdata/format.h"
#include "perfdata/reader.h"

#include <inttypes.h>
#include <stdio.h>

/* perf names the host or guest only where they differ from what the other modifiers imply. */
static void spell_modifiers(const struct perf_event_attr *attr, char *text, size_t size)
{
    bool rings = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    bool hosts = attr->exclude_host || attr->exclude_guest == (rings || attr->precise_ip);
    snprintf(text, size, "%s%s%s%.*s%s%s", rings && !attr->exclude_kernel ? "k" : "",
             rings && !attr->exclude_user ? "u" : "", rings && !attr->exclude_hv ? "h" : "",
             (int)attr->precise_ip, "ppp", hosts && !attr->exclude_host ? "H" : "",
             hosts && !attr->exclude_guest ? "G" : "");
}

static const char *make_name(struct perfdata_reader *reader, const struct perf_event_attr *attr)
{
    char name[64];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY) {
        snprintf(name, sizeof name, "dummy");
    } else if (!perf_name_of(attr->type, attr->config, name, sizeof name)) {
        const char *stored = map_get_pointer(&reader->early_names, reader->samples.events.count);
        if (stored)
            return stored;
        if (attr->type == PERF_TYPE_RAW)
            snprintf(name, sizeof name, "raw 0x%" PRIx64, (uint64_t)attr->config);
        else
            snprintf(name, sizeof name, "type %" PRIu32 " config 0x%" PRIx64, attr->type,
                     (uint64_t)attr->config);
    }
    char modifiers[16];
    spell_modifiers(attr, modifiers, sizeof modifiers);
    return arena_printf(&reader->samples.arena, "%s%s%s", name, *modifiers ? ":" : "", modifiers);
}

/* Numbers have their bytes reversed. The word of flags keeps its bytes in order, but a big-endian
 * compiler fills each from the top. */
static void swap_attr(struct perf_event_attr *attr)
{
    /* Of the struct's fields, in order; 0 is the word of flags. */
    static const uint8_t widths[] = { 4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8,
                                      8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8 };
    unsigned char from[sizeof *attr], *to = (unsigned char *)attr;
    memcpy(from, attr, sizeof *attr);
    memset(to, 0, sizeof *attr);
    for (size_t i = 0, at = 0; i < COUNT_OF(widths) && at < sizeof *attr; i++) {
        for (size_t byte = 0; byte < widths[i]; byte++)
            to[at + byte] = from[at + widths[i] - 1 - byte];
        for (unsigned bit = 0; !widths[i] && bit < 64; bit++)
            to[at + bit / 8] |=
                (unsigned char)((from[at + bit / 8] >> (7 - bit % 8) & 1) << bit % 8);
        at += widths[i] ? widths[i] : 8;
    }
    unsigned precise = attr->precise_ip;
    attr->precise_ip = (precise >> 1 | precise << 1) & 3;
}

static enum tally_source source_of(const struct perf_event_attr *attr)
{
    if (attr->type == PERFDATA_TYPE_SOFT)
        return TALLY_SOURCE_SOFT;
    if (attr->type >= PERFDATA_TYPE_SIMULATED && attr->type <= PERFDATA_TYPE_SIMULATED_OP)
        return TALLY_SOURCE_SIMULATED;
    bool kernels_own = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
                       attr->type == PERF_TYPE_BREAKPOINT;
    return kernels_own ? TALLY_SOURCE_KERNEL : TALLY_SOURCE_HARDWARE;
}

int reader_add_event(struct perfdata_reader *reader, struct cursor stored, struct tally_error *why)
{
    if (reader->samples.events.count == MOST_EVENTS)
        return fail(why, TALLY_E_LIMIT, "it has more than %d events", MOST_EVENTS);
    struct perf_event_attr *attr = arena_alloc(&reader->samples.arena, 1, sizeof *attr);
    if (!attr)
        return fail_memory(why);
    size_t size = stored.left < sizeof *attr ? stored.left : sizeof *attr;
    cursor_copy(&stored, attr, size);
    if (stored.swapped)
        swap_attr(attr);
    attr->size = (uint32_t)size;

    const char *name = make_name(reader, attr);
    struct tally_sampled_event *event = name ? samples_add_event(&reader->samples, name) : NULL;
    if (!event)
        return fail_memory(why);
    event->attr = attr;
    if (!attr->sigtrap && attr->sig_data)
        reader->samples.origin.recording_id = attr->sig_data;
    event->source = source_of(attr);
    if (event->source >= TALLY_SOURCE_SOFT && attr->config)
        event->quality = TALLY_QUALITY_MODELLED;
    event->is_counted = attr->type == PERFDATA_TYPE_SOFT && attr->config1 & PERFDATA_IS_COUNTED;
    event->has_call_graph = event->is_counted && attr->config1 & PERFDATA_HAS_CALL_GRAPH;
    event->pmu = map_get_pointer(&reader->pmu_names, attr->type);
    return perf_decoder_add_event(&reader->decoder, attr, why);
}

int reader_add_ids(struct perfdata_reader *reader, struct cursor ids, struct tally_error *why)
{
    int status = 0;
    while (status == 0 && ids.left >= 8)
        status = perf_decoder_add_id(&reader->decoder, cursor_u64(&ids),
                                     reader->samples.events.count - 1, why);
    return status;
}

int reader_name_event(struct perfdata_reader *reader, size_t index, const char *name,
                      struct tally_error *why)
{
    if (!*name)
        return 0;
    const char *copy = arena_strdup(&reader->samples.arena, name);
    if (copy && index < reader->samples.events.count)
        reader->samples.events.items[index]->name = copy;
    else if (!copy || !map_put_pointer(&reader->early_names, index, copy))
        return fail_memory(why);
    return 0;
}

int reader_name_pmu(struct perfdata_reader *reader, uint32_t type, const char *name,
                    struct tally_error *why)
{
    if (reader->pmu_names.count == MOST_PMUS)
        return fail(why, TALLY_E_LIMIT, "it names more than %d PMUs", MOST_PMUS);
    if (map_get(&reader->pmu_names, type))
        return 0;
    const char *copy = arena_strdup(&reader->samples.arena, name);
    if (!copy || !map_put_pointer(&reader->pmu_names, type, copy))
        return fail_memory(why);
    for (size_t i = 0; i < reader->samples.events.count; i++)
        if (reader->samples.events.items[i]->attr->type == type)
            reader->samples.events.items[i]->pmu = copy;
    return 0;
}
