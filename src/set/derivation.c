/* An event's tree of definitions, flattened into its counters and one formula over them. */
#include "set/set.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

static bool append(struct tally_derivation *derivation, const char *word)
{
    size_t used = strlen(derivation->postfix);
    size_t room = sizeof derivation->postfix - used;
    return (size_t)snprintf(derivation->postfix + used, room, "%s%s", used ? " " : "", word) < room;
}

static bool append_counter(struct tally_derivation *derivation, const struct slot *slot)
{
    const struct counter *counter = &slot->counter;
    size_t at = 0;
    while (at < derivation->counter_count && !text_equal(derivation->counters[at], slot->name))
        at++;
    if (at == TALLY_DERIVATION_MOST)
        return false;
    if (at == derivation->counter_count)
        derivation->counters[derivation->counter_count++] = slot->name;
    enum tally_quality quality = counter->refusal.code ? TALLY_QUALITY_NONE : counter->quality;
    if (quality > derivation->quality)
        derivation->quality = quality;
    derivation->irange_slack = counter->irange_slack;
    derivation->drange_slack = counter->drange_slack;
    char word[24];
    snprintf(word, sizeof word, "N%zu", at);
    return append(derivation, word);
}

static bool append_node(struct tally_derivation *derivation, const struct node *node);

static bool append_part(struct tally_derivation *derivation, const struct node *node,
                        const struct formula_part *part)
{
    if (part->operation == OPERAND_TERM)
        return append_node(derivation, node->terms[part->term]);
    for (size_t i = 0; i < part->operand_count; i++)
        if (!append_part(derivation, node, part->operands[i]))
            return false;
    char word[32] = { part->operation };
    if (part->operation == OPERAND_NUMBER)
        formula_write_number(word, part->number);
    return append(derivation, word);
}

static bool append_node(struct tally_derivation *derivation, const struct node *node)
{
    if (node->slot)
        return append_counter(derivation, node->slot);
    if (!node->formula)
        derivation->quality = TALLY_QUALITY_NONE;
    return !node->formula || append_part(derivation, node, node->formula->root);
}

int tally_set_derivation(const struct tally_set *set, size_t event,
                         struct tally_derivation *derivation, struct tally_error *why)
{
    if (derivation->size < sizeof *derivation)
        return fail(why, TALLY_E_INVALID, "set the derivation's size to its sizeof");
    if (event >= set->events.count)
        return fail(why, TALLY_E_INVALID, "the set has %zu events, and none at position %zu",
                    set->events.count, event);
    struct tally_reading reading;
    node_evaluate(set->events.items[event], &reading);
    *derivation = (struct tally_derivation){ .size = sizeof *derivation,
                                             .source = reading.source,
                                             .unit = reading.unit };
    if (append_node(derivation, set->events.items[event]))
        return 0;
    return fail(why, TALLY_E_LIMIT, "%s takes more than %d counters, or too long a formula",
                reading.name, TALLY_DERIVATION_MOST);
}
