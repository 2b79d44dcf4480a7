/* From a name among the metrics to the metrics that it stands for. */
#include "set/set.h"

#include "base/text.h"
#include "base/words.h"
#include "catalog/event_list.h"

#include <string.h>

enum {
    DEEPEST_TREE = 9
};

/* What was asked for, as in cpu_core/topdown2/u. */
struct metric_request {
    struct tally_set *set;
    const struct listed_event *listed;
    struct event_name bare;
    const char *modifiers; /* without their colon */
    const struct core_type *core;
    size_t level; /* of top-down; 0 for any other name */
    const struct tables *tables;
    bool is_vendor;
    struct tally_error *why;
};

static struct cores *cores_of(const struct metric_request *request)
{
    return &request->set->resolver.cores;
}

bool definition_is_topdown_root(const struct definition *definition)
{
    if (!definition->from_vendor)
        return !definition->parent && definition_is_in_group(definition, "topdown");
    return !text_starts(definition->name, "tma_info_") &&
           (definition_is_in_group(definition, "TopdownL1") ||
            definition_is_in_group(definition, "PipelineL1"));
}

/* From 1, or 0 if it is not in the top-down tree. */
static size_t topdown_level(const struct tables *tables, const struct definition *metric)
{
    for (size_t level = 1; metric && level <= DEEPEST_TREE; level++) {
        struct definition whole = tables_complete(tables, metric);
        if (definition_is_topdown_root(&whole))
            return level;
        metric = whole.parent ? tables_find_metric(tables, whole.parent) : NULL;
    }
    return 0;
}

static bool holds(const struct tally_set *set, const char *name)
{
    for (size_t i = 0; i < set->items.count; i++)
        if (set->items.items[i].node->is_metric && text_equal(set->items.items[i].node->name, name))
            return true;
    return false;
}

static int add_threshold_terms(const struct metric_request *request, const struct node *metric,
                               const struct core_type *core, const char *group);

/* `core` is the one type that it is counted for, or NULL. */
static int add_metric(const struct metric_request *request, const struct definition *metric,
                      const struct core_type *core, const char *group)
{
    struct tally_set *set = request->set;
    const char *modifiers = request->modifiers;
    const struct words name =
        core ? words_of("%s/%s/%s", core->pmu, metric->name, modifiers)
             : words_of("%s%s%s", metric->name, *modifiers ? ":" : "", modifiers);
    if (holds(set, name.text))
        return 0;
    struct item item = { 0 };
    item.group = arena_strdup(&item.arena, group);
    unsigned how =
        RESOLVE_METRIC | (request->is_vendor ? RESOLVE_VENDOR : 0U) | (group ? RESOLVE_MEMBER : 0U);
    int status = resolve_name(&set->resolver, &item, name.text, request->listed->modifiers, how,
                              request->why);
    /* Of our own top-down, the first type of core shows level 1, and each the rest that it has. */
    bool is_optional = metric->parent || metric->pmus ||
                       (core && !request->core && core != cores_of(request)->types);
    if (request->level && !metric->from_user && is_optional && status == TALLY_E_UNSUPPORTED) {
        item_free(&item);
        return 0;
    }
    set->bundles++;
    const struct node *node = item.node;
    status = set_take_item(set, &item, status, name.text, false, request->why);
    return status < 0 || request->level ? status : add_threshold_terms(request, node, core, group);
}

/* A vendor's threshold may ask about other metrics, mostly those above it in the tree. */
static int add_threshold_terms(const struct metric_request *request, const struct node *metric,
                               const struct core_type *core, const char *group)
{
    const struct definition *own = metric->definition;
    const struct formula *threshold = own && own->from_vendor ? own->threshold : NULL;
    int status = 0;
    for (size_t i = 0; status == 0 && threshold && i < threshold->term_count; i++) {
        const struct definition *other = tables_find_metric(request->tables, threshold->terms[i]);
        if (other && other != tables_find_metric(request->tables, own->name) &&
            !(other->parent && text_equal(other->parent, own->name)))
            status = add_metric(request, other, core, group);
    }
    return status;
}

static bool is_member(const struct metric_request *request, const struct definition *definition)
{
    /* A user's table may have a group called topdown2. */
    if (!request->level ||
        (request->level > 1 && definition_is_in_group(definition, request->bare.text)))
        return definition_is_in_group(definition, request->bare.text);
    size_t level = definition->group ? topdown_level(request->tables, definition) : 0;
    return level && level <= request->level;
}

static int is_defined_for(const struct metric_request *request, const struct definition *metric,
                          const struct core_type *core)
{
    int match = !metric->from_vendor;
    for (const struct definition *own = NULL;
         !match && (own = tables_find(request->tables, metric->name, own));)
        match = cores_match(cores_of(request), own, core, request->why);
    return match;
}

/* A hybrid processor gets a metric for each type of core, if its formulas are by type. Returns 1,
 * or 0 if it is a vendor's for other cores. */
static int add_on_type(const struct metric_request *request, const struct definition *metric,
                       const struct core_type *type, const char *group)
{
    const struct definition *first = tables_find(request->tables, metric->name, NULL);
    int by_type = request->core ? 1 : cores_differ_in(cores_of(request), first, request->why);
    if (by_type < 0)
        return by_type;
    const struct core_type *core = by_type ? type : NULL;
    /* One that is named by itself gets a row, if only for the reason. */
    bool is_wanted = !group && (!by_type || request->core);
    int status = is_wanted ? 1 : is_defined_for(request, metric, core);
    if (status <= 0)
        return status;
    status = add_metric(request, metric, core, group);
    return status < 0 ? status : 1;
}

