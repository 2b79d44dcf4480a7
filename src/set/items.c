/* Adding and removing events and metrics. */
#include "set/set.h"

#include "base/text.h"
#include "catalog/event_list.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool keeps_refused(const struct tally_set *set)
{
    return set->resolver.target.flags & TALLY_SET_KEEP_REFUSED;
}

int set_take_item(struct tally_set *set, struct item *item, int status, const char *name,
                  bool inseparable, struct tally_error *why)
{
    if (is_refusal(status) && keeps_refused(set))
        status = 0;
    if (status == 0 && set->items.count == EVENT_LIST_MOST)
        status =
            fail(why, TALLY_E_LIMIT, "a set takes at most %d events and metrics", EVENT_LIST_MOST);
    item->bundle = set->bundles;
    for (size_t i = 0; i < item->slots.count; i++) {
        item->slots.items[i]->counter.bundle = set->bundles;
        item->slots.items[i]->counter.inseparable = inseparable;
    }
    if (status == 0 && !array_push(&set->items, *item))
        status = fail_memory(why);
    if (status == 0)
        return 0;
    item_free(item);
    error_prefix(why, "%s: ", name);
    return status;
}

int set_keep_bad_name(struct tally_set *set, const char *name, const char *label, bool is_metric,
                      int status, struct tally_error *why)
{
    if (status >= 0 || status == TALLY_E_NO_MEMORY || !set->keeps_bad_names)
        return status;
    struct item item = { 0 };
    const char *reason = why->message;
    if (text_starts(reason, name) && text_starts(reason + strlen(name), ": "))
        reason += strlen(name) + 2;
    label = arena_strdup(&item.arena, label);
    reason = arena_strdup(&item.arena, reason);
    if ((item.node = arena_alloc(&item.arena, 1, sizeof *item.node)))
        *item.node = (struct node){ label, label, .refusal = reason, .is_metric = is_metric };
    return set_take_item(set, &item, item.arena.exhausted ? fail_memory(why) : 0, name, false, why);
}

static int add_event(struct tally_set *set, const char *name, const char *modifiers,
                     bool inseparable, struct tally_error *why)
{
    struct item item = { 0 };
    int status = resolve_name(&set->resolver, &item, name, modifiers, 0, why);
    if (status == TALLY_E_NOT_FOUND && why)
        advise_on_unknown(&set->resolver, name, why);
    return set_take_item(set, &item, status, name, inseparable, why);
}

struct wildcard {
    struct listing listing;
    struct tally_set *set;
    char pattern[EVENT_NAME_LONGEST + 1]; /* SYSTEM:NAME */
    const struct listed_event *event;     /* whose name may go on with terms and modifiers */
    bool inseparable;
};

static int add_if_matching(struct listing *listing, const struct tally_event_info *info,
                           struct tally_error *why)
{
    const struct wildcard *wildcard = (struct wildcard *)listing;
    if (info->kind != TALLY_KIND_TRACEPOINT ||
        fnmatch(wildcard->pattern, info->name, FNM_CASEFOLD) != 0)
        return 0;
    char name[2 * EVENT_NAME_LONGEST];
    snprintf(name, sizeof name, "%s%s", info->name,
             wildcard->event->name + strlen(wildcard->pattern));
    return add_event(wildcard->set, name, wildcard->event->modifiers, wildcard->inseparable, why);
}

static int add_listed(struct tally_set *set, const struct listed_event *event, bool inseparable,
                      struct tally_error *why)
{
    struct wildcard wildcard = {
        { TALLY_KIND_TRACEPOINT, add_if_matching }, set, "", event, inseparable
    };
    size_t length = strcspn(event->name, ":/");
    if (event->name[length] == ':')
        length += 1 + strcspn(event->name + length + 1, ":/");
    text_copy(wildcard.pattern, length + 1, event->name);
    size_t before = set->items.count;
    int status =
        strpbrk(wildcard.pattern, "*?") && (strchr(wildcard.pattern, ':') || !event->name[length])
            ? resolver_list(&set->resolver, &wildcard.listing, why)
            : 0;
    if (status < 0 || set->items.count > before)
        return status;
    return add_event(set, event->name, event->modifiers, inseparable, why);
}

static int add_events(struct tally_set *set, const char *text, struct tally_error *why)
{
    struct event_list list;
    int status = event_list_parse(&list, text, why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++) {
        const struct listed_event *event = &list.events.items[i];
        if (!event->group || !i || event->group != event[-1].group)
            set->bundles++;
        status = add_listed(set, event, event->group != 0, why);
        status = set_keep_bad_name(set, event->name, event->label, false, status, why);
    }
    event_list_free(&list);
    return set_keep_bad_name(set, text, text, false, status, why);
}

static bool named_as_event(const struct tally_set *set, const char *name)
{
    for (size_t i = 0; i < set->items.count; i++)
        if (!set->items.items[i].is_leaving && !set->items.items[i].node->is_metric &&
            text_equal(set->items.items[i].node->name, name))
            return true;
    return false;
}

/* Lists a metric's terms among the events. Each metric has its own counters for them, so that it
 * can count them in one group; of several with one name, the first is listed. */
