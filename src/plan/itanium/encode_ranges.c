/* Writes the address ranges to the pairs of debug registers that filter the events of a pass. */
#include "plan/itanium/itanium.h"
#include "plan/pass.h"

#include <inttypes.h>

enum {
    ALL_PAIRS = 0xf,
    EVEN_PAIRS = 0x5 /* those that matcher 0 serves */
};

/* Groups of pairs. The pairs of each group must together cover the whole instruction range. */
struct pair_groups {
    uint32_t members[PAIR_COUNT];
    size_t count;
    uint32_t counted; /* by the events that count instructions by pair */
    bool retired_only;
    bool any_tagged;
};

static struct pair_groups group_pairs(const struct pass *pass)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    if (!ia64->data_pairs)
        return (struct pair_groups){ .members = { ALL_PAIRS }, .count = 1 };

    struct pair_groups groups = { 0 };
    uint32_t alone = 0;
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct itanium_event *traits = traits_of(pass->pmu, pass->specs[i].event);
        *(traits->retired ? &groups.counted : &alone) |= traits->pairs;
        groups.any_tagged |= traits->tagged;
    }
    groups.retired_only = !alone;
    EACH_BIT (pair, alone)
        groups.members[groups.count++] = BIT32(pair);

    /* Counts can be added only if the same opcode matcher filters them. */
    const struct opcode_matcher *matchers = ia64->settings.matchers;
    uint32_t first = groups.counted & (matchers[0].on || matchers[1].on ? EVEN_PAIRS : ALL_PAIRS);
    const uint32_t sums[] = { first, groups.counted & ~first };
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (sums[i] && !(sums[i] & alone))
            groups.members[groups.count++] = sums[i];
    return groups;
}

static void write_pair(struct pass *pass, const struct reg *file, int pair, uint64_t address,
                       uint64_t mask, uint32_t rings)
{
    const struct reg *block = &file[2 * pair + 1];
    pass_write(pass, &file[2 * pair], address);
    pass_write(pass, block,
               field_put(block->layout, "mask", mask) |
                   field_put(block->layout, "plm", plm_of(rings)));
}

/* A range may be covered once for each group of pairs. `shown` gets the largest slack. */
static int write_cover(struct pass *pass, const struct reg *file, struct tally_range_cover *shown,
                       uint32_t pairs, uint32_t rings, struct tally_error *why)
{
    struct range_cover cover;
    if (!cover_find(&cover, shown->start, shown->end - 1, bits_count(pairs)))
        return fail(why, TALLY_E_LIMIT,
                    "the range 0x%" PRIx64 "-0x%" PRIx64 " is too wide: these events can use %u "
                    "of the register pairs, and a pair stays within 2^%d aligned bytes",
                    shown->start, shown->end, bits_count(pairs), BLOCK_BITS_MOST);
    int pair = -1;
    for (const struct address_block *block = cover.blocks; block < cover.blocks + cover.count;
         block++) {
        pair = bits_next(pairs, pair);
        write_pair(pass, file, pair, block->start, ~bits_below(block->bits), rings);
        shown->pairs |= BIT32(pair & (PAIR_COUNT - 1));
    }
    if (cover.before + cover.after > shown->slack_before + shown->slack_after) {
        shown->slack_before = cover.before;
        shown->slack_after = cover.after;
    }
    return 0;
}

bool itanium_fits_fine_mode(const struct itanium *ia64, const struct itanium_range *range)
{
    return (range->start ^ range->end) < ia64->fine_page;
}

static void write_bounds(struct pass *pass, uint32_t group, uint32_t rings)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    struct tally_range_cover *shown = &pass->irange;
    int pair = group & BIT(0) ? 0 : 1;
    uint64_t first = shown->start & ~(uint64_t)(FINE_BYTES - 1);
    uint64_t last_bundle = (shown->end - BUNDLE_BYTES) | BUNDLE_BYTES;
    uint64_t mask = (uint32_t) ~(ia64->fine_page - 1);
    write_pair(pass, ia64->ibr, pair, first, mask, rings);
    write_pair(pass, ia64->ibr, pair + FINE_PAIRS, last_bundle, mask, rings);
    shown->pairs |= BIT32(pair) | BIT32(pair + FINE_PAIRS);
    shown->slack_before = shown->start - first;
    shown->slack_after = last_bundle + BUNDLE_BYTES - shown->end;
}

/* The pairs that events can count. In fine mode, that leaves out those with the upper bounds. */
static uint32_t seen_pairs(const struct tally_range_cover *irange)
{
    return irange->fine ? irange->pairs & (uint32_t)bits_below(FINE_PAIRS) : irange->pairs;
}

bool itanium_misses_range(const struct itanium_event *traits,
                          const struct tally_range_cover *irange)
{
    return traits->retired && !(traits->pairs & seen_pairs(irange));
}

