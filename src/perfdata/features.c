/* What a recording says about itself: the machine, the events' names and the files' build ids. */
#include "perfdata/format.h"
#include "perfdata/reader.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LONGEST_COMMAND = 4096
};

static const char kernel_path[] = "[kernel.kallsyms]";

/* A length, and that many bytes of text and padding. */
static const char *take_string(struct cursor *body)
{
    struct cursor padded = cursor_part(body, cursor_u32(body), 1);
    return cursor_string(&padded);
}

static int keep_string(struct perfdata_reader *reader, const char *text, const char **place,
                       struct tally_error *why)
{
    if (!*text)
        return 0;
    *place = arena_strdup(&reader->samples.arena, text);
    return *place ? 0 : fail_memory(why);
}

static int read_command(struct perfdata_reader *reader, struct cursor *body,
                        struct tally_error *why)
{
    char command[LONGEST_COMMAND] = "";
    size_t used = 0;
    for (uint32_t left = cursor_u32(body); left && !body->overrun && used < sizeof command; left--)
        used += (size_t)snprintf(command + used, sizeof command - used, "%s%s", used ? " " : "",
                                 take_string(body));
    return keep_string(reader, command, &reader->samples.origin.command, why);
}

static int read_event_names(struct perfdata_reader *reader, struct cursor *body,
                            struct tally_error *why)
{
    uint32_t count = cursor_u32(body);
    uint32_t attr_size = cursor_u32(body);
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < count && i < MOST_EVENTS && !body->overrun; i++) {
        cursor_take(body, attr_size, 1);
        uint32_t id_count = cursor_u32(body);
        const char *name = take_string(body);
        cursor_take(body, id_count, 8);
        status = reader_name_event(reader, i, name, why);
    }
    return status;
}

static int read_pmu_names(struct perfdata_reader *reader, struct cursor *body,
                          struct tally_error *why)
{
    int status = 0;
    for (uint32_t left = cursor_u32(body); status == 0 && left && !body->overrun; left--) {
        uint32_t type = cursor_u32(body);
        const char *name = take_string(body);
        if (*name)
            status = reader_name_pmu(reader, type, name, why);
    }
    return status;
}

int reader_add_build_id(struct perfdata_reader *reader, uint16_t misc, struct cursor body,
                        struct tally_error *why)
{
    struct tally_build_id id = { 0 };
    cursor_u32(&body);
    cursor_copy(&body, id.bytes, sizeof id.bytes);
    uint8_t size = cursor_u8(&body);
    cursor_take(&body, 3, 1);
    const char *path = cursor_string(&body);
    id.size = misc & PERFDATA_BUILD_ID_SIZED ? size : TALLY_BUILD_ID_MOST;
    if (body.overrun || id.size > TALLY_BUILD_ID_MOST)
        return fail(why, TALLY_E_DAMAGED, "a build id does not fit its record");

    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return 0;
    /* perf lists the kernel under the path of its vmlinux, if it found one. */
    if (mode == PERF_RECORD_MISC_KERNEL && *path == '/' && !strstr(path, ".ko"))
        path = kernel_path;
    if (!array_reserve(&reader->build_ids, reader->build_ids.count + 1))
        return fail_memory(why);
    size_t number = intern(&reader->build_id_paths, path, strlen(path));
    if (number == INTERN_FAILED)
        return fail_memory(why);
    reader->build_ids.items[number] = id;
    reader->build_ids.count = reader->build_id_paths.keys.count;
    return 0;
}

void reader_find_build_id(const struct perfdata_reader *reader, struct tally_mapping *mapping)
{
    /* The kernel's mapping has the name of a symbol appended. */
    bool is_kernel = strncmp(mapping->path, kernel_path, strlen(kernel_path)) == 0;
    const char *path = is_kernel ? kernel_path : mapping->path;
    size_t number = intern_find(&reader->build_id_paths, path, strlen(path));
    if (!mapping->build_id.size && number != INTERN_FAILED)
        mapping->build_id = reader->build_ids.items[number];
}

static int read_build_ids(struct perfdata_reader *reader, struct cursor *body,
                          struct tally_error *why)
{
    int status = 0;
    while (status == 0 && body->left) {
        cursor_u32(body);
        uint16_t misc = cursor_u16(body);
        uint64_t size = cursor_u16(body);
        status = reader_add_build_id(reader, misc, cursor_part(body, size - 8, 1), why);
    }
    return status;
}

static int read_feature(struct perfdata_reader *reader, uint64_t feature, struct cursor *body,
                        struct tally_error *why)
{
    struct tally_origin *origin = &reader->samples.origin;
    switch (feature) {
    case PERFDATA_FEATURE_BUILD_ID:
        return read_build_ids(reader, body, why);
    case PERFDATA_FEATURE_HOSTNAME:
        return keep_string(reader, take_string(body), &origin->host, why);
    case PERFDATA_FEATURE_OSRELEASE:
        return keep_string(reader, take_string(body), &origin->kernel_release, why);
    case PERFDATA_FEATURE_ARCH:
        return keep_string(reader, take_string(body), &origin->architecture, why);
    case PERFDATA_FEATURE_CPUDESC:
        return keep_string(reader, take_string(body), &origin->cpu_name, why);
    case PERFDATA_FEATURE_CPUID:
        return keep_string(reader, take_string(body), &origin->cpu_id, why);
    case PERFDATA_FEATURE_CMDLINE:
        return read_command(reader, body, why);
    case PERFDATA_FEATURE_EVENT_DESC:
        return read_event_names(reader, body, why);
    case PERFDATA_FEATURE_PMU_MAPPINGS:
        return read_pmu_names(reader, body, why);
    default:
        return 0;
    }
}

bool reader_wants_feature(uint64_t feature)
{
    return feature >= PERFDATA_FEATURE_BUILD_ID && feature <= PERFDATA_FEATURE_PMU_MAPPINGS;
}

int reader_add_feature(struct perfdata_reader *reader, uint64_t feature, struct cursor body,
                       struct tally_error *why)
{
    size_t size = body.left;
    int status = size ? read_feature(reader, feature, &body, why) : 0;
    if (status == 0 && body.overrun)
        return fail(why, TALLY_E_DAMAGED,
                    "feature %" PRIu64 " of the description does not fit its %zu bytes", feature,
                    size);
    return status;
}
