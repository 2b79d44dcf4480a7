#include "set/node.h"

#include "base/text.h"

#include <math.h>

static const char *why_no_value(const struct slot *slot)
{
    const struct count *count = &slot->shown;
    if (slot->counter.refusal.code)
        return slot->counter.refusal.message;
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
    const struct count *count = &slot->shown;
    reading->unit = counter->unit;
    reading->rings = counter->rings;
    reading->source = counter->refusal.code ? TALLY_SOURCE_NONE : counter->source;
    reading->enabled_ns = count->enabled_ns;
    reading->running_ns =
        count->running_ns < count->enabled_ns ? count->running_ns : count->enabled_ns;
    reading->reason = why_no_value(slot);
    if (reading->reason)
        return;

    reading->raw = count->value;
    reading->has_raw = true;
    reading->translated = slot->translated;
    reading->quality = counter->quality;
    reading->reason = slot->remark ? slot->remark : counter->note;
    reading->value = (double)count->value;
    if (reading->running_ns < reading->enabled_ns) {
        double estimate = reading->value * (double)count->enabled_ns / (double)count->running_ns;
        reading->value = estimate < 0x1p63 ? (double)(int64_t)(estimate + 0.5) : estimate;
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

static void evaluate_formula(const struct node *node, struct tally_reading *reading)
{
    node_evaluate(node->terms[0], reading);
    if (formula_is_alias(node->formula))
        return;

    double values[FORMULA_MOST_TERMS];
    values[0] = reading->value;
    for (size_t i = 1; i < node->formula->term_count; i++) {
        struct tally_reading term;
        node_evaluate(node->terms[i], &term);
        values[i] = term.value;
        absorb_term(reading, &term);
    }
    reading->unit = "";
    reading->raw = 0;
    reading->has_raw = false;
    reading->value = formula_evaluate(node->formula, values);
    if (reading->quality != TALLY_QUALITY_NONE && !isfinite(reading->value)) {
        reading->quality = TALLY_QUALITY_NONE;
        reading->reason = "its formula divides by a count of zero";
    }
    if (reading->quality == TALLY_QUALITY_NONE)
        reading->value = NAN;
}

void node_evaluate(const struct node *node, struct tally_reading *reading)
{
    *reading = (struct tally_reading){
        .value = NAN, .unit = "", .reason = node->refusal, .quality = TALLY_QUALITY_NONE
    };
    if (node->slot)
        evaluate_slot(node->slot, reading);
    else if (node->formula)
        evaluate_formula(node, reading);
    reading->name = node->name;
    if (node->unit)
        reading->unit = node->unit;
}

bool node_is_named(const struct node *node, const char *name)
{
    return text_equal(node->name, name) || text_equal(node->spelling, name);
}

bool node_each_slot(const struct node *node, bool (*visit)(struct slot *slot, void *context),
                    void *context)
{
    if (node->slot)
        return visit(node->slot, context);
    for (size_t i = 0; node->formula && i < node->formula->term_count; i++)
        if (!node_each_slot(node->terms[i], visit, context))
            return false;
    return true;
}
