/* How the events of a list depend on each other: tagging, replay companions and cascades. */
#include "plan/netburst/netburst.h"

/* An item's part in tagging. */
struct tagging_role {
    uint8_t tags[CHANNELS]; /* the kinds of micro-operation that it tags on each channel */
    uint32_t counts;        /* the channels that it counts, as bits */
    uint32_t markers;       /* the kinds that its name asks for, as in execution_event:X87_FP */
    uint32_t scope;         /* without markers, it counts what the events of this scope tag */
    union netburst_context context;
};

struct netburst_linker {
    struct plan_problem *problem;
    const struct tally_pmu *pmu;
    struct plan_item *items;
    struct tagging_role *roles;
    size_t count;
};

/* "At most 15 events" is true in every cycle, so this filter counts cycles. */
static bool counts_cycles(const struct event_spec *spec)
{
    return spec->values[COMPLEMENT] && spec->values[THRESHOLD] == 15;
}

static struct tagging_role role_of(const struct tally_pmu *pmu, const struct event_spec *spec)
{
    const struct event_wiring *wiring = wiring_of(pmu, spec->event);
    struct tagging_role role = { 0 };
    if (wiring->tagging == NO_TAGGING)
        return role;
    uint32_t mask = spec_mask_value(spec, MASK_BIT);
    role.markers = spec_mask_value(spec, MASK_MARKER);
    if (wiring->tagging == TAGS_FRONT_END)
        role.tags[FRONT_END] = (uint8_t)mask;
    EACH_BIT (tag, mask ? spec_mask_value(spec, MASK_TAG) : 0)
        role.tags[tag] = wiring->marker;
    if (wiring->tagging == COUNTS_FRONT_END)
        role.counts = BIT32(FRONT_END);
    if (wiring->tagging == COUNTS_EXECUTION)
        role.counts = (mask | mask >> TAGS) & (uint32_t)bits_below(TAGS);
    if (counts_cycles(spec) && !role.markers)
        role.counts = 0;
    return role;
}

static uint32_t channels_tagged(const struct tagging_role *role)
{
    uint32_t channels = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        channels |= role->tags[channel] ? BIT32(channel) : 0;
    return channels;
}

/* A {group} that both tags and counts a channel is a scope: it ignores the tags of others. */
static void find_scopes(const struct netburst_linker *linker)
{
    for (size_t first = 0, end; first < linker->count; first = end) {
        uint32_t group = linker->items[first].group;
        uint32_t tagged = 0;
        uint32_t counted = 0;
        for (end = first; end < linker->count && linker->items[end].group == group; end++) {
            tagged |= channels_tagged(&linker->roles[end]);
            counted |= linker->roles[end].markers ? 0 : linker->roles[end].counts;
        }
        for (size_t i = first; i < end && tagged & counted; i++)
            linker->roles[i].scope = group;
    }
}

/* Claims each channel for all that the listed events of the scope tag on it. False if none do. */
static bool claim_listed(const struct netburst_linker *linker, struct tagging_role *role,
                         uint32_t channels)
{
    bool marked = false;
    EACH_BIT (channel, channels) {
        uint8_t marks = 0;
        for (size_t i = 0; i < linker->count; i++)
            marks |= linker->roles[i].scope == role->scope ? linker->roles[i].tags[channel] : 0;
        role->context.marks[channel] = MARKS_CLAIMED | marks;
        marked |= marks != 0;
    }
    return marked;
}

/* A companion runs in its owner's rings and thread. */
static void add_companion(const struct netburst_linker *linker, struct plan_item *item,
                          struct event_spec spec, union netburst_context context, int escr)
{
    spec.rings = item->spec.rings;
    spec.values[THREAD] = item->spec.values[THREAD];
    item_add_companion(linker->problem, item, &spec, context.word, escr);
}

static void add_markers(const struct netburst_linker *linker, struct plan_item *item,
                        struct tagging_role *role)
{
    const struct tally_pmu *pmu = linker->pmu;
    int channel = __builtin_ctz(role->counts);
    EACH_BIT (other, role->counts)
        role->context.marks[other] = MARKS_CLAIMED;
    role->context.marks[channel] |= (uint8_t)role->markers;
    union netburst_context context = { 0 };
    context.marks[channel] = role->context.marks[channel];

    for (const struct pmu_event *event = pmu->events; event < pmu->events + pmu->event_count;
         event++) {
        const struct event_wiring *wiring = wiring_of(pmu, event);
        struct event_spec spec = { .event = event };
        if (channel == FRONT_END && wiring->tagging == TAGS_FRONT_END) {
            spec_add_masks(&spec, MASK_BIT, role->markers);
        } else if (channel != FRONT_END && wiring->marker & role->markers) {
            spec_add_masks(&spec, MASK_BIT, UINT32_MAX);
            spec_add_masks(&spec, MASK_TAG, BIT32(channel));
        }
        if (spec.masks)
            add_companion(linker, item, spec, context, NO_RESOURCE);
    }
}

static bool has_companion(const struct plan_item *item, const struct event_spec *spec)
{
    for (const struct companion *other = item->companions; other; other = other->next)
        if (spec_equal(&other->spec, spec))
            return true;
    return false;
}

