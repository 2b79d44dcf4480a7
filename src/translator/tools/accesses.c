#include "translator/tools/accesses.h"

#include "translator/tools/profile.h"

/*
 * One access as the model sees it: an ordinary operand, the active lanes of a masked one, one lane
 * of a gather, or what a `rep` instruction touches of one line.
 */
struct access_piece {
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

static unsigned line_bits(const struct log_reader *reader)
{
    return reader->model ? reader->model->caches[CACHE_L1D].shape.line_bits : LINE_BITS;
}

static unsigned touch_lines(struct log_reader *reader, const struct access *access,
                            guest_address address, guest_address end)
{
    struct model *model = reader->model;
    guest_address last_of_line = ((guest_address)1 << line_bits(reader)) - 1;
    unsigned outcome = 0;
    for (guest_address next; address < end; address = next) {
        next = (address | last_of_line) < end ? (address | last_of_line) + 1 : end;
        if (!model_data_hits(model, address, access->kind))
            outcome = worse_outcome(
                outcome, model->is_detailed
                             ? model_access(model, line_access_of(access, address, next - address),
                                            access_pc(reader, access))
                             : model_touch(model, STREAM_DATA, address));
    }
    return outcome;
}

static void extend(struct log_reader *reader, const struct access *access,
                   struct access_piece *piece, guest_address address, uint64_t size)
{
    const struct cache *cache = reader->run.cache;
    piece->address = piece->bytes ? piece->address : address;
    piece->bytes += size;
    if (cache->config.filter.data.given)
        piece->bytes_in_range += bytes_in_ranges(&cache->ranges.data, address, address + size);
    if (reader->model)
        piece->outcome =
            worse_outcome(piece->outcome, touch_lines(reader, access, address, address + size));
}

static bool is_admitted(const struct log_reader *reader, bool touches_range)
{
    const struct soft_range_filter *filter = &reader->run.cache->config.filter.data;
    return !filter->given || touches_range != filter->inverted;
}

/* To the class of loads, or to the one after it, which is that of stores; or to both. */
static void count_by_kind(struct log_reader *reader, const struct operand_run *run,
                          unsigned of_loads, int64_t amount)
{
    if (!amount || (of_loads < STATIC_CLASSES && !reader->run.cache->wanted.of[of_loads]))
        return;
    if (run->access->kind & ACCESS_LOAD)
        reader_count(reader, run->access->step, run->index, of_loads, amount);
    if (run->access->kind & ACCESS_STORE)
        reader_count(reader, run->access->step, run->index, of_loads + 1, amount);
}

/* The block's vector has the bytes of an operand whose size is fixed, and none of the others. */
static void count_piece(struct log_reader *reader, struct operand_run *run,
                        struct access_piece piece)
{
    const struct access *access = run->access;
    const struct soft_range_filter *filter = &reader->run.cache->config.filter.data;
    reader->run.addresses[run->index] = piece.address;
    reader->run.outcomes[run->index] = (uint8_t)piece.outcome;
    run->touches_range |= piece.bytes_in_range > 0;
    if (access->is_filtered || !piece.bytes)
        return;
    uint64_t bytes = !filter->given     ? piece.bytes
                     : filter->inverted ? piece.bytes - piece.bytes_in_range
                                        : piece.bytes_in_range;
    count_by_kind(reader, run, CLASS_LOAD_BYTES,
                  (int64_t)(access->kind & ACCESS_ELEMENTS ? bytes : bytes - piece.bytes));
    if (!is_admitted(reader, piece.bytes_in_range))
        return;
    count_by_kind(reader, run, CLASS_FURTHER_LOADS, run->is_first_piece_counted);
    run->is_first_piece_counted = true;
    reader_count_misses(reader, access->step, run->index, miss_class(access), piece.outcome);
}

static void replay_piece(struct log_reader *reader, struct operand_run *run, guest_address address,
                         uint64_t size)
{
    struct access_piece piece = { 0 };
    extend(reader, run->access, &piece, address, size);
    count_piece(reader, run, piece);
}

/* The block's vector has counted the operand, so one outside the data range is taken back. */
static void finish_operand(struct log_reader *reader, const struct operand_run *run)
{
    if (!run->access->is_filtered && !is_admitted(reader, run->touches_range))
        count_by_kind(reader, run, CLASS_LOADS, -1);
}

static guest_address segment_base(const struct log_reader *reader, const struct access *access)
{
    return access->kind & ACCESS_FS   ? reader->thread_pointer
           : access->kind & ACCESS_GS ? reader->thread->program_gs
                                      : 0;
}

void replay_access(struct log_reader *reader, const struct access *access, uint32_t index,
                   guest_address address)
{
    struct operand_run run = { .access = access, .index = index };
    address += segment_base(reader, access);
    /* What is longer than any register, such as the state that xsave writes, goes line by line. */
    uint64_t line_size = (uint64_t)1 << line_bits(reader);
    for (uint64_t done = 0, size; done < access->size; done += size) {
        size = access->size <= 64 ? access->size : line_size - (address + done) % line_size;
        size = size < access->size - done ? size : access->size - done;
        replay_piece(reader, &run, address + done, size);
    }
    finish_operand(reader, &run);
}

/* Lets a sample name the very element that completed its period. */
static void sample_piece(struct log_reader *reader)
{
    if (reader->sampler && reader->run.delta_count)
        sampler_observe_part(reader->sampler, reader->thread, &reader->run);
    if (reader->thread->profile)
        profile_observe(reader->thread, &reader->run, true);
    reader->run.delta_count = 0;
}

/* Each operand has its address before and after. The two advance together, a load first. */
static void replay_string(struct log_reader *reader, struct operand_run *runs, size_t count,
                          const uint64_t *words)
{
    uint64_t line_size = (uint64_t)1 << line_bits(reader);
    int64_t moved = (int64_t)(words[1] - words[0]);
    uint64_t bytes = moved < 0 ? -(uint64_t)moved : (uint64_t)moved;
    size_t first = count > 1 && runs[0].access->kind & ACCESS_STORE;
    for (uint64_t done[MOST_OPERANDS] = { 0 }; done[0] < bytes || done[count - 1] < bytes;) {
        size_t i = done[first] <= done[count - 1 - first] ? first : count - 1 - first;
        guest_address start = words[2 * i] + segment_base(reader, runs[i].access);
        guest_address edge = moved < 0 ? start + runs[i].access->size - done[i] : start + done[i];
        uint64_t size = moved < 0 ? (edge - 1) % line_size + 1 : line_size - edge % line_size;
        size = size < bytes - done[i] ? size : bytes - done[i];
        replay_piece(reader, &runs[i], moved < 0 ? edge - size : edge, size);
        sample_piece(reader);
        done[i] += size;
    }
}

/* The words are its address, and a bit for each element that is used. */
static void replay_masked(struct log_reader *reader, struct operand_run *run, const uint64_t *words)
{
    guest_address start = words[0] + segment_base(reader, run->access);
    struct access_piece piece = { .address = start };
    int64_t lanes = 0;
    for (uint64_t left = run->access->lane_flops ? words[1] : 0; left; left &= left - 1)
        lanes++;
    if (lanes && !run->access->is_filtered)
        reader_count(reader, 0, NO_ACCESS, CLASS_ACTIVE_FLOPS, lanes * run->access->lane_flops);
    uint64_t elements = !run->access->size                     ? 0
                        : run->access->kind & ACCESS_BROADCAST ? words[1] != 0
                                                               : words[1];
    for (uint64_t left = elements; left;) {
        uint64_t after_run = left + (left & -left);
        uint64_t first = (uint64_t)__builtin_ctzll(left);
        uint64_t end = after_run ? (uint64_t)__builtin_ctzll(after_run) : 64;
        extend(reader, run->access, &piece, start + first * run->access->size,
               (end - first) * run->access->size);
        left &= after_run;
    }
    count_piece(reader, run, piece);
}

/* The words are its address without an index, a bit for each active lane, and the indices. */
static void replay_gathered(struct log_reader *reader, struct operand_run *run,
                            const uint64_t *words)
{
    const struct access *access = run->access;
    for (uint64_t left = words[1]; left; left &= left - 1) {
        int lane = __builtin_ctzll(left);
        int64_t index = access->index_size == sizeof(int64_t) ? ((const int64_t *)&words[2])[lane]
                                                              : ((const int32_t *)&words[2])[lane];
        guest_address address = words[0] + ((uint64_t)index << access->scale_bits);
        address = access->is_narrow ? (uint32_t)address : address;
        replay_piece(reader, run, address + segment_base(reader, access), access->size);
        sample_piece(reader);
    }
}

/* Whether this run goes on from one that had touched the data range. */
static bool take_interrupted(struct log_reader *reader, guest_address pc, guest_address address)
{
    for (size_t i = 0; i < COUNT_OF(reader->interrupted); i++) {
        if (reader->interrupted[i].pc == pc && reader->interrupted[i].resumes_at == address) {
            reader->interrupted[i].pc = 0;
            return true;
        }
    }
    return false;
}

void replay_elements(struct log_reader *reader, const struct fragment *block, const uint64_t *words,
                     bool is_finished)
{
    const struct access *accesses = fragment_accesses(reader->run.cache, block);
    bool has_range = reader->run.cache->config.filter.data.given;
    size_t count = block->access_count > 1 ? 2 : 1;
    struct operand_run runs[MOST_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        runs[i] =
            (struct operand_run){ &accesses[i], (uint32_t)i, !is_finished,
                                  has_range && take_interrupted(reader, block->pc, words[2 * i]) };
        count_piece(reader, &runs[i], (struct access_piece){ .address = words[2 * i] });
    }
    if (accesses->kind & ACCESS_REPEATED)
        replay_string(reader, runs, count, words);
    else if (accesses->kind & ACCESS_MASKED)
        replay_masked(reader, runs, words);
    else
        replay_gathered(reader, runs, words);
    for (size_t i = 0; i < count; i++) {
        if (is_finished)
            finish_operand(reader, &runs[i]);
        else if (runs[i].touches_range)
            reader->interrupted[reader->next_interrupted++ % COUNT_OF(reader->interrupted)] =
                (struct interrupted_operand){
                    block->pc, words[2 * i + (accesses->kind & ACCESS_REPEATED ? 1 : 0)]
                };
    }
}
