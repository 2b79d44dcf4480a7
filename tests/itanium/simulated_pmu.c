/* The processor's half of the simulator. */
#include "itanium/simulator.h"

#define BITS(value, high, low) ((value) << (63 - (high)) >> (63 - (high) + (low)))

enum {
    RETIRED = 0x08,
    BRANCH_EVENT = 0x11,
    CYCLES = 0x12
};

static bool is_late(const struct pmu_state *pmu)
{
    return pmu->family == MONTECITO;
}

void pmu_power_up(struct pmu_state *pmu, enum family family)
{
    *pmu = (struct pmu_state){ .family = family };
    if (family == MERCED) {
        pmu->pmc[8] = pmu->pmc[9] = UINT64_MAX;
        pmu->pmc[11] = 0x10000000;
        pmu->pmc[13] = 1;
    } else if (family == ITANIUM2) {
        pmu->pmc[8] = pmu->pmc[9] = 0xffffffff3fffffff;
        pmu->pmc[13] = 0x2078fefefefe;
        pmu->pmc[14] = 0xdb6;
        pmu->pmc[15] = 0xfffffff0;
    } else {
        pmu->pmc[32] = pmu->pmc[34] = 0x30f01ffffffffff;
        pmu->pmc[36] = 0xfffffff0;
        pmu->pmc[38] = 0xdb6;
        pmu->pmc[41] = 0x2078fefefefe;
    }
}

bool pmu_is_counter(const struct pmu_state *pmu, uint64_t number)
{
    return number >= 4 && number < (is_late(pmu) ? 16 : 8);
}

static bool in_ring(uint64_t plm, const struct step *step)
{
    return plm & (step->ip >= KERNEL_CODE ? 1 : 8);
}

static bool in_block(const uint64_t *pair, uint64_t address, const struct step *step)
{
    return in_ring(pair[1] >> 56, step) && !((address ^ pair[0]) & (pair[1] | UINT64_MAX << 56));
}

static bool in_any_block(const uint64_t *file, uint64_t address, const struct step *step)
{
    return in_block(file, address, step) || in_block(file + 2, address, step) ||
           in_block(file + 4, address, step) || in_block(file + 6, address, step);
}

static bool matches_opcode(const struct pmu_state *pmu, unsigned matcher, const struct step *step)
{
    unsigned slot = step->slot == 'B' ? 0 : step->slot == 'F' ? 1 : step->slot == 'M' ? 3 : 2;
    if (is_late(pmu)) {
        const uint64_t *pair = &pmu->pmc[32 + 2 * matcher];
        return pair[0] >> (48 + slot) & 1 && !BITS((step->opcode ^ pair[1]) & ~pair[0], 40, 0);
    }
    uint64_t pmc = pmu->pmc[8 + matcher];
    uint64_t compared = BITS(step->opcode, 40, 27) << 13 | BITS(step->opcode, 12, 0);
    return pmc >> (60 + slot) & 1 && !((compared ^ BITS(pmc, 59, 33)) & ~BITS(pmc, 29, 3));
}

static bool in_code_range(const struct pmu_state *pmu, unsigned pair, const struct step *step)
{
    if (pmu->family == MERCED)
        return pmu->pmc[13] & 1 || in_any_block(pmu->ibr, step->ip, step);
    uint64_t switches = pmu->pmc[is_late(pmu) ? 38 : 14];
    bool ignored = is_late(pmu) ? BITS(pmu->pmc[32], 57, 57) : BITS(pmu->pmc[8], 0, 0);
    bool inverted = is_late(pmu) ? BITS(pmu->pmc[32], 56, 56) : BITS(pmu->pmc[8], 1, 1);
    if (ignored || switches >> (1 + 3 * pair) & 1)
        return true;
    const uint64_t *low = &pmu->ibr[2 * pair];
    if (!BITS(switches, 13, 13))
        return in_block(low, step->ip, step) != inverted;
    uint64_t bundle = step->ip & ~UINT64_C(0xf);
    return pair < 2 && in_ring(low[1] >> 56, step) &&
           (bundle >= low[0] && bundle <= low[4]) != inverted;
}

static bool is_tagged(const struct pmu_state *pmu, unsigned pair, const struct step *step)
{
    bool tied = pmu->family == MERCED || !(pmu->pmc[is_late(pmu) ? 36 : 15] >> pair & 1);
    return in_code_range(pmu, pair, step) && (!tied || matches_opcode(pmu, pair % 2, step));
}

/* An access counts if any enabled pair lets it through. */
static bool is_wanted_access(const struct pmu_state *pmu, const struct step *step)
{
    if (pmu->family == MERCED)
        return is_tagged(pmu, 0, step) &&
               (BITS(pmu->pmc[11], 28, 28) || in_any_block(pmu->dbr, step->data, step));
    uint64_t filters = pmu->pmc[is_late(pmu) ? 41 : 13];
    for (unsigned pair = 0; pair < 4; pair++) {
        uint64_t filter = filters >> (3 + 8 * pair) & 3;
        bool code = filter == 2 || is_tagged(pmu, pair, step);
        bool data = filter & 1 || in_block(&pmu->dbr[2 * pair], step->data, step);
        if (filters >> (45 + pair) & 1 && code && data)
            return true;
    }
    return false;
}

