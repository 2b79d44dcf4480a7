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
    LINE_BYTES = 64,
    OPS_IN_FLIGHT = 128,
    LEAST_OP_STEPS = 9, /* Linux's limit on the period */
};

/* Each term of an event's name sets a field of the control register. */
static const char *const term_names[IBS_KINDS] = { "rand_en,l3missonly",
                                                   "cnt_ctl,l3missonly,ldlat" };
static const struct {
    const char *name, *field, *needs;
} terms[] = {
    { "rand_en", "RandEn", "" },
    { "cnt_ctl", "CntCtl", "a processor that can count ops" },
    { "l3missonly", "L3MissOnly", "Zen 4 or later" },
    { "ldlat", "LdLatEn", "Zen 5 or later" },
};

/* The chip, and the one session of its driver. */
struct ibs_machine {
    struct session session;
    struct ibs_chip chip;
    uint64_t controls[IBS_KINDS]; /* what the driver writes to start a period; 0 if unused */
    unsigned char raw[sizeof(uint32_t) + IBS_REGISTERS * sizeof(uint64_t)];
};

/* An event, as the value of its control register. */
struct ibs_request {
    const struct tally_ibs *processor;
    enum tally_ibs_kind kind;
    uint64_t control;
};

/* Linux has the real driver, so this one is only ever given a simulator's target. */
static const struct simulator *simulator_of(const struct target *target)
{
    return (const struct simulator *)((const char *)target - offsetof(struct simulator, target));
}

static void set_field(struct ibs_request *request, const char *name, uint64_t value)
{
    const struct ibs_field *field = ibs_field_named(request->processor, request->kind, name);
    request->control &= ~ibs_field_put(field, UINT64_MAX);
    request->control |= ibs_field_put(field, value);
}

static int take_term(struct ibs_request *request, char *text, struct tally_error *why)
{
    const char *name = text_trim(strsep(&text, "="));
    if (list_find(term_names[request->kind], name) < 0)
        return fail(why, TALLY_E_INVALID, "ibs_%s has no term '%.100s'; it has %s",
                    ibs_kind_names[request->kind], name, term_names[request->kind]);
    size_t i = 0;
    while (!text_equal(name, terms[i].name))
        i++;
    if (!ibs_field_named(request->processor, request->kind, terms[i].field)->name)
        return fail(why, TALLY_E_UNSUPPORTED, "%s needs %s; --set family= chooses one", name,
                    terms[i].needs);
    bool is_latency = text_equal(name, "ldlat");
    const char *implied = is_latency ? "" : "1";
    uint64_t value = 0;
    int status = value_parse(&value, name, text ? text_trim(text) : implied,
                             is_latency ? IBS_LATENCY_STEP : 0,
                             is_latency ? 16 * IBS_LATENCY_STEP : 1, NULL, why);
    set_field(request, terms[i].field, value != 0);
    if (is_latency)
        set_field(request, "LdLatThrsh", value / IBS_LATENCY_STEP - 1);
    return status;
}

/* Samples for a derived event fall evenly on ops or fetches. */
static int take_head(struct ibs_request *request, const char *head, struct tally_error *why)
{
    int position = list_find("ibs_fetch,ibs_op,cycles,cpu-cycles", head);
    request->kind = position ? TALLY_IBS_OP : TALLY_IBS_FETCH;
    if (position >= 0)
        return 0;
    size_t index;
    if (tally_ibs_event_find(request->processor, head, &index, NULL) < 0)
        return fail(why, TALLY_E_NOT_FOUND, "IBS has no such event");
    const struct tally_ibs_event *event = tally_ibs_event(request->processor, index);
    request->kind = (enum tally_ibs_kind)event->kind;
    set_field(request, request->kind == TALLY_IBS_FETCH ? "RandEn" : "CntCtl", 1);
    return event->absent ? fail(why, TALLY_E_UNSUPPORTED, "it is absent: %s", event->absent) : 0;
}

/* HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS */
static int read_name(const struct target *target, struct counter *counter,
                     struct ibs_request *request, struct tally_error *why)
{
    *request = (struct ibs_request){ .processor = simulator_of(target)->simulation->ibs };
    struct words text = words_of("%s", counter->name);
    bool has_terms = text.text[strcspn(text.text, ":/")] == '/';
    char *modifiers = text.text;
    int status = take_head(request, text_trim(strsep(&modifiers, ":/")), why);
    char *rest = has_terms ? strsep(&modifiers, "/") : NULL;
    if (status == 0 && has_terms && !modifiers)
        return fail(why, TALLY_E_INVALID, "it lacks its closing slash");
    for (char *term; status >= 0 && (term = strsep(&rest, ","));)
        status = *text_trim(term) ? take_term(request, term, why) : 0;
    return status >= 0 && modifiers ? event_add_modifiers(&counter->options, modifiers, why)
                                    : status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct ibs_request request;
    int status = read_name(target, counter, &request, why);
    uint32_t rings = counter->options.rings ? counter->options.rings : counter->asked_rings;
    counter->rings = rings ? rings : TALLY_RING_BOTH;
    return status;
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    return ibs_catalog.list("ibs", listing, why);
}

