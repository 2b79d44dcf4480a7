#include "backend/simulated/chips/x86.h"

#include "base/array.h"
#include "base/tsv.h"
#include "plan/pmu.h"

#include <errno.h>
#include <string.h>

enum {
    CESR = 0x11,
    P6_EVNTSEL = 0x186,
    MISC_ENABLE = 0x1a0,
    CCCR = 0x360,
    FIRM_ESCR = 0x3a4,
    MOB_ESCR = 0x3aa,
    SAAT_ESCR = 0x3ae,
    CRU_ESCR = 0x3b8,
    RAT_ESCR = 0x3bc,
    CRU_ESCR2 = 0x3cc,
    PEBS_MATRIX_VERT = 0x3f2,
};

#define K7_EVNTSEL UINT32_C(0xc0010000)
#define CCCR_OVERFLOW BIT(31)
#define REGISTER(chip, address) ((chip)->registers[(address) % COUNT_OF((chip)->registers)])

/* The Pentium 4's events that set marks, and those that count them. */
enum {
    UOPS_TYPE = 0x02,
    INSTR_RETIRED = 0x02,
    FRONT_END_EVENT = 0x08,
    REPLAY_EVENT = 0x09,
    EXECUTION_EVENT = 0x0c,
};

static void wire_register(struct x86_chip *chip, const struct tsv *table, size_t row)
{
    static const char *const cascades[] = { "cascade_from", "extended_from" };
    bool is_escr = strcmp(tsv_text(table, row, "layout"), "escr") == 0;
    EACH_BIT (counter, tsv_bits(table, row, "counters")) {
        if (is_escr)
            chip->escrs[counter][tsv_number(table, row, "escr_select")] =
                (uint32_t)tsv_number(table, row, "address");
        for (size_t i = 0; !is_escr && i < COUNT_OF(cascades); i++)
            if (*tsv_text(table, row, cascades[i]))
                chip->cascades[counter][i] = CCCR + (uint32_t)tsv_number(table, row, cascades[i]);
    }
}

int x86_chip_power_up(struct x86_chip *chip, const char *vendor, uint32_t signature,
                      bool has_threads, struct tally_error *why)
{
    static const struct {
        uint32_t first_counter;
        unsigned count, width;
    } counters[] = {
        [X86_P5] = { 0x12, 2, 40 },
        [X86_P6] = { 0xc1, 2, 40 },
        [X86_K7] = { K7_EVNTSEL + 4, 4, 48 },
        [X86_NETBURST] = { 0x300, 18, 40 },
    };
    uint32_t number = bit_field(signature, 8, 4);
    enum x86_family family = strcmp(vendor, "AuthenticAMD") == 0 ? X86_K7
                             : number == 15                      ? X86_NETBURST
                             : number == 6                       ? X86_P6
                                                                 : X86_P5;
    *chip = (struct x86_chip){ .family = family,
                               .has_threads = has_threads,
                               .first_counter = counters[family].first_counter,
                               .counter_count = counters[family].count,
                               .width = counters[family].width };
    if (family != X86_NETBURST)
        return 0;
    struct arena arena = { 0 };
    struct tsv table;
    int status = tsv_load(&table, pmu_tables, "netburst/registers.tsv", &arena, why);
    for (size_t row = 0; status == 0 && row < table.row_count; row++)
        if (!*tsv_text(&table, row, "only_on") || bit_field(signature, 4, 4) <= 2)
            wire_register(chip, &table, row);
    arena_free(&arena);
    return status;
}

static bool is_counter(const struct x86_chip *chip, uint32_t address)
{
    return address - chip->first_counter < chip->counter_count;
}

/* 0 if there is no such register. */
static uint64_t writable_bits(const struct x86_chip *chip, uint32_t address)
{
    if (is_counter(chip, address))
        return bits_below(chip->width);
    if (chip->family == X86_K7)
        return address - K7_EVNTSEL < 4 ? 0xffdfffff : 0;
    if (chip->family == X86_P5)
        return address == CESR ? 0x03ff03ff : 0;
    if (chip->family == X86_P6)
        return address == P6_EVNTSEL ? 0xffdfffff : address == P6_EVNTSEL + 1 ? 0xff9fffff : 0;
    if (address - CCCR < X86_COUNTERS_MOST)
        return 0xcffff800;
    for (size_t counter = 0; address && counter < X86_COUNTERS_MOST; counter++)
        for (size_t select = 0; select < COUNT_OF(chip->escrs[0]); select++)
            if (chip->escrs[counter][select] == address)
                return chip->has_threads ? 0x7fffffff : 0x7ffffffc;
    return address == PEBS_ENABLE ? 0x0701ffff : address == PEBS_MATRIX_VERT ? 0x1f : 0;
}

