/* An AMD processor's IBS, under a driver that does what Linux's does. */
#include "backend/simulated/chips/ibs.h"
#include "backend/simulated/simulator.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/listing.h"
#include "sample/ibs/catalog.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
    PERIOD_STEP = 16,
    LDLAT_STEP = 128,
    LINE_BYTES = 64,
    OPS_IN_FLIGHT = 128,
    CAP_COUNTS_OPS = 1 << 4,
    CAP_L3_FILTER = 1 << 11,
    CAP_LATENCY_FILTER = 1 << 12,
};

static const uint32_t msr_addresses[IBS_REGISTERS] = {
    0xc0011030, 0xc0011031, 0xc0011032, 0xc001103c, 0xc0011033, 0xc0011034, 0xc0011035,
    0xc0011036, 0xc0011037, 0xc0011038, 0xc0011039, 0xc001103b, 0xc001103d,
};

static const struct {
    const char *name;
    uint64_t bits[IBS_KINDS]; /* 0 for the kind that lacks it */
    uint32_t cap;
    const char *needs;
} terms[] = {
    { "rand_en", { IBS_FETCH_RANDOM, 0 }, 0, NULL },
    { "cnt_ctl", { 0, IBS_OP_COUNTS_OPS }, CAP_COUNTS_OPS, "a processor that can count ops" },
    { "l3missonly", { IBS_FETCH_L3_ONLY, IBS_OP_L3_ONLY }, CAP_L3_FILTER, "Zen 4 or later" },
    { "ldlat", { 0, IBS_OP_SLOW_ONLY }, CAP_LATENCY_FILTER, "Zen 5 or later" },
};

/* Its driver has one session, which lies in it. */
struct ibs_simulator {
    struct simulator base;
    struct session session;
    struct ibs_chip chip;
    uint64_t controls[IBS_KINDS]; /* what the driver writes to start a period; 0 if unused */
    size_t counter_count;
    unsigned char raw[sizeof(uint32_t) + IBS_REGISTERS * sizeof(uint64_t)];
};

#define SIMULATOR_OF(pointer, member)                                                              \
    ((struct ibs_simulator *)((char *)(pointer)-offsetof(struct ibs_simulator, member)))

struct ibs_request {
    enum tally_ibs_kind kind;
    uint64_t control;
};

static uint32_t caps_of(const struct ibs_simulator *simulator)
{
    return tally_ibs_processor(simulator->base.simulation->ibs)->caps;
}

static int take_term(const struct ibs_simulator *simulator, struct ibs_request *request, char *text,
                     struct tally_error *why)
{
    const char *name = text_trim(strsep(&text, "="));
    size_t i = 0;
    while (i < COUNT_OF(terms) &&
           !(text_equal(name, terms[i].name) && terms[i].bits[request->kind]))
        i++;
    if (i == COUNT_OF(terms))
        return fail(why, TALLY_E_INVALID, "ibs_%s has no term '%.100s'; it has %s",
                    ibs_kind_names[request->kind], name,
                    request->kind == TALLY_IBS_OP ? "cnt_ctl, l3missonly and ldlat"
                                                  : "rand_en and l3missonly");
    if (terms[i].cap & ~caps_of(simulator))
        return fail(why, TALLY_E_UNSUPPORTED, "%s needs %s; --set family= chooses one", name,
                    terms[i].needs);
    bool is_latency = terms[i].cap == CAP_LATENCY_FILTER;
    uint64_t value = 1;
    int status = text || is_latency ? value_parse(&value, name, text ? text_trim(text) : "",
                                                  is_latency * (uint64_t)LDLAT_STEP,
                                                  is_latency ? 16 * LDLAT_STEP : 1, NULL, why)
                                    : 0;
    request->control &= ~terms[i].bits[request->kind];
    request->control |= value ? terms[i].bits[request->kind] : 0;
    if (status >= 0 && is_latency)
        request->control |= (value / LDLAT_STEP - 1) << 59;
    return status;
}

/* Samples for a derived event fall evenly on ops or fetches. */
static int take_head(const struct ibs_simulator *simulator, struct ibs_request *request,
                     const char *head, struct tally_error *why)
{
    int kind = list_find("ibs_fetch,ibs_op,cycles,cpu-cycles", head);
    *request = (struct ibs_request){ kind ? TALLY_IBS_OP : TALLY_IBS_FETCH, 0 };
    if (kind >= 0)
        return 0;
    const struct tally_ibs *ibs = simulator->base.simulation->ibs;
    size_t index;
    if (tally_ibs_event_find(ibs, head, &index, NULL) < 0)
        return fail(why, TALLY_E_NOT_FOUND, "IBS has no such event");
    const struct tally_ibs_event *event = tally_ibs_event(ibs, index);
    request->kind = (enum tally_ibs_kind)event->kind;
    request->control = request->kind == TALLY_IBS_FETCH      ? IBS_FETCH_RANDOM
                       : caps_of(simulator) & CAP_COUNTS_OPS ? IBS_OP_COUNTS_OPS
                                                             : 0;
    return event->absent ? fail(why, TALLY_E_UNSUPPORTED, "it is absent: %s", event->absent) : 0;
}

/* HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS */
static int read_name(const struct ibs_simulator *simulator, struct counter *counter,
                     struct ibs_request *request, struct tally_error *why)
{
    struct words text = words_of("%s", counter->name);
    bool has_terms = text.text[strcspn(text.text, ":/")] == '/';
    char *modifiers = text.text;
    int status = take_head(simulator, request, text_trim(strsep(&modifiers, ":/")), why);
    char *rest = has_terms ? strsep(&modifiers, "/") : NULL;
    if (status == 0 && has_terms && !modifiers)
        return fail(why, TALLY_E_INVALID, "it lacks its closing slash");
    for (char *term; status >= 0 && (term = strsep(&rest, ","));)
        status = *text_trim(term) ? take_term(simulator, request, term, why) : 0;
    return status >= 0 && modifiers ? event_add_modifiers(&counter->options, modifiers, why)
                                    : status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct ibs_request request;
    int status = read_name(SIMULATOR_OF(target, base.target), counter, &request, why);
    uint32_t rings = counter->options.rings ? counter->options.rings : counter->asked_rings;
    counter->rings = rings ? rings : TALLY_RING_BOTH;
    return status;
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    return ibs_catalog.list("ibs", listing, why);
}

/* The nearest period that the register holds. */
static uint64_t period_bits(const struct ibs_simulator *simulator, enum tally_ibs_kind kind,
                            uint64_t period)
{
    bool is_op = kind == TALLY_IBS_OP;
    uint64_t least = is_op ? 9 * PERIOD_STEP : PERIOD_STEP;
    uint64_t most = is_op && caps_of(simulator) & IBS_CAP_LONG_PERIOD ? 0x7fffff0 : 0xffff0;
    period = period < least ? least : period > most ? most : period;
    return (period / PERIOD_STEP & 0xffff) | (period & 0x7f00000);
}

/* A processor runs one event of each kind at a time. */
static int open_session(struct session **session, const struct target *target,
                        struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct ibs_simulator *simulator = SIMULATOR_OF(target, base.target);
    for (size_t i = 0; i < count; i++) {
        struct ibs_request request;
        int status = read_name(simulator, counters[i], &request, why);
        if (status < 0)
            return status;
        counters[i]->number = (int)request.kind;
        counters[i]->pass = simulator->controls[request.kind] != 0;
        if (!counters[i]->pass)
            simulator->controls[request.kind] =
                request.control |
                period_bits(simulator, request.kind, counters[i]->options.period) |
                (request.kind == TALLY_IBS_OP ? IBS_OP_ENABLE : IBS_FETCH_ENABLE);
    }
    simulator->counter_count = count;
    *session = &simulator->session;
    return 0;
}

static void write_control(struct ibs_simulator *simulator, enum tally_ibs_kind kind, uint64_t value)
{
    enum tally_ibs_register control = ibs_control_of(kind);
    simulator->chip.registers[control] = value;
    if (simulator->base.traces)
        simulator_trace(&simulator->base, "write", ibs_register_names[control],
                        msr_addresses[control], value);
}

static int switch_all(struct session *session, bool on)
{
    struct ibs_simulator *simulator = SIMULATOR_OF(session, session);
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++)
        if (simulator->controls[kind])
            write_control(simulator, kind, on ? simulator->controls[kind] : 0);
    return 0;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    (void)why;
    return switch_all(session, true);
}

static int stop(struct session *session, struct tally_error *why)
{
    (void)why;
    return switch_all(session, false);
}

static int read_counts(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)why;
    memset(counts, 0, SIMULATOR_OF(session, session)->counter_count * sizeof *counts);
    return 0;
}

static void close_session(struct session *session, bool inherited)
{
    (void)session;
    (void)inherited;
}

/* A raw sample is the capability word, and then the registers. */
static void handle_interrupt(struct ibs_simulator *simulator, enum tally_ibs_kind kind,
                             struct tally_sample *sample)
{
    uint32_t caps = htole32(caps_of(simulator));
    memcpy(simulator->raw, &caps, sizeof caps);
    sample->fields |= TALLY_SAMPLE_RAW;
    sample->raw = simulator->raw;
    sample->raw_size = sizeof caps;
    EACH_BIT (which, ibs_raw_registers(kind, caps_of(simulator))) {
        uint64_t value = htole64(simulator->chip.registers[which]);
        memcpy(simulator->raw + sample->raw_size, &value, sizeof value);
        sample->raw_size += sizeof value;
        if (simulator->base.traces)
            simulator_trace(&simulator->base, "read", ibs_register_names[which],
                            msr_addresses[which], simulator->chip.registers[which]);
    }
    write_control(simulator, kind, simulator->controls[kind]);
}

