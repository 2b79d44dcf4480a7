#include "translator/tools/replay.h"

#include "translator/tools/accesses.h"
#include "translator/tools/allocations.h"
#include "translator/tools/profile.h"

static inline unsigned touch(struct model *model, enum access_stream stream, guest_address address)
{
    return model_hits(model, stream, address) ? 0 : model_touch(model, stream, address);
}

static bool is_filtered(const struct block_run *run, uint32_t step)
{
    return fragment_steps(run->cache, run->block)[step].vector == EMPTY_VECTOR;
}

/* The miss is that of the first instruction that reaches into the line. */
static __attribute__((noinline)) void miss_fetch(struct log_reader *reader, guest_address address,
                                                 unsigned outcome)
{
    const struct block_run *run = &reader->run;
    const struct step *steps = fragment_steps(run->cache, run->block);
    uint32_t step = 0;
    for (guest_address end = run->block->pc + steps->length; end <= address;)
        end += steps[++step].length;
    if (!is_filtered(run, step))
        reader_count_misses(reader, step, NO_ACCESS, CLASS_L1_FETCH_MISSES, outcome);
}

static void replay_fetch(struct log_reader *reader, const struct fragment *block)
{
    const struct block_run *run = &reader->run;
    struct model *model = reader->model;
    uint32_t bits = model->caches[CACHE_L1I].shape.line_bits;
    guest_address end = run->done == block->step_count
                            ? block->pc + block->size
                            : fragment_pc_after(run->cache, block, run->done);
    for (uint64_t line = block->pc >> bits; line <= (end - 1) >> bits; line++) {
        unsigned outcome = touch(model, STREAM_CODE, line << bits);
        if (UNLIKELY(outcome))
            miss_fetch(reader, line << bits, outcome);
    }
}

static inline void replay_nth_operand(struct log_reader *reader, const struct access *access,
                                      uint32_t index, const uint64_t *record)
{
    struct model *model = reader->model;
    struct block_run *run = &reader->run;
    guest_address address = access_address(access, record);
    if (run->cache->config.filter.data.given || !is_in_one_line(access, address) ||
        (model && !model->is_fast[STREAM_DATA])) {
        replay_access(reader, access, index, address);
        return;
    }
    unsigned outcome = 0;
    if (model && UNLIKELY(!model_data_hits(model, address, access->kind)))
        outcome = model->is_detailed
                      ? model_access(model, line_access_of(access, address, access->size),
                                     access_pc(reader, access))
                      : model_touch(model, STREAM_DATA, address);
    run->addresses[index] = address;
    run->outcomes[index] = (uint8_t)outcome;
    if (UNLIKELY(outcome) && !access->is_filtered)
        reader_count_misses(reader, access->step, index, miss_class(access), outcome);
}

static inline void replay_operands(struct log_reader *reader, const uint64_t *record)
{
    const struct block_run *run = &reader->run;
    const struct access *accesses = fragment_accesses(run->cache, run->block);
    for (uint32_t i = 0; i < run->block->access_count && accesses[i].step < run->done; i++)
        replay_nth_operand(reader, &accesses[i], i, record);
}

static inline void replay_branch(struct log_reader *reader, const struct fragment *block,
                                 guest_address next_pc, bool next_fell)
{
    struct block_run *run = &reader->run;
    guest_address end = block->pc + block->size;
    uint32_t step = block->step_count - 1U;
    bool taken = true;
    bool wrong = false;
    unsigned which = CLASS_TARGET_MISSES;
    if (block->flow <= FLOW_SHORT_CONDITIONAL) {
        taken = !next_fell & (next_pc == block->target);
        wrong = reader->model && model_direction(reader->model, end, !taken);
        which = CLASS_CONDITIONAL_MISSES;
    } else if (block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL) {
        wrong = reader->model && model_target(reader->model, end, next_pc);
    }
    if (UNLIKELY(wrong) && !is_filtered(run, step))
        reader_count(reader, step, NO_ACCESS, which, 1);
    if (reader->sampler) {
        if (next_fell)
            reader_note(reader, (struct delta){ (uint8_t)step, CLASS_NOT_TAKEN, NO_ACCESS, 1 });
        run->taken = taken;
        run->mispredicted = wrong;
        run->next_pc = next_pc;
    }
}

static inline bool ends_in_branch(const struct fragment *block)
{
    return block->flow >= FLOW_CONDITIONAL && block->flow <= FLOW_RETURN;
}

static void begin_block(struct block_run *run, const struct fragment *block, uint32_t done)
{
    run->block = block;
    run->done = done;
    run->delta_count = 0;
    run->taken = false;
}

bool replay_block(struct guest_thread *thread, const struct fragment *block, const uint64_t *record,
                  uint32_t done, guest_address next_pc, bool next_fell)
{
    struct log_reader *reader = thread->log_reader;
    struct block_run *run = &reader->run;
    begin_block(run, block, done);
    if (done == block->step_count) {
        reader->counters[block->vector]++;
    } else {
        for (uint32_t i = 0; i < done; i++)
            reader->counters[fragment_steps(run->cache, block)[i].vector]++;
        reader->counters[CLASS_NOT_TAKEN] += block->variant & VARIANT_FELL;
    }
    if (!done)
        return false;
    if (reader->model)
        replay_fetch(reader, block);
    if (UNLIKELY(has_elements(run->cache, block)))
        replay_elements(reader, block, record + 1, true);
    else
        replay_operands(reader, record);
    if (done == block->step_count && ends_in_branch(block) && next_pc)
        replay_branch(reader, block, next_pc, next_fell);
    if (run->allocations && done == block->step_count)
        allocations_observe(run->allocations, run->cache, block, record, next_pc);
    if (thread->profile) {
        run->stack = run->taken ? record[block->record_size / sizeof *record - 1] : 0;
        profile_observe(thread, run, false);
    }
    return reader->sampler && sampler_observe(reader->sampler, thread, run);
}

