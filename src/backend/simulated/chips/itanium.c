#include "backend/simulated/chips/itanium.h"

#include "base/array.h"
#include "translator/interface.h"

#include <string.h>

enum {
    INST_RETIRED = 0x08,
    BRANCH_EVENT = 0x11,
    PAIRS = 4,
    /* Which of a pair's filters an access passes by. */
    SKIPS_DATA = 1,
    SKIPS_CODE = 2,
};

#define BUNDLE_OF(address) ((address) & ~UINT64_C(0xf))
/* Montecito moved most registers. */
#define NUMBER(chip, early, late) ((chip)->family == MONTECITO ? (late) : (early))

static const struct watched_span everywhere = { 0, UINT64_MAX };

void itanium_chip_power_up(struct itanium_chip *chip, enum itanium_family family)
{
    *chip = (struct itanium_chip){ .family = family };
    if (family == MERCED) {
        chip->pmc[8] = chip->pmc[9] = UINT64_MAX;
        chip->pmc[11] = 0x10000000;
        chip->pmc[13] = 1;
        return;
    }
    chip->pmc[NUMBER(chip, 8, 32)] = chip->pmc[NUMBER(chip, 9, 34)] =
        NUMBER(chip, UINT64_C(0xffffffff3fffffff), UINT64_C(0x30f01ffffffffff));
    chip->pmc[NUMBER(chip, 13, 41)] = 0x2078fefefefe;
    chip->pmc[NUMBER(chip, 14, 38)] = 0xdb6;
    chip->pmc[NUMBER(chip, 15, 36)] = 0xfffffff0;
}

bool itanium_chip_is_counter(const struct itanium_chip *chip, uint64_t number)
{
    return number >= 4 && number < NUMBER(chip, 8U, 16U);
}

static bool watches_ring(uint64_t plm, bool in_kernel)
{
    return plm & (in_kernel ? 1 : 8);
}

static struct chip_signal dear_signal(const struct itanium_chip *chip, uint64_t pmc)
{
    uint32_t mode = bit_field(pmc, 7, chip->family == MERCED ? 1 : 2);
    uint32_t unit = mode > 1 ? ITANIUM_DEAR_ALAT : mode ? ITANIUM_DEAR_TLB : ITANIUM_DEAR_CACHE;
    return (struct chip_signal){ unit, 0, bit_field(pmc, 16, 4), mode != 1 };
}

static struct chip_signal iear_signal(const struct itanium_chip *chip, uint64_t pmc)
{
    bool is_first = chip->family == MERCED;
    bool is_cache = is_first ? !(pmc & BIT(7)) : (pmc & BIT(13)) != 0;
    return (struct chip_signal){ is_cache ? ITANIUM_IEAR_CACHE : ITANIUM_IEAR_TLB, 0,
                                 is_first ? bit_field(pmc, 16, 4) : bit_field(pmc, 5, 8),
                                 is_cache };
}

/* A filter of two bits: the lower lets `first` through, and the higher all other sorts. */
static uint32_t sorts_passing(uint64_t pmc, unsigned low, uint32_t first)
{
    return (pmc & BIT(low) ? first : 0) | (pmc & BIT(low + 1) ? ~first : 0);
}

static struct chip_signal trace_signal(const struct itanium_chip *chip, uint64_t pmc)
{
    enum {
        INDIRECT = SORT_INDIRECT | SORT_INDIRECT_MISSED
    };
    static const uint32_t types[] = { 0xff, 0xff & ~(INDIRECT | SORT_RETURN), SORT_RETURN,
                                      INDIRECT };
    uint32_t sorts = types[chip->family == MERCED ? 0 : bit_field(pmc, 14, 2)] &
                     sorts_passing(pmc, 8, SORTS_NOT_TAKEN) &
                     sorts_passing(pmc, 10, SORT_INDIRECT_MISSED) &
                     sorts_passing(pmc, 12, SORT_NOT_TAKEN_MISSED | SORT_TAKEN_MISSED);
    return (struct chip_signal){ ITANIUM_TRACE, 0, sorts, false };
}

