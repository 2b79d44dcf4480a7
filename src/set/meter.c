#include "set/meter.h"

#include "base/text.h"
#include "set/set.h"

#include <stdlib.h>

static const struct part *last_part(const struct tally_set *set)
{
    return &set->parts[set->part_count - 1];
}

static const struct node *node_at(const struct tally_set *set, size_t reading)
{
    return reading < set->events.count ? set->events.items[reading]
                                       : set->metrics.items[reading - set->events.count];
}

bool set_translates(const struct tally_set *set)
{
    return set->part_count && last_part(set)->backend->translates;
}

static uint64_t passes_of(const struct node *node)
{
    const struct slot *slot = node->slot;
    if (slot)
        return slot->counter.refusal.code ? 0 : UINT64_C(1) << (slot->pass < 63 ? slot->pass : 63);
    uint64_t passes = 0;
    for (size_t i = 0; node->formula && i < node->formula->term_count; i++)
        passes |= passes_of(node->terms[i]);
    return passes;
}

uint64_t set_passes_of(const struct tally_set *set, size_t reading)
{
    return passes_of(node_at(set, reading));
}

struct tally_reading set_reading(const struct tally_set *set, size_t reading)
{
    struct tally_reading result;
    node_evaluate(node_at(set, reading), &result);
    return result;
}

int meter_open(struct meter *meter, const struct tally_set_opts *opts, struct tally_error *why)
{
    *meter = (struct meter){ 0 };
    struct tally_set_opts empty = *opts;
    empty.events = empty.metrics = NULL;
    int status = tally_set_open(&meter->set, &empty, why);
    if (status < 0)
        return status;
    struct tally_set *set = meter->set;
    set->keeps_bad_names = true;
    if ((status = set_add_items(set, opts->events, opts->metrics, why)) < 0)
        return status;
    _Static_assert(COUNT_OF(set->parts) <= METER_MOST_PARTS, "a meter has room for every part");
    meter->target = &set->resolver.target;
    meter->event_count = set->events.count;
    meter->reading_count = set->events.count + set->metrics.count;
    meter->translator_waits = set_translates(set);

    size_t width = 0;
    for (size_t at = 0; at < set->part_count; at++)
        width += set->parts[at].count;
    meter->slots = calloc(width + 1, sizeof(struct slot *));
    if (!meter->slots)
        return fail_memory(why);
    for (size_t at = 0; status == 0 && at < set->part_count; at++) {
        const struct part *part = &set->parts[at];
        for (size_t i = 0; i < part->count; i++)
            meter->slots[meter->width++] = part->slots[i];
        meter->parts[at] =
            (struct meter_part){ part->backend->read, part->session, part->count, part->backend };
        if (!part->backend->translates)
            status = part->backend->start(part->session, NULL, why);
    }
    return status;
}

void meter_retire(struct meter *meter)
{
    set_close_parts(meter->set);
}

void meter_close(struct meter *meter)
{
    tally_set_close(meter->set);
    free(meter->slots);
    *meter = (struct meter){ 0 };
}

static int check_alike(const struct meter *meter, const struct meter *model,
                       struct tally_error *why)
{
    bool alike = meter->width == model->width;
    for (size_t i = 0; alike && i < meter->width; i++) {
        const struct counter *own = &meter->slots[i]->counter;
        const struct counter *wanted = &model->slots[i]->counter;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): all `width` slots are set */
        if (own->refusal.code && !wanted->refusal.code)
            return error_copy(why, &own->refusal);
        alike = own->source == wanted->source && own->rings == wanted->rings;
    }
    for (size_t i = 0; !alike && i < meter->event_count; i++)
        if (meter->set->events.items[i]->refusal && !model->set->events.items[i]->refusal)
            return fail(why, TALLY_E_UNSUPPORTED, "%s", meter->set->events.items[i]->refusal);
    return alike ? 0 : fail(why, TALLY_E_CONFLICT, "it got other counters than the first thread");
}

/* Stands in for the read of counters that did not start. `why` still says why not. */
static int read_nothing(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)session;
    (void)counts;
    return error_negative(why->code);
}

void meter_open_like(struct meter *meter, const struct tally_set_opts *opts,
                     const struct meter *model)
{
    struct tally_error why;
    if (meter_open(meter, opts, &why) == 0 && check_alike(meter, model, &why) == 0)
        return;
    meter_close(meter);
    error_set(&meter->failure, why.code, "a thread has no counters: %s", why.message);
    meter->width = model->width;
    meter->parts[0] = (struct meter_part){ .read = read_nothing, .count = model->width };
}

void meter_start_translator(struct meter *meter, void *return_slot)
{
    const struct part *part = last_part(meter->set);
    meter->translator_waits = false;
    meter->is_translating = true;
    if (part->backend->start(part->session, return_slot, &meter->failure) < 0) {
        meter->is_translating = false;
        meter->parts[meter->set->part_count - 1].read = read_nothing;
    }
}

void meter_stop_translator(struct meter *meter)
{
    if (!meter->is_translating)
        return;
    const struct part *part = last_part(meter->set);
    meter->is_translating = false;
    part->backend->stop(part->session, NULL);
}

const struct node *meter_node(const struct meter *meter, size_t reading)
{
    return node_at(meter->set, reading);
}

enum counter_kind counter_kind_of(const struct counter *counter)
{
    if (text_starts(counter->name, "duration_time"))
        return COUNTER_DURATION;
    return counter->is_system_wide ? COUNTER_SYSTEM : COUNTER_THREAD;
}
