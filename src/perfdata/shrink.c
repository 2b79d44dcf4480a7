/* The parts of a sample, in order: fixed fields, call chain, raw data, branches, register ABI,
 * registers, the room for the stack, the stack, how much of that room is filled, and the rest. */
#include "perfdata/shrink.h"

enum {
    WORD = sizeof(uint64_t)
};

static uint64_t word_at(const char *place)
{
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

static void put_span(struct bytes *bytes, const void *from, const void *to)
{
    bytes_put(bytes, from, (size_t)((const char *)to - (const char *)from));
}

/* Adds the parts from the room onwards. With no room, there is no word for what is filled. */
static void put_tail(struct bytes *bytes, const struct perf_event_header *record, const char *stack,
                     size_t filled)
{
    uint64_t room = word_at(stack - WORD);
    size_t kept = (filled + WORD - 1) / WORD * WORD;
    bytes_put_u64(bytes, kept);
    bytes_put(bytes, stack, kept);
    if (kept)
        bytes_put_u64(bytes, filled);
    put_span(bytes, stack + room + (room ? WORD : 0), (const char *)record + record->size);
}

void put_trimmed(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user)
{
    size_t start = bytes->data.count;
    put_span(bytes, record, (const char *)user->stack - WORD);
    put_tail(bytes, record, user->stack, user->stack_size);
    bytes_end_record(bytes, start);
}

void put_unwound(struct bytes *bytes, const struct perf_event_header *record,
                 const struct tally_user_state *user, const void *stored_chain,
                 const struct tally_sample *unwound)
{
    const char *length = stored_chain;
    const char *chain_end = length + WORD + WORD * word_at(length);
    const char *abi =
        (const char *)user->stack - WORD * (2 + __builtin_popcountll(user->register_mask));
    bool truncated = unwound->flags & TALLY_SAMPLE_TRUNCATED;
    size_t start = bytes->data.count;
    put_span(bytes, record, length);
    bytes_put_u64(bytes, word_at(length) + 1 + unwound->depth + truncated);
    put_span(bytes, length + WORD, chain_end);
    bytes_put_u64(bytes, PERF_CONTEXT_USER);
    bytes_put(bytes, unwound->call_chain, WORD * unwound->depth);
    if (truncated)
        bytes_put_u64(bytes, PERF_CONTEXT_USER);
    put_span(bytes, chain_end, abi);
    bytes_put_u64(bytes, PERF_SAMPLE_REGS_ABI_NONE);
    put_tail(bytes, record, user->stack, 0);
    if (!bytes_end_record(bytes, start))
        put_trimmed(bytes, record, user);
}
