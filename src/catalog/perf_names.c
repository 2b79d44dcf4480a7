#include "catalog/perf_names.h"

#include "base/array.h"
#include "base/text.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct {
    const char *name;
    const char *alias;
    uint32_t type;
    uint32_t config;
    const char *description;
} generic_events[] = {
    { "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES),
      "Core clock cycles, at the core's current frequency" },
    { "instructions", NULL, HARDWARE(INSTRUCTIONS), "Retired instructions" },
    { "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS),
      "Jumps, calls and returns, taken or not" },
    { "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
    { "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
      "Cache accesses. The level depends on the processor, and is usually the last" },
    { "cache-misses", NULL, HARDWARE(CACHE_MISSES),
      "Cache misses, at the same level as cache-references" },
    { "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES),
      "Reference cycles, which do not follow frequency changes" },
    { "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus or crystal clock" },
    { "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
      "Cycles stalled in the front end (fetch and decode)" },
    { "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
      "Cycles stalled in the back end (execution and memory)" },
    { "task-clock", NULL, SOFTWARE(TASK_CLOCK), "CPU time of the counted threads" },
    { "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on a per-CPU high-resolution timer" },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind" },
    { "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults that needed no I/O" },
    { "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that needed I/O" },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Context switches" },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS),
      "Moves of a thread to another CPU" },
    { "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches into another cgroup" },
    { "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
      "Unaligned accesses that the kernel emulated" },
    { "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
      "Unimplemented instructions that the kernel emulated" },
    { "dummy", NULL, SOFTWARE(DUMMY), "Counts nothing; a recording of it holds only mappings" },
};

enum {
    LOAD = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORE = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCH = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
    MOST_SPELLINGS = 5,
};

/* In the order of the kernel's numbers. The first spelling is the one that is listed. */
static const struct {
    const char *spellings[MOST_SPELLINGS];
    unsigned operations;
    const char *description;
} caches[] = {
    { { "L1-dcache", "l1-data", "l1-d", "l1d" }, LOAD | STORE | PREFETCH, "level 1 data cache" },
    { { "L1-icache", "l1-instruction", "l1-i", "l1i" },
      LOAD | PREFETCH,
      "level 1 instruction cache" },
    { { "LLC" }, LOAD | STORE | PREFETCH, "last-level cache" },
    { { "dTLB", "d-tlb", "data-tlb" }, LOAD | STORE | PREFETCH, "data TLB" },
    { { "iTLB", "i-tlb", "instruction-tlb" }, LOAD, "instruction TLB" },
    { { "branch", "bpu", "btb" }, LOAD, "branch predictor" },
    { { "node" }, LOAD | STORE | PREFETCH, "memory of this NUMA node" },
};
static const char *const operations[][MOST_SPELLINGS] = {
    { "load", "loads", "read" },
    { "store", "stores", "write" },
    { "prefetch", "prefetches" },
};
static const char *const results[][MOST_SPELLINGS] = {
    { "refs", "reference", "ops", "access" },
    { "misses", "miss" },
};

/* Steps over one of the spellings, and the hyphen behind it. */
static bool take_word(const char **cursor, const char *const *spellings)
{
    for (size_t i = 0; i < MOST_SPELLINGS && spellings[i]; i++) {
        if (!text_starts(*cursor, spellings[i]))
            continue;
        const char *end = *cursor + strlen(spellings[i]);
        if (!*end || (*end == '-' && end[1])) {
            *cursor = *end ? end + 1 : end;
            return true;
        }
    }
    return false;
}

static uint64_t take_choice(const char **cursor, const char *const (*choices)[MOST_SPELLINGS],
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (take_word(cursor, choices[i]))
            return i;
    return 0;
}

static bool lookup_cache(const char *name, uint64_t *config)
{
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        const char *cursor = name;
        if (!take_word(&cursor, caches[cache].spellings) || !*cursor)
            continue;
        uint64_t operation = take_choice(&cursor, operations, COUNT_OF(operations));
        uint64_t result = take_choice(&cursor, results, COUNT_OF(results));
        *config = cache | operation << 8 | result << 16;
        return !*cursor && caches[cache].operations >> operation & 1;
    }
    return false;
}

