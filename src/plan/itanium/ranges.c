/* Deals the address ranges out to the pairs of debug registers that the events of a pass see. */
#include "plan/draft.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>

enum {
    ALL_PAIRS = 0xf,
    EVEN_PAIRS = 0x5 /* those that matcher 0 serves */
};

/* Sets of pairs, each of which must hold the whole instruction range between its members. */
struct teams {
    uint32_t members[PAIR_COUNT];
    size_t count;
    uint32_t counted; /* by the events that count instructions by pair */
    bool retired_only;
    bool any_tagged;
};

static struct teams form_teams(const struct draft *draft)
{
    const struct itanium *own = draft->pmu->own;
    if (!own->data_pairs)
        return (struct teams){ .members = { ALL_PAIRS }, .count = 1 };

    struct teams teams = { 0 };
    uint32_t alone = 0;
    for (size_t i = 0; i < draft->count; i++) {
        const struct facts *facts = facts_of(draft->pmu, draft->specs[i].event);
        *(facts->retired ? &teams.counted : &alone) |= facts->pairs;
        teams.any_tagged |= facts->tagged;
    }
    teams.retired_only = !alone;
    EACH_BIT (pair, alone)
        teams.members[teams.count++] = BIT32(pair);

    /* Counts can be added only if the same opcode matcher filters them. */
    const struct matcher *matchers = own->settings.matchers;
    uint32_t first = teams.counted & (matchers[0].on || matchers[1].on ? EVEN_PAIRS : ALL_PAIRS);
    const uint32_t sums[] = { first, teams.counted & ~first };
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (sums[i] && !(sums[i] & alone))
            teams.members[teams.count++] = sums[i];
    return teams;
}

static void write_pair(struct draft *draft, const struct reg *file, int pair, uint64_t address,
                       uint64_t mask, uint32_t rings)
{
    const struct reg *block = &file[2 * pair + 1];
    draft_write(draft, &file[2 * pair], address);
    draft_write(draft, block,
                field_put(block->layout, "mask", mask) |
                    field_put(block->layout, "plm", plm_of(rings)));
}

/* `shown` keeps the widest slack of all the covers that are written for it. */
static int write_cover(struct draft *draft, const struct reg *file, struct tally_range_cover *shown,
                       uint32_t pairs, uint32_t rings, struct tally_error *why)
{
    struct cover cover;
    if (!cover_find(&cover, shown->start, shown->end - 1, bits_count(pairs)))
        return fail(why, TALLY_E_LIMIT,
                    "the range 0x%" PRIx64 "-0x%" PRIx64 " is too wide: these events can use %u "
                    "of the register pairs, and a pair stays within 2^%d aligned bytes",
                    shown->start, shown->end, bits_count(pairs), BLOCK_BITS_MOST);
    int pair = -1;
    for (const struct block *block = cover.blocks; block < cover.blocks + cover.count; block++) {
        pair = bits_next(pairs, pair);
        write_pair(draft, file, pair, block->start, ~bits_below(block->bits), rings);
        shown->pairs |= BIT32(pair & (PAIR_COUNT - 1));
    }
    if (cover.before + cover.after > shown->slack_before + shown->slack_after) {
        shown->slack_before = cover.before;
        shown->slack_after = cover.after;
    }
    return 0;
}

bool itanium_fits_fine_mode(const struct itanium *own, const struct range *range)
{
    return (range->start ^ range->end) < own->fine_page;
}

static void write_bounds(struct draft *draft, uint32_t team, uint32_t rings)
{
    const struct itanium *own = draft->pmu->own;
    struct tally_range_cover *shown = &draft->irange;
    int pair = team & BIT(0) ? 0 : 1;
    uint64_t first = shown->start & ~(uint64_t)(FINE_BYTES - 1);
    uint64_t last_bundle = (shown->end - BUNDLE_BYTES) | BUNDLE_BYTES;
    uint64_t mask = (uint32_t) ~(own->fine_page - 1);
    write_pair(draft, own->ibr, pair, first, mask, rings);
    write_pair(draft, own->ibr, pair + FINE_PAIRS, last_bundle, mask, rings);
    shown->pairs |= BIT32(pair) | BIT32(pair + FINE_PAIRS);
    shown->slack_before = shown->start - first;
    shown->slack_after = last_bundle + BUNDLE_BYTES - shown->end;
}

/* Upper bounds have no events of their own. */
static uint32_t seen_pairs(const struct tally_range_cover *irange)
{
    return irange->fine ? irange->pairs & (uint32_t)bits_below(FINE_PAIRS) : irange->pairs;
}

bool itanium_misses_range(const struct facts *facts, const struct tally_range_cover *irange)
{
    return facts->retired && !(facts->pairs & seen_pairs(irange));
}

static const char *event_for_pair(const struct tally_pmu *pmu, int pair)
{
    const struct event *event = pmu->events;
    while (!facts_of(pmu, event)->tagged || !(facts_of(pmu, event)->pairs & BIT(pair)))
        event++;
    return event->name;
}

void itanium_warn_of_uncounted(struct warnings *warnings, const struct tally_pmu *pmu,
                               uint32_t pairs, uint32_t counted)
{
    EACH_BIT (pair, pairs & ~counted)
        warnings_add(warnings, "IBR pair %d is in use, and no tagged event counts it; %s would",
                     pair, event_for_pair(pmu, pair));
}

