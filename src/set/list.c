/* Listing events and metrics. One is "available" if its name resolves, which includes opening it.
 */
#include <tally/list.h>

#include "backend/kernel/naming/pfm.h"
#include "base/map.h"
#include "base/opts.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/catalog.h"
#include "plan/models.h"
#include "sample/ibs/catalog.h"
#include "set/resolver.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TRACEPOINTS_TRIED = 40, /* the kernel takes tens of milliseconds to close each */
    LONGEST_WORD = 256,
};

static const struct model_catalog *const catalogs[] = { &plan_catalog, &ibs_catalog,
                                                        &native_catalog };

struct tally_list {
    struct listing listing;
    struct tally_list_opts opts; /* valid while the list is being opened */
    struct map seen;
    struct words supported; /* every word that some event supports, with commas between them */
    ARRAY(struct tally_event_info) entries;
    const struct tally_event_info **order;
    struct arena arena;
};

const char *tally_event_kind_name(enum tally_event_kind kind)
{
    static const char *const names[] = { "generic",    "software", "cache",  "sysfs",
                                         "tracepoint", "native",   "preset", "metric" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if ((unsigned)kind == 1U << i)
            return names[i];
    return NULL;
}

static bool holds(const char *text, const char *word)
{
    if (!text)
        return false;
    return strpbrk(word, "*?") ? fnmatch(word, text, FNM_CASEFOLD) == 0
                               : strcasestr(text, word) != NULL;
}

static bool mentions(const struct tally_event_info *info, const char *word)
{
    for (size_t i = 0; i < info->mask_count; i++)
        if (holds(info->masks[i].name, word))
            return true;
    return holds(info->name, word) || holds(info->description, word) || holds(info->group, word) ||
           text_equal(tally_event_kind_name(info->kind), word);
}

static bool supports(const struct tally_event_info *info, const char *word)
{
    return info->supports && list_find(info->supports, word) >= 0;
}

/* Copies the next word of a list with blanks or commas in it. False at its end, and for NULL. */
static bool next_word(const char **words, char word[LONGEST_WORD])
{
    if (!*words || !*(*words += strspn(*words, " ,")))
        return false;
    int length = (int)strcspn(*words, " ,");
    snprintf(word, LONGEST_WORD, "%.*s", length, *words);
    *words += length;
    return true;
}

static bool for_all_words(const char *words, const struct tally_event_info *info,
                          bool (*test)(const struct tally_event_info *, const char *))
{
    for (char word[LONGEST_WORD]; next_word(&words, word);)
        if (!test(info, word))
            return false;
    return true;
}

static void note_supported(struct words *supported, const char *words)
{
    for (char word[LONGEST_WORD]; next_word(&words, word);)
        if (list_find(supported->text, word) < 0)
            words_format(supported, "%s%s", supported->length ? "," : "", word);
}

/* An empty list would hide a misspelt word. */
static int check_supported(const struct tally_list *list, struct tally_error *why)
{
    const struct tally_event_info any = { .supports = list->supported.text };
    if (for_all_words(list->opts.supports, &any, supports))
        return 0;
    return fail(why, TALLY_E_NOT_FOUND, "no event of this list supports '%.100s'%s%s",
                list->opts.supports, *any.supports ? "; there are events for " : "", any.supports);
}

static int add_entry(struct listing *listing, const struct tally_event_info *info,
                     struct tally_error *why)
{
    struct tally_list *list = (struct tally_list *)listing;
    uint64_t key = text_hash(info->name);
    if (map_get(&list->seen, key))
        return 0;
    if (!map_put(&list->seen, key, 1))
        return fail_memory(why);
    if (list->opts.supports)
        note_supported(&list->supported, info->supports);
    if (!(info->kind & listing->kinds) || !for_all_words(list->opts.search, info, mentions) ||
        !for_all_words(list->opts.supports, info, supports))
        return 0;

    struct arena *arena = &list->arena;
    struct tally_mask_info *masks = arena_alloc(arena, info->mask_count, sizeof *masks);
    for (size_t i = 0; masks && i < info->mask_count; i++)
        masks[i] = (struct tally_mask_info){ arena_strdup(arena, info->masks[i].name),
                                             arena_strdup(arena, info->masks[i].description) };
    struct tally_event_info copy = {
        .name = arena_strdup(arena, info->name),
        .description = arena_strdup(arena, info->description),
        .kind = info->kind,
        .pmu = arena_strdup(arena, info->pmu),
        .group = arena_strdup(arena, info->group),
        .formula = arena_strdup(arena, info->formula),
        .unit = arena_strdup(arena, info->unit),
        .code = arena_strdup(arena, info->code),
        .supports = arena_strdup(arena, info->supports),
        .masks = masks,
        .mask_count = info->mask_count,
        .availability = TALLY_UNTRIED,
    };
    return !arena->exhausted && array_push(&list->entries, copy) ? 0 : fail_memory(why);
}

/* Fills in whether it is available. Returns 1 if the name is incomplete, as without a mask. */
static int try_name(struct tally_list *list, struct resolver *resolver,
                    struct tally_event_info *entry, const char *name, struct tally_error *why)
{
    struct item item = { 0 };
    struct tally_error cause;
    /* Only a vendor's metric comes with its formula. */
    unsigned how = entry->kind != TALLY_KIND_METRIC ? 0U
                   : entry->formula ? RESOLVE_METRIC | RESOLVE_VENDOR | RESOLVE_MEMBER
                                    : RESOLVE_METRIC;
    int status = resolve_as(resolver, &item, name, "", how, &cause);
    entry->availability = status == 0 ? TALLY_AVAILABLE : TALLY_UNAVAILABLE;
    entry->reason = status == 0 ? NULL : arena_strdup(&list->arena, cause.message);
    if (status == 0) {
        struct tally_reading reading;
        node_evaluate(item.node, &reading);
        entry->source = reading.source;
        if (*reading.unit)
            entry->unit = arena_strdup(&list->arena, reading.unit);
    }
    if ((status == 0 || is_refusal(status)) && item.node->formula && !entry->formula)
        entry->formula = arena_strdup(&list->arena, item.node->formula->text);
    item_free(&item);
    /* A lack of memory or descriptors says nothing about the event. */
    if (status == TALLY_E_NO_MEMORY || (status < 0 && error_is_shortage(cause.system_errno)))
        return error_copy(why, &cause);
    return status < 0 && !is_refusal(status);
}

/* On a simulated processor an event can run if any of its masks can, or all of them together. */
static int try_other_masks(struct tally_list *list, struct resolver *resolver,
                           struct tally_event_info *entry, struct tally_error *why)
{
    struct words all = words_of("%s", entry->name);
    int status = 0;
    for (size_t i = 0;
         status >= 0 && entry->availability != TALLY_AVAILABLE && i < entry->mask_count; i++) {
        struct tally_event_info trial = *entry;
        words_format(&all, ":%s", entry->masks[i].name);
        status = try_name(list, resolver, &trial,
                          words_of("%s:%s", entry->name, entry->masks[i].name).text, why);
        if (status >= 0 && trial.availability != TALLY_AVAILABLE)
            status = try_name(list, resolver, &trial, all.text, why);
        if (trial.availability == TALLY_AVAILABLE)
            *entry = trial;
    }
    return status;
}

static int try_entries(struct tally_list *list, struct resolver *resolver, struct tally_error *why)
{
    size_t tracepoints = 0;
    for (size_t i = 0; i < list->entries.count; i++)
        tracepoints += list->entries.items[i].kind == TALLY_KIND_TRACEPOINT;
    for (size_t i = 0; i < list->entries.count; i++) {
        struct tally_event_info *entry = &list->entries.items[i];
        if (entry->kind == TALLY_KIND_TRACEPOINT && tracepoints > MOST_TRACEPOINTS_TRIED)
            continue;
        int status = try_name(list, resolver, entry, entry->name, why);
        if (status > 0 && entry->mask_count) {
            char masked[512];
            snprintf(masked, sizeof masked, "%s:%s", entry->name, entry->masks[0].name);
            status = try_name(list, resolver, entry, masked, why);
        }
        if (status >= 0 && resolver->target.simulated)
            status = try_other_masks(list, resolver, entry, why);
        if (status < 0)
            return status;
    }
    return list->arena.exhausted ? fail_memory(why) : 0;
}

static int list_machine(struct tally_list *list, struct tally_error *why)
{
    struct resolver resolver;
    struct tally_set_opts opts = { .backend = list->opts.backend };
    if (opts.backend == TALLY_BACKEND_REGISTERS)
        opts.scope = TALLY_SCOPE_SYSTEM;
    int status = resolver_init(&resolver, &opts, why);
    if (status == 0)
        status = resolver_list(&resolver, &list->listing, why);
    if (status == 0)
        status = try_entries(list, &resolver, why);
    resolver_free(&resolver);
    return status;
}

static int try_simulated(struct tally_list *list, struct tally_error *why)
{
    const struct words settings = words_of("simulate=%s", list->opts.pmu);
    struct resolver resolver;
    int status =
        resolver_init(&resolver, &(struct tally_set_opts){ .settings = settings.text }, why);
    /* IBS's events can only be sampled. */
    resolver.target.sampling = &(struct tally_sampling_opts){ 0 };
    if (status == 0)
        status = try_entries(list, &resolver, why);
    resolver_free(&resolver);
    return status;
}

/* A model's own events, and what the tables define for it. */
static int list_catalog(struct tally_list *list, const struct model_catalog *catalog,
                        const char *model, struct tally_error *why)
{
    struct tables tables;
    int status = tables_load(&tables, why);
    if (status == 0)
        status = catalog->list(list->opts.pmu, &list->listing, why);
    for (size_t i = 0; status == 0 && i < tables.definitions.count; i++) {
        const struct definition *definition = &tables.definitions.items[i];
        bool applies = false;
        for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
            applies |= model_matches(*pmu, model);
        struct tally_event_info info = tables_describe(&tables, definition);
        info.formula = definition->formula.text;
        if (applies)
            status = add_entry(&list->listing, &info, why);
    }
    tables_free(&tables);
    return status == 0 && catalog != &native_catalog ? try_simulated(list, why) : status;
}

struct core_listing {
    struct listing listing;
    struct tally_list *list;
    struct resolver resolver;
};

/* Passes on the names that come to events of the model, with the formulas that hold for it. */
static int add_if_defined(struct listing *listing, const struct tally_event_info *info,
                          struct tally_error *why)
{
    struct core_listing *own = (struct core_listing *)listing;
    struct tally_event_info entry = *info;
    struct item item = { 0 };
    struct tally_error cause;
    int status = info->formula ? 0
                               : resolve_name(&own->resolver, &item, info->name, "",
                                              info->kind == TALLY_KIND_METRIC, &cause);
    const struct definition *definition = item.node ? item.node->definition : NULL;
    if (definition)
        entry.formula = definition->formula.text;
    if (status == 0)
        status = add_entry(&own->list->listing, &entry, why);
    else
        status = status == TALLY_E_NO_MEMORY ? fail_memory(why) : 0;
    item_free(&item);
    return status;
}

/* One of today's types of core, or a vendor's folder. Returns 1 if the name is neither. */
static int list_core(struct tally_list *list, struct tally_error *why)
{
    struct core_listing own = { { list->listing.kinds, add_if_defined }, list, { .rings = 0 } };
    struct cores *cores = &own.resolver.cores;
    int status = resolver_init(&own.resolver,
                               &(struct tally_set_opts){ .backend = TALLY_BACKEND_KERNEL }, why);
    int found = status < 0 ? status : cores_choose(cores, list->opts.pmu, why);
    if (found > 0)
        status = resolver_list_tables(&own.resolver, &own.listing, why);
    const char *model = found > 0 ? cores->types[0].model : NULL;
    /* libpfm4 may know more of its events. */
    if (status == 0 && model &&
        native_catalog.list(model, &list->listing, why) == TALLY_E_NO_MEMORY)
        status = TALLY_E_NO_MEMORY;
    resolver_free(&own.resolver);
    return found <= 0 ? (found < 0 ? found : 1) : status;
}

static void suggest_cores(struct suggestions *nearest)
{
    struct arena arena = { 0 };
    struct tsv models;
    for (size_t row = core_models_load(&models, &arena, NULL) == 0 ? models.row_count : 0; row--;)
        suggest_offer(nearest, tsv_text(&models, row, "model"));
    arena_free(&arena);
}

static int list_model(struct tally_list *list, struct tally_error *why)
{
    int status = list_core(list, why);
    if (status <= 0)
        return status;
    struct suggestions nearest = { .typed = list->opts.pmu };
    suggest_cores(&nearest);
    for (size_t i = 0; i < COUNT_OF(catalogs); i++) {
        const char *model;
        for (size_t index = 0; (model = catalogs[i]->model(index)); index++) {
            if (text_equal(model, list->opts.pmu))
                return list_catalog(list, catalogs[i], model, why);
            suggest_offer(&nearest, model);
        }
    }
    /* The planner's models have other names too, such as pentium4. */
    const struct pmu_model *aliased = model_named(list->opts.pmu, NULL);
    if (aliased)
        return list_catalog(list, &plan_catalog, aliased->name, why);
    error_set(why, TALLY_E_NOT_FOUND, "there is no model '%s'", list->opts.pmu);
    if (!suggest_append(&nearest, why)) {
        error_append(why, "; there are");
        for (size_t i = 0; i + 1 < COUNT_OF(catalogs); i++)
            for (size_t index = 0; catalogs[i]->model(index); index++)
                error_append(why, " %s,", catalogs[i]->model(index));
        error_append(why,
                     " today's, such as gnr, adl_glc, amd64_fam1ah_zen5 and arm_v3, and libpfm4's");
    }
    return TALLY_E_NOT_FOUND;
}

/* By kind. Tracepoints and sysfs events come in no useful order, so those go by name. */
static int by_kind_and_name(const void *a, const void *b)
{
    const struct tally_event_info *first = *(const struct tally_event_info *const *)a;
    const struct tally_event_info *second = *(const struct tally_event_info *const *)b;
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    if (first->kind == TALLY_KIND_TRACEPOINT || first->kind == TALLY_KIND_SYSFS)
        return strcmp(first->name, second->name);
    return (first > second) - (first < second);
}

static int sort_entries(struct tally_list *list, struct tally_error *why)
{
    size_t size = sizeof(struct tally_event_info *);
    list->order = arena_alloc(&list->arena, list->entries.count, size);
    if (!list->order)
        return fail_memory(why);
    for (size_t i = 0; i < list->entries.count; i++)
        list->order[i] = &list->entries.items[i];
    qsort(list->order, list->entries.count, size, by_kind_and_name);
    return 0;
}

int tally_list_open(struct tally_list **list, const struct tally_list_opts *opts,
                    struct tally_error *why)
{
    *list = NULL;
    struct tally_list *own = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    int status = opts_import(&own->opts, sizeof own->opts, opts, why);
    own->listing = (struct listing){ own->opts.kinds ? own->opts.kinds : UINT32_MAX, add_entry };
    if (status == 0)
        status = own->opts.pmu ? list_model(own, why) : list_machine(own, why);
    if (status == 0)
        status = check_supported(own, why);
    if (status == 0)
        status = sort_entries(own, why);
    if (status < 0)
        tally_list_close(own);
    else
        *list = own;
    return status;
}

size_t tally_list_count(const struct tally_list *list)
{
    return list->entries.count;
}

const struct tally_event_info *tally_list_get(const struct tally_list *list, size_t index)
{
    return index < list->entries.count ? list->order[index] : NULL;
}

void tally_list_close(struct tally_list *list)
{
    if (!list)
        return;
    map_free(&list->seen);
    free(list->entries.items);
    arena_free(&list->arena);
    free(list);
}
