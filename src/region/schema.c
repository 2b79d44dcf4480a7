#include "region/schema.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "resolve/node.h"

#include <stdlib.h>

static const char translated_note[] = "includes the work of the soft PMU's translator";
static char share_note[] = "an estimated share: the kernel counts new threads together until the "
                           "main thread's next region call; the total is not affected";

/* Its position in a snapshot plus 1; 0 for NULL. */
static uint32_t number_of(const struct meter *meter, const struct slot *slot)
{
    for (uint32_t i = 0; slot && i < meter->width; i++)
        if (meter->slots[i] == slot)
            return i + 1;
    return 0;
}

static void save_counter(struct store *store, const struct meter *meter, const struct slot *slot,
                         bool runs_translated)
{
    const struct counter *counter = &slot->counter;
    const char *note = slot->remark ? slot->remark : counter->note;
    bool newly_translated = runs_translated && !slot->translated && !slot->backend->translates;
    struct counter_record record = {
        .scale = counter->scale,
        .unit = store_add_text(store, counter->unit),
        .note = store_add_text(store, newly_translated ? translated_note : note),
        .refusal = store_add_text(store, counter->refusal.code ? counter->refusal.message : NULL),
        .next_core_type = number_of(meter, slot->next_core_type),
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
                                  .counter = number_of(meter, node->slot),
                                  .is_metric = is_metric };
    if (node->formula && !node->slot) {
        record.formula = store_add_text(store, node->formula->text);
        for (size_t i = 0; i < node->formula->term_count; i++)
            save_node(store, meter, node->terms[i], false);
    }
    store_add(store, RECORD_NODE, &record, sizeof record, 0);
}

void schema_save(struct store *store, const struct meter *meter, bool runs_translated)
{
    for (size_t i = 0; i < meter->width; i++)
        save_counter(store, meter, meter->slots[i], runs_translated);
    for (size_t i = 0; i < meter->reading_count; i++)
        save_node(store, meter, meter_node(meter, i), i >= meter->event_count);
}

void schema_save_refused(struct store *store, const char *list, bool are_metrics,
                         const char *reason)
{
    struct event_list names;
    event_list_parse(&names, list ? list : "", NULL);
    for (size_t i = 0; i < names.events.count; i++)
        save_node(store, NULL, &(struct node){ names.events.items[i].label, .refusal = reason },
                  are_metrics);
    event_list_free(&names);
}

static int damaged(struct tally_error *why)
{
    return fail(why, TALLY_E_INVALID, "the list of their events is damaged");
}

static int load_counter(struct schema *schema, size_t position, const struct store *store,
                        record_id id, struct tally_error *why)
{
    const struct counter_record *record = store_get(store, id, RECORD_COUNTER, sizeof *record);
    const char *unit = record ? store_get_text(store, record->unit) : NULL;
    uint32_t next = unit ? record->next_core_type : 0;
    if (!unit || next > schema->width || (next && next <= position + 1))
        return damaged(why);
    schema->kinds[position] = record->kind;
    struct slot *slot = &schema->slots[position];
    *slot = (struct slot){ .next_core_type = next ? &schema->slots[next - 1] : NULL,
                           .has_run = true,
                           .translated = record->translated,
                           .counter = { .scale = record->scale,
                                        .note = store_get_text(store, record->note),
                                        .rings = record->rings,
                                        .source = record->source,
                                        .quality = record->quality } };
    text_copy(slot->counter.unit, sizeof slot->counter.unit, unit);
    const char *refusal = store_get_text(store, record->refusal);
    if (refusal)
        error_set(&slot->counter.refusal, TALLY_E_UNSUPPORTED, "%s", refusal);
    return 0;
}

/* A formula takes its terms from the end of the nodes that were loaded before it. */
static int load_formula(struct schema *schema, struct node *node, const char *text,
                        struct tally_error *why)
{
    struct formula *formula = arena_alloc(&schema->arena, 1, sizeof *formula);
    int status = formula ? formula_parse(formula, text, &schema->arena, why) : fail_memory(why);
    if (status < 0)
        return status;
    if (formula->term_count > schema->nodes.count)
        return damaged(why);
    node->formula = formula;
    node->terms = arena_alloc(&schema->arena, formula->term_count, sizeof(struct node *));
    for (size_t i = formula->term_count; node->terms && i--;)
        node->terms[i] = schema->nodes.items[--schema->nodes.count];
    return node->terms ? 0 : fail_memory(why);
}

static int load_node(struct schema *schema, const struct store *store, record_id id,
                     struct tally_error *why)
{
    const struct node_record *record = store_get(store, id, RECORD_NODE, sizeof *record);
    const char *name = record ? store_get_text(store, record->name) : NULL;
    if (!name || record->counter > schema->width)
        return damaged(why);
    struct node *node = arena_alloc(&schema->arena, 1, sizeof *node);
    if (!node)
        return fail_memory(why);
    *node = (struct node){ .name = name,
                           .unit = store_get_text(store, record->unit),
                           .refusal = store_get_text(store, record->refusal),
                           .slot = record->counter ? &schema->slots[record->counter - 1] : NULL,
                           .is_metric = record->is_metric };
    const char *formula = store_get_text(store, record->formula);
    int status = formula ? load_formula(schema, node, formula, why) : 0;
    return status < 0 || array_push(&schema->nodes, node) ? status : fail_memory(why);
}

int schema_load(struct schema *schema, const struct store *store, struct tally_error *why)
{
    for (record_id id = 0; (id = store_next(store, id, RECORD_COUNTER));)
        schema->width++;
    schema->slots = arena_alloc(&schema->arena, schema->width, sizeof *schema->slots);
    schema->kinds = arena_alloc(&schema->arena, schema->width, sizeof *schema->kinds);
    int status = schema->arena.exhausted ? fail_memory(why) : 0;
    record_id id = 0;
    for (size_t i = 0; status == 0 && i < schema->width; i++)
        status = load_counter(schema, i, store, id = store_next(store, id, RECORD_COUNTER), why);
    for (id = 0; status == 0 && (id = store_next(store, id, RECORD_NODE));)
        status = load_node(schema, store, id, why);
    return status;
}

static struct tally_reading evaluate(const struct schema *schema, const struct node *node,
                                     const struct count *counts)
{
    struct tally_reading reading;
    for (size_t i = 0; i < schema->width; i++)
        schema->slots[i].shown = counts[i];
    node_evaluate(node, &reading);
    return reading;
}

void schema_evaluate(const struct schema *schema, const struct count *sums, bool is_estimate,
                     struct result *result, struct scope *scope)
{
    for (size_t i = 0; i < schema->width; i++) {
        struct slot *slot = &schema->slots[i];
        if (schema->kinds[i] == COUNTER_THREAD && slot->counter.source < TALLY_SOURCE_SOFT) {
            slot->counter.quality = is_estimate ? TALLY_QUALITY_SCALED : TALLY_QUALITY_EXACT;
            slot->remark = is_estimate ? share_note : NULL;
        }
    }
    for (size_t i = 0; i < schema->nodes.count; i++) {
        const struct node *node = schema->nodes.items[i];
        struct tally_reading inclusive = evaluate(schema, node, sums);
        result_add_measure(result, scope, node->is_metric ? MEASURE_METRIC : MEASURE_EVENT,
                           &inclusive, evaluate(schema, node, sums + schema->width).value);
    }
}

void schema_free(struct schema *schema)
{
    free(schema->nodes.items);
    arena_free(&schema->arena);
}
