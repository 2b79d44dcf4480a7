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
    { "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Clock ticks of the core, at its real speed" },
    { "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions that ran to their end" },
    { "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS),
      "Jumps, calls and returns, taken or not" },
    { "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were predicted wrongly" },
    { "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
      "Cache accesses; which level depends on the processor, mostly the last" },
    { "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Those of cache-references that missed" },
    { "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Ticks of a clock that never changes speed" },
    { "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Ticks of the bus or crystal clock" },
    { "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
      "Cycles in which fetch and decode delivered nothing" },
    { "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
      "Cycles in which execution accepted nothing" },
    { "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time spent on a CPU" },
    { "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time on each CPU's own clock" },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of any kind" },
    { "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
    { "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU" },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
    { "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches into another cgroup" },
    { "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
      "Unaligned accesses that the kernel completed" },
    { "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
      "Instructions that the kernel ran in the processor's place" },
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
    { { "L1-icache", "l1-instruction", "l1-i", "l1i" }, LOAD | PREFETCH, "level 1 code cache" },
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

bool perf_name_raw(const char *name, uint64_t *config)
{
    char number[24];
    if (text_lower(name[0]) != 'r' || strlen(name) > strlen("r0x") + 16)
        return false;
    snprintf(number, sizeof number, "%s%s", text_starts(name + 1, "0x") ? "" : "0x", name + 1);
    return text_to_u64(number, config);
}

static int list_cache(size_t cache, struct listing *listing, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < 2 * COUNT_OF(operations); i++) {
        const char *const *operation = operations[i / 2];
        bool misses = i % 2;
        if (!(caches[cache].operations >> i / 2 & 1))
            continue;
        char name[48];
        char description[80];
        snprintf(name, sizeof name, "%s-%s%s", caches[cache].spellings[0],
                 operation[misses ? 0 : 1], misses ? "-misses" : "");
        snprintf(description, sizeof description, "The %s that %s the %s", operation[1],
                 misses ? "missed" : "went to", caches[cache].description);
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
