/* Changing a set's settings. They decide what can be counted, so every counter is probed again. */
#include "set/set.h"

#include <stdlib.h>

struct reprobe {
    const struct target *target;
    bool applies; /* false for a trial, which leaves the counters as they are */
    int status;
    struct tally_error *why;
};

static bool probe_again(struct slot *slot, void *context)
{
    struct reprobe *change = context;
    struct counter fresh = { .name = slot->counter.name,
                             .options = slot->counter.options,
                             .asked_rings = slot->counter.asked_rings,
                             .bundle = slot->counter.bundle,
                             .inseparable = slot->counter.inseparable,
                             .scale = 1 };
    change->status = slot->backend->probe(change->target, &fresh, change->why);
    if (change->status == 0 && change->applies) {
        free(slot->counter.encoding);
        slot->counter = fresh;
    } else {
        free(fresh.encoding);
    }
    return change->status == 0;
}

static int probe_all(const struct tally_set *set, const struct target *target, bool applies,
                     struct tally_error *why)
{
    struct reprobe change = { .target = target, .applies = applies, .why = why };
    for (size_t i = 0; i < set->items.count; i++) {
        if (!node_each_slot(set->items.items[i].node, probe_again, &change)) {
            error_prefix(why, "%s: ", set->items.items[i].node->name);
            return change.status;
        }
    }
    return 0;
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
