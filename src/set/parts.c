/* Handing a set's slots to their backends. */
#include "set/set.h"

#include "set/meter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char translated_note[] = "includes the work of the soft PMU's translator";

static bool is_further_core_type(const struct slot *slot)
{
    return slot->counter.core_type > 1;
}

/* The next session starts from zero, so the base goes below it by what has been counted. */
static void carry_over(struct slot *first)
{
    for (struct slot *slot = first; slot; slot = slot->next_core_type) {
        if (slot->last.failure && !first->failure)
            first->failure = strdup(slot->last.failure);
        first->has_run = first->has_run && (first->failure || !slot->last.failure);
        slot->base.value -= slot->last.value;
        slot->base.enabled_ns -= slot->last.enabled_ns;
        slot->base.running_ns -= slot->last.running_ns;
        slot->last = (struct count){ 0 };
        slot->shown.failure = NULL;
    }
}

void set_close_parts(struct tally_set *set)
{
    for (size_t i = 0; i < set->slots.count; i++)
        if (set->mark->is_owner && !is_further_core_type(set->slots.items[i]))
            carry_over(set->slots.items[i]);
    while (set->part_count) {
        const struct part *part = &set->parts[--set->part_count];
        part->backend->close(part->session, !set->mark->is_owner);
    }
    arena_free(&set->part_memory);
    set->slots.count = set->by_thread.threads.count = set->by_thread.base.count = 0;
    set->is_open = set->is_direct = set->has_launched = false;
}

/* Adds a slot for each type of core. Returns false for lack of memory. */
static bool add_core_types(struct tally_set *set, struct slot *first, struct arena *arena)
{
    first->counter.core_type = first->counter.core_types > 1;
    struct slot *slot = first;
    for (uint32_t type = 2; type <= first->counter.core_types; type++) {
        if (!slot->next_core_type)
            slot->next_core_type = arena_alloc(arena, 1, sizeof *slot);
        if (!(slot = slot->next_core_type) || !array_push(&set->slots, slot))
            return false;
        slot->backend = first->backend;
        slot->counter = first->counter;
        slot->counter.core_type = type;
    }
    return true;
}

/* A sampler needs a counter whole, so its first slot takes over what the others have counted. */
static void join_core_types(struct slot *first)
{
    first->counter.core_type = 0;
    for (struct slot *slot = first->next_core_type; slot; slot = slot->next_core_type) {
        first->base.value += slot->base.value;
        first->base.enabled_ns += slot->base.enabled_ns;
        first->base.running_ns += slot->base.running_ns;
        slot->base = slot->shown = (struct count){ 0 };
    }
}

/* Adds the slot to the set's list if the backend is to open it in the selected pass. */
static bool add_if_wanted(struct tally_set *set, const struct backend *backend, struct slot *slot,
                          struct arena *arena)
{
    bool is_sampled =
        slot->backend->sampler && (slot->counter.trigger || set->resolver.target.sampling);
    if (backend != (is_sampled ? slot->backend->sampler : slot->backend) ||
        (set->pass != TALLY_ALL_PASSES && (slot->pass != set->pass || slot->counter.refusal.code)))
        return true;
    if (is_sampled)
        join_core_types(slot);
    return array_push(&set->slots, slot) && (is_sampled || add_core_types(set, slot, arena));
}

/* What `open` said of a further type of core holds for the whole counter. */
static void merge_core_types(const struct part *part)
{
    for (size_t i = part->count; i--;) {
        if (!is_further_core_type(part->slots[i]))
            continue;
        const struct counter *own = part->counters[i];
        struct counter *before = part->counters[i - 1];
        before->pass = own->pass > before->pass ? own->pass : before->pass;
        if (own->refusal.code && !before->refusal.code)
            before->refusal = own->refusal;
    }
}

