#include "resolve/node.h"

#include "base/text.h"

#include <math.h>

/* A slot's counts over all types of core. */
struct slot_sum {
    struct count count;
    double estimate;     /* of the value, had it counted all the time */
    uint64_t covered_ns; /* the enabled time of the types on which it ran at all */
};

static struct slot_sum add_up(const struct slot *slot)
{
    struct slot_sum sum = { 0 };
    for (; slot; slot = slot->next_core_type) {
        const struct count *count = &slot->shown;
        /* A time that a backend works out from others can go back a little. */
        uint64_t enabled_ns = (int64_t)count->enabled_ns < 0 ? 0 : count->enabled_ns;
        uint64_t running_ns = count->running_ns < enabled_ns ? count->running_ns : enabled_ns;
        sum.count.value += count->value;
        sum.count.enabled_ns += enabled_ns;
        sum.count.running_ns += running_ns;
        sum.count.failure = count->failure ? count->failure : sum.count.failure;
        sum.estimate +=
            (double)count->value * (running_ns ? (double)enabled_ns / (double)running_ns : 1);
        sum.covered_ns += running_ns ? enabled_ns : 0;
    }
    /* For a type on which it never got a turn, the others' rate is the best that is known. */
    if (sum.covered_ns)
        sum.estimate *= (double)sum.count.enabled_ns / (double)sum.covered_ns;
    return sum;
}

static const struct tally_error *slot_refusal(const struct slot *slot)
{
    while (slot && !slot->counter.refusal.code)
        slot = slot->next_core_type;
    return slot ? &slot->counter.refusal : NULL;
}

static const char *why_no_value(const struct slot *slot, const struct count *count)
{
    if (slot_refusal(slot))
        return slot_refusal(slot)->message;
    if (slot->failure || count->failure)
        return slot->failure ? slot->failure : count->failure;
    if (!slot->has_run)
        return "it has not been started";
    /* With no time enabled either, nothing ran, and 0 is the true count. */
    if (count->enabled_ns && !count->running_ns)
        return "it never got a turn on a counter; run for longer, count fewer events, or use "
               "passes";
    return NULL;
}

static void evaluate_slot(const struct slot *slot, struct tally_reading *reading)
{
    const struct counter *counter = &slot->counter;
    struct slot_sum sum = add_up(slot);
    reading->unit = counter->unit;
    reading->rings = counter->rings;
    reading->source = slot_refusal(slot) ? TALLY_SOURCE_NONE : counter->source;
    reading->enabled_ns = sum.count.enabled_ns;
    reading->running_ns = sum.count.running_ns;
    reading->reason = why_no_value(slot, &sum.count);
    if (reading->reason)
        return;

    reading->raw = sum.count.value;
    reading->has_raw = true;
    reading->translated = slot->translated;
    reading->quality = counter->quality;
    reading->reason = slot->remark ? slot->remark : counter->note;
    reading->value = (double)sum.count.value;
    if (reading->running_ns < reading->enabled_ns) {
        reading->value =
            sum.estimate < 0x1p63 ? (double)(int64_t)(sum.estimate + 0.5) : sum.estimate;
        if (reading->quality < TALLY_QUALITY_SCALED)
            reading->quality = TALLY_QUALITY_SCALED;
    }
    reading->value *= counter->scale;
}

static double share_of_time(const struct tally_reading *reading)
{
    return reading->enabled_ns ? (double)reading->running_ns / (double)reading->enabled_ns : 1;
}

/* The whole takes its marks from the worst of its terms. */
static void absorb_term(struct tally_reading *whole, const struct tally_reading *term)
{
    if (term->quality > whole->quality || (!whole->reason && term->quality == whole->quality))
        whole->reason = term->reason ? term->reason : whole->reason;
    if (term->quality > whole->quality)
        whole->quality = term->quality;
    if (term->source > whole->source)
        whole->source = term->source;
    if (share_of_time(term) < share_of_time(whole)) {
        whole->enabled_ns = term->enabled_ns;
        whole->running_ns = term->running_ns;
    }
    whole->rings |= term->rings;
    whole->translated |= term->translated;
}

static void evaluate(const struct node *node, struct tally_reading *reading,
                     const char **undefined);

/* A term without a value need not matter, as in the branch of a choice that is not taken. So here
 * it keeps its quality, and *undefined says why it has none. */
static void evaluate_formula(const struct node *node, struct tally_reading *reading,
                             const char **undefined)
{
    if (node->formula->term_count)
        evaluate(node->terms[0], reading, undefined);
    else
        *reading = (struct tally_reading){ .quality = TALLY_QUALITY_EXACT };
    if (formula_is_alias(node->formula))
        return;

    double values[FORMULA_MOST_TERMS];
    values[0] = reading->value;
    for (size_t i = 1; i < node->formula->term_count; i++) {
        struct tally_reading term;
        evaluate(node->terms[i], &term, undefined);
        values[i] = term.value;
        absorb_term(reading, &term);
    }
    reading->unit = "";
    reading->raw = 0;
    reading->has_raw = false;
    reading->value = formula_evaluate(node->formula, values);
    if (node->formula->lacks_latency && !reading->reason)
        reading->reason = "an upper bound: it takes the vendor's fixed cost for each event, since "
                          "tally does not sample retirement latencies";
    if (node->refusal && isnan(reading->value))
        *undefined = node->refusal;
}

static void evaluate(const struct node *node, struct tally_reading *reading, const char **undefined)
{
    *reading = (struct tally_reading){
        .value = NAN, .unit = "", .reason = node->refusal, .quality = TALLY_QUALITY_NONE
    };
    if (node->slot)
        evaluate_slot(node->slot, reading);
    else if (node->formula)
        evaluate_formula(node, reading, undefined);
    reading->name = node->name;
    if (node->unit)
        reading->unit = node->unit;
}

void node_evaluate(const struct node *node, struct tally_reading *reading)
{
    const char *undefined = "its formula divides by a count of zero";
    evaluate(node, reading, &undefined);
    if (reading->quality != TALLY_QUALITY_NONE && !isfinite(reading->value)) {
        reading->quality = TALLY_QUALITY_NONE;
        reading->reason = undefined;
    }
    if (reading->quality == TALLY_QUALITY_NONE)
        reading->value = NAN;
}

struct slot *node_sole_slot(const struct node *node)
{
    while (node->formula && formula_is_alias(node->formula))
        node = node->terms[0];
    return node->slot;
}

bool node_is_named(const struct node *node, const char *name)
{
    return text_equal(node->name, name) || text_equal(node->spelling, name);
}

const struct tally_error *node_open_refusal(const struct node *node)
{
    const struct tally_error *refusal = slot_refusal(node->slot);
    for (size_t i = 0; !refusal && node->formula && i < node->formula->term_count; i++)
        refusal = node_open_refusal(node->terms[i]);
    return refusal;
}