/* Adds a group's members, or else `single`, and returns how many there are. */
static int add_all(const struct metric_request *request, const struct definition *single)
{
    const struct cores *cores = cores_of(request);
    int count = 0;
    for (size_t i = 0; i < (request->core ? 1 : cores->count); i++) {
        const struct core_type *type = request->core ? request->core : &cores->types[i];
        const struct definition *member;
        for (size_t cursor = 0; (member = tables_next_in_order(request->tables, &cursor));) {
            if (single ? member != single : !is_member(request, member))
                continue;
            int added = add_on_type(request, member, type, single ? NULL : request->listed->name);
            if (added < 0)
                return added;
            count += added;
        }
    }
    return count;
}

/* Returns how many metrics the vendor's files, or else the tables, have for the name. */
static int add_from(struct metric_request *request, bool is_vendor)
{
    struct cores *cores = cores_of(request);
    int count = is_vendor ? cores_load_vendor(cores, request->why) : 0;
    request->tables = is_vendor ? cores->vendor : &cores->tables;
    request->is_vendor = is_vendor;
    if (count < 0 || (count = add_all(request, NULL)))
        return count;
    const struct definition *single = tables_find_metric(request->tables, request->bare.text);
    return single ? add_all(request, single) : 0;
}

/* Ours come first. But only the vendors' top-down goes deeper than level 2, and has the corrections
 * for a processor that we do not know. And "Flops" is Intel's group where "flops" is ours. */
static int prefers_vendor(const struct metric_request *request)
{
    struct cores *cores = cores_of(request);
    const char *name = request->bare.text;
    if (request->level) {
        int status = request->level > 2 ? 0 : cores_identify(cores, request->why);
        return status < 0 ? status : request->level > 2 || !cores->types[0].model;
    }
    if (text_lower(*name) == *name || tables_find_metric(&cores->tables, name))
        return 0;
    for (size_t i = 0; i < cores->tables.definitions.count; i++)
        if (definition_is_in_group(&cores->tables.definitions.items[i], name))
            return 0;
    return 1;
}

static int read_request(struct metric_request *request, char *name)
{
    char *slash = strchr(name, '/'), *closing = slash ? strchr(slash + 1, '/') : NULL;
    if (closing) {
        *slash = *closing = '\0';
        if (!(request->core = cores_find(cores_of(request), name)))
            return fail(request->why, TALLY_E_NOT_FOUND, "%s: this machine has no cores called %s",
                        request->listed->name, name);
        text_copy(request->bare.text, sizeof request->bare.text, slash + 1);
        request->modifiers = closing + 1;
    } else {
        request->bare = event_take_modifiers(NULL, name);
        request->modifiers = name + strlen(request->bare.text);
    }
    request->modifiers += *request->modifiers == ':';
    const char *level = request->bare.text + strlen("topdown");
    if (text_starts(request->bare.text, "topdown") &&
        (!*level || (*level >= '1' && *level <= '9' && !level[1])))
        request->level = *level ? (size_t)(*level - '0') : 1;
    return 0;
}

/* A name stands for the group that has it, or else for the metric. */
static int add_metric_or_group(struct tally_set *set, const struct listed_event *listed,
                               struct tally_error *why)
{
    struct metric_request request = { .set = set, .listed = listed, .why = why };
    bool only_vendor = text_starts(listed->name, "vendor::");
    struct words name = words_of("%s", listed->name + (only_vendor ? strlen("vendor::") : 0));
    int count = read_request(&request, name.text);
    int vendor_first = count < 0 ? count : only_vendor ? 1 : prefers_vendor(&request);
    if (vendor_first)
        count = vendor_first < 0 ? vendor_first : add_from(&request, true);
    if (count == 0 && request.level > 2)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "top-down below level 2 needs the vendor's metrics for this processor in "
                    "TALLY_PATH; 'tally doctor' says how to get them");
    if (count == 0 && !only_vendor)
        count = add_from(&request, false);
    if (count == 0 && !vendor_first)
        count = add_from(&request, true);
    if (count)
        return count < 0 ? count : 0;
    error_set(why, TALLY_E_NOT_FOUND, "%s: there is no such metric or group", listed->name);
    if (why && !advise_nearest(&set->resolver, request.bare.text, TALLY_KIND_METRIC, why))
        error_append(why, "; 'tally list metric' shows what there is, and 'tally doctor' how to "
                          "add the vendor's");
    return TALLY_E_NOT_FOUND;
}

int set_add_metrics(struct tally_set *set, const char *text, struct tally_error *why)
{
    struct event_list list;
    int status = event_list_parse(&list, text, why);
    if (status == 0)
        status = cores_load_tables(&set->resolver.cores, why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++) {
        const struct listed_event *metric = &list.events.items[i];
        status = add_metric_or_group(set, metric, why);
        status = set_keep_bad_name(set, metric->name, metric->label, true, status, why);
    }
    event_list_free(&list);
    return set_keep_bad_name(set, text, text, true, status, why);
}
