/* The formats of a recording's tracepoints, in the layout that perf shares with trace-cmd. */
#include "cli/record/tracing.h"

#include "backend/kernel/naming/tracepoints.h"
#include "backend/kernel/system/files.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

enum {
    LONGEST_FORMAT = 64 << 10
};

static void put_name(struct bytes *bytes, const char *name)
{
    bytes_put(bytes, name, strlen(name) + 1);
}

static void put_file(struct bytes *bytes, const char *root, const char *folder, const char *name)
{
    char text[LONGEST_FORMAT];
    file_text(text, sizeof text, "%s/events/%s/%s", root, folder, name);
    bytes_put_u64(bytes, strlen(text) + 1);
    bytes_put(bytes, text, strlen(text));
    bytes_put(bytes, "\n", 1);
}

/* Adds a system that has this one event. False if the event's name is not SYSTEM:NAME. */
static bool put_system(struct bytes *bytes, const char *root, const char *spelled)
{
    char parts[2 * ENTRY_NAME_SIZE];
    text_copy(parts, sizeof parts, spelled);
    char *rest = parts;
    const char *first = strsep(&rest, ":");
    char system[ENTRY_NAME_SIZE];
    char name[ENTRY_NAME_SIZE];
    if (!rest || !folder_find(system, first, "%s/events", root) ||
        !folder_find(name, strsep(&rest, ":/"), "%s/events/%s", root, system))
        return false;
    put_name(bytes, system);
    bytes_put_u32(bytes, 1);
    snprintf(parts, sizeof parts, "%s/%s", system, name);
    put_file(bytes, root, parts, "format");
    return true;
}

static void put_all(struct description *description, const char *root)
{
    struct bytes *bytes = &description->tracing;
    put_name(bytes, "\027\010Dtracing0.6");
    bytes_put(bytes, (uint8_t[]){ __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long) }, 2);
    bytes_put_u32(bytes, (uint32_t)getpagesize());
    put_name(bytes, "header_page");
    put_file(bytes, root, ".", "header_page");
    put_name(bytes, "header_event");
    put_file(bytes, root, ".", "header_event");
    bytes_put_u32(bytes, 0); /* the tracer's own events */

    size_t place = bytes->data.count;
    uint32_t count = 0;
    bytes_put_u32(bytes, count);
    for (size_t i = 0; i < description->event_count; i++)
        if (description->events[i].attr.type == PERF_TYPE_TRACEPOINT)
            count += put_system(bytes, root, description->events[i].name);
    bytes_set(bytes, place, &count, sizeof count);
    /* No symbols, printk formats or names of processes. */
    bytes_put(bytes, NULL, 2 * sizeof(uint32_t) + sizeof(uint64_t));
}

int tracing_describe(struct description *description, struct tally_error *why)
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
