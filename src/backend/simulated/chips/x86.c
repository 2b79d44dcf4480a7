#include "backend/simulated/chips/x86.h"

#include "plan/netburst/netburst.h"

#include <errno.h>

enum {
    MISC_ENABLE = 0x1a0,
    FIRM_ESCR = 0x3a4,
    MOB_ESCR = 0x3aa,
    SAAT_ESCR = 0x3ae,
    CRU_ESCR = 0x3b8,
    RAT_ESCR = 0x3bc,
    CRU_ESCR2 = 0x3cc,
    PEBS_MATRIX_VERT = 0x3f2,
};

#define EVNTSEL_ENABLE BIT(22)
#define CCCR_OVERFLOW BIT(31)
#define REGISTER(chip, address) ((chip)->registers[(address) % COUNT_OF((chip)->registers)])

/* The Pentium 4's events that set tags, and those that count them. */
enum {
    UOPS_TYPE = 0x02,
    INSTR_RETIRED = 0x02,
    FRONT_END_EVENT = 0x08,
    REPLAY_EVENT = 0x09,
    EXECUTION_EVENT = 0x0c,
};

static uint64_t writable_bits(const struct x86_chip *chip, const struct reg *reg)
{
    if (chip->family == X86_P6 && reg == chip->pmu->control_of[1])
        return reg->layout->bits & ~EVNTSEL_ENABLE;
    /* The two lowest bits of an ESCR are those of the second thread. */
    bool lacks_thread = reg->role == ROLE_SELECTOR && !chip->has_threads;
    return reg->layout->bits & ~(lacks_thread ? UINT64_C(3) : 0);
}

static int read_msr(struct msr_device *device, uint32_t address, uint64_t *value)
{
    const struct x86_chip *chip = (struct x86_chip *)device;
    if (address == MISC_ENABLE && chip->family == X86_NETBURST) {
        *value = BIT(7); /* it has counters */
        return 0;
    }
    const struct reg *reg = pmu_register_at(chip->pmu, address);
    if (!reg)
        return -EIO;
    *value = REGISTER(chip, address);
    chip_trace(chip->traced_as, "read", reg->name, address, *value);
    return 0;
}

static int write_msr(struct msr_device *device, uint32_t address, uint64_t value)
{
    struct x86_chip *chip = (struct x86_chip *)device;
    const struct reg *reg = pmu_register_at(chip->pmu, address);
    if (!reg || value & ~writable_bits(chip, reg))
        return -EIO;
    chip_trace(chip->traced_as, "write", reg->name, address, value);
    if (chip->family == X86_P6 && reg->role == ROLE_COUNT)
        value = (uint64_t)(int64_t)(int32_t)value & reg->layout->bits;
    REGISTER(chip, address) = value;
    return 0;
}

int x86_chip_power_up(struct x86_chip *chip, struct tally_error *why)
{
    chip->device.read = read_msr;
    chip->device.write = write_msr;
    struct msr_processor processor;
    int status = processor_open(&processor, &chip->device, NULL, why);
    if ((chip->pmu = processor.pmu))
        chip->family = (enum x86_family)list_find(X86_FAMILY_NAMES, chip->pmu->model->tables);
    return status;
}

/* 0 for the counter -1. */
static uint64_t control_of(const struct x86_chip *chip, int counter)
{
    uint64_t control = counter < 0 ? 0 : REGISTER(chip, chip->pmu->control_of[counter]->address);
    return chip->family == X86_P5 && counter ? control >> 16 : control;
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

/* Some replay metrics tag only what another ESCR selects. */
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

/* What carries the tags that one of the three counting events looks for. */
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

static struct chip_input netburst_input(const struct x86_chip *chip, int counter,
                                        struct x86_mode mode)
{
    const struct netburst *p4 = netburst_of(chip->pmu);
    const struct counter_wiring *wiring = &p4->counters[counter];
    uint64_t cccr = control_of(chip, counter);
    bool is_started = cccr & BIT(12) ||
                      (cccr & BIT(30) && control_of(chip, wiring->cascade_from) & CCCR_OVERFLOW) ||
                      (cccr & BIT(11) && control_of(chip, wiring->extended_from) & CCCR_OVERFLOW);
    struct chip_input input = { 0 };
    /* One thread works at a time, so the active thread field must be "single" or "any". */
    if (!is_started || !(cccr & BIT(16)))
        return input;
    for (const struct reg *escr = chip->pmu->registers; escr->role == ROLE_SELECTOR; escr++)
        if (escr->counters & BIT(counter) &&
            p4->select_of[escr->resource] == bit_field(cccr, 13, 3))
            input = escr_input(chip, escr->address, mode);
    input.compares = cccr & BIT(18);
    input.inverts = input.compares && cccr & BIT(19);
    input.threshold = bit_field(cccr, 20, 4);
    input.counts_edges = input.compares && cccr & BIT(24);
    return input;
}

struct chip_input x86_chip_input(const struct x86_chip *chip, int counter, struct x86_mode mode)
{
    if (chip->family == X86_NETBURST)
        return netburst_input(chip, counter, mode);
    uint64_t control = control_of(chip, counter);
    struct chip_input input = { .signal_count = 1 };
    if (chip->family == X86_P5) {
        /* The codes that came with MMX mean something else on each counter. */
        input.signals->code = bit_field(control, 0, 6);
        input.signals->unit = input.signals->code >= 0x2a && counter;
        input.compares = control & BIT(8);
        return control & BIT(mode.in_kernel ? 6 : 7) ? input : (struct chip_input){ 0 };
    }
    if (!(control_of(chip, chip->family == X86_K7 ? counter : 0) & EVNTSEL_ENABLE) ||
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

uint64_t x86_chip_room(const struct x86_chip *chip, int counter)
{
    return BIT(chip->pmu->info.width) - REGISTER(chip, chip->pmu->count_of[counter]->address);
}

bool x86_chip_add(struct x86_chip *chip, int counter, uint64_t events)
{
    bool overflows = events >= x86_chip_room(chip, counter);
    uint64_t *count = &REGISTER(chip, chip->pmu->count_of[counter]->address);
    *count = (*count + events) & bits_below(chip->pmu->info.width);
    if (overflows && chip->family == X86_NETBURST)
        REGISTER(chip, chip->pmu->control_of[counter]->address) |= CCCR_OVERFLOW;
    /* A Pentium has only a pin that shows the overflow, which is taken as an interrupt. */
    unsigned enable = chip->family == X86_P5 ? 9 : chip->family == X86_NETBURST ? 26 : 20;
    return overflows && control_of(chip, counter) & BIT(enable);
}
