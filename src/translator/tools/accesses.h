/* Replaying the memory operands of a logged block: the model, data ranges and bytes. */
#ifndef TALLY_TRANSLATOR_TOOLS_ACCESSES_H
#define TALLY_TRANSLATOR_TOOLS_ACCESSES_H

#include "translator/tools/log_reader.h"

/* A read-modify-write misses as a load. */
static inline unsigned miss_class(const struct access *access)
{
    return access->kind & ACCESS_LOAD ? CLASS_L1_LOAD_MISSES : CLASS_L1_STORE_MISSES;
}

/* False too for an address that has yet to be given a segment's base. */
static inline bool is_in_one_line(const struct access *access, guest_address address)
{
    return !((access->kind & (ACCESS_FS | ACCESS_GS)) |
             (address % LINE_SIZE + access->size - 1) / LINE_SIZE);
}

static inline struct line_access line_access_of(const struct access *access, guest_address address,
                                                uint64_t size)
{
    return (struct line_access){ .address = address,
                                 .size = (uint16_t)size,
                                 .kind = access->kind & (ACCESS_LOAD | ACCESS_STORE) };
}

/* The address of its instruction, where another thread's sample may come to name it; or else 0. */
static inline guest_address access_pc(const struct log_reader *reader, const struct access *access)
{
    if (!reader->model->is_coherent || !reader->sampler || reader->thread->profile)
        return 0;
    return fragment_pc_after(reader->run.cache, reader->run.block, access->step);
}

/* An operand of fixed size. `index` is its place among the block's. */
void replay_access(struct log_reader *reader, const struct access *access, uint32_t index,
                   guest_address address);
/*
 * The operands of a block of one instruction with ACCESS_ELEMENTS, from their words in its record.
 * Unless the instruction `is_finished`, a signal has stopped it after these elements.
 */
void replay_elements(struct log_reader *reader, const struct fragment *block, const uint64_t *words,
                     bool is_finished);

#endif
