/* The features of a recording that tally writes: the machine, the command and the events. */
#include "perfdata/format.h"
#include "perfdata/writer.h"

#include <unistd.h>

static void put_string(struct bytes *bytes, const char *text)
{
    if (!text)
        return;
    bytes_put_u32(bytes, (uint32_t)(strlen(text) + 8) & ~7U);
    bytes_put_text(bytes, text);
}

static void put_command(struct bytes *bytes, char *const *words)
{
    uint32_t count = 0;
    while (words[count])
        count++;
    bytes_put_u32(bytes, count + 1);
    put_string(bytes, "tally");
    for (uint32_t i = 0; i < count; i++)
        put_string(bytes, words[i]);
}

static void put_events(struct bytes *bytes, const struct perfdata_description *description)
{
    bytes_put_u32(bytes, (uint32_t)description->event_count);
    bytes_put_u32(bytes, sizeof(struct perf_event_attr));
    for (size_t i = 0; i < description->event_count; i++) {
        const struct written_event *event = &description->events[i];
        bytes_put(bytes, &event->attr, sizeof event->attr);
        bytes_put_u32(bytes, (uint32_t)event->id_count);
        put_string(bytes, event->name);
        bytes_put(bytes, event->ids, event->id_count * sizeof *event->ids);
    }
}

/* A generic event's attr.type is not the number of its PMU, so it names none. */
static bool names_new_pmu(const struct perfdata_description *description, size_t index)
{
    const struct written_event *event = &description->events[index];
    for (size_t i = 0; i < index; i++)
        if (description->events[i].attr.type == event->attr.type)
            return false;
    return event->pmu && (event->attr.type == PERF_TYPE_RAW || event->attr.type >= PERF_TYPE_MAX);
}

static void put_pmus(struct bytes *bytes, const struct perfdata_description *description)
{
    uint32_t count = 0;
    for (size_t i = 0; i < description->event_count; i++)
        count += names_new_pmu(description, i);
    if (count)
        bytes_put_u32(bytes, count);
    for (size_t i = 0; i < description->event_count; i++) {
        if (names_new_pmu(description, i)) {
            bytes_put_u32(bytes, description->events[i].attr.type);
            put_string(bytes, description->events[i].pmu);
        }
    }
}

void describe_feature(struct bytes *bytes, const struct perfdata_description *description,
                      unsigned feature)
{
    const struct tally_origin *origin = description->origin;
    const char *const texts[] = {
        [PERFDATA_FEATURE_HOSTNAME] = origin->host,
        [PERFDATA_FEATURE_OSRELEASE] = origin->kernel_release,
        [PERFDATA_FEATURE_VERSION] = "tally " TALLY_VERSION,
        [PERFDATA_FEATURE_ARCH] = origin->architecture,
        [PERFDATA_FEATURE_CPUDESC] = origin->cpu_name,
        [PERFDATA_FEATURE_CPUID] = origin->cpu_id,
    };
    switch (feature) {
    case PERFDATA_FEATURE_TRACING_DATA:
        bytes_put(bytes, description->tracing.data.items, description->tracing.data.count);
        break;
    case PERFDATA_FEATURE_NRCPUS:
        bytes_put_u32(bytes, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
        bytes_put_u32(bytes, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case PERFDATA_FEATURE_CMDLINE:
        put_command(bytes, description->command);
        break;
    case PERFDATA_FEATURE_EVENT_DESC:
        put_events(bytes, description);
        break;
    case PERFDATA_FEATURE_PMU_MAPPINGS:
        put_pmus(bytes, description);
        break;
    default:
        put_string(bytes, feature < COUNT_OF(texts) ? texts[feature] : NULL);
    }
}