static const struct backend driver = { .list = list,
                                       .probe = probe,
                                       .open = open_session,
                                       .start = start,
                                       .stop = stop,
                                       .read = read_counts,
                                       .close = close_session };

static int power_up(struct simulator *simulator, struct tally_error *why)
{
    return ibs_chip_power_up(&((struct ibs_simulator *)simulator)->chip, simulator->simulation->ibs,
                             &simulator->simulation->feeds, why);
}

static void power_down(struct simulator *simulator)
{
    free(((struct ibs_simulator *)simulator)->chip.fields.items);
}

/* As in the soft PMU's own events, each instruction is one fetch. It is one op too. */
static int decode(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why)
{
    (void)why;
    struct ibs_countdown countdown = ibs_chip_countdown(&((struct ibs_simulator *)simulator)->chip,
                                                        (enum tally_ibs_kind)counter);
    *selection = (struct event_selection){ .period = countdown.period, .fields = TALLY_SAMPLE_RAW };
    soft_event_find(countdown.counts_cycles ? "cycles" : "instructions", &selection->event);
    selection->event.is_modelled = true;
    /* The model charges a stall to its load, but IBS tags an op that is dispatched after it. */
    selection->event.dither =
        (struct soft_dither){ countdown.dither, countdown.counts_cycles ? OPS_IN_FLIGHT - 1 : 0 };
    return 0;
}

static void describe_outcome(uint64_t *facts, unsigned levels_missed, bool tlb_missed)
{
    facts[FACT_L1_MISS] = levels_missed > 0;
    facts[FACT_L2_MISS] = levels_missed > 1;
    facts[FACT_LLC_MISS] = levels_missed > 2;
    facts[FACT_TLB_MISS] = tlb_missed;
    facts[FACT_TLB_LATENCY] = tlb_missed ? TLB_MISS_CYCLES : 0;
}

static void describe_op(uint64_t *facts, const struct sampled_instruction *sampled)
{
    const struct soft_sample *op = sampled->instruction;
    facts[FACT_BRANCH] = op->sort != 0;
    facts[FACT_TAKEN] = op->sort && !(op->sort & SORTS_NOT_TAKEN);
    facts[FACT_MISPREDICTED] = (op->sort & SORTS_MISSED) != 0;
    facts[FACT_RETURN] = op->sort == SORT_RETURN;
    facts[FACT_TARGET] = op->target;
    facts[FACT_LIFETIME] = op->access ? sampled->latency : 1;
    if (!op->access)
        return;
    describe_outcome(facts, op->levels_missed, op->tlb_missed);
    facts[FACT_LOAD] = (op->access & TALLY_ACCESS_LOAD) != 0;
    facts[FACT_STORE] = (op->access & TALLY_ACCESS_STORE) != 0;
    facts[FACT_DATA_ADDRESS] = op->data_address;
    facts[FACT_WIDTH] = op->access_size ? 32 - (uint64_t)__builtin_clz(op->access_size) : 0;
    facts[FACT_CROSSES_LINE] = op->data_address % LINE_BYTES + op->access_size > LINE_BYTES;
    /* The hardware follows only a load beyond the first level. */
    if (!facts[FACT_LOAD] || !op->levels_missed)
        return;
    facts[FACT_LATENCY] = sampled->latency - facts[FACT_TLB_LATENCY];
    facts[FACT_FROM_LLC] = sampled->data_source.level == TALLY_LEVEL_L3;
    facts[FACT_FROM_PEER] = sampled->data_source.level == TALLY_LEVEL_PEER_CACHE;
    facts[FACT_FROM_DRAM] = sampled->data_source.level == TALLY_LEVEL_DRAM;
}

static int overflow(struct simulator *base, int counter, const struct sampled_instruction *sampled,
                    struct tally_sample *sample, struct tally_error *why)
{
    (void)why;
    struct ibs_simulator *simulator = (struct ibs_simulator *)base;
    const struct soft_sample *at = sampled->instruction;
    enum tally_ibs_kind kind = (enum tally_ibs_kind)counter;
    uint64_t facts[FACT_COUNT] = { [FACT_ALWAYS] = 1, [FACT_ADDRESS] = at->address };
    if (kind == TALLY_IBS_OP) {
        describe_op(facts, sampled);
    } else {
        describe_outcome(facts, at->fetch_levels_missed, at->fetch_tlb_missed);
        facts[FACT_LATENCY] = simulator_latency(at->fetch_levels_missed) + facts[FACT_TLB_LATENCY];
    }
    if (!ibs_chip_tag(&simulator->chip, kind, facts))
        return 0;
    handle_interrupt(simulator, kind, sample);
    return 1;
}

const struct simulator_ops ibs_simulator_ops = {
    .driver = &driver,
    .size = sizeof(struct ibs_simulator),
    .power_up = power_up,
    .power_down = power_down,
    .decode = decode,
    .overflow = overflow,
};
