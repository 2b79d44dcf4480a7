#include "region/measures.h"

#include "base/text.h"
#include "set/node.h"

#include <stdlib.h>

static const char translated_note[] = "includes the work of the soft PMU's translator";
static char share_note[] = "an estimated share: the kernel counts new threads together until the "
                           "main thread's next region call; the total is not affected";

static void save_counter(struct store *store, const struct slot *slot, bool runs_translated)
{
    const struct counter *counter = &slot->counter;
    const char *note = slot->remark ? slot->remark : counter->note;
    bool newly_translated = runs_translated && !slot->translated && !slot->backend->translates;
    struct counter_record record = {
        .scale = counter->scale,
        .unit = store_add_text(store, counter->unit),
        .note = store_add_text(store, newly_translated ? translated_note : note),
        .refusal = store_add_text(store, counter->refusal.code ? counter->refusal.message : NULL),
        .rings = counter->rings,
        .source = (uint8_t)counter->source,
        .quality = (uint8_t)counter->quality,
        .translated = slot->translated || newly_translated,
        .kind = (uint8_t)counter_kind_of(counter),
    };
    store_add(store, RECORD_COUNTER, &record, sizeof record, 0);
}

static void save_node(struct store *store, const struct meter *meter, const struct node *node,
                      bool is_metric)
{
    struct node_record record = { .name = store_add_text(store, node->name),
                                  .unit = store_add_text(store, node->unit),
                                  .refusal = store_add_text(store, node->refusal),
                                  .is_metric = is_metric };
    for (size_t i = 0; i < meter->width; i++)
        if (meter->slots[i] == node->slot)
            record.counter = (uint32_t)i + 1;
    if (node->formula && !node->slot) {
        record.formula = store_add_text(store, node->formula->text);
        for (size_t i = 0; i < node->formula->term_count; i++)
            save_node(store, meter, node->terms[i], false);
    }
    store_add(store, RECORD_NODE, &record, sizeof record, 0);
}

void measures_save(struct store *store, const struct meter *meter,
                   const struct selection *selection, bool runs_translated)
{
    for (size_t i = 0; i < meter->width; i++)
        save_counter(store, meter->slots[i], runs_translated);
    size_t next = 0;
    for (size_t i = 0; i < selection->rejected.count; i++) {
        const struct rejected *rejected = &selection->rejected.items[i];
        size_t place = rejected->position + (rejected->is_metric ? meter->event_count : 0);
        for (; next < meter->reading_count && next < place; next++)
            save_node(store, meter, meter_node(meter, next), next >= meter->event_count);
        save_node(store, meter, &(struct node){ rejected->name, .refusal = rejected->reason },
                  rejected->is_metric);
    }
    for (; next < meter->reading_count; next++)
        save_node(store, meter, meter_node(meter, next), next >= meter->event_count);
}

static int damaged(struct tally_error *why)
{
    return fail(why, TALLY_E_INVALID, "the list of their events is damaged");
}

static int load_counter(struct measures *measures, const struct store *store, record_id id,
                        struct tally_error *why)
{
    const struct counter_record *record = store_get(store, id, RECORD_COUNTER, sizeof *record);
    const char *unit = record ? store_get_text(store, record->unit) : NULL;
    if (!unit)
        return damaged(why);
    struct slot *slot = arena_alloc(&measures->arena, 1, sizeof *slot);
    if (!slot || !array_push(&measures->slots, slot) || !array_push(&measures->kinds, record->kind))
        return fail_memory(why);
    slot->has_run = true;
    slot->translated = record->translated;
    slot->counter = (struct counter){ .scale = record->scale,
                                      .note = store_get_text(store, record->note),
                                      .rings = record->rings,
                                      .source = record->source,
                                      .quality = record->quality };
    text_copy(slot->counter.unit, sizeof slot->counter.unit, unit);
    const char *refusal = store_get_text(store, record->refusal);
    if (refusal)
        error_set(&slot->counter.refusal, TALLY_E_UNSUPPORTED, "%s", refusal);
    return 0;
}

/* A formula takes its terms from the end of the nodes that were loaded before it. */
static int load_formula(struct measures *measures, struct node *node, const char *text,
                        struct tally_error *why)
{
    struct formula *formula = arena_alloc(&measures->arena, 1, sizeof *formula);
    int status = formula ? formula_parse(formula, text, &measures->arena, why) : fail_memory(why);
    if (status < 0)
        return status;
    if (formula->term_count > measures->nodes.count)
        return damaged(why);
    node->formula = formula;
    node->terms = arena_alloc(&measures->arena, formula->term_count, sizeof(struct node *));
    for (size_t i = formula->term_count; node->terms && i--;)
        node->terms[i] = measures->nodes.items[--measures->nodes.count];
    return node->terms ? 0 : fail_memory(why);
}

static int load_node(struct measures *measures, const struct store *store, record_id id,
                     struct tally_error *why)
{
    const struct node_record *record = store_get(store, id, RECORD_NODE, sizeof *record);
    const char *name = record ? store_get_text(store, record->name) : NULL;
    if (!name || record->counter > measures->slots.count)
        return damaged(why);
    struct node *node = arena_alloc(&measures->arena, 1, sizeof *node);
    if (!node)
        return fail_memory(why);
    node->name = name;
    node->unit = store_get_text(store, record->unit);
    node->refusal = store_get_text(store, record->refusal);
    node->slot = record->counter ? measures->slots.items[record->counter - 1] : NULL;
    node->is_metric = record->is_metric;
    const char *formula = store_get_text(store, record->formula);
    int status = formula ? load_formula(measures, node, formula, why) : 0;
    return status < 0 || array_push(&measures->nodes, node) ? status : fail_memory(why);
}

int measures_load(struct measures *measures, const struct store *store, struct tally_error *why)
{
    int status = 0;
    for (record_id id = 0; status == 0 && (id = store_next(store, id, RECORD_COUNTER));)
        status = load_counter(measures, store, id, why);
    for (record_id id = 0; status == 0 && (id = store_next(store, id, RECORD_NODE));)
        status = load_node(measures, store, id, why);
    return status;
}

static void show(const struct measures *measures, const struct count *counts)
{
    for (size_t i = 0; i < measures->slots.count; i++)
        measures->slots.items[i]->shown = counts[i];
}

void measures_evaluate(const struct measures *measures, const struct count *sums, bool is_estimate,
                       struct result *result, struct scope *scope)
{
    for (size_t i = 0; i < measures->slots.count; i++) {
        struct slot *slot = measures->slots.items[i];
        if (measures->kinds.items[i] == COUNTER_THREAD &&
            slot->counter.source < TALLY_SOURCE_SOFT) {
            slot->counter.quality = is_estimate ? TALLY_QUALITY_SCALED : TALLY_QUALITY_EXACT;
            slot->remark = is_estimate ? share_note : NULL;
        }
    }
    for (size_t i = 0; i < measures->nodes.count; i++) {
        const struct node *node = measures->nodes.items[i];
        struct tally_reading inclusive, exclusive;
        show(measures, sums);
        node_evaluate(node, &inclusive);
        show(measures, sums + measures->slots.count);
        node_evaluate(node, &exclusive);
        result_add_measure(result, scope, node->is_metric ? MEASURE_METRIC : MEASURE_EVENT,
                           &inclusive, exclusive.value);
    }
}

void measures_free(struct measures *measures)
{
    free(measures->slots.items);
    free(measures->kinds.items);
    free(measures->nodes.items);
    arena_free(&measures->arena);
}
