#include "region/selection.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "set/resolver.h"

#include <stdlib.h>
#include <string.h>

static const char *variable(struct selection *selection, const char *name)
{
    const char *text = secure_getenv(name);
    return text && text[strspn(text, " \t\r\n")] ? arena_strdup(&selection->arena, text) : NULL;
}

static const char *joined(struct selection *selection, const char *list, const char *name)
{
    return list ? arena_printf(&selection->arena, "%s,%s", list, name)
                : arena_strdup(&selection->arena, name);
}

void selection_use_defaults(struct selection *selection)
{
    static const char *const usual[] = { "duration_time", "task-clock", "page-faults", "cycles",
                                         "instructions" };
    struct tally_set_opts *opts = &selection->opts;
    if (backend_in_effect(opts->backend) == TALLY_BACKEND_AUTO)
        opts->backend = TALLY_BACKEND_KERNEL;

    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        struct tally_set_opts trial = {
            .size = sizeof trial, .events = usual[i], .scope = opts->scope, .backend = opts->backend
        };
        struct tally_set *set;
        bool opens = tally_set_open(&set, &trial, NULL) == 0;
        tally_set_close(set);
        /* The clock always stays, so that a fault in the options is explained. */
        if (opens || i == 0)
            opts->events = joined(selection, opts->events, usual[i]);
        selection->lacks_hardware = !opens;
    }
}

void selection_choose(struct selection *selection, const struct tally_set_opts *request)
{
    struct tally_set_opts *opts = &selection->opts;
    *opts = (struct tally_set_opts){ .size = sizeof *opts, .flags = TALLY_SET_KEEP_REFUSED };
    opts->events = variable(selection, "TALLY_EVENTS");
    opts->metrics = variable(selection, "TALLY_METRICS");
    if (!opts->events && !opts->metrics) {
        opts->events = request->events;
        opts->metrics = request->metrics;
    }
    opts->backend = request->backend;
    opts->settings = request->settings;
    if (!opts->events && !opts->metrics)
        selection_use_defaults(selection);
}

/* Names are tried by adding them to a set, one by one. */
struct name_trial {
    struct selection *selection;
    struct tally_set *set; /* NULL if not even an empty one opens */
    struct tally_error why;
    bool of_metrics;
};

static void reject(struct name_trial *trial, const char *name, const char *label)
{
    struct selection *selection = trial->selection;
    const char *reason = trial->why.message;
    size_t length = strlen(name);
    if (strncmp(reason, name, length) == 0 && text_starts(reason + length, ": "))
        reason += length + 2;
    struct rejected entry = { arena_strdup(&selection->arena, label),
                              arena_strdup(&selection->arena, reason), trial->of_metrics, 0 };
    if (trial->set)
        entry.position = trial->of_metrics ? tally_set_metric_count(trial->set)
                                           : tally_set_event_count(trial->set);
    if (!selection->arena.exhausted && !array_push(&selection->rejected, entry))
        selection->arena.exhausted = true;
}

/* Returns those of the events from `first` up to `end`, one {group} or one name, that pass. */
static const char *try_group(struct name_trial *trial, const struct listed_event *first,
                             const struct listed_event *end)
{
    struct arena *arena = &trial->selection->arena;
    const char *passed = NULL;
    for (const struct listed_event *event = first; event < end; event++) {
        if (!trial->set || (trial->of_metrics ? tally_set_add_metrics : tally_set_add)(
                               trial->set, event->name, &trial->why) < 0)
            reject(trial, event->name, event->label);
        else
            passed = joined(trial->selection, passed, event->name);
    }
    if (!passed || !first->group)
        return passed;
    return arena_printf(arena, "{%s}%s%s", passed, *first->modifiers ? ":" : "", first->modifiers);
}

static const char *try_list(struct name_trial *trial, const char *text)
{
    if (!text)
        return NULL;
    struct event_list list;
    if (event_list_parse(&list, text, &trial->why) < 0) {
        reject(trial, text, text);
        list.events.count = 0;
    }
    const char *passed = NULL;
    const struct listed_event *events = list.events.items;
    for (size_t first = 0, end = 0; first < list.events.count; first = end) {
        do
            end++;
        while (end < list.events.count && events[end].group &&
               events[end].group == events[first].group);
        const char *group = try_group(trial, &events[first], &events[end]);
        passed = group ? joined(trial->selection, passed, group) : passed;
    }
    event_list_free(&list);
    return passed;
}

void selection_reject_bad_names(struct selection *selection)
{
    struct name_trial trial = { .selection = selection };
    struct tally_set_opts empty = selection->opts;
    empty.events = empty.metrics = NULL;
    tally_set_open(&trial.set, &empty, &trial.why);
    selection->opts.events = try_list(&trial, selection->opts.events);
    trial.of_metrics = true;
    selection->opts.metrics = try_list(&trial, selection->opts.metrics);
    if (!trial.set)
        selection->opts.backend = TALLY_BACKEND_KERNEL;
    tally_set_close(trial.set);
}

void selection_free(struct selection *selection)
{
    free(selection->rejected.items);
    arena_free(&selection->arena);
}
