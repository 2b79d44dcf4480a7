#include "backend/soft/events.h"

#include "base/array.h"
#include "base/text.h"
#include "catalog/perf_names.h"

#define C(name) CLASS_BIT(CLASS_##name)
#define SP_FLOPS (C(SP_SCALAR_FLOPS) | C(SP_VECTOR_FLOPS))
#define DP_FLOPS (C(DP_SCALAR_FLOPS) | C(DP_VECTOR_FLOPS))
#define FP_VECTOR (C(FP_128) | C(FP_256) | C(FP_512))
#define SIMD (C(SIMD_128) | C(SIMD_256) | C(SIMD_512))
#define ACCESSES(kind) (C(kind) | C(FURTHER_##kind))
#define DATA_MISSES(level) (C(level##_LOAD_MISSES) | C(level##_STORE_MISSES))
#define MISSES(level) (DATA_MISSES(level) | C(level##_FETCH_MISSES))
#define MISPREDICTED (C(CONDITIONAL_MISSES) | C(TARGET_MISSES))

static const struct {
    const char *name;
    uint64_t added;
    uint64_t subtracted;
    const char *description; /* NULL for a name that perf or the tables have described */
} events[] = {
    { "instructions", C(INSTRUCTIONS), 0, NULL },
    { "branches", C(BRANCHES), 0, NULL },
    { "cond-branches", C(CONDITIONAL), 0, NULL },
    { "taken-branches", C(BRANCHES), C(NOT_TAKEN), NULL },
    { "cond-taken-branches", C(CONDITIONAL), C(NOT_TAKEN), "Conditional branches that jumped" },
    { "not-taken-branches", C(NOT_TAKEN), 0, "Conditional branches that fell through" },
    { "uncond-branches", C(BRANCHES), C(CONDITIONAL),
      "Branches without a condition, calls and returns too" },
    { "indirect-branches", C(INDIRECT), 0, "Jumps and calls through a register or memory" },
    { "calls", C(CALLS), 0, "Call instructions" },
    { "returns", C(RETURNS), 0, "Return instructions" },
    { "system-calls", C(SYSTEM_CALLS), 0, "System calls" },
    { "loads", C(LOADS), 0, NULL },
    { "stores", C(STORES), 0, NULL },
    { "loads-and-stores", C(LOADS) | C(STORES), 0, "Loads and stores together" },
    { "load-bytes", C(LOAD_BYTES), 0, "The sizes of all loads" },
    { "store-bytes", C(STORE_BYTES), 0, "The sizes of all stores" },

    { "flops", SP_FLOPS | DP_FLOPS | C(HALF_FLOPS) | C(X87_FLOPS), 0, NULL },
    { "flops-active", C(ACTIVE_FLOPS), 0, "Those of flops in lanes that no mask holds back" },
    { "flops-sp", SP_FLOPS, 0, NULL },
    { "flops-dp", DP_FLOPS, 0, NULL },
    { "flops-hp", C(HALF_FLOPS), 0, "Those of flops that have half precision" },
    { "flops-x87", C(X87_FLOPS), 0, "Those of flops that the x87 unit does" },
    { "flops-sp-scalar", C(SP_SCALAR_FLOPS), 0, "Single-precision FLOPs on one lane" },
    { "flops-sp-vector", C(SP_VECTOR_FLOPS), 0, "Single-precision FLOPs on whole vectors" },
    { "flops-dp-scalar", C(DP_SCALAR_FLOPS), 0, "Double-precision FLOPs on one lane" },
    { "flops-dp-vector", C(DP_VECTOR_FLOPS), 0, "Double-precision FLOPs on whole vectors" },
    { "fp-instructions", C(FP_SCALAR) | FP_VECTOR, 0, "Instructions that do FLOPs" },
    { "fp-scalar", C(FP_SCALAR), 0, "Instructions that do FLOPs on one lane, x87 included" },
    { "fp-128", C(FP_128), 0, "Instructions that do FLOPs on 128-bit vectors" },
    { "fp-256", C(FP_256), 0, "Instructions that do FLOPs on 256-bit vectors" },
    { "fp-512", C(FP_512), 0, "Instructions that do FLOPs on 512-bit vectors" },
    { "fp-sp-vector", C(SP_VECTOR), 0, "Instructions that do FLOPs on single-precision vectors" },
    { "fp-dp-vector", C(DP_VECTOR), 0, "Instructions that do FLOPs on double-precision vectors" },
    { "fp-add", C(FP_ADD), 0, "Instructions that add, subtract, or take a minimum or maximum" },
    { "fp-multiply", C(FP_MULTIPLY), 0, "Instructions that multiply, dot products included" },
    { "fp-divide", C(FP_DIVIDE), 0, "Instructions that divide floating-point numbers" },
    { "fp-sqrt", C(FP_ROOT), 0, "Instructions that take a square root" },
    { "fp-fma", C(FP_FUSED), 0, "Fused multiply-add instructions" },
    { "simd-128", C(SIMD_128), 0, "Instructions on 128-bit vectors that do no FLOPs" },
    { "simd-256", C(SIMD_256), 0, "Instructions on 256-bit vectors that do no FLOPs" },
    { "simd-512", C(SIMD_512), 0, "Instructions on 512-bit vectors that do no FLOPs" },
    { "vector-instructions", FP_VECTOR | SIMD, 0, "Instructions on whole vectors, of any kind" },
    { "scalar-moves", C(MOVES), 0, "Instructions that only copy one value, push and pop included" },
    { "other-instructions", C(OTHER), 0, "Integer arithmetic, and whatever fits no other class" },

    /* From here on they are the model's, even where that comes to counting branches. */
    { "cycles", 0, 0, NULL },
    { "L1-dcache-loads", ACCESSES(LOADS), 0, NULL },
    { "L1-dcache-stores", ACCESSES(STORES), 0, NULL },
    { "branch-misses", MISPREDICTED, 0, NULL },
    { "branch-loads", C(BRANCHES), 0, NULL },
    { "branch-load-misses", MISPREDICTED, 0, NULL },
    { "cond-branch-misses", C(CONDITIONAL_MISSES), 0, "Conditional branches predicted wrongly" },
    { "indirect-branch-misses", C(TARGET_MISSES), 0, "Indirect branches predicted wrongly" },
    { "cache-references", MISSES(L2), 0, NULL },
    { "cache-misses", MISSES(LLC), 0, NULL },
    { "L1-dcache-load-misses", C(L1_LOAD_MISSES), 0, NULL },
    { "L1-dcache-store-misses", C(L1_STORE_MISSES), 0, NULL },
    { "L1-data-misses", DATA_MISSES(L1), 0, "Loads and stores that missed L1" },
    { "L1-icache-loads", C(INSTRUCTIONS), 0, NULL },
    { "L1-icache-load-misses", C(L1_FETCH_MISSES), 0, NULL },
    { "L1-all-misses", MISSES(L1), 0, "Loads, stores and fetches that missed L1" },
    { "L2-load-misses", C(L2_LOAD_MISSES), 0, "Loads that missed L2" },
    { "L2-store-misses", C(L2_STORE_MISSES), 0, "Stores that missed L2" },
    { "L2-data-misses", DATA_MISSES(L2), 0, "Loads and stores that missed L2" },
    { "L2-code-misses", C(L2_FETCH_MISSES), 0, "Fetches that missed L2" },
    { "LLC-loads", C(L2_LOAD_MISSES), 0, NULL },
    { "LLC-stores", C(L2_STORE_MISSES), 0, NULL },
    { "LLC-load-misses", C(LLC_LOAD_MISSES), 0, NULL },
    { "LLC-store-misses", C(LLC_STORE_MISSES), 0, NULL },
    { "LLC-data-misses", DATA_MISSES(LLC), 0, "Loads and stores that missed the last level" },
    { "LLC-code-misses", C(LLC_FETCH_MISSES), 0, "Fetches that missed the last level" },
    { "coherence-misses", C(COHERENCE_MISSES), 0,
      "Misses on a line that another thread's store took away" },
    { "L1-dcache-writebacks", C(L1_WRITE_BACKS), 0, "Lines that stores made dirty in L1" },
    { "L2-writebacks", C(L2_WRITE_BACKS), 0, "Lines that stores made dirty in L2" },
    { "LLC-writebacks", C(LLC_WRITE_BACKS), 0, "Lines that stores made dirty in the last level" },
    { "dTLB-loads", ACCESSES(LOADS), 0, NULL },
    { "dTLB-stores", ACCESSES(STORES), 0, NULL },
    { "dTLB-load-misses", C(TLB_LOAD_MISSES), 0, NULL },
    { "dTLB-store-misses", C(TLB_STORE_MISSES), 0, NULL },
    { "dTLB-data-misses", DATA_MISSES(TLB), 0, "Loads and stores that missed the TLB" },
    { "iTLB-loads", C(INSTRUCTIONS), 0, NULL },
    { "iTLB-load-misses", C(TLB_FETCH_MISSES), 0, NULL },
};