int x86_chip_read(const struct x86_chip *chip, uint32_t address, uint64_t *value)
{
    if (address == MISC_ENABLE && chip->family == X86_NETBURST)
        *value = BIT(7); /* it has counters */
    else if (writable_bits(chip, address))
        *value = REGISTER(chip, address);
    else
        return -EIO;
    return 0;
}

int x86_chip_write(struct x86_chip *chip, uint32_t address, uint64_t value)
{
    uint64_t writable = writable_bits(chip, address);
    if (!writable || value & ~writable)
        return -EIO;
    if (chip->family == X86_P6 && is_counter(chip, address))
        value = (uint64_t)(int64_t)(int32_t)value & writable;
    REGISTER(chip, address) = value;
    return 0;
}

/* A mask of 0 if the ESCR does not listen to the ring and the thread that are at work. */
static struct chip_signal escr_signal(const struct x86_chip *chip, uint32_t address,
                                      struct x86_mode mode)
{
    uint64_t escr = REGISTER(chip, address);
    bool listens = bit_field(escr, (mode.thread ? 0U : 2U) + mode.in_kernel, 1);
    return (struct chip_signal){ address & ~1U, bit_field(escr, 25, 6),
                                 listens ? bit_field(escr, 9, 16) : 0, false };
}

/* What either ESCR of a pair selects of one event. */
static uint32_t pair_mask(const struct x86_chip *chip, uint32_t pair, uint32_t code,
                          struct x86_mode mode)
{
    uint32_t mask = 0;
    for (uint32_t address = pair; address < pair + 2; address++) {
        struct chip_signal signal = escr_signal(chip, address, mode);
        mask |= signal.code == code ? signal.mask : 0;
    }
    return mask;
}

static void add_signal(struct chip_input *input, struct chip_signal signal)
{
    bool is_known = input->signal_count && input->signals->code == signal.code;
    if (signal.mask && !is_known)
        input->signals[input->signal_count++] = signal;
}

/* Some replay metrics mark only what another ESCR selects. */
static struct chip_signal replayed(const struct x86_chip *chip, struct x86_mode mode)
{
    uint64_t enable = REGISTER(chip, PEBS_ENABLE);
    uint32_t matrix = bit_field(REGISTER(chip, PEBS_MATRIX_VERT), 0, 5);
    uint32_t metric = enable & BIT(24) && matrix ? bit_field(enable, 0, 17) : 0;
    struct chip_signal split = escr_signal(chip, SAAT_ESCR + (matrix & 1), mode);
    if (!split.mask || split.code != (matrix & 1 ? 0x04 : 0x05))
        metric &= ~0x400U;
    if (!pair_mask(chip, MOB_ESCR, 0x03, mode))
        metric &= ~0x200U;
    return (struct chip_signal){ PEBS_ENABLE, matrix, metric, false };
}

/* What bears the marks that one of the three counting events looks for. */
static struct chip_input marked(const struct x86_chip *chip, uint32_t code, uint32_t tags,
                                struct x86_mode mode)
{
    struct chip_input input = { .is_marked = true };
    if (code == FRONT_END_EVENT)
        add_signal(&input,
                   (struct chip_signal){ FRONT_END_MARKS, UOPS_TYPE,
                                         pair_mask(chip, RAT_ESCR, UOPS_TYPE, mode), false });
    if (code == REPLAY_EVENT)
        add_signal(&input, replayed(chip, mode));
    for (uint32_t firm = FIRM_ESCR; code == EXECUTION_EVENT && firm < FIRM_ESCR + 2; firm++)
        if (REGISTER(chip, firm) & BIT(4) && bit_field(REGISTER(chip, firm), 5, 4) & tags)
            add_signal(&input, escr_signal(chip, firm, mode));
    return input;
}

