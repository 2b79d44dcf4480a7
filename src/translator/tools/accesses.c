#include "translator/tools/accesses.h"

/*
 * One access as the model sees it: an ordinary operand, the active lanes of a masked one, one lane
 * of a gather, or what a `rep` instruction touches of one line.
 */
struct piece {
    guest_address address;
    uint64_t bytes;
    uint64_t bytes_in_range;
    unsigned outcome;
};

/* One run of one operand. */
struct operand_run {
    const struct access *access;
    uint32_t index;
    bool is_first_piece_counted; /* as the load or store itself */
    bool touches_range;
};

/* Ranges may overlap, where a variable has several names. */
static uint64_t bytes_in_ranges(const struct range_set *set, guest_address at, guest_address end)
{
    uint64_t inside = 0;
    while (at < end) {
        guest_address covered = at;
        guest_address next = end;
        for (const struct soft_range *range = set->items; range < set->items + set->count;
             range++) {
            if (range_holds(*range, at) && range->end > covered)
                covered = range->end < end ? range->end : end;
            else if (range->start > at && range->start < next)
                next = range->start;
        }
        inside += covered - at;
        at = covered > at ? covered : next;
    }
    return inside;
}

static unsigned line_bits(const struct tracer *tracer)
{
    return tracer->model ? tracer->model->geometry[STORE_L1D].line_bits : LINE_BITS;
}

static void extend(struct tracer *tracer, struct piece *piece, guest_address address, uint64_t size)
{
    const struct cache *cache = tracer->replay.cache;
    unsigned bits = line_bits(tracer);
    piece->address = piece->bytes ? piece->address : address;
    piece->bytes += size;
    if (cache->config.filter.data.given)
        piece->bytes_in_range += bytes_in_ranges(&cache->ranges.data, address, address + size);
    struct model *model = tracer->model;
    for (uint64_t line = address >> bits; model && line <= (address + size - 1) >> bits; line++)
        if (!side_hits(model, &model->data, line << bits))
            piece->outcome =
                worse_outcome(piece->outcome, model_touch(model, &model->data, line << bits));
}

static bool is_admitted(const struct tracer *tracer, bool touches_range)
{
    const struct soft_range_filter *filter = &tracer->replay.cache->config.filter.data;
    return !filter->given || touches_range != filter->inverted;
}

/* To the class of loads, or to the one after it, which is that of stores; or to both. */
static void count_by_kind(struct tracer *tracer, const struct operand_run *run, unsigned of_loads,
                          int64_t amount)
{
    if (!amount || (of_loads < STATIC_CLASSES && !tracer->replay.cache->wanted.of[of_loads]))
        return;
    if (run->access->kind & ACCESS_LOAD)
        tracer_count(tracer, run->access->step, run->index, of_loads, amount);
    if (run->access->kind & ACCESS_STORE)
        tracer_count(tracer, run->access->step, run->index, of_loads + 1, amount);
}

/* The block's vector has the bytes of an operand whose size is fixed, and none of the others. */
static void count_piece(struct tracer *tracer, struct operand_run *run, struct piece piece)
{
    const struct access *access = run->access;
    const struct soft_range_filter *filter = &tracer->replay.cache->config.filter.data;
    tracer->replay.addresses[run->index] = piece.address;
    tracer->replay.outcomes[run->index] = (uint8_t)piece.outcome;
    run->touches_range |= piece.bytes_in_range > 0;
    if (access->is_filtered || !piece.bytes)
        return;
    uint64_t bytes = !filter->given     ? piece.bytes
                     : filter->inverted ? piece.bytes - piece.bytes_in_range
                                        : piece.bytes_in_range;
    count_by_kind(tracer, run, CLASS_LOAD_BYTES,
                  (int64_t)(access->kind & ACCESS_ELEMENTS ? bytes : bytes - piece.bytes));
    if (!is_admitted(tracer, piece.bytes_in_range))
        return;
    count_by_kind(tracer, run, CLASS_FURTHER_LOADS, run->is_first_piece_counted);
    run->is_first_piece_counted = true;
    tracer_count_misses(tracer, access->step, run->index, miss_class(access), piece.outcome);
}

static void replay_piece(struct tracer *tracer, struct operand_run *run, guest_address address,
                         uint64_t size)
{
    struct piece piece = { 0 };
    extend(tracer, &piece, address, size);
    count_piece(tracer, run, piece);
}

/* The block's vector has counted the operand, so one outside the data range is taken back. */
static void finish_operand(struct tracer *tracer, const struct operand_run *run)
{
    if (!run->access->is_filtered && !is_admitted(tracer, run->touches_range))
        count_by_kind(tracer, run, CLASS_LOADS, -1);
}

static guest_address segment_base(const struct tracer *tracer, const struct access *access)
{
    return access->kind & ACCESS_FS   ? tracer->fs
           : access->kind & ACCESS_GS ? tracer->thread->program_gs
                                      : 0;
}