/* A processor runs one event of each kind at a time. */
static int open_session(struct session **session, const struct target *target,
                        struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct ibs_machine *machine = simulator_of(target)->chip;
    for (size_t i = 0; i < count; i++) {
        struct ibs_request request;
        int status = read_name(target, counters[i], &request, why);
        if (status < 0)
            return status;
        uint64_t steps = counters[i]->options.period / IBS_PERIOD_STEP;
        uint64_t least = request.kind == TALLY_IBS_OP ? LEAST_OP_STEPS : 1;
        set_field(&request, "MaxCnt", steps < least ? least : steps);
        set_field(&request, "En", 1);
        counters[i]->number = (int)request.kind;
        counters[i]->pass = machine->controls[request.kind] != 0;
        if (!counters[i]->pass)
            machine->controls[request.kind] = request.control;
    }
    *session = &machine->session;
    return 0;
}

static int switch_all(struct ibs_machine *machine, bool on)
{
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++)
        if (machine->controls[kind])
            ibs_chip_write_control(&machine->chip, kind, on ? machine->controls[kind] : 0);
    return 0;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot, (void)why;
    return switch_all((struct ibs_machine *)session, true);
}

static int stop(struct session *session, struct tally_error *why)
{
    (void)why;
    return switch_all((struct ibs_machine *)session, false);
}

/* It has no counts to read, and nothing to close. */
static const struct backend driver = {
    .list = list, .probe = probe, .open = open_session, .start = start, .stop = stop
};

/* A raw sample is the capability word, and then the registers. */
static void read_sample(struct ibs_machine *machine, enum tally_ibs_kind kind,
                        struct tally_sample *sample)
{
    uint32_t caps = machine->chip.processor->processor.caps;
    unsigned char *end = mempcpy(machine->raw, &(uint32_t){ htole32(caps) }, sizeof caps);
    EACH_BIT (which, ibs_raw_registers(kind, caps)) {
        uint64_t value = htole64(ibs_chip_read(&machine->chip, (enum tally_ibs_register)which));
        end = mempcpy(end, &value, sizeof value);
    }
    sample->fields |= TALLY_SAMPLE_RAW;
    sample->raw = machine->raw;
    sample->raw_size = (size_t)(end - machine->raw);
}

static int power_up(struct simulator *simulator, struct tally_error *why)
{
    struct ibs_chip *chip = &((struct ibs_machine *)simulator->chip)->chip;
    chip->processor = simulator->simulation->ibs;
    chip->traced_as = simulator->traced_as;
    return ibs_chip_power_up(chip, &simulator->simulation->feeds, why);
}

static void power_down(void *machine)
{
    free(((struct ibs_machine *)machine)->chip.fields.items);
}

/* As in the soft PMU's own events, each instruction is one fetch. It is one op too. */
static int decode(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why)
{
    (void)why;
    struct ibs_control control = ((struct ibs_machine *)simulator->chip)->chip.controls[counter];
    *selection = (struct event_selection){ .period = control.period, .fields = TALLY_SAMPLE_RAW };
    soft_event_find(control.counts_cycles ? "cycles" : "instructions", &selection->event);
    selection->event.is_modelled = true;
    /* The model charges a stall to its load, but IBS tags an op that is dispatched after it. */
    selection->event.dither =
        (struct soft_dither){ control.dither, control.counts_cycles ? OPS_IN_FLIGHT - 1 : 0 };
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

static int interrupt(struct simulator *simulator, int counter,
                     const struct sampled_instruction *sampled, struct tally_sample *sample,
                     struct tally_error *why)
{
    (void)why;
    struct ibs_machine *machine = simulator->chip;
    const struct soft_sample *at = sampled->instruction;
    enum tally_ibs_kind kind = (enum tally_ibs_kind)counter;
    uint64_t facts[FACT_COUNT] = { [FACT_ALWAYS] = 1, [FACT_ADDRESS] = at->address };
    if (kind == TALLY_IBS_OP) {
        describe_op(facts, sampled);
    } else {
        describe_outcome(facts, at->fetch_levels_missed, at->fetch_tlb_missed);
        facts[FACT_LATENCY] = simulator_latency(at->fetch_levels_missed) + facts[FACT_TLB_LATENCY];
    }
    if (!ibs_chip_tag(&machine->chip, kind, facts))
        return 0;
    read_sample(machine, kind, sample);
    ibs_chip_write_control(&machine->chip, kind, machine->controls[kind]);
    return 1;
}

const struct simulator_ops ibs_simulator_ops = {
    .driver = &driver,
    .chip_size = sizeof(struct ibs_machine),
    .power_up = power_up,
    .power_down = power_down,
    .decode = decode,
    .interrupt = interrupt,
};
