/* The formats of a recording's tracepoints, in the layout that perf shares with trace-cmd. */
#include "cli/record/tracing.h"

#include "backend/kernel/naming/tracepoints.h"
#include "base/system_files.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LONGEST_FORMAT = 64 << 10
};

static void put_name(struct bytes *bytes, const char *name)
{
    bytes_put(bytes, name, strlen(name) + 1);
}

static void put_file(struct bytes *bytes, const char *folder, const char *name)
{
    char text[LONGEST_FORMAT];
    sysfile_text(NULL, text, sizeof text, "%s/%s", folder, name);
    bytes_put_u64(bytes, strlen(text) + 1);
    bytes_put(bytes, text, strlen(text));
    bytes_put(bytes, "\n", 1);
}

static bool is_sampled(const struct perfdata_description *description, long long id)
{
    for (size_t i = 0; i < description->event_count; i++)
        if (description->events[i].attr.type == PERF_TYPE_TRACEPOINT &&
            description->events[i].attr.config == (uint64_t)id)
            return true;
    return false;
}

/* Adds each of a system's sampled tracepoints as a system of its own, and returns how many. They go
 * by their ids, since users may give events any name. */
static uint32_t put_system(struct perfdata_description *description, const char *events,
                           const char *system)
{
    uint32_t count = 0;
    DIR *folder;
    sysdir_open(NULL, &folder, "%s/%s", events, system);
    for (const char *name; (name = sysdir_next(folder));) {
        char path[PATH_MAX];
        long long id;
        snprintf(path, sizeof path, "%s/%s/%s", events, system, name);
        if (sysfile_number(NULL, &id, "%s/id", path) != 1 || !is_sampled(description, id))
            continue;
        put_name(&description->tracing, system);
        bytes_put_u32(&description->tracing, 1);
        put_file(&description->tracing, path, "format");
        count++;
    }
    sysdir_close(folder);
    return count;
}

static void put_all(struct perfdata_description *description, const char *root)
{
    struct bytes *bytes = &description->tracing;
    char events[PATH_MAX];
    snprintf(events, sizeof events, "%s/events", root);
    put_name(bytes, "\027\010Dtracing0.6");
    bytes_put(bytes, (uint8_t[]){ __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long) }, 2);
    bytes_put_u32(bytes, (uint32_t)getpagesize());
    put_name(bytes, "header_page");
    put_file(bytes, events, "header_page");
    put_name(bytes, "header_event");
    put_file(bytes, events, "header_event");
    bytes_put_u32(bytes, 0); /* the tracer's own events */

    size_t place = bytes->data.count;
    uint32_t count = 0;
    bytes_put_u32(bytes, count);
    DIR *systems;
    sysdir_open(NULL, &systems, "%s", events);
    for (const char *system; (system = sysdir_next(systems));)
        count += put_system(description, events, system);
    sysdir_close(systems);
    bytes_set(bytes, place, &count, sizeof count);
    /* No symbols, printk formats or names of processes. */
    bytes_put(bytes, NULL, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

int tracing_describe(struct perfdata_description *description, struct tally_error *why)
{
    bool needed = false;
    for (size_t i = 0; i < description->event_count; i++)
        needed |= description->events[i].attr.type == PERF_TYPE_TRACEPOINT;
    /* One that was named by its number can be sampled without tracefs, and tally reads it. */
    struct tracefs tracefs;
    if (!needed || tracefs_open(&tracefs, NULL) < 0)
        return 0;
    put_all(description, tracefs.root);
    tracefs_close(&tracefs);
    return description->tracing.exhausted ? fail_memory(why) : 0;
}
