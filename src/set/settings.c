/* Changing a set's settings. They decide what can be counted, so every counter is probed again. */
#include "set/set.h"

#include <stdlib.h>

/* Without `applies` it is a trial, which leaves the counters as they are. */
static int probe_all(const struct tally_set *set, const struct target *target, bool applies,
                     struct tally_error *why)
{
    int status = 0;
    for (size_t at = 0; status == 0 && at < set->items.count; at++) {
        const struct item *item = &set->items.items[at];
        for (size_t i = 0; status == 0 && i < item->slots.count; i++) {
            struct counter *counter = &item->slots.items[i]->counter;
            struct counter fresh = { .name = counter->name,
                                     .options = counter->options,
                                     .asked_rings = counter->asked_rings,
                                     .bundle = counter->bundle,
                                     .inseparable = counter->inseparable,
                                     .scale = 1 };
            status = item->slots.items[i]->backend->probe(target, &fresh, why);
            free(status == 0 && applies ? counter->encoding : fresh.encoding);
            if (status < 0)
                error_prefix(why, "%s: ", item->node->name);
            else if (applies)
                *counter = fresh;
        }
    }
    return status;
}

static int apply(struct tally_set *set, const char *settings, struct tally_error *why)
{
    set_close_parts(set);
    set->resolver.target.settings = settings;
    set->pass = TALLY_ALL_PASSES;
    int status = probe_all(set, &set->resolver.target, true, why);
    return status < 0 ? status : set_reopen(set, why);
}

int tally_set_configure(struct tally_set *set, const char *settings, struct tally_error *why)
{
    int status = set_check_changeable(set, why);
    if (status < 0)
        return status;
    struct target trial = set->resolver.target;
    trial.settings = arena_strdup(&set->resolver.arena, settings);
    if (settings && !trial.settings)
        return fail_memory(why);
    if ((status = resolver_check_settings(&trial, why)) < 0 ||
        (status = probe_all(set, &trial, false, why)) < 0)
        return status;

    const char *before = set->resolver.target.settings;
    size_t pass = set->pass;
    status = apply(set, trial.settings, why);
    if (status < 0 && apply(set, before, NULL) == 0)
        tally_set_select_pass(set, pass, NULL);
    return status;
}