bool perf_name_lookup(const char *name, uint32_t *type, uint64_t *config)
{
    for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
        const char *alias = generic_events[i].alias;
        if (text_equal(name, generic_events[i].name) || (alias && text_equal(name, alias))) {
            *type = generic_events[i].type;
            *config = generic_events[i].config;
            return true;
        }
    }
    *type = PERF_TYPE_HW_CACHE;
    return lookup_cache(name, config);
}

void perf_name_from_libpfm(char *name)
{
    static const char *const prefixes[] = { "perf::", "PERF_COUNT_HW_", "PERF_COUNT_SW_" };
    static const char *const renamed[][2] = { { "page-faults-min", "minor-faults" },
                                              { "page-faults-maj", "major-faults" },
                                              { "ref-cpu-cycles", "ref-cycles" } };
    const char *start = name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        start += text_starts(start, prefixes[i]) ? strlen(prefixes[i]) : 0;
    const char *end = strchrnul(start, ':');
    char copy[64];
    snprintf(copy, sizeof copy, "%.*s", (int)(end - start), start);
    for (char *line = copy; (line = strchr(line, '_'));)
        *line = '-';
    const char *own = copy;
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        own = text_equal(copy, renamed[i][0]) ? renamed[i][1] : own;

    uint32_t type;
    uint64_t config;
    if (start > name && perf_name_lookup(own, &type, &config))
        memmove(mempcpy(name, own, strlen(own)), end, strlen(end) + 1);
}

bool perf_name_raw(const char *name, uint64_t *config)
{
    char number[24];
    if (text_lower(name[0]) != 'r' || strlen(name) > strlen("r0x") + 16)
        return false;
    snprintf(number, sizeof number, "%s%s", text_starts(name + 1, "0x") ? "" : "0x", name + 1);
    return text_to_u64(number, config);
}

bool perf_name_of(uint32_t type, uint64_t config, char *name, size_t size)
{
    /* On hybrid processors the upper half says which type of core. */
    uint32_t event = (uint32_t)config;
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (generic_events[i].type == type && generic_events[i].config == event)
            return text_copy(name, size, generic_events[i].name);
    uint32_t cache = event & 0xff, operation = event >> 8 & 0xff, misses = event >> 16;
    if (type != PERF_TYPE_HW_CACHE || cache >= COUNT_OF(caches) ||
        operation >= COUNT_OF(operations) || misses > 1)
        return false;
    snprintf(name, size, "%s-%s%s", caches[cache].spellings[0], operations[operation][!misses],
             misses ? "-misses" : "");
    return true;
}

static int list_cache(size_t cache, struct listing *listing, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < 2 * COUNT_OF(operations); i++) {
        size_t operation = i / 2, misses = i % 2;
        if (!(caches[cache].operations >> operation & 1))
            continue;
        char name[48];
        char description[80];
        perf_name_of(PERF_TYPE_HW_CACHE, cache | operation << 8 | misses << 16, name, sizeof name);
        snprintf(description, sizeof description, "The %s that %s the %s", operations[operation][1],
                 misses ? "missed in" : "accessed", caches[cache].description);
        struct tally_event_info info = { .name = name,
                                         .description = description,
                                         .kind = TALLY_KIND_CACHE };
        status = listing->add(listing, &info, why);
    }
    return status;
}

int perf_names_list(struct listing *listing, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(generic_events); i++) {
        bool software = generic_events[i].type == PERF_TYPE_SOFTWARE;
        struct tally_event_info info = {
            .name = generic_events[i].name,
            .description = generic_events[i].description,
            .kind = software ? TALLY_KIND_SOFTWARE : TALLY_KIND_GENERIC,
        };
        status = listing->add(listing, &info, why);
    }
    for (size_t cache = 0; status == 0 && cache < COUNT_OF(caches); cache++)
        status = list_cache(cache, listing, why);
    return status;
}
