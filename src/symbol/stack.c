/* Puts a sample's address, its call chain and its unwound callers together. */
#include "symbol/binary.h"

/* The first address of a ring is where that ring was interrupted; the rest are return addresses,
 * which may already belong to the next line or function. */
static void push_chain(struct tally_symbols *symbols, const struct space *space,
                       const uint64_t *chain, size_t from, size_t to, bool with_first)
{
    if (from < to && with_first)
        symbols_push_site(symbols, symbols_site(symbols, space, chain[from]));
    for (size_t i = from + 1; i < to && chain[i]; i++) {
        struct site *site = symbols_site(symbols, space, chain[i] - 1);
        /* Code without frame pointers leaves runs of numbers that are no addresses. */
        if (site != &symbols->no_site || symbols->stack.items[symbols->stack.count - 1] != site)
            symbols_push_site(symbols, site);
    }
}

/* Whether the chain's first address only repeats the sample's own, or its later interrupt. */
static bool repeats_sample(const struct tally_sample *sample, size_t first)
{
    return first < sample->depth &&
           (sample->call_chain[first] == sample->address || sample->flags & TALLY_SAMPLE_EXACT);
}

void symbols_stack(struct tally_symbols *symbols, const struct thread *thread,
                   const struct tally_sample *sample)
{
    symbols->stack.count = 0;
    symbols_push_site(symbols, symbols_sample_site(symbols, thread, sample));
    if (sample->flags & TALLY_SAMPLE_GUEST)
        return;

    bool in_user = sample->ring == TALLY_RING_USER;
    size_t user_from = sample->kernel_depth;
    if (!in_user)
        push_chain(symbols, symbols->kernel.space, sample->call_chain, 0, user_from,
                   !repeats_sample(sample, 0));
    if (sample->user.stack_size)
        unwind_callers(symbols, thread->process->space, &sample->user, !in_user);
    else
        push_chain(symbols, thread->process->space, sample->call_chain, user_from, sample->depth,
                   !in_user || !repeats_sample(sample, user_from));
}

size_t symbols_unwind(struct tally_symbols *symbols, const struct tally_sample *sample,
                      const uint64_t **chain)
{
    symbols->stack.count = 0;
    unwind_callers(symbols, symbols_thread(symbols, sample)->process->space, &sample->user, true);
    *chain = symbols->unwound.items;
    for (size_t i = 0; i < symbols->stack.count; i++) {
        const struct binary *binary = symbols->stack.items[i]->binary;
        if (binary->kind == BINARY_FILE && !binary->image)
            return 0;
    }
    return symbols->unwound.count;
}