/* The L1D set of an event's code, or -1. */
static int l1d_set(const struct pmu_state *pmu, uint64_t code)
{
    static const uint8_t sets[][4] = { { 0xc0, 0xc1, 0xc2, 0xc3 },
                                       { 0xc4, 0xc5, 0xc7 },
                                       { 0xca },
                                       { 0xcd, 0xce, 0xcf },
                                       { 0xd0, 0xd1, 0xd2 } };
    for (int set = 0; code && pmu->family != MERCED && set < 5; set++)
        if (memchr(sets[set], (int)code, sizeof sets[set]))
            return set;
    return -1;
}

static bool capture_load(struct pmu_state *pmu, const struct step *step)
{
    uint64_t pmc = pmu->pmc[is_late(pmu) ? 40 : 11];
    bool selected = BITS(pmc, 7, 7) ? step->walk && BITS(pmc, 19, 16) >> step->walk & 1
                                    : step->latency >= 4U << BITS(pmc, 19, 16);
    if (!in_ring(pmc, step) || !selected || !is_wanted_access(pmu, step))
        return false;
    uint64_t bundle = step->ip & ~UINT64_C(0xf);
    bool old = pmu->family == MERCED;
    pmu->pmd[is_late(pmu) ? 32 : 2] = step->data;
    pmu->pmd[is_late(pmu) ? 33 : 3] = step->latency | (step->walk ? step->walk : 1)
                                                          << (old ? 62 : 14);
    pmu->pmd[is_late(pmu) ? 36 : 17] = bundle | (old ? step->ip % 4 << 2 | 1 : step->ip % 4 | 8);
    return true;
}

/* In cache mode, whatever the least latency. */
static bool capture_fetch(struct pmu_state *pmu, const struct step *step)
{
    uint64_t pmc = pmu->pmc[is_late(pmu) ? 37 : 10];
    bool cache = pmu->family == MERCED ? !BITS(pmc, 7, 7) : BITS(pmc, 13, 13);
    if (!step->fetch || !in_ring(pmc, step) || !cache)
        return false;
    pmu->pmd[is_late(pmu) ? 34 : 0] = (step->ip & ~UINT64_C(0x1f)) | 1;
    pmu->pmd[is_late(pmu) ? 35 : 1] = step->fetch;
    return true;
}

static void add_to_trace(struct pmu_state *pmu, uint64_t entry)
{
    uint64_t length = is_late(pmu) ? 16 : 8;
    uint64_t wrapped = is_late(pmu) ? 0x20 : 0x8;
    uint64_t *index = &pmu->pmd[is_late(pmu) ? 38 : 16];
    uint64_t next = *index % length;
    pmu->pmd[(is_late(pmu) ? 48 : 8) + next] = entry;
    *index = next + 1 == length ? wrapped : *index + 1;
}

static bool capture_branch(struct pmu_state *pmu, const struct step *step)
{
    uint64_t pmc = pmu->pmc[is_late(pmu) ? 39 : 12];
    if (!step->target || !in_ring(pmc, step) || !BITS(pmc, 9, 9) || !is_tagged(pmu, 0, step))
        return false;
    add_to_trace(pmu, (step->ip & ~UINT64_C(0xf)) | step->ip % 4 << 2 | 1);
    add_to_trace(pmu, step->target | 2);
    return true;
}

static uint64_t amount_of(const struct pmu_state *pmu, uint64_t pmc, const struct step *step)
{
    uint64_t code = BITS(pmc, 15, 8);
    uint64_t umask = BITS(pmc, 19, 16);
    if (code == CYCLES)
        return 1;
    if (code == RETIRED)
        return is_tagged(pmu, (unsigned)(pmu->family == MERCED ? umask == 2 : umask % 4), step);
    if (l1d_set(pmu, code) >= 0 && l1d_set(pmu, code) != l1d_set(pmu, BITS(pmu->pmc[5], 15, 8)))
        return 0;
    if (!(step->data ? is_wanted_access(pmu, step) : is_tagged(pmu, 0, step)))
        return 0;
    for (const struct raised *event = step->events; event < step->events + 3; event++)
        if (event->code == code && event->umask == umask && !(event->state & ~BITS(pmc, 30, 27)))
            return event->amount;
    return 0;
}

uint64_t pmu_execute(struct pmu_state *pmu, const struct step *step)
{
    bool load = capture_load(pmu, step);
    bool branch = capture_branch(pmu, step);
    bool fetch = capture_fetch(pmu, step);
    if (is_late(pmu) && in_ring(pmu->pmc[42], step) && BITS(pmu->pmc[42], 10, 8) == 4)
        add_to_trace(pmu, step->ip >> 4 | UINT64_C(1) << 60);
    uint64_t overflowed = 0;
    for (unsigned number = 4; pmu_is_counter(pmu, number); number++) {
        uint64_t pmc = pmu->pmc[number];
        uint64_t amount = amount_of(pmu, pmc, step);
        if (BITS(pmc, 15, 8) == (pmu->family == MERCED ? 0x67 : 0xc8))
            amount = load;
        if (BITS(pmc, 15, 8) == (pmu->family == MERCED ? 0x23 : 0x43))
            amount = fetch;
        if (BITS(pmc, 15, 8) == BRANCH_EVENT)
            amount = branch;
        if (BITS(pmc, 22, 20))
            amount = amount > BITS(pmc, 22, 20);
        /* The instruction set mask's low bit shuts out IA-64 code. */
        if (in_ring(pmc, step) && !BITS(pmc, 24, 24) &&
            __builtin_add_overflow(pmu->pmd[number], amount, &pmu->pmd[number]))
            overflowed |= UINT64_C(1) << number;
    }
    return overflowed;
}