static const char *event_for_pair(const struct tally_pmu *pmu, int pair)
{
    const struct pmu_event *event = pmu->events;
    while (!traits_of(pmu, event)->tagged || !(traits_of(pmu, event)->pairs & BIT(pair)))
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

static void warn_of_tighter_cover(struct pass *pass, uint32_t counted)
{
    const struct tally_range_cover *shown = &pass->irange;
    uint64_t slack = shown->slack_before + shown->slack_after;
    struct range_cover best;
    if (!cover_find(&best, shown->start, shown->end - 1, PAIR_COUNT) ||
        best.before + best.after >= slack || counted == ALL_PAIRS)
        return;
    struct words names = { 0 };
    size_t index = 0;
    EACH_BIT (pair, ALL_PAIRS & ~counted)
        words_item(&names, event_for_pair(pass->pmu, pair), index++,
                   PAIR_COUNT - bits_count(counted), "and");
    warnings_add(
        pass->warnings,
        "the range does without the IBR pairs that no tagged event counts; with %s as well, the "
        "sum would have %" PRIu64 " bytes of slack instead of %" PRIu64,
        names.text, best.before + best.after, slack);
}

static void warn_of_pairs(struct pass *pass, const struct pair_groups *groups)
{
    const struct tally_range_cover *shown = &pass->irange;
    const struct opcode_matcher *matchers = itanium_of(pass->pmu)->settings.matchers;
    for (size_t i = 0; i < pass->requests.count; i++)
        if (itanium_misses_range(traits_of(pass->pmu, pass->specs[i].event), shown))
            warnings_add(
                pass->warnings,
                "%s counts a pair that holds no part of the range; leave it out of the sum",
                pass->specs[i].event->name);
    if (groups->any_tagged)
        itanium_warn_of_uncounted(pass->warnings, pass->pmu, seen_pairs(shown), groups->counted);
    if (groups->retired_only && !shown->fine && !matchers[0].on && !matchers[1].on)
        warn_of_tighter_cover(pass, groups->counted);
    if (shown->inverted && bits_count(seen_pairs(shown)) > groups->count)
        warnings_add(pass->warnings,
                     "each pair is inverted by itself, so the tagged events overlap and "
                     "their sum is not the count outside the range");
}

static int write_irange(struct pass *pass, uint32_t rings, struct tally_error *why)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    struct tally_range_cover *shown = &pass->irange;
    *shown = (struct tally_range_cover){
        .start = settings->irange.start,
        .end = settings->irange.end,
        .fine = !settings->nofine && itanium_fits_fine_mode(ia64, &settings->irange),
        .inverted = settings->invert,
    };
    struct pair_groups groups = group_pairs(pass);
    for (size_t i = 0; i < groups.count; i++)
        shown->fine &= (groups.members[i] & bits_below(FINE_PAIRS)) != 0;
    for (size_t i = 0; i < groups.count; i++) {
        if (shown->fine)
            write_bounds(pass, groups.members[i], rings);
        else if (write_cover(pass, ia64->ibr, shown, groups.members[i], rings, why) < 0)
            return TALLY_E_LIMIT;
    }

    uint64_t value =
        ia64->code_pairs->reset | field_put(ia64->code_pairs->layout, "fine", shown->fine);
    EACH_BIT (pair, shown->pairs)
        value &= ~itanium_pair_put(ia64->code_pairs, "ignore", pair, 1);
    pass_write(pass, ia64->code_pairs, value);
    warn_of_pairs(pass, &groups);
    return 0;
}

/* A DBR pair is combined only with the IBR pair and the matcher of its own number. A block on any
 * other pair would let accesses from all instructions through. */
static uint32_t pairs_for_data(const struct pass *pass)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    if (ia64->data_pairs && pass->irange.pairs)
        return seen_pairs(&pass->irange);
    return ia64->data_pairs && ia64->settings.matchers[0].on ? EVEN_PAIRS : ALL_PAIRS;
}

static void write_filters(struct pass *pass)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    const struct reg *reg = ia64->data_pairs;
    uint64_t value = reg->reset;
    for (int pair = 0; pair < PAIR_COUNT; pair++) {
        bool code = seen_pairs(&pass->irange) & BIT(pair);
        enum pair_filter filter = code ? FILTER_CODE : FILTER_NONE;
        if (pass->drange.pairs & BIT(pair))
            filter = code || ia64->settings.matchers[0].on ? FILTER_BOTH : FILTER_DATA;
        value &= ~(itanium_pair_put(reg, "filter", pair, UINT64_MAX) |
                   itanium_pair_put(reg, "enable", pair, 1));
        value |= itanium_pair_put(reg, "filter", pair, filter) |
                 itanium_pair_put(reg, "enable", pair, filter != FILTER_NONE);
    }
    pass_write(pass, reg, value);
}

int itanium_encode_ranges(struct pass *pass, uint32_t rings, struct tally_error *why)
{
    const struct itanium *ia64 = pass->pmu->family_data;
    const struct itanium_settings *settings = &ia64->settings;
    int status = settings->irange.end ? write_irange(pass, rings, why) : 0;
    if (status >= 0 && settings->drange.end) {
        pass->drange.start = settings->drange.start;
        pass->drange.end = settings->drange.end;
        status = write_cover(pass, ia64->dbr, &pass->drange, pairs_for_data(pass), rings, why);
    }
    if (ia64->data_pairs && (pass->irange.pairs || pass->drange.pairs))
        write_filters(pass);
    return status;
}
