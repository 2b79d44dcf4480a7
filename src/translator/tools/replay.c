#include "translator/tools/replay.h"

static void note(struct tracer *tracer, uint32_t step, uint32_t access, unsigned which,
                 int64_t amount)
{
    struct replay *replay = &tracer->replay;
    if (tracer->sampler && replay->delta_count < MOST_DELTAS)
        replay->deltas[replay->delta_count++] =
            (struct delta){ (uint8_t)step, (uint8_t)which, (uint8_t)access, amount };
}

static void add_delta(struct tracer *tracer, uint32_t step, uint32_t access, unsigned which,
                      int64_t amount)
{
    tracer->counters[which] += (uint64_t)amount;
    note(tracer, step, access, which, amount);
}

/* `misses` is by level, then the TLB. */
static void count_misses(struct tracer *tracer, uint32_t step, uint32_t access,
                         unsigned first_class, const int64_t misses[4])
{
    for (unsigned level = 0; level < 4; level++)
        if (misses[level])
            add_delta(tracer, step, access, first_class + CLASSES_PER_LEVEL * level, misses[level]);
}

static void add_outcome(int64_t misses[4], unsigned outcome)
{
    for (unsigned level = 0; level < (outcome & LEVELS_MISSED); level++)
        misses[level]++;
    misses[TLB_LEVEL] += outcome >= TLB_MISSED;
}

static inline unsigned touch(struct model *model, struct side *side, uint64_t address)
{
    return side_hits(model, side, address) ? 0 : model_touch(model, side, address);
}

static bool is_filtered(const struct replay *replay, uint32_t step)
{
    return fragment_steps(replay->cache, replay->block)[step].vector == EMPTY_VECTOR;
}

/* The miss is that of the first instruction that reaches into the line. */
static __attribute__((noinline)) void miss_fetch(struct tracer *tracer, uint64_t address,
                                                 unsigned outcome)
{
    const struct replay *replay = &tracer->replay;
    const struct step *steps = fragment_steps(replay->cache, replay->block);
    uint32_t step = 0;
    for (uint64_t end = replay->block->pc + steps->length; end <= address;)
        end += steps[++step].length;
    int64_t misses[4] = { 0 };
    add_outcome(misses, outcome);
    if (step < replay->done && !is_filtered(replay, step))
        count_misses(tracer, step, NO_ACCESS, CLASS_L1_FETCH_MISSES, misses);
}

static void replay_fetch(struct tracer *tracer, const struct fragment *block)
{
    struct model *model = tracer->model;
    uint32_t bits = model->code.cache.shape.line_bits;
    for (uint64_t line = block->pc >> bits; line <= (block->pc + block->size - 1) >> bits; line++) {
        unsigned outcome = touch(model, &model->code, line << bits);
        if (UNLIKELY(outcome))
            miss_fetch(tracer, line << bits, outcome);
    }
}

/* An operand of up to a line misses once, even if it lies across two. A longer one, by lines. */
static unsigned touch_data(struct model *model, uint64_t address, uint64_t size, int64_t misses[4])
{
    uint32_t bits = model->data.cache.shape.line_bits;
    bool is_long = size > 64;
    unsigned worst = 0;
    for (uint64_t line = address >> bits; size && line <= (address + size - 1) >> bits; line++) {
        unsigned outcome = touch(model, &model->data, line << bits);
        if (is_long)
            add_outcome(misses, outcome);
        worst = worse_outcome(worst, outcome);
    }
    if (!is_long)
        add_outcome(misses, worst);
    return worst;
}

static unsigned miss_class(struct access access)
{
    return access.kind & ACCESS_LOAD ? CLASS_L1_LOAD_MISSES : CLASS_L1_STORE_MISSES;
}

/* The vector has counted it, so one outside the data range is taken back. */
static void take_back(struct tracer *tracer, struct access access, uint32_t index)
{
    bool has_bytes = tracer->replay.cache->config.classes & CLASS_BIT(CLASS_LOAD_BYTES);
    if (access.kind & ACCESS_LOAD) {
        add_delta(tracer, access.step, index, CLASS_LOADS, -1);
        add_delta(tracer, access.step, index, CLASS_LOAD_BYTES, has_bytes ? -access.size : 0);
    }
    if (access.kind & ACCESS_STORE) {
        add_delta(tracer, access.step, index, CLASS_STORES, -1);
        add_delta(tracer, access.step, index, CLASS_STORE_BYTES, has_bytes ? -access.size : 0);
    }
}

/* A repeated operand as it was before any signal stopped its instruction. */
static struct interruption whole_of(struct tracer *tracer, struct access access,
                                    const uint64_t *word)
{
    for (size_t i = 0; word[1] && i < COUNT_OF(tracer->interruptions); i++) {
        struct interruption known = tracer->interruptions[i];
        uint64_t moved = (known.turns - known.turns_left) * access.size;
        if (known.turns_left == word[1] &&
            (word[0] == known.address + moved || word[0] == known.address - moved)) {
            tracer->interruptions[i].turns_left = 0;
            return known;
        }
    }
    return (struct interruption){ .address = word[0], .turns = word[1] };
}

void replay_note_interruption(struct tracer *tracer, const struct fragment *block,
                              const uint64_t *word, const struct cut *cut)
{
    const struct access *access = fragment_accesses(tracer->replay.cache, block);
    for (size_t i = 0; i < block->access_count; i++, word += access_words(*access++)) {
        if (access->step != cut->done || !(access->kind & ACCESS_REPEATED) ||
            word[1] == cut->turns_left)
            continue;
        struct interruption whole = whole_of(tracer, *access, word);
        whole.turns_left = cut->turns_left;
        tracer->interruptions[tracer->next_interruption++ % COUNT_OF(tracer->interruptions)] =
            whole;
    }
}