/* The listed events that tag for it become its companions, so that they run in its pass. */
static void add_listed_taggers(const struct netburst_linker *linker, struct plan_item *item,
                               const struct tagging_role *role)
{
    size_t added = 0;
    for (size_t i = 0; i < linker->count; i++) {
        const struct event_spec *tagger = &linker->items[i].spec;
        if (linker->roles[i].scope != role->scope ||
            !(channels_tagged(&linker->roles[i]) & role->counts) || has_companion(item, tagger))
            continue;
        if (added++ == wiring_of(linker->pmu, tagger->event)->escr_count) {
            item->note = "more events mark for it than fit one pass, so it would miss some of "
                         "them; give each a tag and an execution_event of its own";
            item->miscounts = true;
            return;
        }
        item_add_companion(linker->problem, item, tagger, linker->roles[i].context.word,
                           NO_RESOURCE);
    }
}

static void link_counting_event(const struct netburst_linker *linker, struct plan_item *item,
                                struct tagging_role *role)
{
    bool as_given = linker->pmu->as_given;
    if (role->markers && !as_given) {
        add_markers(linker, item, role);
        return;
    }
    bool marked = claim_listed(linker, role, role->counts);
    item->miscounts = !marked;
    if (!marked)
        item->note = role->counts & BIT(FRONT_END)
                         ? "it counts what uops_type marks, and none is listed; list that too, or "
                           "add the mask LOADS or STORES"
                         : "it counts what other events mark with its tags, and none is listed; "
                           "list one too, or add a mask such as X87_FP";
    if (!marked && role->markers)
        item->note = "it counts nothing without its companion, which --as-given does not add";
    if (marked && !as_given)
        add_listed_taggers(linker, item, role);
    else
        role->context.word = 0;
}

static bool serves(const struct event_spec *spec, const struct replay_metric *metric)
{
    return spec->event == metric->companion.event && !(metric->companion.masks & ~spec->masks);
}

static void link_replay(const struct netburst_linker *linker, struct plan_item *item)
{
    const struct netburst *p4 = linker->pmu->family_data;
    uint32_t number = spec_mask_value(&item->spec, MASK_METRIC);
    const struct replay_metric *metric = &p4->metrics[number];
    if (!metric->companion.event)
        return;
    if (!linker->pmu->as_given) {
        add_companion(linker, item, metric->companion, (union netburst_context){ 0 },
                      metric->companion_escr);
        return;
    }
    size_t first = 0;
    while (first < linker->count && !serves(&linker->items[first].spec, metric))
        first++;
    if (first == linker->count) {
        item->note = "it counts nothing without its companion, which --as-given does not add";
    } else if (metric->companion_escr != NO_RESOURCE) {
        linker->roles[first].context.serves = (uint8_t)number;
        linker->problem->has_dependencies = true;
    }
}

static int link_cascades(const struct netburst_linker *linker, struct tally_error *why)
{
    uint8_t cascades = 0;
    for (size_t i = 0; i < linker->count; i++) {
        struct plan_item *item = &linker->items[i];
        if (!item->spec.values[CASCADE])
            continue;
        if (!i)
            return fail(why, TALLY_E_INVALID,
                        "%s starts when the event before it overflows, and there is none; list "
                        "them as A:period=N,B:cascade",
                        item->name);
        if (cascades == CASCADES_MOST)
            return fail(why, TALLY_E_LIMIT, "a list takes at most %d cascades", CASCADES_MOST);
        linker->roles[i].context.started_by = linker->roles[i - 1].context.starts = ++cascades;
        item->same_pass = SAME_PASS_REQUIRED;
        linker->problem->has_dependencies = true;
    }
    return 0;
}

int netburst_link(struct plan_problem *problem, struct tally_error *why)
{
    const struct tally_pmu *pmu = problem->pmu;
    size_t count = problem->items.count;
    const struct netburst_linker linker = {
        problem, pmu, problem->items.items,
        arena_alloc(&problem->arena, count + 1, sizeof(struct tagging_role)), count
    };
    struct tagging_role *roles = linker.roles;
    if (!roles)
        return fail_memory(why);
    for (size_t i = 0; i < count; i++)
        roles[i] = role_of(pmu, &linker.items[i].spec);
    find_scopes(&linker);

    /* The tagging events come first, since a counting event copies their contexts. */
    for (size_t i = 0; i < count && !pmu->as_given; i++)
        problem->has_dependencies |= claim_listed(&linker, &roles[i], channels_tagged(&roles[i]));
    int status = link_cascades(&linker, why);
    for (size_t i = 0; i < count; i++) {
        const union netburst_context cascades = roles[i].context;
        if (roles[i].counts)
            link_counting_event(&linker, &linker.items[i], &roles[i]);
        else if (wiring_of(pmu, linker.items[i].spec.event)->tagging == COUNTS_REPLAY)
            link_replay(&linker, &linker.items[i]);
        roles[i].context.started_by = cascades.started_by;
        roles[i].context.starts = cascades.starts;
    }
    for (size_t i = 0; i < count; i++)
        linker.items[i].context = roles[i].context.word;
    return status;
}
