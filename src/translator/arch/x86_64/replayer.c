#include "translator/arch/x86_64/replayer.h"

#include "translator/arch/x86_64/emit.h"
#include "translator/arch/x86_64/replayer_layout.h"
#include "translator/cache/codegen.h"
#include "translator/tools/accesses.h"
#include "translator/tools/replay.h"

#define LIES_AT(type, field, offset)                                                               \
    _Static_assert(offsetof(struct type, field) == (offset), #field)
LIES_AT(model, clock, MODEL_CLOCK);
LIES_AT(model, history, MODEL_HISTORY);
LIES_AT(model, path, MODEL_PATH);
LIES_AT(model, targets, MODEL_TARGETS);
LIES_AT(soft_totals, of[CLASS_CONDITIONAL_MISSES], COUNTER_CONDITIONAL_MISSES);
LIES_AT(soft_totals, of[CLASS_TARGET_MISSES], COUNTER_TARGET_MISSES);
LIES_AT(replayer_setup, reader, SETUP_READER);
LIES_AT(replayer_setup, model, SETUP_MODEL);
LIES_AT(replayer_setup, data_lines, SETUP_DATA_LINES);
LIES_AT(replayer_setup, counters, SETUP_COUNTERS);
LIES_AT(replayer_setup, replayers, SETUP_REPLAYERS);
LIES_AT(replayer_setup, stop, SETUP_STOP);
LIES_AT(replayer_setup, thread_pointer, SETUP_THREAD_POINTER);
LIES_AT(replayer_setup, store_lines, SETUP_STORE_LINES);
_Static_assert(TARGET_MASK == TARGET_ENTRIES - 1, "TARGET_MASK");
_Static_assert(ENTRY_MASK == (LINE_ENTRIES - 1) * sizeof(struct line_entry), "ENTRY_MASK");

/* In a large program the replayers' size decides their speed, so much is kept in registers. */
enum {
    BASE = RDX, /* the word of the record that was last needed as a base */
    RECORD = RBX,
    MODEL = RBP,
    DATA_LINES = R8,
    MASK = R9,
    STORE_LINES = R10, /* where a store finds its hits; the time still goes to DATA_LINES */
    MISPREDICTIONS = R11,
    COUNTERS = 12,
    HISTORY = 13,
    REPLAYERS = 14,
    CLOCK = 15,
};

enum {
    ENTRY_ALIGNMENT = 16,
    /* Below this, the bits that tell a constant line from others are zeros, as in a free entry. */
    LOWEST_CONSTANT = 1 << 16,
};

struct replayer {
    struct code code;
    struct code rare; /* the calls to C lie apart, at the end of the replayers' memory */
    /* For an exact profile, in which the helpers charge each miss to its instruction. */
    bool is_profiled;
    const struct access *accesses;
    uint64_t place;     /* of the block, for those helpers */
    uint8_t base_word;  /* what BASE holds, or 0 */
    bool is_time_spare; /* CLOCK has advanced for a fetch, and no data access has used it yet */
};

bool arch_can_generate_replayers(const struct soft_config *config)
{
    const struct soft_filter *filter = &config->filter;
    bool is_flat_profile = config->is_exact && !config->has_call_graph &&
                           !(config->classes & CLASS_BIT(CLASS_NOT_TAKEN));
    return config->classes & MODELLED_CLASSES && (!config->sampled || is_flat_profile) &&
           !filter->data.given && !filter->code.given && !filter->has_opcodes &&
           first_level_suits(config->geometry[CACHE_L1I], config->geometry[CACHE_ITLB]) &&
           first_level_suits(config->geometry[CACHE_L1D], config->geometry[CACHE_DTLB]);
}

uint32_t replayer_entry(const struct cache *cache, const struct fragment *block)
{
    uint32_t earliest =
        (cache->replayers_used ? cache->replayers_used : ENTRY_ALIGNMENT) + (uint32_t)-REPLAYER_PC;
    return ((earliest + ENTRY_ALIGNMENT - 1) & -(uint32_t)ENTRY_ALIGNMENT) +
           (block->variant & VARIANT_FELL);
}

static struct memory in_frame(int64_t offset)
{
    return at_register(RSP, offset);
}

static struct memory record_word(unsigned word)
{
    return at_register(RECORD, (int64_t)(word * sizeof(uint64_t)));
}

/* Its first argument is in RAX. */
static void call_helper(struct code *code, replay_helper *helper, uint64_t second)
{
    emit_constant(code, RSI, second);
    emit_constant(code, RCX, (uint64_t)helper);
    emit_call_through(code, in_frame(FRAME_CALL_HELPER));
}

static void advance_clock(struct replayer *replayer, enum access_stream stream)
{
    if (stream == STREAM_CODE || !replayer->is_time_spare)
        emit_arithmetic_constant(&replayer->code, OPERAND_64 | ADD, CLOCK, CLOCK_STEP);
    replayer->is_time_spare = stream == STREAM_CODE;
}

/* first_level_hits for an address that is always the same; or else the helper. */
static void emit_constant_touch(struct replayer *replayer, enum access_stream stream, bool stores,
                                guest_address address, replay_helper *helper, uint64_t argument)
{
    struct code *code = &replayer->code;
    unsigned base = stream == STREAM_DATA ? DATA_LINES : MODEL;
    int64_t entry = (int64_t)((stream == STREAM_DATA ? 0 : offsetof(struct model, first_levels)) +
                              entry_number(address) * sizeof(struct line_entry));
    /* Four bytes hold all that the entry's number leaves open of an address of 48 bits. */
    uint32_t tag = (uint32_t)((address - address % LINE_SIZE) / LOWEST_CONSTANT);
    advance_clock(replayer, stream);
    emit_compare_bytes(code, at_register(stores ? STORE_LINES : base, entry + 2), &tag, sizeof tag);
    emit_branch(code, tag && !(address >> 47) ? CONDITION_NOT_EQUAL : ALWAYS, replayer->rare.at);
    emit_store(code, at_register(base, entry + (int64_t)offsetof(struct line_entry, last_use)),
               CLOCK);
    if (helper == profile_operand)
        emit_move(&replayer->rare, RAX, RECORD);
    else
        emit_constant(&replayer->rare, RAX, address);
    call_helper(&replayer->rare, helper, argument);
    emit_branch(&replayer->rare, ALWAYS, code->at);
}

/* After a branch not taken, the line that held its end is the most recent already. */
static void emit_fetches(struct replayer *replayer, const struct fragment *block)
{
    guest_address line =
        block->variant & VARIANT_FELL ? (block->pc - 1) / LINE_SIZE + 1 : block->pc / LINE_SIZE;
    for (; block->size && line * LINE_SIZE < block->pc + block->size; line++)
        emit_constant_touch(replayer, STREAM_CODE, false, line * LINE_SIZE,
                            replayer->is_profiled ? profile_line_of_code : replay_line_of_code,
                            replayer->place);
}

/* access_address, into RAX. */
static void emit_access_address(struct replayer *replayer, const struct access *access)
{
    struct code *code = &replayer->code;
    if (access->word && access->word != replayer->base_word) {
        emit_load(code, BASE, record_word(access->word));
        replayer->base_word = access->word;
    }
    if (access->index_word)
        emit_load(code, RAX, record_word(access->index_word));
    if (access->word || access->index_word)
        emit_lea(code, RAX,
                 at_index(access->word ? BASE : NO_REGISTER, access->index_word ? RAX : NO_REGISTER,
                          access->scale_bits, access->displacement));
    else
        emit_constant(code, RAX, (uint64_t)access->displacement);
    if (access->kind & ACCESS_FS)
        emit_arithmetic_memory(code, OPERAND_64 | ADD, RAX, in_frame(FRAME_THREAD_POINTER));
}

static void emit_access(struct replayer *replayer, const struct access *access)
{
    struct code *code = &replayer->code;
    uint64_t description = (uint64_t)(access->kind & (ACCESS_LOAD | ACCESS_STORE)) << 16 |
                           miss_class(access) << 8 | access->size;
    replay_helper *helper = replayer->is_profiled ? profile_operand : replay_operand;
    if (replayer->is_profiled)
        description = replayer->place + (uint64_t)(access - replayer->accesses);
    if (access->size > LINE_SIZE || access->kind & ACCESS_GS) {
        emit_move(code, RAX, RECORD);
        if (replayer->is_profiled)
            call_helper(code, helper, description);
        else
            call_helper(code, replay_any_operand, (uint64_t)access);
        replayer->is_time_spare = false;
        return;
    }
    guest_address constant = (guest_address)access->displacement;
    if (!access->word && !access->index_word && is_in_one_line(access, constant)) {
        emit_constant_touch(replayer, STREAM_DATA, access->kind & ACCESS_STORE, constant, helper,
                            description);
        return;
    }
    /* first_level_hits. The comparison also fails for an access that runs into the next line. */
    struct memory entry =
        at_index(access->kind & ACCESS_STORE ? STORE_LINES : DATA_LINES, RCX, 0, 0);
    emit_access_address(replayer, access);
    emit_move(code, RCX, RAX);
    emit_shift(code, SHIFT_RIGHT, RCX, 2);
    emit_arithmetic(code, AND, RCX, MASK);
    advance_clock(replayer, STREAM_DATA);
    emit_arithmetic_memory(code, OPERAND_64 | SUBTRACT, RAX, entry);
    emit_arithmetic_constant(code, OPERAND_64 | COMPARE, RAX, LINE_SIZE - access->size);
    emit_branch(code, CONDITION_ABOVE, replayer->rare.at);
    emit_store(code, at_index(DATA_LINES, RCX, 0, offsetof(struct line_entry, last_use)), CLOCK);
    if (replayer->is_profiled)
        emit_move(&replayer->rare, RAX, RECORD);
    else
        emit_arithmetic_memory(&replayer->rare, OPERAND_64 | ADD, RAX, entry);
    call_helper(&replayer->rare, helper, description);
    emit_branch(&replayer->rare, ALWAYS, code->at);
}

static bool differ_by_displacement(const struct access *a, const struct access *b)
{
    return a->word == b->word && a->index_word == b->index_word && a->scale_bits == b->scale_bits &&
           !((a->kind ^ b->kind) & (ACCESS_FS | ACCESS_GS));
}

/* Whether the three lie in this order within a line's length, and are of one kind. */
static bool lies_between(const struct access *low, const struct access *middle,
                         const struct access *high)
{
    return differ_by_displacement(low, middle) && differ_by_displacement(middle, high) &&
           low->kind == middle->kind && middle->kind == high->kind &&
           low->displacement + low->size <= middle->displacement &&
           middle->displacement + middle->size <= high->displacement &&
           high->displacement + high->size - low->displacement <= LINE_SIZE;
}

/*
 * Leaves out the accesses that cannot change any count: one that repeats the one before it, and
 * the middle ones of a run such as a function's pushes, whose ends touch the same lines.
 */
static void emit_accesses(struct replayer *replayer, const struct access *access, size_t count)
{
    const struct access *end = access + count;
    for (const struct access *last = NULL; access < end; access++) {
        const struct access *next = access + 1;
        if (last && access->size <= LINE_SIZE && differ_by_displacement(last, access) &&
            last == access - 1 && last->displacement == access->displacement &&
            last->size == access->size && !(access->kind & ~last->kind & ACCESS_STORE))
            continue;
        if (last && next < end && !replayer->is_profiled &&
            (lies_between(last, access, next) || lies_between(next, access, last)))
            continue;
        emit_access(replayer, access);
        last = access;
    }
}

static void load_next_replayer(struct code *code)
{
    emit_load(code, RAX, record_word(0));
    emit_arithmetic(code, OPERAND_64 | ADD, RAX, REPLAYERS);
}

/* If the flags meet the condition, charges the branch with a miss, and goes on to the next block.
 */
static void emit_profiled_miss(struct replayer *replayer, unsigned condition)
{
    emit_branch(&replayer->code, condition, replayer->rare.at);
    call_helper(&replayer->rare, profile_misprediction, replayer->place);
    load_next_replayer(&replayer->rare);
    emit_jump_to(&replayer->rare, RAX);
}

/* The rest of model_direction, with the counter's index in RDX and its value in RSI. */
static void emit_outcome(struct replayer *replayer, unsigned fell)
{
    struct code *code = &replayer->code;
    emit_lea_32(code, HISTORY, at_index(HISTORY, HISTORY, 0, fell));
    emit_load_byte(
        code, RCX,
        at_index(MODEL, RSI, 0, (int64_t)offsetof(struct model, next_counter) + 4 * (int64_t)fell));
    emit_store_byte(code, at_index(MODEL, RDX, 0, offsetof(struct model, counters)), RCX);
    emit_arithmetic_constant(code, COMPARE, RSI, 2); /* carries if a jump was expected */
    if (fell)
        emit_arithmetic_constant(code, OPERAND_64 | ADD_WITH_CARRY, MISPREDICTIONS, 0);
    else
        emit_arithmetic_constant(code, OPERAND_64 | SUBTRACT_WITH_BORROW, MISPREDICTIONS, -1);
    if (replayer->is_profiled) {
        emit_arithmetic_constant(code, COMPARE, RSI, fell ? 2 : 1);
        emit_profiled_miss(replayer, fell ? CONDITION_LESS : CONDITION_ABOVE);
    }
    emit_jump_to(code, RAX);
}

/* Each outcome has a jump of its own, with one target, which the real processor predicts best. */
static void emit_prediction(struct replayer *replayer, guest_address pc)
{
    struct code *code = &replayer->code;
    emit_constant(code, RDX, (uint32_t)pc);
    emit_arithmetic(code, XOR, RDX, HISTORY);
    emit_arithmetic_constant(code, AND, RDX, (1 << HISTORY_BITS) - 1);
    emit_load_byte(code, RSI, at_index(MODEL, RDX, 0, offsetof(struct model, counters)));
    emit_test_al(code, VARIANT_FELL);
    uint8_t *fell = emit_skip(code, CONDITION_NOT_EQUAL);
    emit_outcome(replayer, 0);
    end_skip(code, fell);
    emit_outcome(replayer, 1);
}

/* The offsets 0 and 1 stand for the end of the records. */
static void emit_ending(const struct cache *cache)
{
    struct code code = { cache->replayers };
    emit_nop(&code);
    emit_jump_through(&code, in_frame(FRAME_END));
}

void replayer_emit(struct cache *cache, const struct fragment *block)
{
    if (!cache->replayers_used)
        emit_ending(cache);
    uint32_t entry = replayer_entry(cache, block);
    uint8_t *header = cache->replayers + (entry & ~1U) + REPLAYER_PC;
    uint32_t id = (uint32_t)(block - cache->fragments);
    __builtin_memcpy(header, &block->pc, sizeof block->pc);
    __builtin_memcpy(header + sizeof block->pc, &id, sizeof id);
    uint8_t *rare_start = cache->replayers + cache->main.end;
    struct replayer replayer = { .code = { cache->replayers + entry },
                                 .rare = { rare_start + cache->rare_replayers_used } };
    struct code *code = &replayer.code;
    if (cache->config.is_exact) {
        replayer.is_profiled = true;
        replayer.accesses = fragment_accesses(cache, block);
        replayer.place = (uint64_t)id << PLACE_BITS;
    }

    /* Only C can learn where the last record's indirect branch went. */
    bool is_indirect = block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL;
    if (is_indirect) {
        emit_lea(code, RAX, at_register(RECORD, block->record_size));
        emit_compare(code, RAX, in_frame(FRAME_STOP));
        emit_branch(code, CONDITION_EQUAL, cache->replayers);
    }
    emit_increment(code, at_register(COUNTERS, (int64_t)(block->vector * sizeof(uint64_t))));
    if (replayer.is_profiled)
        emit_increment(code,
                       at_register(COUNTERS, (int64_t)((MOST_VECTORS + id) * sizeof(uint64_t))));
    emit_fetches(&replayer, block);
    if (has_elements(cache, block)) {
        emit_move(code, RAX, RECORD);
        if (replayer.is_profiled)
            call_helper(code, profile_elements, replayer.place);
        else
            call_helper(code, replay_all_elements, (uint64_t)block);
    } else {
        emit_accesses(&replayer, fragment_accesses(cache, block), block->access_count);
    }
    emit_arithmetic_constant(code, OPERAND_64 | ADD, RECORD, block->record_size);
    load_next_replayer(code);
    if (is_indirect) {
        emit_constant(code, RCX, (uint32_t)(block->pc + block->size));
        emit_call_through(code, in_frame(FRAME_PREDICT_TARGET));
    }
    if (is_indirect && replayer.is_profiled) {
        emit_arithmetic_constant(code, COMPARE, RDI, 0);
        emit_profiled_miss(&replayer, CONDITION_NOT_EQUAL);
    }
    if (block->flow == FLOW_CONDITIONAL || block->flow == FLOW_SHORT_CONDITIONAL)
        emit_prediction(&replayer, block->pc + block->size);
    else
        emit_jump_to(code, RAX);
    cache->replayers_used = (uint32_t)(code->at - cache->replayers);
    cache->rare_replayers_used = (uint32_t)(replayer.rare.at - rare_start);
}