static void warn_of_tighter_cover(struct draft *draft, uint32_t counted)
{
    const struct tally_range_cover *shown = &draft->irange;
    uint64_t slack = shown->slack_before + shown->slack_after;
    struct cover best;
    if (!cover_find(&best, shown->start, shown->end - 1, PAIR_COUNT) ||
        best.before + best.after >= slack || counted == ALL_PAIRS)
        return;
    struct words names = { 0 };
    size_t index = 0;
    EACH_BIT (pair, ALL_PAIRS & ~counted)
        words_item(&names, event_for_pair(draft->pmu, pair), index++,
                   PAIR_COUNT - bits_count(counted), "and");
    warnings_add(
        draft->warnings,
        "the range does without the IBR pairs that no tagged event counts; with %s as well, the "
        "sum would have %" PRIu64 " bytes of slack instead of %" PRIu64,
        names.text, best.before + best.after, slack);
}

static void warn_of_pairs(struct draft *draft, const struct teams *teams)
{
    const struct tally_range_cover *shown = &draft->irange;
    const struct matcher *matchers = ((const struct itanium *)draft->pmu->own)->settings.matchers;
    for (size_t i = 0; i < draft->count; i++)
        if (itanium_misses_range(facts_of(draft->pmu, draft->specs[i].event), shown))
            warnings_add(
                draft->warnings,
                "%s counts a pair that holds no part of the range; leave it out of the sum",
                draft->specs[i].event->name);
    if (teams->any_tagged)
        itanium_warn_of_uncounted(draft->warnings, draft->pmu, seen_pairs(shown), teams->counted);
    if (teams->retired_only && !shown->fine && !matchers[0].on && !matchers[1].on)
        warn_of_tighter_cover(draft, teams->counted);
    if (shown->inverted && bits_count(seen_pairs(shown)) > teams->count)
        warnings_add(draft->warnings,
                     "each pair is inverted by itself, so the tagged events overlap and "
                     "their sum is not the count outside the range");
}

static int write_irange(struct draft *draft, uint32_t rings, struct tally_error *why)
{
    const struct itanium *own = draft->pmu->own;
    const struct settings *settings = &own->settings;
    struct tally_range_cover *shown = &draft->irange;
    *shown = (struct tally_range_cover){
        .start = settings->irange.start,
        .end = settings->irange.end,
        .fine = !settings->nofine && itanium_fits_fine_mode(own, &settings->irange),
        .inverted = settings->invert,
    };
    struct teams teams = form_teams(draft);
    for (size_t i = 0; i < teams.count; i++)
        shown->fine &= (teams.members[i] & bits_below(FINE_PAIRS)) != 0;
    for (size_t i = 0; i < teams.count; i++) {
        if (shown->fine)
            write_bounds(draft, teams.members[i], rings);
        else if (write_cover(draft, own->ibr, shown, teams.members[i], rings, why) < 0)
            return TALLY_E_LIMIT;
    }

    uint64_t value = itanium_bits(draft->pmu, own->code_pairs, "reset") |
                     field_put(own->code_pairs->layout, "fine", shown->fine);
    EACH_BIT (pair, shown->pairs)
        value &= ~itanium_pair_put(own->code_pairs, "ignore", pair, 1);
    draft_write(draft, own->code_pairs, value);
    warn_of_pairs(draft, &teams);
    return 0;
}

/* A DBR pair is combined only with the IBR pair and the matcher of its own number. A block on any
 * other pair would let accesses from all instructions through. */
static uint32_t pairs_for_data(const struct draft *draft)
{
    const struct itanium *own = draft->pmu->own;
    if (own->data_pairs && draft->irange.pairs)
        return seen_pairs(&draft->irange);
    return own->data_pairs && own->settings.matchers[0].on ? EVEN_PAIRS : ALL_PAIRS;
}

static void write_filters(struct draft *draft)
{
    const struct itanium *own = draft->pmu->own;
    const struct reg *reg = own->data_pairs;
    uint64_t value = itanium_bits(draft->pmu, reg, "reset");
    for (int pair = 0; pair < PAIR_COUNT; pair++) {
        bool code = seen_pairs(&draft->irange) & BIT(pair);
        enum pair_filter filter = code ? FILTER_CODE : FILTER_NONE;
        if (draft->drange.pairs & BIT(pair))
            filter = code || own->settings.matchers[0].on ? FILTER_BOTH : FILTER_DATA;
        value &= ~(itanium_pair_put(reg, "filter", pair, UINT64_MAX) |
                   itanium_pair_put(reg, "enable", pair, 1));
        value |= itanium_pair_put(reg, "filter", pair, filter) |
                 itanium_pair_put(reg, "enable", pair, filter != FILTER_NONE);
    }
    draft_write(draft, reg, value);
}

int itanium_encode_ranges(struct draft *draft, uint32_t rings, struct tally_error *why)
{
    const struct itanium *own = draft->pmu->own;
    const struct settings *settings = &own->settings;
    int status = settings->irange.end ? write_irange(draft, rings, why) : 0;
    if (status >= 0 && settings->drange.end) {
        draft->drange.start = settings->drange.start;
        draft->drange.end = settings->drange.end;
        status = write_cover(draft, own->dbr, &draft->drange, pairs_for_data(draft), rings, why);
    }
    if (own->data_pairs && (draft->irange.pairs || draft->drange.pairs))
        write_filters(draft);
    return status;
}