/* The L1D set of an event's code, or -1. */
static int l1d_set(const struct itanium_chip *chip, uint32_t code)
{
    static const uint8_t sets[][4] = { { 0xc0, 0xc1, 0xc2, 0xc3 },
                                       { 0xc4, 0xc5, 0xc7 },
                                       { 0xca },
                                       { 0xcd, 0xce, 0xcf },
                                       { 0xd0, 0xd1, 0xd2 } };
    for (size_t set = 0; code && chip->family != MERCED && set < COUNT_OF(sets); set++)
        if (memchr(sets[set], (int)code, sizeof sets[set]))
            return (int)set;
    return -1;
}

static struct chip_input counter_input(const struct itanium_chip *chip, uint64_t pmc,
                                       bool in_kernel)
{
    uint32_t code = bit_field(pmc, 8, 8);
    struct chip_input input = { { { ITANIUM_ORDINARY, code, bit_field(pmc, 16, 4), true } },
                                .signal_count = 1 };
    if (code == (chip->family == MERCED ? 0x67 : 0xc8))
        input = itanium_chip_input(chip, MONITOR_DEAR, in_kernel);
    else if (code == (chip->family == MERCED ? 0x23 : 0x43))
        input = itanium_chip_input(chip, MONITOR_IEAR, in_kernel);
    else if (code == BRANCH_EVENT)
        input = itanium_chip_input(chip, MONITOR_TRACE, in_kernel);
    /* The event on counter 5 chooses the one set that the L1D cache reports. */
    int set = l1d_set(chip, code);
    if (set >= 0 && set != l1d_set(chip, bit_field(chip->pmc[5], 8, 8)))
        input.signal_count = 0;
    if (pmc & BIT(24))
        input.signals[0] = (struct chip_signal){ .unit = ITANIUM_IA32 };
    input.threshold = bit_field(pmc, 20, 3);
    input.compares = input.threshold;
    return input;
}

struct chip_input itanium_chip_input(const struct itanium_chip *chip, int monitor, bool in_kernel)
{
    uint64_t pmc = chip->pmc[monitor == MONITOR_DEAR    ? NUMBER(chip, 11, 40)
                             : monitor == MONITOR_IEAR  ? NUMBER(chip, 10, 37)
                             : monitor == MONITOR_TRACE ? NUMBER(chip, 12, 39)
                                                        : monitor];
    if (!watches_ring(pmc, in_kernel))
        return (struct chip_input){ 0 };
    if (monitor >= 0)
        return counter_input(chip, pmc, in_kernel);
    struct chip_signal signal = monitor == MONITOR_DEAR   ? dear_signal(chip, pmc)
                                : monitor == MONITOR_IEAR ? iear_signal(chip, pmc)
                                                          : trace_signal(chip, pmc);
    return (struct chip_input){ { signal }, .signal_count = signal.mask || signal.mask_is_number };
}

uint32_t itanium_chip_states(const struct itanium_chip *chip, int counter)
{
    return chip->family == MONTECITO ? bit_field(chip->pmc[counter], 27, 4) : 0;
}

/* False if the pair is off in this ring. */
static bool read_block(const uint64_t *file, size_t pair, bool in_kernel, struct watched_span *span)
{
    uint64_t compared = file[2 * pair + 1] | UINT64_MAX << 56;
    *span = (struct watched_span){ file[2 * pair] & compared, file[2 * pair] | ~compared };
    return watches_ring(file[2 * pair + 1] >> 56, in_kernel);
}

/* On Merced, an instruction may lie in any of the code blocks, and its data in any of the others.
 */
static size_t merced_filters(const struct itanium_chip *chip, int matcher, bool is_access,
                             bool in_kernel, struct filter_term *terms)
{
    bool any_code = chip->pmc[13] & 1;
    bool any_data = !is_access || chip->pmc[11] & BIT(28);
    size_t count = 0;
    for (size_t code = 0; code < (any_code ? 1 : PAIRS); code++) {
        for (size_t data = 0; data < (any_data ? 1 : PAIRS); data++) {
            struct filter_term *term = &terms[count];
            *term = (struct filter_term){ everywhere, false, everywhere, matcher };
            count += (any_code || read_block(chip->ibr, code, in_kernel, &term->code)) &&
                     (any_data || read_block(chip->dbr, data, in_kernel, &term->data));
        }
    }
    return count;
}