static __attribute__((noinline)) void replay_any_access(struct tracer *tracer, struct access access,
                                                        uint32_t index, const uint64_t *word)
{
    struct replay *replay = &tracer->replay;
    const struct cache *cache = replay->cache;
    struct interruption whole = access.kind & ACCESS_REPEATED
                                    ? whole_of(tracer, access, word)
                                    : (struct interruption){ .address = *word, .turns = 1 };
    uint64_t address = whole.address + (access.kind & ACCESS_FS ? tracer->fs : 0);
    uint64_t size = (uint64_t)access.size * (uint32_t)whole.turns;
    int64_t misses[4] = { 0 };
    replay->addresses[index] = address;
    replay->outcomes[index] =
        (uint8_t)(tracer->model ? touch_data(tracer->model, address, size, misses) : 0);
    if (access.kind & ACCESS_FILTERED) {
        /* It has had its effect on the caches all the same. */
    } else if (filter_admits(&cache->config.filter.data, &cache->ranges.data, address,
                             access.size)) {
        count_misses(tracer, access.step, index, miss_class(access), misses);
    } else {
        take_back(tracer, access, index);
    }
}

static inline bool is_simple(struct access access, uint64_t address)
{
    enum {
        LINE = 1 << LINE_BITS
    };
    return !((access.kind & (ACCESS_FS | ACCESS_REPEATED)) |
             (address % LINE + access.size - 1) / LINE);
}

static inline void replay_access(struct tracer *tracer, struct access access, uint32_t index,
                                 const uint64_t *word)
{
    struct model *model = tracer->model;
    struct replay *replay = &tracer->replay;
    if (!replay->cache->config.filter.data.given && is_simple(access, *word) &&
        (!model || (model->data.cache.shape.line_bits >= LINE_BITS &&
                    side_hits(model, &model->data, *word)))) {
        replay->addresses[index] = *word;
        replay->outcomes[index] = 0;
    } else {
        replay_any_access(tracer, access, index, word);
    }
}

static inline void replay_branch(struct tracer *tracer, const struct fragment *block,
                                 uint64_t next_pc, bool next_fell)
{
    struct replay *replay = &tracer->replay;
    uint64_t end = block->pc + block->size;
    uint32_t step = block->step_count - 1U;
    bool taken = true;
    bool wrong = false;
    unsigned which = CLASS_TARGET_MISSES;
    if (block->flow <= FLOW_SHORT_CONDITIONAL) {
        taken = !next_fell & (next_pc == block->target);
        wrong = tracer->model && model_direction(tracer->model, end, !taken);
        which = CLASS_CONDITIONAL_MISSES;
    } else if (block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL) {
        wrong = tracer->model && model_target(tracer->model, end, next_pc);
    }
    if (UNLIKELY(wrong) && !is_filtered(replay, step))
        add_delta(tracer, step, NO_ACCESS, which, 1);
    if (tracer->sampler) {
        if (next_fell)
            note(tracer, step, NO_ACCESS, CLASS_NOT_TAKEN, 1);
        replay->taken = taken;
        replay->mispredicted = wrong;
        replay->next_pc = next_pc;
    }
}

static inline bool ends_in_branch(const struct fragment *block)
{
    return block->flow >= FLOW_CONDITIONAL && block->flow <= FLOW_RETURN;
}

bool replay_block(struct guest_thread *thread, const struct fragment *block, const uint64_t *word,
                  uint32_t done, uint64_t next_pc, bool next_fell)
{
    struct tracer *tracer = thread->tracer;
    struct replay *replay = &tracer->replay;
    replay->block = block;
    replay->done = done;
    replay->delta_count = 0;
    replay->taken = false;
    if (done == block->step_count) {
        tracer->counters[block->vector]++;
    } else {
        for (uint32_t i = 0; i < done; i++)
            tracer->counters[fragment_steps(replay->cache, block)[i].vector]++;
        tracer->counters[CLASS_NOT_TAKEN] += block->variant & VARIANT_FELL;
    }
    if (!done)
        return false;
    if (tracer->model)
        replay_fetch(tracer, block);
    const struct access *accesses = fragment_accesses(replay->cache, block);
    for (uint32_t i = 0; i < block->access_count && accesses[i].step < done; i++) {
        replay_access(tracer, accesses[i], i,
                      accesses[i].kind & ACCESS_FIXED ? &accesses[i].address : word);
        word += access_words(accesses[i]);
    }
    if (done == block->step_count && ends_in_branch(block) && next_pc)
        replay_branch(tracer, block, next_pc, next_fell);
    return tracer->sampler && sampler_observe(tracer->sampler, thread, replay);
}

void replay_line_of_code(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    (void)record;
    model_count(tracer->model, &tracer->model->code, argument,
                &tracer->counters[CLASS_L1_FETCH_MISSES]);
}

static inline void count_operand(struct tracer *tracer, struct access access, const uint64_t *word)
{
    if (LIKELY(is_simple(access, *word)))
        model_count(tracer->model, &tracer->model->data, *word,
                    &tracer->counters[miss_class(access)]);
    else
        replay_any_access(tracer, access, 0, word);
}

void replay_operand(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    struct access access = { .size = (uint16_t)argument, .kind = (uint8_t)(argument >> 16) };
    count_operand(tracer, access, record + (argument >> 24));
}

void replay_fixed_operand(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    (void)record;
    const struct access *access = (const struct access *)argument;
    count_operand(tracer, *access, &access->address);
}

void replay_target(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    tracer->counters[CLASS_TARGET_MISSES] +=
        model_target(tracer->model, argument, record_block(tracer->replay.cache, record)->pc);
}
