/* Listing events and metrics. One is available if its name resolves, which includes opening it. */
#include <tally/list.h>

#include "backend/kernel/naming/pfm.h"
#include "base/map.h"
#include "base/opts.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/catalog.h"
#include "plan/models.h"
#include "resolve/resolver.h"
#include "sample/ibs/catalog.h"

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
    struct resolver resolver;    /* likewise */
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

static int list_definitions(struct resolver *resolver, const struct tables *tables,
                            struct listing *listing, struct tally_error *why)
{
    int status = 0;
    const struct definition *definition;
    for (size_t cursor = 0; status >= 0 && (definition = tables_next_in_order(tables, &cursor));) {
        struct tally_event_info info = tables_describe(tables, definition);
        bool is_bound_to_pmu = definition->encoding || definition->from_vendor;
        status = is_bound_to_pmu ? cores_match(&resolver->cores, definition, NULL, why) : 1;
        char formula[EVENT_NAME_LONGEST + 1], code[24];
        if (status > 0 && definition->encoding) {
            info.pmu = info.pmu ? info.pmu : resolver->cores.types[0].model;
            snprintf(formula, sizeof formula, "%s/%s/", definition->pmu ? definition->pmu : "cpu",
                     definition->encoding);
            const char *number = strchr(definition->encoding, '=') + 1;
            snprintf(code, sizeof code, "%.*s", (int)strcspn(number, ","), number);
            info.formula = formula;
            info.code = code;
        }
        if (definition->from_vendor && definition->is_metric)
            info.formula = definition->formula.text ? definition->formula.text : "";
        if (status > 0)
            status = listing->add(listing, &info, why);
    }
    return status < 0 ? status : 0;
}

static int list_tables(struct resolver *resolver, struct listing *listing, struct tally_error *why)
{
    int status = cores_load_tables(&resolver->cores, why);
    /* A folder's name does not say which of our own definitions hold. */
    if (status == 0 && !resolver->cores.folder_name)
        status = list_definitions(resolver, &resolver->cores.tables, listing, why);
    if (status == 0 && listing->kinds & (TALLY_KIND_NATIVE | TALLY_KIND_METRIC) &&
        (status = cores_load_vendor(&resolver->cores, why)) == 0)
        status = list_definitions(resolver, resolver->cores.vendor, listing, why);
    return status;
}