static int open_part(struct tally_set *set, const struct backend *backend, struct tally_error *why)
{
    size_t first = set->slots.count;
    for (size_t i = 0; i < set->items.count; i++) {
        struct item *item = &set->items.items[i];
        for (size_t at = 0; !item->is_leaving && at < item->slots.count; at++)
            if (!add_if_wanted(set, backend, item->slots.items[at], &item->arena))
                return fail_memory(why);
    }
    struct part part = { .backend = backend, .count = set->slots.count - first };
    if (!part.count)
        return 0;
    struct arena *arena = &set->part_memory;
    part.slots = arena_alloc(arena, part.count, sizeof(struct slot *));
    part.counters = arena_alloc(arena, part.count, sizeof(struct counter *));
    part.counts = arena_alloc(arena, part.count, sizeof *part.counts);
    part.values = arena_alloc(arena, part.count, sizeof *part.values);
    if (arena->exhausted)
        return fail_memory(why);
    for (size_t i = 0; i < part.count; i++) {
        part.slots[i] = set->slots.items[first + i];
        part.counters[i] = &part.slots[i]->counter;
        part.counters[i]->pass = 0;
        part.counters[i]->refusal.code = 0;
    }
    int status =
        backend->open(&part.session, &set->resolver.target, part.counters, part.count, why);
    if (status < 0)
        return status;
    merge_core_types(&part);
    set->parts[set->part_count++] = part;
    return 0;
}

/* Each run is on other cores, so the types' parts of one sum must come from the same run. */
static uint32_t pass_of(const struct part *part, const struct counter *counter)
{
    uint32_t pass = counter->pass;
    for (size_t i = 0; counter->options.is_summand && i < part->count; i++) {
        const struct counter *other = part->counters[i];
        if (other->options.is_summand && other->bundle == counter->bundle && other->pass > pass)
            pass = other->pass;
    }
    return pass;
}

/* A translated run gets passes of its own, so that no other count includes the translator. */
static void number_passes(struct tally_set *set)
{
    size_t passes = 0;
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        size_t first = part->backend->translates ? passes : 0;
        for (size_t i = 0; i < part->count; i++) {
            struct slot *slot = part->slots[i];
            slot->pass = first + pass_of(part, &slot->counter);
            if (slot->pass >= passes && !slot->counter.refusal.code)
                passes = slot->pass + 1;
        }
    }
    set->pass_count = passes ? passes : 1;
}

static int mark_translated(const struct tally_set *set, struct tally_error *why)
{
    bool translating = set_translates(set);
    for (size_t i = 0; i < set->slots.count; i++) {
        struct slot *slot = set->slots.items[i];
        const char *note = slot->counter.note;
        slot->translated = translating && !slot->backend->translates && !is_further_core_type(slot);
        free(slot->remark);
        slot->remark = NULL;
        if (slot->translated && asprintf(&slot->remark, "%s%s%s", note ? note : "",
                                         note ? "; " : "", translated_note) < 0) {
            slot->remark = NULL;
            return fail_memory(why);
        }
    }
    return 0;
}

static bool is_direct(const struct tally_set *set)
{
    if (set->part_count != 1 || set->parts->count != set->events.count)
        return false;
    for (size_t i = 0; i < set->events.count; i++) {
        const struct slot *slot = set->parts->slots[i];
        if (node_sole_slot(set->events.items[i]) != slot || slot->counter.scale != 1 ||
            slot->counter.refusal.code || slot->counter.quality != TALLY_QUALITY_EXACT)
            return false;
    }
    return true;
}

int set_reopen(struct tally_set *set, struct tally_error *why)
{
    set_close_parts(set);
    int status = 0;
    for (int translating = 0; translating <= 1; translating++) {
        for (const struct backend **backend = set->resolver.backends; *backend; backend++) {
            if (status == 0 && (*backend)->translates == translating)
                status = open_part(set, *backend, why);
            if (status == 0 && (*backend)->translates == translating && (*backend)->sampler)
                status = open_part(set, (*backend)->sampler, why);
        }
    }
    if (status == 0)
        status = mark_translated(set, why);
    if (status < 0) {
        set_close_parts(set);
        return status;
    }
    if (set->pass == TALLY_ALL_PASSES)
        number_passes(set);
    set->is_direct = is_direct(set);
    set->is_open = true;
    return 0;
}
