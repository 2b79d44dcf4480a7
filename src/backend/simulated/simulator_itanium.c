/* An Itanium and its kernel under the perfmon backend. x86-64 code plays the part of IA-64's. */
#include "backend/perfmon/perfmon.h"
#include "backend/sampling.h"
#include "backend/simulated/chips/perfmon.h"
#include "backend/simulated/simulator.h"

#include <string.h>

enum {
    ALL_STATES = 0xf,
    PAGE_WALKER = 2, /* who answers every miss in the model's TLBs */
    EAR_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY | TALLY_SAMPLE_DATA_SOURCE,
};

struct itanium_machine {
    struct perfmon_kernel kernel;
    /* What the latest sample points to. */
    struct tally_branch branches[ITANIUM_TRACE_MOST];
    uint64_t raw[ITANIUM_PMD_COUNT];
};

static int power_up(struct simulator *simulator, struct tally_error *why)
{
    (void)why;
    struct perfmon_kernel *kernel = simulator->chip;
    perfmon_kernel_boot(kernel, (enum itanium_family)simulator->simulation->signature);
    kernel->traced_as = simulator->traced_as;
    simulator->target.perfmon = &kernel->device;
    return 0;
}

static void power_down(void *kernel)
{
    perfmon_kernel_free(kernel);
}

/* The driver samples, so that every overflow leaves an entry in its buffer. */
static void arm(struct simulator *simulator, struct counter *counter)
{
    (void)counter;
    static const struct tally_sampling_opts defaults;
    simulator->target.sampling = &defaults;
}

static uint64_t room(const void *kernel, int counter)
{
    uint64_t count = ((const struct perfmon_kernel *)kernel)->chip.pmd[counter];
    return count ? -count : UINT64_MAX;
}

static bool add(void *machine, int counter, uint64_t events)
{
    struct perfmon_kernel *kernel = machine;
    uint64_t *count = &kernel->chip.pmd[counter];
    return perfmon_kernel_is_counting(kernel) && __builtin_add_overflow(*count, events, count);
}

/* The blocks of a range lie side by side, so the soft PMU can watch them as one. */
static void decode_ranges(const struct itanium_chip *chip, struct chip_signal signal,
                          struct event_selection *selection)
{
    struct filter_term terms[ITANIUM_TERMS_MOST];
    size_t count = itanium_chip_filters(chip, signal, feed_of_accesses(&selection->event).classes,
                                        false, terms);
    if (!count)
        selection->event = (struct soft_event){ 0 };
    for (size_t kind = 0; count && selection->event.classes && kind < RANGE_KINDS; kind++) {
        struct watched_span *all = &selection->ranges[kind];
        *all = (struct watched_span){ UINT64_MAX, 0 };
        for (const struct filter_term *term = terms; term < terms + count; term++) {
            struct watched_span own = kind == CODE_RANGE ? term->code : term->data;
            all->first = own.first < all->first ? own.first : all->first;
            all->last = own.last > all->last ? own.last : all->last;
            selection->is_outside |= term->is_outside;
        }
        selection->has_range[kind] = all->first || all->last < UINT64_MAX;
    }
}

static uint32_t traced_sorts(const struct itanium_chip *chip, const struct pmd_rules *rules)
{
    bool is_sampled = rules->sampled & BIT(chip->family == MONTECITO ? 48 : 8);
    return is_sampled ? itanium_chip_input(chip, MONITOR_TRACE, false).signals->mask : 0;
}

static int decode(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why)
{
    const struct perfmon_kernel *kernel = simulator->chip;
    const struct itanium_chip *chip = &kernel->chip;
    if (!kernel->is_started || !itanium_chip_is_counter(chip, (uint64_t)counter))
        return fail(why, TALLY_E_UNSUPPORTED, "it has no counter");
    struct chip_input input = itanium_chip_input(chip, counter, false);
    *selection = (struct event_selection){ .period = room(kernel, counter) };
    int status =
        feed_find(&selection->event, &selection->caveat, simulator->simulation, &input, why);
    if (status < 0)
        return status;
    if (itanium_chip_states(chip, counter) % ALL_STATES)
        return fail(why, TALLY_E_UNSUPPORTED,
                    SIMULATED_NO_FEED "the model does not tell the states of lines apart; give all "
                                      "of :M:E:S:I");
    decode_ranges(chip, input.signals[0], selection);
    selection->event.branch_sorts = (uint8_t)traced_sorts(chip, &kernel->rules[counter]);
    uint32_t unit = input.signals->unit;
    selection->fields = (unit >= ITANIUM_DEAR_CACHE && unit <= ITANIUM_IEAR_TLB ? EAR_FIELDS : 0U) |
                        (selection->event.branch_sorts ? TALLY_SAMPLE_BRANCHES : 0U);
    return 0;
}

static uint64_t bundle_of(uint64_t address)
{
    return address & ~UINT64_C(0xf);
}

