#include "sample/perf_sample.h"

#include "base/error.h"

/* Numbers that the headers of older kernels lack. */
enum {
    BRANCH_COUNTERS = 1 << 19,
};
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    DEEPEST_LBR = 32 /* entries in the largest branch stack that keeps calls */
};

struct sample_parser {
    struct perf_decoder *decoder;
    struct perf_layout *layout;
    struct cursor body;
    bool whole;
    bool exhausted;
    struct tally_sample *sample;
};

static bool has(const struct sample_parser *parser, uint64_t bits)
{
    return parser->layout->attr.sample_type & bits;
}

static void skip_words(struct sample_parser *parser, uint64_t bits)
{
    for (bits &= parser->layout->attr.sample_type; bits; bits &= bits - 1)
        cursor_u64(&parser->body);
}

/* For the fields in which the kernel writes 0 when it does not know. */
static uint64_t optional_word(struct sample_parser *parser, uint64_t bits, uint64_t mask,
                              uint64_t field)
{
    uint64_t value = has(parser, bits) ? cursor_u64(&parser->body) & mask : 0;
    if (value)
        parser->sample->fields |= field;
    return value;
}

static void read_fixed_part(struct sample_parser *parser)
{
    struct tally_sample *sample = parser->sample;
    skip_words(parser, PERF_SAMPLE_IDENTIFIER);
    if (has(parser, PERF_SAMPLE_IP)) {
        sample->address = cursor_u64(&parser->body);
        sample->fields |= TALLY_SAMPLE_ADDRESS;
    }
    if (has(parser, PERF_SAMPLE_TID)) {
        sample->pid = cursor_i32(&parser->body);
        sample->tid = cursor_i32(&parser->body);
        sample->fields |= TALLY_SAMPLE_THREAD;
    }
    if (has(parser, PERF_SAMPLE_TIME)) {
        sample->time = cursor_u64(&parser->body);
        sample->fields |= TALLY_SAMPLE_TIME;
    }
    sample->data_address =
        optional_word(parser, PERF_SAMPLE_ADDR, UINT64_MAX, TALLY_SAMPLE_DATA_ADDRESS);
    skip_words(parser, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    if (has(parser, PERF_SAMPLE_CPU)) {
        sample->cpu = cursor_u32(&parser->body);
        cursor_u32(&parser->body);
        sample->fields |= TALLY_SAMPLE_CPU;
    }
    bool stored = has(parser, PERF_SAMPLE_PERIOD);
    const struct perf_event_attr *attr = &parser->layout->attr;
    sample->period = stored ? cursor_u64(&parser->body) : attr->freq ? 0 : attr->sample_period;
    if (stored || sample->period)
        sample->fields |= TALLY_SAMPLE_PERIOD;
}

static void read_counts(struct sample_parser *parser)
{
    uint64_t format = parser->layout->attr.read_format;
    size_t words = (size_t)1 + !!(format & PERF_FORMAT_ID) + !!(format & COUNTS_HAVE_LOST);
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(&parser->body);
        cursor_take(&parser->body, perf_time_words(format), 8);
    } else {
        words += perf_time_words(format);
    }
    if (parser->whole)
        parser->decoder->counts =
            (struct perf_counts){ cursor_part(&parser->body, count, words * 8), format };
    else
        cursor_take(&parser->body, count, words * 8);
}

static void mark_truncated(struct tally_sample *sample, size_t at)
{
    sample->flags |= TALLY_SAMPLE_TRUNCATED;
    sample->truncated_at = at;
}

/* Beside a copy of the stack, the kernel collects only its own frames. */
static void check_depth_limit(struct sample_parser *parser)
{
    struct tally_sample *sample = parser->sample;
    size_t depth = has(parser, PERF_SAMPLE_STACK_USER) ? sample->kernel_depth : sample->depth;
    if (depth == parser->layout->max_stack)
        mark_truncated(sample, depth);
    else if (depth > parser->layout->max_stack) /* the limit was raised, and not recorded */
        parser->layout->max_stack = SIZE_MAX;
}

/* The kernel marks each change of ring with a number that no code can have as its address. Where
 * callers are missing, tally repeats the mark of user mode, which perf passes over. */
