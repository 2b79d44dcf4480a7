/* Puts a sample's address, its call chain and its unwound callers together. */
#include "symbol/binary.h"

/* The first address of a ring is where that ring was interrupted; the rest are return addresses,
 * which may already belong to the next line or function. Returns whether callers are missing. */
static bool push_chain(struct tally_symbols *symbols, const struct space *space,
                       const struct tally_sample *sample, size_t from, size_t to, bool with_first)
{
    const uint64_t *chain = sample->call_chain;
    size_t gap = sample->flags & TALLY_SAMPLE_TRUNCATED ? sample->truncated_at : SIZE_MAX;
    size_t i = from;
    for (; i < to && (i == from || chain[i]); i++) {
        struct site *site = symbols_site(symbols, space, chain[i] - (i > from));
        if (i > from && !site->is_code)
            site = &symbols->unknown.site;
        /* Code without frame pointers leaves runs of numbers that are no return addresses. */
        bool repeats_unknown = site == &symbols->unknown.site &&
                               symbols->stack.items[symbols->stack.count - 1] == site;
        if (i == from ? with_first : !repeats_unknown)
            symbols_push_site(symbols, site);
        if (i + 1 == gap)
            symbols_push_site(symbols, &symbols->truncated.site);
    }
    return gap > from && gap <= i;
}

/* Whether the chain's first address only repeats the sample's own, or its later interrupt. */
static bool repeats_sample(const struct tally_sample *sample, size_t first)
{
    return first < sample->depth &&
           (sample->call_chain[first] == sample->address || sample->flags & TALLY_SAMPLE_EXACT);
}

enum unwind_end symbols_stack(struct tally_symbols *symbols, const struct sampled_thread *thread,
                              const struct tally_sample *sample)
{
    symbols->stack.count = 0;
    /* The callees that an exact call graph did not keep. */
    if (sample->flags & TALLY_SAMPLE_IN_CALLEES)
        symbols_push_site(symbols, &symbols->truncated.site);
    symbols_push_site(symbols, symbols_sample_site(symbols, thread, sample));
    if (sample->flags & TALLY_SAMPLE_GUEST)
        return UNWIND_COMPLETE;

    bool in_user = sample->ring == TALLY_RING_USER;
    size_t user_from = sample->kernel_depth;
    const struct space *space = thread->process->space;
    bool truncated = !in_user && push_chain(symbols, symbols->kernel.space, sample, 0, user_from,
                                            !repeats_sample(sample, 0));
    if (sample->user.stack && (sample->user.stack_size || sample->depth == user_from)) {
        enum unwind_end end = unwind_callers(symbols, space, sample, !in_user);
        if (end != UNWIND_COMPLETE) {
            symbols_push_site(symbols, &symbols->truncated.site);
            return end;
        }
    } else {
        truncated |= push_chain(symbols, space, sample, user_from, sample->depth,
                                !in_user || !repeats_sample(sample, user_from));
    }
    return truncated ? UNWIND_FAILED : UNWIND_COMPLETE;
}

enum unwind_end symbols_unwind(struct tally_symbols *symbols, const struct tally_sample *sample,
                               struct tally_sample *unwound)
{
    symbols->stack.count = 0;
    const struct space *space = symbols_thread(symbols, sample)->process->space;
    enum unwind_end end = unwind_callers(symbols, space, sample, true);
    *unwound = (struct tally_sample){ .flags = end == UNWIND_COMPLETE ? 0 : TALLY_SAMPLE_TRUNCATED,
                                      .call_chain = symbols->unwound.items,
                                      .depth = symbols->unwound.count };
    for (size_t i = 0; i < symbols->stack.count; i++) {
        const struct binary *binary = symbols->stack.items[i]->binary;
        if (binary->kind == BINARY_FILE && !binary->image && !binary->is_not_elf)
            return UNWIND_IMPOSSIBLE;
    }
    return symbols_exhausted(symbols) ? UNWIND_IMPOSSIBLE : end;
}
