/* A fragment while its code is being written. Whatever changes the program's state leaves a mark.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_BUILDER_H
#define TALLY_TRANSLATOR_ARCH_X86_64_BUILDER_H

#include "translator/arch/x86_64/emit.h"
#include "translator/cache/path.h"

enum mark_flag {
    MARK_RUN = 1,          /* copied instructions follow, so `done` grows along with the offset */
    MARK_LOGGED = 2,       /* the block's record is complete */
    MARK_AT_EXIT = 4,      /* the program has as good as taken the next exit */
    MARK_PC_IN_RAX = 8,    /* it is at the address in RAX */
    MARK_FELL = 16,        /* the logged block's branch was not taken */
    MARK_FLAGS_IN_AX = 32, /* as emit_flags_to_ax left them */
    MARK_EXTRA_WORD = 64,  /* the stack holds an address in the cache, which is to be popped */
    MARK_CALLING = 128,    /* the call that is the last step done has yet to push its address */
    MARK_RETURNING = 256,  /* the word below the program's stack is to be given RAX again */
    MARK_ELEMENTS = 512,   /* an instruction has used elements that are not counted yet */
    /* The shadow stack already shows the call or the return that comes next. */
    MARK_CALL_PUSHED = 1024,
    MARK_CALL_POPPED = 2048,
    /* A number: how many countdowns have lost the stretch that is about to be counted. */
    MARK_ONE_SUBTRACTED = 4096,
    MARK_SUBTRACTED = 7 * MARK_ONE_SUBTRACTED,
    MARK_OWN_R11 = 0x8000, /* in a logged block, R11 is the program's; see logging.h */
};

#define REGISTER_BIT(number) (1U << (number))

enum {
    /* An indirect branch travels with these two spilled, and its target in RAX. */
    LOOKUP_REGISTERS = REGISTER_BIT(RAX) | REGISTER_BIT(RCX),
    MOST_CALLOUTS = (SOFT_COUNTDOWNS + 1) * MOST_STRETCHES,
    MOST_MARKS = 16 * MOST_INSTRUCTIONS + 8 * MOST_CALLOUTS,
};

/* The part of a call that lies behind the fragment's path. */
struct call_tail {
    uint8_t *site;
    const struct instruction *call;
    struct mark state;
};

/* Likewise of a callout. */
struct callout_tail {
    uint8_t *site;
    const uint8_t *resume;
    struct mark state;
    struct exit exit;
};

struct builder {
    struct cache *cache;
    struct code_area *area;
    const struct path *path;
    struct fragment *fragment;
    struct code code;
    struct mark state; /* of the code that comes next */
    uint8_t cursor;    /* the registers that a logged block has taken */
    uint8_t address;
    uint8_t logged_words[REGISTER_COUNT]; /* where its record has each register's value, or 0 */
    int stack_change;                     /* since RSP was logged */
    size_t tail_count;
    struct call_tail tails[MOST_INSTRUCTIONS];
    size_t callout_count;
    struct callout_tail callouts[MOST_CALLOUTS];
    struct relocation relocations[8 * MOST_INSTRUCTIONS];
    struct mark marks[MOST_MARKS];
    struct access accesses[MOST_OPERANDS * MOST_INSTRUCTIONS];
};

/* There is one, under the process's lock. */
struct builder *builder_begin(struct cache *cache, struct code_area *area, const struct path *path);
struct fragment *builder_finish(struct builder *builder);

/* Notes that `state` holds from here on. */
static inline void builder_mark(struct builder *builder)
{
    struct fragment *fragment = builder->fragment;
    builder->state.offset = (uint16_t)(builder->code.at - fragment_entry(builder->cache, fragment));
    uint16_t count = fragment->mark_count;
    if (count && builder->marks[count - 1].offset == builder->state.offset)
        count--;
    builder->marks[count] = builder->state;
    fragment->mark_count = count + 1;
}

static inline void builder_set_flags(struct builder *builder, unsigned set, unsigned clear)
{
    uint16_t flags = (uint16_t)((builder->state.flags | set) & ~clear);
    if (flags != builder->state.flags) {
        builder->state.flags = flags;
        builder_mark(builder);
    }
}

/* After the code that completes an instruction, other than a plain copy. */
static inline void builder_complete_step(struct builder *builder, unsigned flags)
{
    builder->state.done++;
    builder->state.flags &= (uint16_t) ~(MARK_CALL_PUSHED | MARK_CALL_POPPED);
    builder->state.flags |= (uint16_t)flags;
    builder_mark(builder);
}

/* Notes that the field at `site` depends on the run. */
static inline void builder_relocate(struct builder *builder, enum relocation_kind kind,
                                    const uint8_t *site)
{
    struct fragment *fragment = builder->fragment;
    if (builder->cache->may_be_saved)
        builder->relocations[fragment->relocation_count++] =
            (struct relocation){ (uint16_t)(site - fragment_entry(builder->cache, fragment)),
                                 (uint16_t)kind };
}

/* ... that the last four bytes do. */
static inline void builder_relocate_last(struct builder *builder, enum relocation_kind kind)
{
    builder_relocate(builder, kind, builder->code.at - sizeof(uint32_t));
}

/* Loads a constant that depends on the run. A short one is in a module that never moves. */
static inline void builder_load_constant(struct builder *builder, enum relocation_kind kind,
                                         unsigned reg, uint64_t value)
{
    emit_constant(&builder->code, reg, value);
    if (value >> 32)
        builder_relocate(builder, kind, builder->code.at - sizeof value);
}

void builder_move_registers(struct builder *builder, unsigned registers, bool is_spill);

/* Both take bits, and pass over registers that are already as asked. A spilled register may hold
 * anything, and stays spilled until the program needs it. */
static inline void builder_spill(struct builder *builder, unsigned registers)
{
    if (registers & ~(unsigned)builder->state.spilled)
        builder_move_registers(builder, registers & ~(unsigned)builder->state.spilled, true);
}

static inline void builder_restore(struct builder *builder, unsigned registers)
{
    if (registers & builder->state.spilled)
        builder_move_registers(builder, registers & builder->state.spilled, false);
}

/* Around code of ours that changes the flags where the program may need them. They take RAX. */
void builder_save_flags(struct builder *builder);
void builder_restore_flags(struct builder *builder);

/* A branch that leaves the fragment, with all registers restored. `exit.done` is given as the steps
 * that it completes. */
void builder_exit(struct builder *builder, unsigned condition, struct exit exit);
/* ... that goes back to the start of a logged block. */
void builder_exit_to_start(struct builder *builder, unsigned condition, enum exit_kind kind);

#endif
