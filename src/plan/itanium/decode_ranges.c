/* Reads the address ranges back from the debug registers. */
#include "plan/decoder.h"
#include "plan/itanium/itanium.h"

#include <inttypes.h>

struct address_span {
    uint64_t first;
    uint64_t last; /* inclusive */
};

static uint64_t value_of(const struct register_decoder *decoder, const struct reg *reg)
{
    return decoder->values[reg->index];
}

/* A pair that is enabled in no ring selects nothing. */
static uint32_t pairs_with_rings(const struct register_decoder *decoder, const struct reg *file)
{
    uint32_t pairs = 0;
    for (int pair = 0; pair < PAIR_COUNT; pair++)
        if (field_get(file[1].layout, "plm", value_of(decoder, &file[2 * pair + 1])))
            pairs |= BIT32(pair);
    return pairs;
}

static struct address_span block_of(struct register_decoder *decoder, const struct reg *file,
                                    int pair)
{
    const struct reg *block = &file[2 * pair + 1];
    uint64_t free_bits = field_get(block->layout, "mask", ~value_of(decoder, block));
    if (free_bits & (free_bits + 1))
        warnings_add(&decoder->warnings,
                     "the mask in %s has gaps, so it selects only parts of the range", block->name);
    uint64_t address = value_of(decoder, &file[2 * pair]);
    return (struct address_span){ address & ~free_bits, address | free_bits };
}

static struct address_span bounds_of(const struct register_decoder *decoder, const struct reg *file,
                                     int pair)
{
    return (struct address_span){ value_of(decoder, &file[2 * pair]) & ~(uint64_t)(FINE_BYTES - 1),
                                  value_of(decoder, &file[2 * (pair + FINE_PAIRS)]) |
                                      (FINE_BYTES - 1) };
}

static struct itanium_range join(struct register_decoder *decoder, const struct reg *file,
                                 uint32_t pairs, bool fine)
{
    struct address_span spans[PAIR_COUNT];
    size_t count = 0;
    EACH_BIT (pair, pairs) {
        struct address_span span =
            fine ? bounds_of(decoder, file, pair) : block_of(decoder, file, pair);
        if (span.first > span.last) {
            warnings_add(&decoder->warnings, "the lower bound in %s lies above its upper bound",
                         file[2 * pair].name);
            continue;
        }
        size_t at = count++;
        for (; at && spans[at - 1].first > span.first; at--)
            spans[at] = spans[at - 1];
        spans[at] = span;
    }
    if (!count)
        return (struct itanium_range){ 0 };

    struct address_span all = spans[0];
    for (size_t i = 1; i < count; i++) {
        if (spans[i].first > all.last && spans[i].first - all.last > 1)
            warnings_add(&decoder->warnings,
                         "the blocks leave out 0x%" PRIx64 "-0x%" PRIx64
                         ", which the range includes",
                         all.last + 1, spans[i].first);
        all.last = spans[i].last > all.last ? spans[i].last : all.last;
    }
    /* No exclusive end can name the top of memory. */
    return (struct itanium_range){ all.first, all.last + (all.last != UINT64_MAX) };
}

static uint32_t decode_irange(struct register_decoder *decoder, struct itanium_settings *settings)
{
    const struct itanium *ia64 = decoder->pmu->family_data;
    const struct reg *gate = ia64->masks[0];
    uint64_t switches = value_of(decoder, ia64->code_pairs);
    if (field_get(ia64->code_pairs->layout, "tag_all", switches) ||
        field_get(gate->layout, "ig_ad", value_of(decoder, gate)))
        return 0;
    uint32_t pairs = pairs_with_rings(decoder, ia64->ibr);
    for (int pair = 0; pair < PAIR_COUNT; pair++)
        if (itanium_pair_get(ia64->code_pairs, "ignore", pair, switches))
            pairs &= ~BIT32(pair);
    bool fine = field_get(ia64->code_pairs->layout, "fine", switches);
    if (fine)
        pairs &= (uint32_t)bits_below(FINE_PAIRS);

    struct itanium_range *range = &settings->irange;
    *range = join(decoder, ia64->ibr, pairs, fine);
    range->start -= range->start % BUNDLE_BYTES;
    range->end -= range->end % BUNDLE_BYTES;
    if (range->start >= range->end) {
        *range = (struct itanium_range){ 0 };
        return 0;
    }
    settings->invert = field_get(gate->layout, "inv", value_of(decoder, gate));
    settings->nofine = !fine && itanium_fits_fine_mode(ia64, range);
    return pairs;
}

static void decode_drange(struct register_decoder *decoder, struct itanium_settings *settings)
{
    const struct itanium *ia64 = decoder->pmu->family_data;
    const struct reg *dear = ia64->units[UNIT_DEAR];
    const struct reg *filters = ia64->data_pairs;
    if (field_get(dear->layout, "any_address", value_of(decoder, dear)))
        return;
    uint32_t pairs = pairs_with_rings(decoder, ia64->dbr);
    for (int pair = 0; filters && decoder->given[filters->index] && pair < PAIR_COUNT; pair++) {
        uint64_t filter = itanium_pair_get(filters, "filter", pair, value_of(decoder, filters));
        if (!itanium_pair_get(filters, "enable", pair, value_of(decoder, filters)) ||
            (filter != FILTER_DATA && filter != FILTER_BOTH))
            pairs &= ~BIT32(pair);
    }
    settings->drange = join(decoder, ia64->dbr, pairs, false);
}

uint32_t itanium_decode_ranges(struct register_decoder *decoder, struct itanium_settings *settings)
{
    decode_drange(decoder, settings);
    return decode_irange(decoder, settings);
}
