#include "plan/pmu.h"

#include "base/opts.h"
#include "base/suggest.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL_SEARCH_LIMIT = 200000
};

static int choose_model(struct tally_pmu *pmu, const char *name, struct tally_error *why)
{
    if (name && (pmu->model = model_named(name, &pmu->variant)))
        return 0;
    struct words all = { 0 };
    for (size_t i = 0; tally_pmu_model(i); i++)
        words_item(&all, tally_pmu_model(i), i, tally_pmu_model(i + 1) ? 0 : i + 1, "and");
    if (!name)
        return fail(why, TALLY_E_INVALID, "name a model; there are %s", all.text);
    return fail(why, TALLY_E_NOT_FOUND, "there is no model '%.100s'; there are %s", name, all.text);
}

static int set_up(struct tally_pmu *pmu, const struct tally_pmu_opts *opts, struct tally_error *why)
{
    if (opts->flags & ~(uint64_t)(TALLY_PMU_AS_GIVEN | TALLY_PMU_LINUX))
        return fail(why, TALLY_E_INVALID, "the options hold a flag that this release lacks");
    if (opts->rings > TALLY_RING_BOTH)
        return fail(why, TALLY_E_INVALID, "rings is none of enum tally_rings");
    pmu->as_given = opts->flags & TALLY_PMU_AS_GIVEN;
    pmu->within_linux = opts->flags & TALLY_PMU_LINUX;
    pmu->rings = opts->rings ? opts->rings : TALLY_RING_BOTH;
    pmu->search_limit = opts->search_limit ? opts->search_limit : USUAL_SEARCH_LIMIT;

    int status = choose_model(pmu, opts->model, why);
    if (status >= 0)
        status = pmu_load_tables(pmu, why);
    if (status >= 0)
        status = pmu->model->family->open(pmu, opts->settings, why);
    return status < 0 ? status : taken_parse(&pmu->taken, pmu, opts->taken, why);
}

static void destroy(struct tally_pmu *pmu)
{
    arena_free(&pmu->arena);
    free(pmu);
}

int tally_pmu_open(struct tally_pmu **pmu, const struct tally_pmu_opts *opts,
                   struct tally_error *why)
{
    *pmu = NULL;
    struct tally_pmu_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    if (status < 0)
        return status;
    struct tally_pmu *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(why);
    made->users = 1;
    status = set_up(made, &ours, why);
    if (status < 0)
        destroy(made);
    else
        *pmu = made;
    return status;
}

void tally_pmu_close(struct tally_pmu *pmu)
{
    if (pmu && !--pmu->users)
        destroy(pmu);
}

/* It counts as one of its PMU's users. A thread takes it out to look at it, so it needs no lock. */
static _Atomic(struct tally_pmu *) last_shared;

int pmu_open_shared(struct tally_pmu **pmu, const char *model, const char *settings,
                    const char *taken, struct tally_error *why)
{
    char *key;
    *pmu = NULL;
    if (asprintf(&key, "%s\n%s\n%s", model, settings ? settings : "", taken ? taken : "") < 0)
        return fail_memory(why);
    int status = 0;
    *pmu = atomic_exchange(&last_shared, NULL);
    if (!*pmu || !(*pmu)->shared_as || strcmp((*pmu)->shared_as, key) != 0) {
        tally_pmu_close(*pmu);
        const struct tally_pmu_opts opts = {
            .size = sizeof opts, .model = model, .settings = settings, .taken = taken
        };
        if ((status = tally_pmu_open(pmu, &opts, why)) >= 0)
            (*pmu)->shared_as = arena_strdup(&(*pmu)->arena, key);
    }
    if (*pmu)
        (*pmu)->users++;
    tally_pmu_close(atomic_exchange(&last_shared, *pmu));
    free(key);
    return status;
}

__attribute__((destructor)) static void close_last_shared(void)
{
    tally_pmu_close(atomic_exchange(&last_shared, NULL));
}

const struct tally_pmu_info *tally_pmu_describe(const struct tally_pmu *pmu)
{
    return &pmu->info;
}

uint64_t tally_pmu_elapsed(const struct tally_pmu *pmu, uint64_t before, uint64_t after)
{
    return (after - before) & bits_below(pmu->info.width);
}

bool tally_pmu_overflowed(const struct tally_pmu *pmu, uint64_t control, uint64_t count)
{
    return field_get(pmu->control_layout, "overflow", control) ||
           !(count & BIT(pmu->info.width - 1));
}

int pmu_add_resource(struct tally_pmu *pmu, const char *rule)
{
    pmu->resource_rules[pmu->resource_count] = rule;
    return (int)pmu->resource_count++;
}

const struct reg *pmu_register(const struct tally_pmu *pmu, const char *name)
{
    for (size_t i = 0; i < pmu->register_count; i++)
        if (text_equal(pmu->registers[i].name, name))
            return &pmu->registers[i];
    return NULL;
}

