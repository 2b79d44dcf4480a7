/* How the events of a list depend on each other: tagging, replay companions and cascades. */
#include "plan/netburst/netburst.h"

/* An item's part in tagging. */
struct role {
    uint8_t sends[CHANNELS]; /* the marks that it puts on each channel */
    uint32_t listens;        /* the channels that it counts, as bits */
    uint32_t markers;        /* the marks that its name asks for */
    uint32_t scope;          /* listeners without markers count the senders of their scope */
    union context context;
};

struct linker {
    struct problem *problem;
    const struct tally_pmu *pmu;
    struct item *items;
    struct role *roles;
    size_t count;
};

/* No count exceeds the highest threshold, so its complement holds in every cycle. */
static bool counts_cycles(const struct spec *spec)
{
    return spec->values[COMPLEMENT] && spec->values[THRESHOLD] == 15;
}

static struct role role_of(const struct tally_pmu *pmu, const struct spec *spec)
{
    const struct wiring *wiring = wiring_of(pmu, spec->event);
    struct role role = { 0 };
    if (wiring->tagging == NO_TAGGING)
        return role;
    uint32_t mask = spec_mask_value(spec, MASK_BIT);
    role.markers = spec_mask_value(spec, MASK_MARKER);
    if (wiring->tagging == TAGS_FRONT_END)
        role.sends[FRONT_END] = (uint8_t)mask;
    EACH_BIT (tag, mask ? spec_mask_value(spec, MASK_TAG) : 0)
        role.sends[tag] = wiring->marker;
    if (wiring->tagging == COUNTS_FRONT_END)
        role.listens = BIT32(FRONT_END);
    if (wiring->tagging == COUNTS_EXECUTION)
        role.listens = (mask | mask >> TAGS) & (uint32_t)bits_below(TAGS);
    if (counts_cycles(spec) && !role.markers)
        role.listens = 0;
    return role;
}

static uint32_t channels_sent(const struct role *role)
{
    uint32_t channels = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        channels |= role->sends[channel] ? BIT32(channel) : 0;
    return channels;
}

/* A {group} that holds both ends of a channel is a scope of its own. */
static void find_scopes(const struct linker *linker)
{
    for (size_t first = 0, end; first < linker->count; first = end) {
        uint32_t group = linker->items[first].group;
        uint32_t sent = 0;
        uint32_t heard = 0;
        for (end = first; end < linker->count && linker->items[end].group == group; end++) {
            sent |= channels_sent(&linker->roles[end]);
            heard |= linker->roles[end].markers ? 0 : linker->roles[end].listens;
        }
        for (size_t i = first; i < end && sent & heard; i++)
            linker->roles[i].scope = group;
    }
}

/* Claims, for some channels, all that the listed events of the scope put on them. */
static bool claim_listed(const struct linker *linker, struct role *role, uint32_t channels)
{
    bool marked = false;
    EACH_BIT (channel, channels) {
        uint8_t marks = 0;
        for (size_t i = 0; i < linker->count; i++)
            marks |= linker->roles[i].scope == role->scope ? linker->roles[i].sends[channel] : 0;
        role->context.marks[channel] = MARKS_CLAIMED | marks;
        marked |= marks != 0;
    }
    return marked;
}

/* A companion runs in its owner's rings and thread. */
static void add_companion(const struct linker *linker, struct item *item, struct spec spec,
                          union context context, int escr)
{
    spec.rings = item->spec.rings;
    spec.values[THREAD] = item->spec.values[THREAD];
    item_add_companion(linker->problem, item, &spec, context.word, escr);
}

static void add_markers(const struct linker *linker, struct item *item, struct role *role)
{
    const struct tally_pmu *pmu = linker->pmu;
    int channel = __builtin_ctz(role->listens);
    EACH_BIT (other, role->listens)
        role->context.marks[other] = MARKS_CLAIMED;
    role->context.marks[channel] |= (uint8_t)role->markers;
    union context context = { 0 };
    context.marks[channel] = role->context.marks[channel];

    for (const struct event *event = pmu->events; event < pmu->events + pmu->event_count; event++) {
        const struct wiring *wiring = wiring_of(pmu, event);
        struct spec spec = { .event = event };
        if (channel == FRONT_END && wiring->tagging == TAGS_FRONT_END) {
            spec_add_masks(&spec, MASK_BIT, role->markers);
        } else if (channel != FRONT_END && wiring->marker & role->markers) {
            spec_add_masks(&spec, MASK_BIT, UINT32_MAX);
            spec_add_masks(&spec, MASK_TAG, BIT32(channel));
        }
        if (spec.masks)
            add_companion(linker, item, spec, context, NO_KEY);
    }
}