/* The code range and the matcher of one pair. False if it lets nothing through. */
static bool read_code_pair(const struct itanium_chip *chip, unsigned pair, bool in_kernel,
                           struct filter_term *term)
{
    if (!(chip->pmc[NUMBER(chip, 15, 36)] & BIT(pair)))
        term->matcher = (int)pair % 2;
    uint64_t gate = chip->pmc[NUMBER(chip, 8, 32)];
    uint64_t switches = chip->pmc[NUMBER(chip, 14, 38)];
    if (gate & BIT(NUMBER(chip, 0, 57)) || switches & BIT(1 + 3 * pair))
        return true;
    term->is_outside = gate & BIT(NUMBER(chip, 1, 56));
    bool is_on = read_block(chip->ibr, pair, in_kernel, &term->code);
    if (!(switches & BIT(13)))
        return is_on;
    /* In fine mode, the pair after the next holds the last bundle. */
    if (pair < 2)
        term->code = (struct watched_span){ chip->ibr[2 * pair], chip->ibr[2 * pair + 4] | 0xf };
    return is_on && pair < 2;
}

size_t itanium_chip_filters(const struct itanium_chip *chip, struct chip_signal signal,
                            bool is_access, bool in_kernel, struct filter_term *terms)
{
    bool is_retired = signal.unit == ITANIUM_ORDINARY && signal.code == INST_RETIRED;
    if (chip->family == MERCED)
        return merced_filters(chip, is_retired && signal.mask == 2, is_access && !is_retired,
                              in_kernel, terms);
    const struct filter_term open = { everywhere, false, everywhere, NO_MATCHER };
    *terms = open;
    if (is_retired || !is_access)
        return read_code_pair(chip, is_retired ? signal.mask % PAIRS : 0, in_kernel, terms);
    uint64_t filters = chip->pmc[NUMBER(chip, 13, 41)];
    size_t count = 0;
    for (unsigned pair = 0; pair < PAIRS; pair++) {
        uint32_t skips = bit_field(filters, 3 + 8 * pair, 2);
        struct filter_term *term = &terms[count];
        *term = open;
        count += filters & BIT(45 + pair) &&
                 (skips == SKIPS_CODE || read_code_pair(chip, pair, in_kernel, term)) &&
                 (skips & SKIPS_DATA || read_block(chip->dbr, pair, in_kernel, &term->data));
    }
    return count;
}

void itanium_chip_note_load(struct itanium_chip *chip, uint64_t instruction, uint64_t data,
                            uint64_t latency, uint64_t walk)
{
    bool is_first = chip->family == MERCED;
    uint64_t slot = instruction % 4;
    chip->pmd[NUMBER(chip, 2, 32)] = data;
    chip->pmd[NUMBER(chip, 3, 33)] = latency | (walk ? walk : 1) << (is_first ? 62 : 14);
    chip->pmd[NUMBER(chip, 17, 36)] =
        BUNDLE_OF(instruction) | (is_first ? slot << 2 | 1 : slot | 8);
}

void itanium_chip_note_fetch(struct itanium_chip *chip, uint64_t instruction, uint64_t latency,
                             uint64_t walk)
{
    uint64_t status = !walk ? 1 : chip->family == MERCED ? 3 : walk;
    chip->pmd[NUMBER(chip, 0, 34)] = (instruction & ~UINT64_C(0x1f)) | status;
    chip->pmd[NUMBER(chip, 1, 35)] = latency;
}

void itanium_chip_add_to_trace(struct itanium_chip *chip, uint64_t entry)
{
    uint64_t length = NUMBER(chip, 8U, 16U);
    uint64_t wrapped = NUMBER(chip, 0x8U, 0x20U);
    uint64_t *index = &chip->pmd[NUMBER(chip, 16, 38)];
    uint64_t next = *index % length;
    chip->pmd[NUMBER(chip, 8U, 48U) + next] = entry;
    *index = next + 1 == length ? wrapped : *index + 1;
}

void itanium_chip_note_branch(struct itanium_chip *chip, uint64_t instruction, uint64_t target,
                              bool mispredicted)
{
    uint64_t slot = target ? instruction % 4 : 3;
    itanium_chip_add_to_trace(chip, BUNDLE_OF(instruction) | slot << 2 | (mispredicted ? 3 : 1));
    if (target)
        itanium_chip_add_to_trace(chip, BUNDLE_OF(target) | 2);
}
