#include "set/elsewhere.h"

#include "backend/soft/component.h"
#include "backend/soft/events.h"
#include "base/words.h"
#include "catalog/naming_tables.h"
#include "plan/models.h"

#include <fnmatch.h>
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