static bool has_companion(const struct item *item, const struct spec *spec)
{
    for (const struct companion *other = item->companions; other; other = other->next)
        if (spec_equal(&other->spec, spec))
            return true;
    return false;
}

/* The listed events that mark for it go wherever it goes. */
static void borrow_senders(const struct linker *linker, struct item *item, const struct role *role)
{
    size_t borrowed = 0;
    for (size_t i = 0; i < linker->count; i++) {
        const struct spec *sender = &linker->items[i].spec;
        if (linker->roles[i].scope != role->scope ||
            !(channels_sent(&linker->roles[i]) & role->listens) || has_companion(item, sender))
            continue;
        if (borrowed++ == wiring_of(linker->pmu, sender->event)->escr_count) {
            item->note = "more events mark for it than fit one pass, so it would miss some of "
                         "them; give each a tag and an execution_event of its own";
            item->flawed = true;
            return;
        }
        item_add_companion(linker->problem, item, sender, linker->roles[i].context.word, NO_KEY);
    }
}

static void link_listener(const struct linker *linker, struct item *item, struct role *role)
{
    bool as_given = linker->pmu->as_given;
    if (role->markers && !as_given) {
        add_markers(linker, item, role);
        return;
    }
    bool marked = claim_listed(linker, role, role->listens);
    item->flawed = !marked;
    if (!marked)
        item->note = role->listens & BIT(FRONT_END)
                         ? "it counts what uops_type marks, and none is listed; list that too, or "
                           "add the mask LOADS or STORES"
                         : "it counts what other events mark with its tags, and none is listed; "
                           "list one too, or add a mask such as X87_FP";
    if (!marked && role->markers)
        item->note = "it counts nothing without its companion, which --as-given does not add";
    if (marked && !as_given)
        borrow_senders(linker, item, role);
    else
        role->context.word = 0;
}

static bool serves(const struct spec *spec, const struct metric *metric)
{
    return spec->event == metric->companion.event && !(metric->companion.masks & ~spec->masks);
}

static void link_replay(const struct linker *linker, struct item *item)
{
    const struct netburst *own = linker->pmu->own;
    uint32_t number = spec_mask_value(&item->spec, MASK_METRIC);
    const struct metric *metric = &own->metrics[number];
    if (!metric->companion.event)
        return;
    if (!linker->pmu->as_given) {
        add_companion(linker, item, metric->companion, (union context){ 0 },
                      metric->companion_escr);
        return;
    }
    size_t first = 0;
    while (first < linker->count && !serves(&linker->items[first].spec, metric))
        first++;
    if (first == linker->count) {
        item->note = "it counts nothing without its companion, which --as-given does not add";
    } else if (metric->companion_escr != NO_KEY) {
        linker->roles[first].context.serves = (uint8_t)number;
        linker->problem->entangled = true;
    }
}

static int link_cascades(const struct linker *linker, struct tally_error *why)
{
    uint8_t cascades = 0;
    for (size_t i = 0; i < linker->count; i++) {
        struct item *item = &linker->items[i];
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
        item->tie = TIE_FIRM;
        linker->problem->entangled = true;
    }
    return 0;
}

int netburst_link(struct problem *problem, struct tally_error *why)
{
    const struct tally_pmu *pmu = problem->pmu;
    size_t count = problem->items.count;
    const struct linker linker = { problem, pmu, problem->items.items,
                                   arena_alloc(&problem->arena, count + 1, sizeof(struct role)),
                                   count };
    struct role *roles = linker.roles;
    if (!roles)
        return fail_memory(why);
    for (size_t i = 0; i < count; i++)
        roles[i] = role_of(pmu, &linker.items[i].spec);
    find_scopes(&linker);

    /* Senders first and whole, since a listener copies their contexts. */
    for (size_t i = 0; i < count && !pmu->as_given; i++)
        problem->entangled |= claim_listed(&linker, &roles[i], channels_sent(&roles[i]));
    int status = link_cascades(&linker, why);
    for (size_t i = 0; i < count; i++) {
        const union context cascades = roles[i].context;
        if (roles[i].listens)
            link_listener(&linker, &linker.items[i], &roles[i]);
        else if (wiring_of(pmu, linker.items[i].spec.event)->tagging == COUNTS_REPLAY)
            link_replay(&linker, &linker.items[i]);
        roles[i].context.started_by = cascades.started_by;
        roles[i].context.starts = cascades.starts;
    }
    for (size_t i = 0; i < count; i++)
        linker.items[i].context = roles[i].context.word;
    return status;
}