static struct chip_input escr_input(const struct x86_chip *chip, uint32_t address,
                                    struct x86_mode mode)
{
    struct chip_signal own = escr_signal(chip, address, mode);
    uint32_t right_path = own.mask & (own.code == EXECUTION_EVENT ? 0xf : 0x1);
    if (own.unit == CRU_ESCR2 && right_path &&
        (own.code == FRONT_END_EVENT || own.code == REPLAY_EVENT || own.code == EXECUTION_EVENT))
        return marked(chip, own.code, right_path, mode);
    if (own.unit == CRU_ESCR && own.code == INSTR_RETIRED && bits_count(own.mask & 3) == 1 &&
        (marked(chip, FRONT_END_EVENT, 0, mode).signal_count || replayed(chip, mode).mask ||
         marked(chip, EXECUTION_EVENT, 0xf, mode).signal_count))
        own.mask |= SPLIT_BY_MARKS;
    struct chip_input input = { 0 };
    add_signal(&input, own);
    return input;
}

static struct chip_input netburst_input(const struct x86_chip *chip, unsigned counter,
                                        struct x86_mode mode)
{
    uint64_t cccr = REGISTER(chip, CCCR + counter);
    const uint32_t *from = chip->cascades[counter];
    bool is_started = cccr & BIT(12) ||
                      (cccr & BIT(30) && from[0] && REGISTER(chip, from[0]) & CCCR_OVERFLOW) ||
                      (cccr & BIT(11) && from[1] && REGISTER(chip, from[1]) & CCCR_OVERFLOW);
    /* One thread works at a time, which the settings "single" and "any" take in. */
    if (!is_started || !(cccr & BIT(16)))
        return (struct chip_input){ 0 };
    struct chip_input input = escr_input(chip, chip->escrs[counter][bit_field(cccr, 13, 3)], mode);
    input.compares = cccr & BIT(18);
    input.inverts = input.compares && cccr & BIT(19);
    input.threshold = bit_field(cccr, 20, 4);
    input.counts_edges = input.compares && cccr & BIT(24);
    return input;
}

static uint64_t control_of(const struct x86_chip *chip, unsigned counter)
{
    if (chip->family == X86_P5)
        return REGISTER(chip, CESR) >> 16 * counter;
    uint32_t first = chip->family == X86_P6   ? P6_EVNTSEL
                     : chip->family == X86_K7 ? K7_EVNTSEL
                                              : CCCR;
    return REGISTER(chip, first + counter);
}

struct chip_input x86_chip_input(const struct x86_chip *chip, unsigned counter,
                                 struct x86_mode mode)
{
    if (chip->family == X86_NETBURST)
        return netburst_input(chip, counter, mode);
    uint64_t control = control_of(chip, counter);
    struct chip_input input = { .signal_count = 1 };
    if (chip->family == X86_P5) {
        /* The codes that came with MMX mean something else on each counter. */
        input.signals->code = bit_field(control, 0, 6);
        input.signals->unit = input.signals->code >= 0x2a ? counter : 0;
        input.compares = control & BIT(8);
        return control & BIT(mode.in_kernel ? 6 : 7) ? input : (struct chip_input){ 0 };
    }
    if (!(control_of(chip, chip->family == X86_K7 ? counter : 0) & BIT(22)) ||
        !(control & BIT(16 + mode.in_kernel)))
        return (struct chip_input){ 0 };
    uint32_t least = bit_field(control, 24, 8);
    input.signals->code = bit_field(control, 0, 8);
    input.signals->mask = bit_field(control, 8, 8);
    input.compares = least;
    input.inverts = least && control & BIT(23);
    input.threshold = least ? least - 1 : 0;
    input.counts_edges = control & BIT(18);
    return input;
}

uint64_t x86_chip_room(const struct x86_chip *chip, unsigned counter)
{
    return BIT(chip->width) - REGISTER(chip, chip->first_counter + counter);
}

bool x86_chip_add(struct x86_chip *chip, unsigned counter, uint64_t events)
{
    bool overflows = events >= x86_chip_room(chip, counter);
    uint64_t *count = &REGISTER(chip, chip->first_counter + counter);
    *count = (*count + events) & bits_below(chip->width);
    if (overflows && chip->family == X86_NETBURST)
        REGISTER(chip, CCCR + counter) |= CCCR_OVERFLOW;
    /* A Pentium has only a pin that shows the overflow, which is taken as an interrupt. */
    unsigned enable = chip->family == X86_P5 ? 9 : chip->family == X86_NETBURST ? 26 : 20;
    return overflows && control_of(chip, counter) & BIT(enable);
}