static void weigh(struct soft_event *event, uint64_t classes, int16_t weight)
{
    event->classes |= classes;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        if (classes >> i & 1)
            event->weights.of[i] = weight;
}

static void encode(size_t index, struct soft_event *event)
{
    *event = (struct soft_event){ 0 };
    weigh(event, events[index].added, 1);
    weigh(event, events[index].subtracted, -1);
    for (size_t i = 0; i <= index; i++)
        event->is_modelled |= !events[i].added;
    if (events[index].added)
        return;
    weigh(event, C(INSTRUCTIONS), 1);
    weigh(event, MISSES(L1), L1_MISS_CYCLES);
    weigh(event, MISSES(L2), L2_MISS_CYCLES);
    weigh(event, MISSES(LLC), LLC_MISS_CYCLES);
    weigh(event, C(COHERENCE_MISSES), COHERENCE_MISS_CYCLES);
    weigh(event, MISSES(TLB), TLB_MISS_CYCLES);
    weigh(event, MISPREDICTED, MISPREDICTION_CYCLES);
}

bool soft_event_find(const char *name, struct soft_event *event)
{
    static const char prefix[] = "soft::";
    name += text_starts(name, prefix) ? sizeof prefix - 1 : 0;
    size_t found = 0;
    while (found < COUNT_OF(events) && !text_equal(events[found].name, name))
        found++;
    /* perf has several spellings for most of its names. */
    uint32_t type;
    uint64_t config;
    bool look_further = found == COUNT_OF(events) && perf_name_lookup(name, &type, &config);
    for (size_t i = 0; look_further && i < COUNT_OF(events); i++) {
        uint32_t own_type;
        uint64_t own_config;
        if (!events[i].description && perf_name_lookup(events[i].name, &own_type, &own_config) &&
            own_type == type && own_config == config)
            found = i;
    }
    if (found < COUNT_OF(events))
        encode(found, event);
    return found < COUNT_OF(events);
}

int soft_events_list(struct listing *listing, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < COUNT_OF(events); i++) {
        struct soft_event event;
        encode(i, &event);
        struct tally_event_info info = {
            .name = events[i].name,
            .description = events[i].description,
            .kind = TALLY_KIND_GENERIC,
            .pmu = "soft",
            .supports = soft_event_has_address(&event) ? "irange,drange,opcode" : "irange,opcode",
        };
        if (info.description)
            status = listing->add(listing, &info, why);
    }
    return status;
}

uint64_t soft_event_value(const struct soft_event *event, const struct soft_totals *totals)
{
    uint64_t value = 0;
    for (uint64_t left = event->classes; left; left &= left - 1) {
        int at = __builtin_ctzll(left);
        value += (uint64_t)(int64_t)event->weights.of[at] * totals->of[at];
    }
    return value;
}

bool soft_event_has_address(const struct soft_event *event)
{
    return !(event->classes & ~(BYTE_CLASSES | ACCESSES(LOADS) | ACCESSES(STORES) |
                                DATA_MISSES(L1) | DATA_MISSES(L2) | DATA_MISSES(LLC) |
                                DATA_MISSES(TLB) | C(COHERENCE_MISSES) | WRITE_BACK_CLASSES));
}
