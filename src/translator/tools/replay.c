#include "translator/tools/replay.h"

#include "translator/tools/accesses.h"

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
    if (step < replay->done && !is_filtered(replay, step))
        tracer_count_misses(tracer, step, NO_ACCESS, CLASS_L1_FETCH_MISSES, outcome);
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

static inline bool is_in_one_line(const struct access *access, guest_address address)
{
    enum {
        LINE = 1 << LINE_BITS
    };
    return !((access->kind & (ACCESS_FS | ACCESS_GS)) | (address % LINE + access->size - 1) / LINE);
}

static inline guest_address address_of(const struct access *access, const uint64_t *record)
{
    return access->kind & ACCESS_FIXED ? access->address : record[access->word];
}

static inline void replay_operands(struct tracer *tracer, const uint64_t *record)
{
    struct model *model = tracer->model;
    struct replay *replay = &tracer->replay;
    const struct access *accesses = fragment_accesses(replay->cache, replay->block);
    for (uint32_t i = 0; i < replay->block->access_count && accesses[i].step < replay->done; i++) {
        guest_address address = address_of(&accesses[i], record);
        if (!replay->cache->config.filter.data.given && is_in_one_line(&accesses[i], address) &&
            (!model || (model->data.cache.shape.line_bits >= LINE_BITS &&
                        side_hits(model, &model->data, address)))) {
            replay->addresses[i] = address;
            replay->outcomes[i] = 0;
        } else {
            replay_access(tracer, &accesses[i], i, address);
        }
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
        tracer_count(tracer, step, NO_ACCESS, which, 1);
    if (tracer->sampler) {
        if (next_fell)
            tracer_note(tracer, (struct delta){ (uint8_t)step, CLASS_NOT_TAKEN, NO_ACCESS, 1 });
        replay->taken = taken;
        replay->mispredicted = wrong;
        replay->next_pc = next_pc;
    }
}

static inline bool ends_in_branch(const struct fragment *block)
{
    return block->flow >= FLOW_CONDITIONAL && block->flow <= FLOW_RETURN;
}

static void begin_block(struct replay *replay, const struct fragment *block, uint32_t done)
{
    replay->block = block;
    replay->done = done;
    replay->delta_count = 0;
    replay->taken = false;
}

bool replay_block(struct guest_thread *thread, const struct fragment *block, const uint64_t *record,
                  uint32_t done, guest_address next_pc, bool next_fell)
{
    struct tracer *tracer = thread->tracer;
    struct replay *replay = &tracer->replay;
    begin_block(replay, block, done);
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
    if (UNLIKELY(has_elements(replay->cache, block)))
        replay_elements(tracer, block, record + 1, true);
    else
        replay_operands(tracer, record);
    if (done == block->step_count && ends_in_branch(block) && next_pc)
        replay_branch(tracer, block, next_pc, next_fell);
    return tracer->sampler && sampler_observe(tracer->sampler, thread, replay);
}

bool replay_unfinished(struct guest_thread *thread, const struct fragment *block,
                       const uint64_t *record)
{
    struct tracer *tracer = thread->tracer;
    begin_block(&tracer->replay, block, 0);
    replay_elements(tracer, block, record + 1, false);
    return tracer->sampler && sampler_observe(tracer->sampler, thread, &tracer->replay);
}

void replay_line_of_code(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    (void)record;
    model_count(tracer->model, &tracer->model->code, argument,
                &tracer->counters[CLASS_L1_FETCH_MISSES]);
}

void replay_operand(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    const struct access *access = (const struct access *)argument;
    guest_address address = address_of(access, record);
    if (LIKELY(is_in_one_line(access, address)))
        model_count(tracer->model, &tracer->model->data, address,
                    &tracer->counters[miss_class(access)]);
    else
        replay_access(tracer, access, 0, address);
}

void replay_all_elements(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    replay_elements(tracer, (const struct fragment *)argument, record + 1, true);
}

void replay_target(struct tracer *tracer, const uint64_t *record, uint64_t argument)
{
    tracer->counters[CLASS_TARGET_MISSES] +=
        model_target(tracer->model, argument, record_block(tracer->replay.cache, record)->pc);
}