int resolver_list(struct resolver *resolver, struct listing *listing, struct tally_error *why)
{
    int status = cores_load_tables(&resolver->cores, why);
    for (const struct backend **backend = resolver->backends; status == 0 && *backend; backend++)
        if (*backend != &kernel_backend || !resolver->target.simulated)
            status = (*backend)->list(&resolver->target, listing, why);
    return status < 0 ? status : list_tables(resolver, listing, why);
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
static int try_name(struct tally_list *list, struct tally_event_info *entry, const char *name,
                    struct tally_error *why)
{
    struct item item = { 0 };
    struct tally_error cause;
    /* Only a vendor's metric comes with its formula. */
    unsigned how = entry->kind != TALLY_KIND_METRIC ? 0U
                   : entry->formula ? RESOLVE_METRIC | RESOLVE_VENDOR | RESOLVE_MEMBER
                                    : RESOLVE_METRIC;
    int status = resolve_name(&list->resolver, &item, name, "", how, &cause);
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

/* An event that needs a mask is tried with its first. On a simulated processor it is available if
 * any of its masks is, or all of them up to that one together. */
static int try_entry(struct tally_list *list, struct tally_event_info *entry,
                     struct tally_error *why)
{
    int status = try_name(list, entry, entry->name, why);
    if (status > 0 && entry->mask_count)
        status =
            try_name(list, entry, words_of("%s:%s", entry->name, entry->masks->name).text, why);
    struct words all = words_of("%s", entry->name);
    for (size_t i = 0; status >= 0 && list->resolver.target.simulated &&
                       entry->availability != TALLY_AVAILABLE && i < entry->mask_count;
         i++) {
        struct tally_event_info trial = *entry;
        words_format(&all, ":%s", entry->masks[i].name);
        status =
            try_name(list, &trial, words_of("%s:%s", entry->name, entry->masks[i].name).text, why);
        if (status >= 0 && trial.availability != TALLY_AVAILABLE)
            status = try_name(list, &trial, all.text, why);
        if (trial.availability == TALLY_AVAILABLE)
            *entry = trial;
    }
    return status < 0 ? status : 0;
}

static int try_entries(struct tally_list *list, struct tally_error *why)
{
    size_t tracepoints = 0;
    for (size_t i = 0; i < list->entries.count; i++)
        tracepoints += list->entries.items[i].kind == TALLY_KIND_TRACEPOINT;
    int status = 0;
    for (size_t i = 0; status == 0 && i < list->entries.count; i++)
        if (list->entries.items[i].kind != TALLY_KIND_TRACEPOINT ||
            tracepoints <= MOST_TRACEPOINTS_TRIED)
            status = try_entry(list, &list->entries.items[i], why);
    return status;
}

static int list_machine(struct tally_list *list, struct tally_error *why)
{
    struct tally_set_opts opts = { .backend = list->opts.backend };
    if (opts.backend == TALLY_BACKEND_REGISTERS)
        opts.scope = TALLY_SCOPE_SYSTEM;
    int status = resolver_init(&list->resolver, &opts, why);
    if (status == 0)
        status = resolver_list(&list->resolver, &list->listing, why);
    return status < 0 ? status : try_entries(list, why);
}

/* A model's own events, and what the tables define for it. They are tried on its simulator. */
static int list_catalog(struct tally_list *list, const struct model_catalog *catalog,
                        const char *model, struct tally_error *why)
{
    const struct tables *tables = &list->resolver.cores.tables;
    int status = cores_load_tables(&list->resolver.cores, why);
    if (status == 0)
        status = catalog->list(list->opts.pmu, &list->listing, why);
    const struct definition *definition;
    for (size_t cursor = 0; status == 0 && (definition = tables_next_in_order(tables, &cursor));) {
        bool applies = false;
        for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
            applies |= model_matches(*pmu, model);
        struct tally_event_info info = tables_describe(tables, definition);
        info.formula = definition->formula.text;
        if (applies)
            status = add_entry(&list->listing, &info, why);
    }
    if (status < 0 || catalog == &native_catalog)
        return status;
    resolver_free(&list->resolver);
    const struct words settings = words_of("simulate=%s", list->opts.pmu);
    status =
        resolver_init(&list->resolver, &(struct tally_set_opts){ .settings = settings.text }, why);
    /* IBS's events can only be sampled. */
    static const struct tally_sampling_opts any_rate;
    list->resolver.target.sampling = &any_rate;
    return status < 0 ? status : try_entries(list, why);
}

/* One of today's types of core, or a vendor's folder: the names that come to events of that model,
 * with the formulas that hold for it. */
static int list_core(struct tally_list *list, struct tally_error *why)
{
    int status = list_tables(&list->resolver, &list->listing, why);
    size_t count = list->entries.count;
    list->entries.count = 0;
    for (size_t i = 0; status == 0 && i < count; i++) {
        struct tally_event_info entry = list->entries.items[i];
        struct item item = { 0 };
        unsigned how = entry.kind == TALLY_KIND_METRIC ? RESOLVE_METRIC : 0U;
        int found =
            entry.formula ? 0 : resolve_name(&list->resolver, &item, entry.name, "", how, NULL);
        if (item.node && item.node->definition)
            entry.formula = arena_strdup(&list->arena, item.node->definition->formula.text);
        if (found == 0)
            list->entries.items[list->entries.count++] = entry;
        status = found == TALLY_E_NO_MEMORY ? fail_memory(why) : 0;
        item_free(&item);
    }
    /* libpfm4 may know more of its events. */
    const char *model = list->resolver.cores.types[0].model;
    if (status == 0 && model &&
        native_catalog.list(model, &list->listing, why) == TALLY_E_NO_MEMORY)
        return TALLY_E_NO_MEMORY;
    return status;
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
    int status = resolver_init(&list->resolver,
                               &(struct tally_set_opts){ .backend = TALLY_BACKEND_KERNEL }, why);
    if (status < 0 || (status = cores_choose(&list->resolver.cores, list->opts.pmu, why)))
        return status < 0 ? status : list_core(list, why);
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
    if (!list->order || list->arena.exhausted)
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
    resolver_free(&own->resolver);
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