static bool is_named(const char *own, const char *name)
{
    return *own && text_lower(*own) == text_lower(*name) && text_equal(own, name);
}

const struct pmu_event *pmu_event(const struct tally_pmu *pmu, const char *name)
{
    for (const struct pmu_event *event = pmu->events; event < pmu->events + pmu->event_count;
         event++)
        if (is_named(event->name, name) || is_named(event->other_name, name))
            return event;
    return NULL;
}

const struct register_layout *pmu_layout(const struct tally_pmu *pmu, const char *name)
{
    for (size_t i = 0; i < pmu->layout_count; i++)
        if (text_equal(pmu->layouts[i].name, name))
            return &pmu->layouts[i];
    return NULL;
}

const char *pmu_alias(const struct tally_pmu *pmu, const char *name)
{
    const struct tsv *table = &pmu->tables[TABLE_ALIASES];
    for (size_t row = 0; row < table->row_count; row++)
        if (list_find(tsv_text(table, row, "names"), name) >= 0 &&
            list_find(tsv_text(table, row, "tables"), pmu->model->tables) >= 0)
            return tsv_text(table, row, "event");
    return NULL;
}

const struct reg *pmu_register_at(const struct tally_pmu *pmu, uint64_t address)
{
    const struct reg *found = NULL;
    for (size_t i = 0; i < pmu->register_count; i++) {
        if (pmu->registers[i].address != address)
            continue;
        if (found)
            return NULL;
        found = &pmu->registers[i];
    }
    return found;
}

int pmu_find_register(const struct tally_pmu *pmu, const char *name, const struct reg **reg,
                      struct tally_error *why)
{
    uint64_t address;
    *reg = text_to_u64(name, &address) ? pmu_register_at(pmu, address) : pmu_register(pmu, name);
    if (*reg)
        return 0;
    error_set(why, TALLY_E_NOT_FOUND, "%s has no register '%.100s'", pmu->model->name, name);
    struct suggestions nearest = { .typed = name };
    struct words all = { 0 };
    for (size_t i = 0; i < pmu->register_count; i++) {
        suggest_offer(&nearest, pmu->registers[i].name);
        words_format(&all, " %s", pmu->registers[i].name);
    }
    if (!suggest_append(&nearest, why))
        error_append(why, "; it has%s", all.text);
    return TALLY_E_NOT_FOUND;
}

void taken_add(struct taken *taken, const struct reg *reg)
{
    taken->registers[reg->index] = true;
    if (reg->role == ROLE_COUNT || reg->role == ROLE_CONTROL)
        taken->counters |= reg->counters;
    if (reg->resource != NO_RESOURCE)
        taken->resources |= BIT(reg->resource);
}

static int take(struct taken *taken, const struct tally_pmu *pmu, const char *name,
                struct tally_error *why)
{
    const struct reg *reg;
    uint64_t counter;
    if (!text_starts(name, "0x") && text_to_u64(name, &counter)) {
        int status = counter_check(pmu, counter, why);
        if (status < 0)
            return status;
        reg = pmu->count_of[counter];
    } else if (pmu_find_register(pmu, name, &reg, why) < 0) {
        return TALLY_E_NOT_FOUND;
    }
    taken_add(taken, reg);
    return 0;
}

int taken_parse(struct taken *taken, const struct tally_pmu *pmu, const char *list,
                struct tally_error *why)
{
    if (!list)
        return 0;
    char *copy = strdup(list);
    if (!copy)
        return fail_memory(why);
    int status = 0;
    for (char *rest = copy; rest && status >= 0;) {
        const char *name = strsep(&rest, ", \t\r\n");
        if (*name)
            status = take(taken, pmu, name, why);
    }
    free(copy);
    return status;
}

int counter_check(const struct tally_pmu *pmu, uint64_t counter, struct tally_error *why)
{
    if (counter < COUNTERS_MOST && pmu->count_of[counter])
        return 0;
    struct words counters = { 0 };
    words_numbers(&counters, pmu->info.counters);
    return fail(why, TALLY_E_INVALID, "%s has no counter %llu; it has %s", pmu->model->name,
                (unsigned long long)counter, counters.text);
}

static const struct register_field *field_find(const struct register_layout *layout,
                                               const char *name)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (*layout->fields[i].name == *name && strcmp(layout->fields[i].name, name) == 0)
            return &layout->fields[i];
    return NULL;
}

uint64_t field_bits(const struct register_layout *layout, const char *name)
{
    return field_put(layout, name, UINT64_MAX);
}

uint64_t field_put(const struct register_layout *layout, const char *name, uint64_t value)
{
    const struct register_field *field = value ? field_find(layout, name) : NULL;
    return field ? (value & bits_below(field->width)) << field->low : 0;
}

uint64_t field_get(const struct register_layout *layout, const char *name, uint64_t word)
{
    const struct register_field *field = field_find(layout, name);
    return field ? word >> field->low & bits_below(field->width) : 0;
}
