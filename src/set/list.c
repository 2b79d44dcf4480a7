/* Enumeration. "Available" means that the name resolved, which takes a trial open. */
#include <tally/list.h>

#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/system/files.h"
#include "base/map.h"
#include "base/opts.h"
#include "base/suggest.h"
#include "base/text.h"
#include "plan/catalog.h"
#include "plan/models.h"
#include "sample/ibs/catalog.h"
#include "set/resolver.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernel takes tens of milliseconds to close each. */
enum {
    MOST_TRACEPOINTS_TRIED = 40
};

static const struct model_catalog *const catalogs[] = { &plan_catalog, &ibs_catalog,
                                                        &native_catalog };

struct tally_list {
    struct listing listing;
    struct tally_list_opts opts; /* valid while the list is being opened */
    struct map seen;
    char supported[512]; /* the words that any event supports, each after a comma */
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
    size_t length = strlen(word);
    for (const char *at = info->supports; at && (at = strcasestr(at, word)); at += length)
        if ((at == info->supports || strchr(", ", at[-1])) && strchr(", ", at[length]))
            return true;
    return false;
}

static bool for_all_words(const char *words, const struct tally_event_info *info,
                          bool (*test)(const struct tally_event_info *, const char *))
{
    while (words && *(words += strspn(words, " ,"))) {
        char word[256];
        int length = (int)strcspn(words, " ,");
        snprintf(word, sizeof word, "%.*s", length, words);
        if (!test(info, word))
            return false;
        words += length;
    }
    return true;
}

static void note_supported(struct tally_list *list, const char *words)
{
    while (words && *(words += strspn(words, " ,"))) {
        char word[64];
        int length = (int)strcspn(words, " ,");
        snprintf(word, sizeof word, "%.*s", length, words);
        size_t used = strlen(list->supported);
        if (!supports(&(struct tally_event_info){ .supports = list->supported }, word))
            snprintf(list->supported + used, sizeof list->supported - used, ", %s", word);
        words += length;
    }
}

/* An empty list would hide a misspelt word. */
static int check_supported(const struct tally_list *list, struct tally_error *why)
{
    const struct tally_event_info any = { .supports = list->supported };
    if (for_all_words(list->opts.supports, &any, supports))
        return 0;
    return fail(why, TALLY_E_NOT_FOUND, "no event of this list supports '%.100s'%s%s",
                list->opts.supports, *list->supported ? "; there are events for" : "",
                list->supported + (*list->supported != '\0'));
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
        note_supported(list, info->supports);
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

/* Fills in the verdict. Returns 1 if the name is not valid as it stands. */
static int try_name(struct tally_list *list, struct resolver *resolver,
                    struct tally_event_info *entry, const char *name, struct tally_error *why)
{
    struct item item = { 0 };
    struct tally_error cause;
    int status = resolve_name(resolver, &item, name, "", entry->kind == TALLY_KIND_METRIC, &cause);
    entry->availability = status == 0 ? TALLY_AVAILABLE : TALLY_UNAVAILABLE;
    entry->reason = status == 0 ? NULL : arena_strdup(&list->arena, cause.message);
    if (status == 0) {
        struct tally_reading reading;
        node_evaluate(item.node, &reading);
        entry->source = reading.source;
        if (*reading.unit)
            entry->unit = arena_strdup(&list->arena, reading.unit);
    }
    if ((status == 0 || is_refusal(status)) && item.node->formula)
        entry->formula = arena_strdup(&list->arena, item.node->formula->text);
    item_free(&item);
    /* That we ran short says nothing about the event. */
    if (status == TALLY_E_NO_MEMORY || (status < 0 && error_is_shortage(cause.system_errno)))
        return error_copy(why, &cause);
    return status < 0 && !is_refusal(status);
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

static int list_definitions_for(struct tally_list *list, const char *model, struct tally_error *why)
{
    struct tables tables;
    int status = tables_load(&tables, why);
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
    return status;
}

static int list_model(struct tally_list *list, struct tally_error *why)
{
    struct suggestions nearest = { .typed = list->opts.pmu };
    for (size_t i = 0; i < COUNT_OF(catalogs); i++) {
        const char *model;
        for (size_t index = 0; (model = catalogs[i]->model(index)); index++) {
            if (text_equal(model, list->opts.pmu)) {
                int status = catalogs[i]->list(model, &list->listing, why);
                return status < 0 ? status : list_definitions_for(list, model, why);
            }
            suggest_offer(&nearest, model);
        }
    }
    const struct pmu_model *aliased = model_named(list->opts.pmu, NULL);
    if (aliased) {
        int status = plan_catalog.list(list->opts.pmu, &list->listing, why);
        return status < 0 ? status : list_definitions_for(list, aliased->name, why);
    }
    error_set(why, TALLY_E_NOT_FOUND, "there is no model '%s'", list->opts.pmu);
    if (!suggest_append(&nearest, why)) {
        error_append(why, "; there are");
        for (size_t i = 0; i + 1 < COUNT_OF(catalogs); i++)
            for (size_t index = 0; catalogs[i]->model(index); index++)
                error_append(why, " %s,", catalogs[i]->model(index));
        error_append(why, " and those of libpfm4, such as skl and amd64_fam19h_zen3");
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
    files_begin();
    if (status == 0)
        status = own->opts.pmu ? list_model(own, why) : list_machine(own, why);
    status = files_end(status, why);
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