void replay_access(struct tracer *tracer, const struct access *access, uint32_t index,
                   guest_address address)
{
    struct operand_run run = { .access = access, .index = index };
    address += segment_base(tracer, access);
    /* What is longer than any register, such as the state that xsave writes, goes line by line. */
    uint64_t line_size = (uint64_t)1 << line_bits(tracer);
    for (uint64_t done = 0, size; done < access->size; done += size) {
        size = access->size <= 64 ? access->size : line_size - (address + done) % line_size;
        size = size < access->size - done ? size : access->size - done;
        replay_piece(tracer, &run, address + done, size);
    }
    finish_operand(tracer, &run);
}

/* Lets a sample name the very element that completed its period. */
static void sample_piece(struct tracer *tracer)
{
    if (tracer->sampler && tracer->replay.delta_count)
        sampler_observe_part(tracer->sampler, tracer->thread, &tracer->replay);
    tracer->replay.delta_count = 0;
}

/* Each operand has its address before and after. The two advance together, a load first. */
static void replay_string(struct tracer *tracer, struct operand_run *runs, size_t count,
                          const uint64_t *words)
{
    uint64_t line_size = (uint64_t)1 << line_bits(tracer);
    int64_t moved = (int64_t)(words[1] - words[0]);
    uint64_t bytes = moved < 0 ? -(uint64_t)moved : (uint64_t)moved;
    size_t first = count > 1 && runs[0].access->kind & ACCESS_STORE;
    for (uint64_t done[MOST_OPERANDS] = { 0 }; done[0] < bytes || done[count - 1] < bytes;) {
        size_t i = done[first] <= done[count - 1 - first] ? first : count - 1 - first;
        guest_address start = words[2 * i] + segment_base(tracer, runs[i].access);
        guest_address edge = moved < 0 ? start + runs[i].access->size - done[i] : start + done[i];
        uint64_t size = moved < 0 ? (edge - 1) % line_size + 1 : line_size - edge % line_size;
        size = size < bytes - done[i] ? size : bytes - done[i];
        replay_piece(tracer, &runs[i], moved < 0 ? edge - size : edge, size);
        sample_piece(tracer);
        done[i] += size;
    }
}

/* The words are its address, and a bit for each element that is used. */
static void replay_masked(struct tracer *tracer, struct operand_run *run, const uint64_t *words)
{
    guest_address start = words[0] + segment_base(tracer, run->access);
    struct piece piece = { .address = start };
    for (uint64_t left = words[1]; left;) {
        uint64_t after_run = left + (left & -left);
        uint64_t first = (uint64_t)__builtin_ctzll(left);
        uint64_t end = after_run ? (uint64_t)__builtin_ctzll(after_run) : 64;
        extend(tracer, &piece, start + first * run->access->size,
               (end - first) * run->access->size);
        left &= after_run;
    }
    count_piece(tracer, run, piece);
}

/* The words are its address without an index, a bit for each active lane, and the indices. */
static void replay_gathered(struct tracer *tracer, struct operand_run *run, const uint64_t *words)
{
    const struct access *access = run->access;
    for (uint64_t left = words[1]; left; left &= left - 1) {
        int lane = __builtin_ctzll(left);
        int64_t index = access->index_size == sizeof(int64_t) ? ((const int64_t *)&words[2])[lane]
                                                              : ((const int32_t *)&words[2])[lane];
        guest_address address = words[0] + ((uint64_t)index << access->scale_bits);
        address = access->is_narrow ? (uint32_t)address : address;
        replay_piece(tracer, run, address + segment_base(tracer, access), access->size);
        sample_piece(tracer);
    }
}

/* Whether this run goes on from one that had touched the data range. */
static bool take_interrupted(struct tracer *tracer, guest_address pc, guest_address address)
{
    for (size_t i = 0; i < COUNT_OF(tracer->interrupted); i++) {
        if (tracer->interrupted[i].pc == pc && tracer->interrupted[i].resumes_at == address) {
            tracer->interrupted[i].pc = 0;
            return true;
        }
    }
    return false;
}

void replay_elements(struct tracer *tracer, const struct fragment *block, const uint64_t *words,
                     bool is_finished)
{
    const struct access *accesses = fragment_accesses(tracer->replay.cache, block);
    bool has_range = tracer->replay.cache->config.filter.data.given;
    struct operand_run runs[MOST_OPERANDS];
    for (size_t i = 0; i < block->access_count; i++) {
        runs[i] =
            (struct operand_run){ &accesses[i], (uint32_t)i, !is_finished,
                                  has_range && take_interrupted(tracer, block->pc, words[2 * i]) };
        count_piece(tracer, &runs[i], (struct piece){ .address = words[2 * i] });
    }
    if (accesses->kind & ACCESS_REPEATED)
        replay_string(tracer, runs, block->access_count, words);
    else if (accesses->kind & ACCESS_MASKED)
        replay_masked(tracer, runs, words);
    else
        replay_gathered(tracer, runs, words);
    for (size_t i = 0; i < block->access_count; i++) {
        if (is_finished)
            finish_operand(tracer, &runs[i]);
        else if (runs[i].touches_range)
            tracer->interrupted[tracer->next_interrupted++ % COUNT_OF(tracer->interrupted)] =
                (struct interrupted_operand){
                    block->pc, words[2 * i + (accesses->kind & ACCESS_REPEATED ? 1 : 0)]
                };
    }
}