bool replay_unfinished(struct guest_thread *thread, const struct fragment *block,
                       const uint64_t *record)
{
    struct log_reader *reader = thread->log_reader;
    begin_block(&reader->run, block, 0);
    replay_elements(reader, block, record + 1, false);
    if (thread->profile)
        profile_observe(thread, &reader->run, true);
    return reader->sampler && sampler_observe(reader->sampler, thread, &reader->run);
}

void replay_line_of_code(struct log_reader *reader, uint64_t first, uint64_t second)
{
    (void)second;
    /* Generated code may be dirty, and model_count knows no flags. */
    if (UNLIKELY(reader->model->is_detailed))
        reader_count_misses(reader, 0, NO_ACCESS, CLASS_L1_FETCH_MISSES,
                            model_touch(reader->model, STREAM_CODE, first));
    else
        model_count(reader->model, &reader->model->first_levels[STREAM_CODE], first,
                    &reader->counters[CLASS_L1_FETCH_MISSES]);
}

static unsigned touch_data(struct model *model, struct line_access access)
{
    return model->is_detailed ? model_access(model, access, 0)
                              : model_touch(model, STREAM_DATA, access.address);
}

static __attribute__((noinline)) void replay_in_detail(struct log_reader *reader,
                                                       guest_address address, uint64_t description)
{
    struct model *model = reader->model;
    struct line_access access = { address, (uint8_t)description,
                                  .kind = (uint16_t)(description >> 16) };
    uint16_t room = (uint16_t)(LINE_SIZE - address % LINE_SIZE);
    unsigned outcome = 0;
    if (access.size > room) {
        if (!model_data_hits(model, address, access.kind))
            outcome = touch_data(model, (struct line_access){ address, room, .kind = access.kind });
        access.address += room;
        access.size -= room;
        if (!model_data_hits(model, access.address, access.kind))
            outcome = worse_outcome(outcome, touch_data(model, access));
    } else {
        outcome = touch_data(model, access);
    }
    if (outcome)
        reader_count_misses(reader, 0, NO_ACCESS, (uint8_t)(description >> 8), outcome);
}

void replay_operand(struct log_reader *reader, uint64_t first, uint64_t second)
{
    struct model *model = reader->model;
    if (UNLIKELY(model->is_detailed || first % LINE_SIZE + (uint8_t)second > LINE_SIZE))
        replay_in_detail(reader, first, second);
    else
        model_count(model, &model->first_levels[STREAM_DATA], first,
                    &reader->counters[(uint8_t)(second >> 8)]);
}

void replay_any_operand(struct log_reader *reader, uint64_t first, uint64_t second)
{
    const struct access *access = (const struct access *)second;
    replay_access(reader, access, 0, access_address(access, (const uint64_t *)first));
}

void replay_all_elements(struct log_reader *reader, uint64_t first, uint64_t second)
{
    replay_elements(reader, (const struct fragment *)second, (const uint64_t *)first + 1, true);
}

static const struct fragment *begin_part(struct log_reader *reader, uint64_t place)
{
    const struct fragment *block = &reader->run.cache->fragments[place >> PLACE_BITS];
    begin_block(&reader->run, block, block->step_count);
    return block;
}

static void end_part(struct log_reader *reader)
{
    if (reader->run.delta_count)
        profile_observe(reader->thread, &reader->run, true);
}

void profile_line_of_code(struct log_reader *reader, uint64_t first, uint64_t second)
{
    begin_part(reader, second);
    unsigned outcome = model_touch(reader->model, STREAM_CODE, first);
    if (outcome)
        miss_fetch(reader, first, outcome);
    end_part(reader);
}

void profile_operand(struct log_reader *reader, uint64_t first, uint64_t second)
{
    const struct access *accesses =
        fragment_accesses(reader->run.cache, begin_part(reader, second));
    uint32_t index = second % (1U << PLACE_BITS);
    replay_nth_operand(reader, &accesses[index], index, (const uint64_t *)first);
    end_part(reader);
}

void profile_elements(struct log_reader *reader, uint64_t first, uint64_t second)
{
    replay_elements(reader, begin_part(reader, second), (const uint64_t *)first + 1, true);
    end_part(reader);
}

/* The replayer has counted it. */
void profile_misprediction(struct log_reader *reader, uint64_t first, uint64_t second)
{
    (void)first;
    const struct fragment *block = begin_part(reader, second);
    uint8_t which =
        block->flow <= FLOW_SHORT_CONDITIONAL ? CLASS_CONDITIONAL_MISSES : CLASS_TARGET_MISSES;
    reader_note(reader, (struct delta){ (uint8_t)(block->step_count - 1), which, NO_ACCESS, 1 });
    end_part(reader);
}
