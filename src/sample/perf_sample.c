#include "sample/perf_sample.h"

#include "base/error.h"

/* Numbers that the headers of older kernels lack. */
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
};
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct parse {
    struct perf_decoder *decoder;
    const struct perf_layout *layout;
    struct cursor body;
    bool whole;
    bool exhausted;
    struct tally_sample *sample;
};

static bool has(const struct parse *parse, uint64_t bits)
{
    return parse->layout->sample_type & bits;
}

static void skip_words(struct parse *parse, uint64_t bits)
{
    for (bits &= parse->layout->sample_type; bits; bits &= bits - 1)
        cursor_u64(&parse->body);
}

/* For the fields in which the kernel writes 0 when it does not know. */
static uint64_t optional_word(struct parse *parse, uint64_t bits, uint64_t mask, uint64_t field)
{
    uint64_t value = has(parse, bits) ? cursor_u64(&parse->body) & mask : 0;
    if (value)
        parse->sample->fields |= field;
    return value;
}

static void read_fixed_part(struct parse *parse)
{
    struct tally_sample *sample = parse->sample;
    skip_words(parse, PERF_SAMPLE_IDENTIFIER);
    if (has(parse, PERF_SAMPLE_IP)) {
        sample->address = cursor_u64(&parse->body);
        sample->fields |= TALLY_SAMPLE_ADDRESS;
    }
    if (has(parse, PERF_SAMPLE_TID)) {
        sample->pid = cursor_i32(&parse->body);
        sample->tid = cursor_i32(&parse->body);
        sample->fields |= TALLY_SAMPLE_THREAD;
    }
    if (has(parse, PERF_SAMPLE_TIME)) {
        sample->time = cursor_u64(&parse->body);
        sample->fields |= TALLY_SAMPLE_TIME;
    }
    sample->data_address =
        optional_word(parse, PERF_SAMPLE_ADDR, UINT64_MAX, TALLY_SAMPLE_DATA_ADDRESS);
    skip_words(parse, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    if (has(parse, PERF_SAMPLE_CPU)) {
        sample->cpu = cursor_u32(&parse->body);
        cursor_u32(&parse->body);
        sample->fields |= TALLY_SAMPLE_CPU;
    }
    bool stored = has(parse, PERF_SAMPLE_PERIOD);
    sample->period = stored ? cursor_u64(&parse->body) : parse->layout->fixed_period;
    if (stored || sample->period)
        sample->fields |= TALLY_SAMPLE_PERIOD;
}

static size_t time_words(uint64_t format)
{
    return (size_t) !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static void read_counts(struct parse *parse)
{
    uint64_t format = parse->layout->read_format;
    size_t words = (size_t)1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(&parse->body);
        cursor_take(&parse->body, time_words(format), 8);
    } else {
        words += time_words(format);
    }
    if (parse->whole)
        parse->decoder->counts =
            (struct perf_counts){ cursor_part(&parse->body, count, words * 8), format };
    else
        cursor_take(&parse->body, count, words * 8);
}

bool perf_counts_next(struct perf_counts *counts, uint64_t *value, uint64_t *id)
{
    if (!counts->values.left)
        return false;
    *value = cursor_u64(&counts->values);
    if (!(counts->read_format & PERF_FORMAT_GROUP))
        cursor_take(&counts->values, time_words(counts->read_format), 8);
    *id = counts->read_format & PERF_FORMAT_ID ? cursor_u64(&counts->values) : 0;
    if (counts->read_format & FORMAT_LOST)
        cursor_u64(&counts->values);
    return true;
}

/* The kernel marks the changes of ring with numbers that no code can have as its address. */
static void read_call_chain(struct parse *parse)
{
    struct cursor words = cursor_part(&parse->body, cursor_u64(&parse->body), 8);
    if (!parse->whole || parse->decoder->skips_call_chains)
        return;
    if (!array_reserve(&parse->decoder->call_chain, words.left / 8)) {
        parse->exhausted = true;
        return;
    }
    uint64_t *chain = parse->decoder->call_chain.items;
    size_t depth = 0;
    size_t user_from = parse->sample->ring == TALLY_RING_KERNEL ? SIZE_MAX : 0;
    while (words.left) {
        uint64_t word = cursor_u64(&words);
        if (word < (uint64_t)PERF_CONTEXT_MAX)
            chain[depth++] = word;
        else if (word == CONTEXT_USER_DEFERRED)
            break;
        else if (word == (uint64_t)PERF_CONTEXT_USER || word == (uint64_t)PERF_CONTEXT_GUEST_USER)
            user_from = depth < user_from ? depth : user_from;
        else if (depth == 0)
            user_from = SIZE_MAX;
    }
    parse->sample->call_chain = chain;
    parse->sample->depth = depth;
    parse->sample->kernel_depth = user_from < depth ? user_from : depth;
    parse->sample->fields |= TALLY_SAMPLE_CALL_CHAIN;
}

static void read_raw(struct parse *parse)
{
    struct cursor raw = cursor_part(&parse->body, cursor_u32(&parse->body), 1);
    parse->sample->raw = raw.at;
    parse->sample->raw_size = raw.left;
    parse->sample->fields |= TALLY_SAMPLE_RAW;
}

/* A big-endian compiler lays bit fields out from the top of the word. */
static uint32_t bit_field(uint64_t word, unsigned first, unsigned width, bool swapped)
{
    return (uint32_t)(word >> (swapped ? 64 - first - width : first)) & ((1U << width) - 1);
}

/* In this mode the processor keeps the calls that have not returned: the user's call chain. */
static void take_calls_as_chain(struct parse *parse, const struct tally_branch *calls, size_t count)
{
    struct tally_sample *sample = parse->sample;
    size_t depth = sample->depth > sample->kernel_depth ? sample->kernel_depth + 1 : sample->depth;
    if (!array_reserve(&parse->decoder->call_chain, depth + count)) {
        parse->exhausted = true;
        return;
    }
    uint64_t *chain = parse->decoder->call_chain.items;
    /* Like a return address, the next byte lies just behind the start of the call. */
    for (size_t i = 0; i < count; i++)
        chain[depth++] = calls[i].from + 1;
    sample->call_chain = chain;
    sample->depth = depth;
    sample->fields |= TALLY_SAMPLE_CALL_CHAIN;
}

static void read_branches(struct parse *parse)
{
    uint64_t count = cursor_u64(&parse->body);
    if (parse->layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(&parse->body);
    struct cursor entries = cursor_part(&parse->body, count, 24);
    if (parse->layout->branch_sample_type & BRANCH_COUNTERS)
        cursor_take(&parse->body, count, 8);
    if (!parse->whole)
        return;
    if (!array_reserve(&parse->decoder->branches, entries.left / 24)) {
        parse->exhausted = true;
        return;
    }
    struct tally_branch *branches = parse->decoder->branches.items;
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
    if (parse->layout->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) {
        take_calls_as_chain(parse, branches, kept);
        return;
    }
    parse->sample->branches = branches;
    parse->sample->branch_count = kept;
    parse->sample->fields |= TALLY_SAMPLE_BRANCHES;
}

static void read_user_registers(struct parse *parse)
{
    uint64_t abi = cursor_u64(&parse->body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    uint64_t mask = parse->layout->user_registers;
    struct cursor words = cursor_part(&parse->body, (uint64_t)__builtin_popcountll(mask), 8);
    for (size_t i = 0; parse->whole && words.left; i++)
        parse->decoder->registers[i] = cursor_u64(&words);
    parse->sample->user.register_mask = mask;
    parse->sample->user.registers = parse->decoder->registers;
    parse->sample->user.word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    parse->sample->fields |= TALLY_SAMPLE_USER_STATE;
}

static void read_user_stack(struct parse *parse)
{
    struct cursor stack = cursor_part(&parse->body, cursor_u64(&parse->body), 1);
    uint64_t filled = stack.left ? cursor_u64(&parse->body) : 0;
    if (filled > stack.left) {
        parse->body.overrun = true;
    } else if (parse->sample->fields & TALLY_SAMPLE_USER_STATE) {
        parse->sample->user.stack = stack.at;
        parse->sample->user.stack_size = (size_t)filled;
    }
}

static void read_memory_part(struct parse *parse)
{
    struct tally_sample *sample = parse->sample;
    sample->latency = optional_word(parse, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
                                    has(parse, PERF_SAMPLE_WEIGHT) ? UINT64_MAX : UINT32_MAX,
                                    TALLY_SAMPLE_LATENCY);
    if (has(parse, PERF_SAMPLE_DATA_SRC) &&
        perf_data_source(cursor_u64(&parse->body), &sample->data_source))
        sample->fields |= TALLY_SAMPLE_DATA_SOURCE;
    skip_words(parse, PERF_SAMPLE_TRANSACTION);
    if (has(parse, PERF_SAMPLE_REGS_INTR) && cursor_u64(&parse->body) != PERF_SAMPLE_REGS_ABI_NONE)
        cursor_take(&parse->body,
                    (uint64_t)__builtin_popcountll(parse->layout->interrupt_registers), 8);
    sample->physical_address =
        optional_word(parse, PERF_SAMPLE_PHYS_ADDR, UINT64_MAX, TALLY_SAMPLE_PHYSICAL_ADDRESS);
    skip_words(parse, PERF_SAMPLE_CGROUP);
    sample->page_size =
        optional_word(parse, PERF_SAMPLE_DATA_PAGE_SIZE, UINT64_MAX, TALLY_SAMPLE_PAGE_SIZE);
}

/* The parts of a sample, in the order in which the kernel writes them. */
static const struct part {
    uint64_t bits;
    void (*read)(struct parse *parse);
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

int perf_sample_read(struct perf_decoder *decoder, const struct perf_layout *layout,
                     struct cursor body, bool whole, struct tally_sample *sample,
                     struct tally_error *why)
{
    struct parse parse = { decoder, layout, body, whole, false, sample };
    if (whole)
        decoder->counts.values.left = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!has(&parse, parts[i].bits))
            continue;
        parts[i].read(&parse);
        if (parse.body.overrun)
            return fail(why, TALLY_E_DAMAGED, "a sample of %zu bytes is too short for its %s",
                        body.left + sizeof(struct perf_event_header), parts[i].name);
    }
    return parse.exhausted ? fail_memory(why) : 0;
}
