#include "plan/itanium/range.h"

#include "base/bits.h"
#include "base/text.h"
#include "base/words.h"

#include <string.h>

int itanium_range_parse(struct itanium_range *range, const char *setting, const char *value,
                        struct tally_error *why)
{
    *range = (struct itanium_range){ 0 };
    if (text_equal(value, "none"))
        return 0;
    struct words text = words_of("%s", value);
    char *end = text.text;
    if (!text_to_word(text_trim(strsep(&end, "-")), &range->start) || !end ||
        !text_to_word(text_trim(end), &range->end))
        return fail(why, TALLY_E_INVALID,
                    "%s takes START-END, as in 0x4000-0x4800, or none; not '%.100s'", setting,
                    value);
    if (range->start >= range->end)
        return fail(why, TALLY_E_INVALID,
                    "%s %s is empty: END is the first address past the range, and must lie above "
                    "START",
                    setting, value);
    return 0;
}

static bool is_better(const struct range_cover *a, const struct range_cover *b)
{
    uint64_t slack_a = a->before + a->after;
    uint64_t slack_b = b->before + b->after;
    return slack_a < slack_b || (slack_a == slack_b && a->count < b->count);
}

/* A block either holds the whole range or lies in one half of the smallest block that does. So the
 * best cover is that block, or the best covers of the two halves under some split of the blocks. */
bool cover_find(struct range_cover *cover, uint64_t first, uint64_t last, unsigned most)
{
    unsigned bits = first == last ? 0 : 64 - (unsigned)__builtin_clzll(first ^ last);
    uint64_t inside = bits_below(bits);
    *cover = (struct range_cover){ .blocks = { { first & ~inside, bits } },
                                   .count = 1,
                                   .before = first & inside,
                                   .after = ~last & inside };
    bool found = bits <= BLOCK_BITS_MOST;
    if (found && !cover->before && !cover->after)
        return true;

    uint64_t middle = last & ~(inside >> 1);
    for (unsigned share = 1; share < most; share++) {
        struct range_cover both;
        struct range_cover upper;
        if (!cover_find(&both, first, middle - 1, share) ||
            !cover_find(&upper, middle, last, most - share))
            continue;
        for (unsigned i = 0; i < upper.count; i++)
            both.blocks[both.count++] = upper.blocks[i];
        both.after = upper.after;
        if (!found || is_better(&both, cover))
            *cover = both;
        found = true;
    }
    return found;
}