static void capture_miss(struct itanium_chip *chip, int counter,
                         const struct sampled_instruction *sampled)
{
    const struct soft_sample *at = sampled->instruction;
    uint32_t unit = itanium_chip_input(chip, counter, false).signals->unit;
    uint64_t bundle = bundle_of(at->address);
    if (unit == ITANIUM_DEAR_CACHE)
        itanium_chip_note_load(chip, bundle, at->data_address, simulator_latency(at->levels_missed),
                               0);
    else if (unit == ITANIUM_DEAR_TLB)
        itanium_chip_note_load(chip, bundle, at->data_address, 0, PAGE_WALKER);
    else if (unit == ITANIUM_IEAR_CACHE)
        itanium_chip_note_fetch(chip, bundle, simulator_latency(at->fetch_levels_missed), 0);
    else if (unit == ITANIUM_IEAR_TLB)
        itanium_chip_note_fetch(chip, bundle, 0, PAGE_WALKER);
}

/* Fills in `traced`, newest first, with the branches since the trace was last cleared. */
static void capture_branches(struct perfmon_kernel *kernel, int counter,
                             const struct sampled_instruction *sampled, struct soft_branch *traced)
{
    struct itanium_chip *chip = &kernel->chip;
    const struct soft_sample *at = sampled->instruction;
    uint32_t sorts = traced_sorts(chip, &kernel->rules[counter]);
    size_t count = 0;
    if (at->sort & sorts)
        traced[count++] = (struct soft_branch){ at->address, at->target, at->sort };
    for (size_t i = 0; i < at->branch_count; i++)
        if (sampled->branches[i].sort & sorts)
            traced[count++] = sampled->branches[i];
    uint64_t period = -kernel->rules[counter].last_reset;
    if (itanium_chip_input(chip, counter, false).signals->unit == ITANIUM_TRACE && period < count)
        count = (size_t)period;
    while (count--)
        itanium_chip_note_branch(chip, bundle_of(traced[count].from),
                                 traced[count].sort & SORTS_NOT_TAKEN ? 0 : traced[count].to,
                                 traced[count].sort & SORTS_MISSED);
}

/* The records keep only an address's bundle or line, since IA-64 code is aligned. */
static uint64_t with_low_bits(uint64_t recorded, uint64_t exact)
{
    return (recorded ^ exact) < 32 ? exact : recorded;
}

/* What `decoded` points to lasts only until the buffer is emptied. */
static void take_sample(struct itanium_machine *machine, const struct tally_sample *decoded,
                        const struct soft_branch *traced, struct tally_sample *sample)
{
    sample->fields |= decoded->fields & (EAR_FIELDS | TALLY_SAMPLE_BRANCHES | TALLY_SAMPLE_RAW);
    sample->address = with_low_bits(decoded->address, sample->address);
    sample->period = decoded->period;
    sample->data_address = decoded->data_address;
    sample->latency = decoded->latency;
    sample->data_source = decoded->data_source;
    sample->raw = decoded->raw ? memcpy(machine->raw, decoded->raw, decoded->raw_size) : NULL;
    sample->raw_size = decoded->raw_size;
    sample->branches = machine->branches;
    sample->branch_count = decoded->branch_count;
    for (size_t i = 0; i < decoded->branch_count; i++) {
        struct tally_branch *branch = &machine->branches[i];
        *branch = decoded->branches[i];
        branch->from = with_low_bits(branch->from, traced[i].from);
        branch->to = with_low_bits(branch->to, traced[i].to);
    }
}

static int interrupt(struct simulator *simulator, int counter,
                     const struct sampled_instruction *sampled, struct tally_sample *sample,
                     struct tally_error *why)
{
    struct perfmon_kernel *kernel = simulator->chip;
    struct soft_branch traced[SOFT_MOST_BRANCHES + 1] = { { 0 } };
    capture_miss(&kernel->chip, counter, sampled);
    capture_branches(kernel, counter, sampled, traced);
    perfmon_kernel_interrupt(kernel, BIT(counter),
                             (struct perfmon_entry){ .pid = sample->pid,
                                                     .tid = sample->tid,
                                                     .address = sample->address,
                                                     .ticks = sample->time });
    struct tally_record record;
    int found = 0;
    int status;
    while ((status = perfmon_backend.sampling->next_record(simulator->session, &record, why)) > 0) {
        if (record.kind == TALLY_RECORD_SAMPLE)
            take_sample(simulator->chip, &record.sample, traced, sample);
        found |= record.kind == TALLY_RECORD_SAMPLE;
    }
    return status < 0 ? status : found;
}

const struct simulator_ops itanium_simulator_ops = {
    .driver = &perfmon_backend,
    .chip_size = sizeof(struct itanium_machine),
    .power_up = power_up,
    .power_down = power_down,
    .arm = arm,
    .decode = decode,
    .room = room,
    .add = add,
    .interrupt = interrupt,
};
