#include "translator/cache/code_map.h"

#include "translator/core/thread.h"

static struct code_region regions[2048];
static size_t region_count;
static bool has_forgotten;
static bool is_patched;
static struct soft_range permanent[256];
static size_t permanent_count;

enum code_kind code_kind_of(int protection, bool is_private_file)
{
    if (!(protection & PROT_EXEC))
        return CODE_NONE;
    if (protection != (PROT_READ | PROT_EXEC) || !is_private_file)
        return CODE_WRITABLE;
    return process.command ? CODE_STABLE : CODE_CHECKED;
}

static void remember(struct soft_range range, enum code_kind kind)
{
    if (region_count == COUNT_OF(regions)) {
        /* Generated code comes in many pieces, and is checked in any case. */
        size_t kept = 0;
        for (size_t i = 0; i < region_count; i++)
            if (regions[i].kind == CODE_STABLE)
                regions[kept++] = regions[i];
        region_count = kept < COUNT_OF(regions) / 2 ? kept : 0;
        is_patched |= region_count < kept;
        has_forgotten = true;
    }
    if (range.start < range.end)
        regions[region_count++] = (struct code_region){ .range = range, .kind = kind };
}

bool code_map_change(struct soft_range range, enum code_kind kind)
{
    bool held_code = has_forgotten;
    for (size_t i = 0; i < region_count; i++) {
        struct code_region old = regions[i];
        if (!ranges_overlap(old.range, range))
            continue;
        held_code = true;
        is_patched |= old.kind == CODE_STABLE && old.has_run &&
                      (old.range.start < range.start || range.end < old.range.end);
        regions[i--] = regions[--region_count];
        remember((struct soft_range){ old.range.start, range.start }, old.kind);
        remember((struct soft_range){ range.end, old.range.end }, old.kind);
    }
    if (kind != CODE_NONE)
        remember(range, kind);
    return held_code;
}

void code_map_restart(const struct soft_process *objects)
{
    region_count = permanent_count = 0;
    has_forgotten = true;
    for (size_t i = 0; i < objects->object_count && permanent_count < COUNT_OF(permanent); i++)
        if (objects->objects[i].permanent)
            permanent[permanent_count++] = objects->objects[i].text;
}

struct lookup {
    uint64_t address;
    struct code_region found;
};

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool read_mapping(const char *line, void *context)
{
    struct lookup *lookup = context;
    struct soft_range range;
    range.start = text_take_hex(&line);
    range.end = text_take_hex(&line);
    if (!range_holds(range, lookup->address) || strlen(line) < 5)
        return range.start <= lookup->address;
    const char *rights = line;
    line += 5;
    for (int field = 0; field < 3; field++)
        text_take_hex(&line);
    bool is_file = text_take_hex(&line);
    while (*line == ' ')
        line++;
    enum code_kind kind =
        code_kind_of((rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                         (rights[2] == 'x' ? PROT_EXEC : 0),
                     rights[3] == 'p' && (is_file || !strcmp(line, "[vdso]")));
    for (size_t i = 0; kind == CODE_CHECKED && i < permanent_count; i++)
        if (ranges_overlap(permanent[i], range))
            kind = CODE_STABLE;
    lookup->found = (struct code_region){ .range = range, .kind = kind };
    return false;
}

static struct code_region *known_region(uint64_t address)
{
    for (size_t i = 0; i < region_count; i++)
        if (range_holds(regions[i].range, address))
            return &regions[i];
    return NULL;
}

bool code_map_is_intact(void)
{
    return process.command && !is_patched;
}

bool code_map_is_stable(uint64_t address)
{
    const struct code_region *known = known_region(address);
    return known && known->kind == CODE_STABLE;
}

struct code_region code_map_find(uint64_t address)
{
    struct code_region *known = known_region(address);
    if (!known) {
        struct lookup lookup = { .address = address };
        if (!sys_each_line("/proc/thread-self/maps", read_mapping, &lookup))
            lookup.found.kind = sys_readable(address, 1) ? CODE_UNKNOWN : CODE_NONE;
        if (lookup.found.kind <= CODE_UNKNOWN)
            return lookup.found;
        code_map_change(lookup.found.range, lookup.found.kind);
        known = &regions[region_count - 1];
    }
    known->has_run = true;
    return *known;
}
