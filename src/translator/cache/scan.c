#include "translator/cache/scan.h"

enum {
    /* Keeps a block's sums within the 16 bits of a vector. */
    MOST_BYTES_MOVED = 32768
};

static bool read_tracer(const char *line, void *is_traced)
{
    if (text_has_prefix(line, "TracerPid:\t"))
        *(bool *)is_traced = strcmp(line, "TracerPid:\t0") != 0;
    return true;
}

/* A debugger knows its breakpoints by their addresses, and has the bytes that they hide. */
static bool is_debugged(void)
{
    bool is_traced = false;
    sys_each_line("/proc/thread-self/status", read_tracer, &is_traced);
    return is_traced;
}

/*
 * The kernel restarts such a sequence only at its own address. It is entered by storing the address
 * of a descriptor, whose second word points just behind that store.
 */
static bool opens_restartable_sequence(const struct instruction *lea,
                                       const struct instruction *next)
{
    if (lea->lea_result == NO_REGISTER || lea->target % 32 || !next->classes.of[CLASS_STORES] ||
        !(next->registers >> lea->lea_result & 1) || !sys_readable(lea->target, 32))
        return false;
    const uint64_t *descriptor = (const uint64_t *)lea->target;
    return (uint32_t)descriptor[0] == 0 && descriptor[1] - (next->pc + next->length) < 16 &&
           descriptor[2] - 1 < PAGE;
}

static bool may_write_code(const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind & ACCESS_STORE && instruction->operands[i].base != RSP)
            return true;
    return false;
}

/* How far code can be read from `pc` on, if that is no farther than into the next page. */
static enum soft_failure extend(struct scan *scan, uint64_t pc, uint64_t *end)
{
    struct code_region region = code_map_find(pc);
    if (region.kind == CODE_UNKNOWN)
        return SOFT_NO_MAPS;
    if (region.kind == CODE_NONE || pc >> 63 ||
        (region.kind != CODE_STABLE && !sys_readable(pc, 1)))
        return SOFT_UNREADABLE_CODE;
    scan->kind = region.kind > scan->kind ? region.kind : scan->kind;
    *end = page_down(pc) + PAGE;
    return SOFT_OK;
}

/* Only a block's first instruction may reach into the next page. */
static enum soft_failure fetch(struct scan *scan, uint64_t pc, uint64_t *end)
{
    struct instruction *instruction = &scan->instructions[scan->count];
    enum decoded result = decode(pc, *end - pc, instruction);
    if (result == CUT_SHORT && !scan->count) {
        enum soft_failure failure = extend(scan, *end, end);
        if (failure)
            return failure;
        result = decode(pc, *end - pc, instruction);
    }
    if (result != DECODED)
        return SOFT_UNKNOWN_INSTRUCTION;
    if (instruction->is_breakpoint && is_debugged())
        return SOFT_DEBUGGER;
    return instruction->refusal;
}

static enum soft_failure read_instructions(const struct cache *cache, struct scan *scan)
{
    uint64_t end = 0;
    enum soft_failure failure = extend(scan, scan->pc, &end);
    size_t most = scan->variant & VARIANT_STEP ? 1 : MOST_STEPS;
    uint32_t moved = 0;
    for (uint64_t pc = scan->pc, page_end = end; !failure && scan->count < most && pc < page_end;) {
        failure = fetch(scan, pc, &end);
        const struct instruction *next = &scan->instructions[scan->count];
        if (!failure && scan->count && opens_restartable_sequence(next - 1, next)) {
            scan->count = 0;
            return SOFT_RESTARTABLE_SEQUENCE;
        }
        /* A system call is a block of its own. */
        if (failure ||
            (next->flow == FLOW_SYSCALL && (scan->count || scan->variant & VARIANT_FELL)))
            break;
        unsigned spare = spare_registers(scan->registers | next->registers);
        moved += next->classes.of[CLASS_LOAD_BYTES] + next->classes.of[CLASS_STORE_BYTES];
        if (scan->count &&
            (moved > MOST_BYTES_MOVED || (cache->is_traced && !(spare & (spare - 1)))))
            break;
        scan->registers |= next->registers;
        scan->count++;
        pc += next->length;
        if (next->flow != FLOW_ON || (scan->kind == CODE_WRITABLE && may_write_code(next)))
            break;
    }
    return scan->count || scan->variant & VARIANT_FELL ? SOFT_OK : failure;
}

static bool is_counted(const struct cache *cache, const struct instruction *instruction)
{
    const struct soft_filter *filter = &cache->config.filter;
    return filter_admits(&filter->code, &cache->ranges.code, instruction->pc, 1) &&
           (!filter->has_opcodes ||
            filter->opcodes[instruction->mnemonic / 64] >> instruction->mnemonic % 64 & 1);
}

/* Takes out the classes that nobody asked for, and gives the instruction its own vector. */
static uint32_t weigh(const struct cache *cache, struct instruction *instruction)
{
    bool is_wanted = is_counted(cache, instruction);
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        instruction->classes.words[i] &= is_wanted ? cache->wanted.words[i] : 0;
    return vectors_intern(process.vectors, &instruction->classes, true);
}

static uint32_t weigh_block(const struct cache *cache, struct scan *scan)
{
    struct vector sum = { 0 };
    for (size_t i = 0; i < scan->count; i++)
        for (size_t word = 0; word < VECTOR_WORDS; word++)
            sum.words[word] += scan->instructions[i].classes.words[word];
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        scan->burns[i] = 0;
        for (uint64_t left = cache->config.prompt_classes[i]; left; left &= left - 1)
            scan->burns[i] += sum.of[__builtin_ctzll(left)];
    }
    sum.of[CLASS_NOT_TAKEN] = scan->variant & VARIANT_FELL;
    return vectors_intern(process.vectors, &sum, scan->count <= 1);
}

enum soft_failure scan_block(const struct cache *cache, struct scan *scan)
{
    scan->count = 0;
    scan->registers = 0;
    scan->kind = CODE_STABLE;
    enum soft_failure failure = read_instructions(cache, scan);
    decoder_leave();
    if (failure)
        return failure;
    for (size_t i = 0; i < scan->count; i++) {
        struct instruction *instruction = &scan->instructions[i];
        uint32_t vector = weigh(cache, instruction);
        if (vector == NO_VECTOR)
            return SOFT_NO_MEMORY;
        scan->steps[i] =
            (struct step){ (uint16_t)vector, instruction->length, (uint8_t)instruction->flow };
    }
    uint32_t vector;
    while ((vector = weigh_block(cache, scan)) == NO_VECTOR && scan->count > 1)
        scan->count /= 2;
    scan->vector = (uint16_t)vector;
    return vector == NO_VECTOR ? SOFT_NO_MEMORY : SOFT_OK;
}
