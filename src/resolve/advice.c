/* What to try in the place of a name that is unknown or refused. */
#include "resolve/resolver.h"

#include "backend/soft/component.h"
#include "backend/soft/events.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/naming_tables.h"
#include "plan/models.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static void advise_soft(const char *events, struct tally_error *why)
{
    struct words first = words_of("%.*s", (int)strcspn(events, ","), events);
    struct soft_event event;
    bool is_modelled = soft_event_find(first.text, &event) && event.is_modelled;
    error_append(why, "; this machine has no PMU, but the soft PMU %s: %s-e %s",
                 is_modelled ? "models the same thing" : "answers the same question",
                 is_modelled ? "--backend soft " : "", events);
}

static bool find_equivalent(const char *name, struct tally_error *why)
{
    struct words dotted = words_of("%s", event_take_modifiers(NULL, name).text);
    for (char *colon = dotted.text; (colon = strchr(colon, ':'));)
        *colon = '.';
    struct arena arena = { 0 };
    struct tsv table;
    bool is_found = false;
    int status = tsv_load(&table, naming_tables, "soft_equivalents.tsv", &arena, NULL);
    for (size_t row = 0; status == 0 && !is_found && row < table.row_count; row++)
        if ((is_found = fnmatch(tsv_text(&table, row, "pattern"), dotted.text, FNM_CASEFOLD) == 0))
            advise_soft(tsv_text(&table, row, "soft"), why);
    arena_free(&arena);
    return is_found;
}

bool advise_elsewhere(struct resolver *resolver, const char *name, struct tally_error *why)
{
    const char *event = strstr(name, "::");
    const struct pmu_model *model =
        event ? model_named(words_of("%.*s", (int)(event - name), name).text, NULL) : NULL;
    if (resolver->target.simulated)
        return false;
    if (model) {
        if (why->code == TALLY_E_NOT_FOUND)
            error_set(why, TALLY_E_NOT_FOUND, "it is not an event of this machine");
        error_append(why, "; to count it on a simulated %s, add --pmu %s", model->name,
                     model->name);
        return true;
    }
    return event_perf_type(name) < 0 && resolver_has_cores(resolver, NULL) == 0 &&
           soft_component_seems_usable() && find_equivalent(event ? event + 2 : name, why);
}

struct nearest_listing {
    struct listing listing;
    struct suggestions whole; /* for the name as typed */
    struct suggestions head;  /* ... and without its masks and modifiers */
};

static int offer(struct listing *listing, const struct tally_event_info *info,
                 struct tally_error *why)
{
    (void)why;
    struct nearest_listing *nearest = (struct nearest_listing *)listing;
    if (!(info->kind & listing->kinds))
        return 0;
    char groups[EVENT_NAME_LONGEST + 1];
    text_copy(groups, sizeof groups, info->group ? info->group : "");
    for (char *rest = groups, *group; (group = strtok_r(rest, ";", &rest));)
        suggest_offer(&nearest->head, group);
    suggest_offer(info->kind == TALLY_KIND_TRACEPOINT ? &nearest->whole : &nearest->head,
                  info->name);
    return 0;
}

bool advise_nearest(struct resolver *resolver, const char *name, uint32_t kinds,
                    struct tally_error *why)
{
    const char *model_end = strstr(name, "::");
    const char *event = model_end ? model_end + 2 : name;
    char head[SUGGEST_LONGEST];
    snprintf(head, sizeof head, "%.*s", (int)strcspn(event, ":"), event);
    struct nearest_listing nearest = {
        .listing = { strchr(event, ':') ? kinds : kinds & ~(uint32_t)TALLY_KIND_TRACEPOINT, offer },
        .whole.typed = name,
        .head.typed = head,
    };
    resolver_list(resolver, &nearest.listing, NULL);
    /* If the head is right, the fault lies in a mask, and the backend has said so. */
    if (nearest.head.count && text_equal(nearest.head.best[0].name, head))
        return true;
    return suggest_append(&nearest.whole, why) || suggest_append(&nearest.head, why);
}

void advise_on_unknown(struct resolver *resolver, const char *spelling, struct tally_error *why)
{
    struct event_name name;
    event_take_terms(NULL, spelling, &name, NULL);
    const char *model = resolver->target.simulated;
    /* For PMU/TERMS/, the backend has offered that PMU's own names. */
    if (!strchr(name.text, '/') && !advise_elsewhere(resolver, name.text, why) &&
        !strstr(why->message, "did you mean") &&
        !advise_nearest(resolver, name.text, ~(uint32_t)TALLY_KIND_METRIC, why))
        error_append(why, "; 'tally list%s%s' shows what there is", model ? " --pmu " : "",
                     model ? model : "");
}