static bool index_terms(struct tally_set *set, const struct node *metric)
{
    for (size_t i = 0; metric->formula && i < metric->formula->term_count; i++) {
        const struct node *term = metric->terms[i];
        if (term->is_metric) {
            if (!index_terms(set, term))
                return false;
        } else if (tally_set_find(set, term->name) < 0 && !named_as_event(set, term->name) &&
                   !array_push(&set->events, term)) {
            return false;
        }
    }
    return true;
}

static int rebuild(struct tally_set *set, struct tally_error *why)
{
    set_close_parts(set);
    set->pass = TALLY_ALL_PASSES;
    set->events.count = set->metrics.count = 0;
    for (size_t i = 0; i < set->items.count; i++) {
        const struct node *node = set->items.items[i].node;
        if (set->items.items[i].is_leaving)
            continue;
        if (node->is_metric ? !array_push(&set->metrics, node) || !index_terms(set, node)
                            : !array_push(&set->events, node))
            return fail_memory(why);
    }
    return set_reopen(set, why);
}

/* A {group}:W that was refused becomes separate events. True if there was one. */
static bool split_weak_groups(const struct tally_set *set)
{
    bool any = false;
    for (size_t first = 0, end; first < set->items.count; first = end) {
        const struct item *items = set->items.items;
        bool is_weak = false, is_refused = false;
        for (end = first; end < set->items.count && items[end].bundle == items[first].bundle;
             end++) {
            for (size_t i = 0; i < items[end].slots.count; i++) {
                const struct counter *counter = &items[end].slots.items[i]->counter;
                is_weak |= counter->inseparable && counter->options.weak;
                is_refused |= counter->refusal.code != 0;
            }
        }
        for (size_t i = first; is_weak && is_refused && i < end; i++)
            for (size_t slot = 0; slot < items[i].slots.count; slot++)
                items[i].slots.items[slot]->counter.inseparable = false;
        any |= is_weak && is_refused;
    }
    return any;
}

/* Some refusals show only when the counters are opened together. */
static int check_fit(const struct tally_set *set, struct tally_error *why)
{
    for (size_t i = 0; !keeps_refused(set) && i < set->items.count; i++) {
        const struct tally_error *refusal = node_open_refusal(set->items.items[i].node);
        if (refusal) {
            error_copy(why, refusal);
            error_prefix(why, "%s: ", set->items.items[i].node->name);
            return refusal->code;
        }
    }
    return 0;
}

int set_add_items(struct tally_set *set, const char *events, const char *metrics,
                  struct tally_error *why)
{
    int status = set_check_changeable(set, why);
    if (status < 0)
        return status;
    size_t before = set->items.count;
    size_t pass = set->pass;
    if (events)
        status = add_events(set, events, why);
    if (status == 0 && metrics)
        status = set_add_metrics(set, metrics, why);
    resolver_forget_probes(&set->resolver);

    bool reopened = status == 0;
    if (reopened)
        status = rebuild(set, why);
    if (status == 0 && split_weak_groups(set))
        status = rebuild(set, why);
    if (status == 0)
        status = check_fit(set, why);
    if (status == 0)
        return 0;

    if (reopened)
        set_close_parts(set);
    while (set->items.count > before)
        item_free(&set->items.items[--set->items.count]);
    if (reopened && rebuild(set, NULL) == 0)
        tally_set_select_pass(set, pass, NULL);
    return status;
}

int tally_set_add(struct tally_set *set, const char *events, struct tally_error *why)
{
    return set_add_items(set, events ? events : "", NULL, why);
}

int tally_set_add_metrics(struct tally_set *set, const char *metrics, struct tally_error *why)
{
    return set_add_items(set, NULL, metrics ? metrics : "", why);
}

/* The name stands for a group of metrics, or else for the first event or metric that has it. */
static bool mark_leaving(const struct tally_set *set, const char *name)
{
    struct item *items = set->items.items;
    bool found = false;
    for (size_t i = 0; i < set->items.count; i++)
        found |= items[i].is_leaving = items[i].group && text_equal(items[i].group, name);
    for (size_t i = 0; !found && i < set->items.count; i++)
        found = items[i].is_leaving = node_is_named(items[i].node, name);
    return found;
}

int tally_set_remove(struct tally_set *set, const char *name, struct tally_error *why)
{
    int status = set_check_changeable(set, why);
    if (status < 0)
        return status;
    if (!mark_leaving(set, name))
        return tally_set_find(set, name) >= 0
                   ? fail(why, TALLY_E_STATE, "%s is in the set for a metric; remove that", name)
                   : fail(why, TALLY_E_NOT_FOUND, "the set holds no %s", name);

    size_t pass = set->pass, kept = 0;
    status = rebuild(set, why);
    for (size_t i = 0; i < set->items.count; i++) {
        struct item *item = &set->items.items[i];
        item->is_leaving &= status == 0;
        if (item->is_leaving)
            item_free(item);
        else
            set->items.items[kept++] = *item;
    }
    set->items.count = kept;
    if (status < 0 && rebuild(set, NULL) == 0)
        tally_set_select_pass(set, pass, NULL);
    return status;
}
