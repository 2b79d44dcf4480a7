/* Events that each type of a hybrid processor's cores counts in its own way. */
#include "resolve/request.h"

#include "base/words.h"

#include <string.h>

/* Where each type of core has one counter for it, one counter covers them all, and can be sampled.
 */
static int join_counters(const struct request *request, struct node *const *parts, size_t count,
                         struct node **node, struct tally_error *why)
{
    struct words joined = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct slot *slot = node_sole_slot(parts[i]);
        const char *name = slot ? slot->counter.name : "";
        if (!*name || name[strlen(name) - 1] != '/' || slot->counter.core_types != 1)
            return 1;
        words_format(&joined, "%s%s", i ? "+" : "", name);
    }
    return probe_as(request, &kernel_backend, joined.text, node, why);
}

int sum_core_types(const struct request *request, const struct definition *definition,
                   struct node **node, struct tally_error *why)
{
    const struct cores *cores = &request->resolver->cores;
    struct node *parts[MOST_CORE_TYPES], *guards[MOST_CORE_TYPES];
    size_t part_count = 0, guard_count = 0;
    struct words sum = { 0 }, guard = { 0 };
    struct tally_error lack = { .code = TALLY_E_NOT_FOUND };
    const char *able = NULL, *unable = NULL;
    for (const struct core_type *core = cores->types; core < cores->types + cores->count; core++) {
        struct request part;
        request_start_term(&part, request, definition, definition->name, why);
        part.core = core;
        part.options.is_summand = true;
        int status = resolve_on(&part, &kernel_backend, &parts[part_count], why);
        if (status == 0) {
            able = able ? able : core->pmu;
            words_format(&sum, "%s%s/%s/", part_count++ ? " + " : "", core->pmu, definition->name);
            continue;
        }
        if (status != TALLY_E_NOT_FOUND && status != TALLY_E_UNSUPPORTED)
            return status;
        lack = *why;
        unable = core->pmu;
        request_set_name(&part, "cycles", why);
        if ((status = probe_counter(&part, &kernel_backend, &guards[guard_count], why)) < 0)
            return status;
        words_format(&guard, "%s%s/cycles/", guard_count++ ? " + " : "", core->pmu);
    }
    if (!part_count)
        return error_copy(why, &lack);
    int status = guard_count ? 1 : join_counters(request, parts, part_count, node, why);
    if (status <= 0)
        return status;
    if (guard_count)
        words_format(&sum, " if %s == 0 else NaN", guard.text);
    if ((status = new_formula_node(request, sum.text, node, why)) < 0)
        return status;
    for (size_t i = 0; i < cores->count; i++)
        (*node)->terms[i] = i < part_count ? parts[i] : guards[i - part_count];
    (*node)->unit = parts[0]->unit;
    if (guard_count &&
        !((*node)->refusal = arena_printf(&request->item->arena,
                                          "it also ran on %s, which cannot count %s; pin it to the "
                                          "CPUs of %s, or count %s/%s/ alone",
                                          unable, definition->name, able, able, definition->name)))
        return fail_memory(why);
    return 0;
}