static void read_call_chain(struct sample_parser *parser)
{
    parser->decoder->stored_chain = parser->body.at;
    struct cursor words = cursor_part(&parser->body, cursor_u64(&parser->body), 8);
    if (!parser->whole || parser->decoder->skips_call_chains)
        return;
    if (!array_reserve(&parser->decoder->call_chain, words.left / 8)) {
        parser->exhausted = true;
        return;
    }
    uint64_t *chain = parser->decoder->call_chain.items;
    size_t depth = 0;
    size_t user_from = parser->sample->ring == TALLY_RING_KERNEL ? SIZE_MAX : 0;
    bool in_user = false;
    while (words.left) {
        uint64_t word = cursor_u64(&words);
        if (word < (uint64_t)PERF_CONTEXT_MAX) {
            chain[depth++] = word;
        } else if (word == CONTEXT_USER_DEFERRED) {
            mark_truncated(parser->sample, depth);
            break;
        } else if (word == (uint64_t)PERF_CONTEXT_USER && in_user) {
            mark_truncated(parser->sample, depth);
        } else if (word == (uint64_t)PERF_CONTEXT_USER ||
                   word == (uint64_t)PERF_CONTEXT_GUEST_USER) {
            user_from = depth < user_from ? depth : user_from;
            in_user = true;
        } else if (depth == 0) {
            user_from = SIZE_MAX;
        }
    }
    parser->sample->call_chain = chain;
    parser->sample->depth = depth;
    parser->sample->kernel_depth = user_from < depth ? user_from : depth;
    parser->sample->fields |= TALLY_SAMPLE_CALL_CHAIN;
    check_depth_limit(parser);
}

static void read_raw(struct sample_parser *parser)
{
    struct cursor raw = cursor_part(&parser->body, cursor_u32(&parser->body), 1);
    parser->sample->raw = raw.at;
    parser->sample->raw_size = raw.left;
    parser->sample->fields |= TALLY_SAMPLE_RAW;
}

/* A big-endian compiler lays bit fields out from the top of the word. */
static uint32_t bit_field(uint64_t word, unsigned first, unsigned width, bool swapped)
{
    return (uint32_t)(word >> (swapped ? 64 - first - width : first)) & ((1U << width) - 1);
}

/* In this mode the processor keeps the calls that have not returned: the user's call chain. */
static void take_calls_as_chain(struct sample_parser *parser, const struct tally_branch *calls,
                                size_t count)
{
    struct tally_sample *sample = parser->sample;
    size_t depth = sample->depth > sample->kernel_depth ? sample->kernel_depth + 1 : sample->depth;
    if (!array_reserve(&parser->decoder->call_chain, depth + count)) {
        parser->exhausted = true;
        return;
    }
    uint64_t *chain = parser->decoder->call_chain.items;
    /* Like a return address, the entry must lie past the first byte of its call. */
    for (size_t i = 0; i < count; i++)
        chain[depth++] = calls[i].from + 1;
    sample->call_chain = chain;
    sample->depth = depth;
    sample->fields |= TALLY_SAMPLE_CALL_CHAIN;
    sample->flags &= ~(uint32_t)TALLY_SAMPLE_TRUNCATED;
    if (count == DEEPEST_LBR)
        mark_truncated(sample, depth);
}

static void read_branches(struct sample_parser *parser)
{
    uint64_t count = cursor_u64(&parser->body);
    if (parser->layout->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(&parser->body);
    struct cursor entries = cursor_part(&parser->body, count, 24);
    if (parser->layout->attr.branch_sample_type & BRANCH_COUNTERS)
        cursor_take(&parser->body, count, 8);
    if (!parser->whole)
        return;
    if (!array_reserve(&parser->decoder->branches, entries.left / 24)) {
        parser->exhausted = true;
        return;
    }
    struct tally_branch *branches = parser->decoder->branches.items;
    size_t kept = 0;
    while (entries.left) {
        struct tally_branch branch = { .from = cursor_u64(&entries) };
        branch.to = cursor_u64(&entries);
        uint64_t bits = cursor_u64(&entries);
        if (bit_field(bits, 0, 1, entries.swapped))
            branch.flags = TALLY_BRANCH_MISPREDICTED;
        else if (bit_field(bits, 1, 1, entries.swapped))
            branch.flags = TALLY_BRANCH_PREDICTED;
        branch.cycles = bit_field(bits, 4, 16, entries.swapped);
        /* Slots that the processor has not filled yet are all zero. */
        if (branch.from || branch.to)
            branches[kept++] = branch;
    }
    if (parser->layout->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
        take_calls_as_chain(parser, branches, kept);
        return;
    }
    parser->sample->branches = branches;
    parser->sample->branch_count = kept;
    parser->sample->fields |= TALLY_SAMPLE_BRANCHES;
}

static void read_user_registers(struct sample_parser *parser)
{
    uint64_t abi = cursor_u64(&parser->body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    uint64_t mask = parser->layout->attr.sample_regs_user;
    struct cursor words = cursor_part(&parser->body, (uint64_t)__builtin_popcountll(mask), 8);
    for (size_t i = 0; parser->whole && words.left; i++)
        parser->decoder->registers[i] = cursor_u64(&words);
    parser->sample->user.register_mask = mask;
    parser->sample->user.registers = parser->decoder->registers;
    parser->sample->user.word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    parser->sample->fields |= TALLY_SAMPLE_USER_STATE;
}

static void read_user_stack(struct sample_parser *parser)
{
    struct cursor stack = cursor_part(&parser->body, cursor_u64(&parser->body), 1);
    uint64_t filled = stack.left ? cursor_u64(&parser->body) : 0;
    if (filled > stack.left) {
        parser->body.overrun = true;
    } else if (parser->sample->fields & TALLY_SAMPLE_USER_STATE) {
        parser->sample->user.stack = stack.at;
        parser->sample->user.stack_size = (size_t)filled;
    }
}

static void read_memory_part(struct sample_parser *parser)
{
    struct tally_sample *sample = parser->sample;
    sample->latency = optional_word(parser, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
                                    has(parser, PERF_SAMPLE_WEIGHT) ? UINT64_MAX : UINT32_MAX,
                                    TALLY_SAMPLE_LATENCY);
    if (has(parser, PERF_SAMPLE_DATA_SRC) &&
        perf_data_source(cursor_u64(&parser->body), &sample->data_source))
        sample->fields |= TALLY_SAMPLE_DATA_SOURCE;
    skip_words(parser, PERF_SAMPLE_TRANSACTION);
    if (has(parser, PERF_SAMPLE_REGS_INTR) &&
        cursor_u64(&parser->body) != PERF_SAMPLE_REGS_ABI_NONE)
        cursor_take(&parser->body,
                    (uint64_t)__builtin_popcountll(parser->layout->attr.sample_regs_intr), 8);
    sample->physical_address =
        optional_word(parser, PERF_SAMPLE_PHYS_ADDR, UINT64_MAX, TALLY_SAMPLE_PHYSICAL_ADDRESS);
    skip_words(parser, PERF_SAMPLE_CGROUP);
    sample->page_size =
        optional_word(parser, PERF_SAMPLE_DATA_PAGE_SIZE, UINT64_MAX, TALLY_SAMPLE_PAGE_SIZE);
}

/* The parts of a sample, in the order in which the kernel writes them. */
static const struct {
    uint64_t bits;
    void (*read)(struct sample_parser *parser);
    const char *name;
} parts[] = {
    { UINT64_MAX, read_fixed_part, "fixed fields" },
    { PERF_SAMPLE_READ, read_counts, "counter values" },
    { PERF_SAMPLE_CALLCHAIN, read_call_chain, "call chain" },
    { PERF_SAMPLE_RAW, read_raw, "raw data" },
    { PERF_SAMPLE_BRANCH_STACK, read_branches, "branch history" },
    { PERF_SAMPLE_REGS_USER, read_user_registers, "registers" },
    { PERF_SAMPLE_STACK_USER, read_user_stack, "copy of the stack" },
    { PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
          PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE,
      read_memory_part, "memory fields" },
};

int perf_sample_read(struct perf_decoder *decoder, struct perf_layout *layout, struct cursor body,
                     bool whole, struct tally_sample *sample, struct tally_error *why)
{
    struct sample_parser parser = { decoder, layout, body, whole, false, sample };
    if (whole)
        decoder->counts.values.left = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!has(&parser, parts[i].bits))
            continue;
        parts[i].read(&parser);
        if (parser.body.overrun)
            return fail(why, TALLY_E_DAMAGED, "a sample of %zu bytes is too short for its %s",
                        body.left + sizeof(struct perf_event_header), parts[i].name);
    }
    return parser.exhausted ? fail_memory(why) : 0;
}
