/* A block while its code is being written. Whatever changes the program's state leaves a mark. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_BUILDER_H
#define TALLY_TRANSLATOR_ARCH_X86_64_BUILDER_H

#include "translator/arch/x86_64/emit.h"
#include "translator/cache/scan.h"

struct builder {
    struct cache *cache;
    const struct scan *scan;
    struct fragment *block;
    struct code code;
    struct mark state; /* of the code that comes next */
    uint8_t cursor;    /* the registers that a traced block has taken */
    uint8_t address;
    struct mark marks[6 * MOST_STEPS];
    struct access accesses[MOST_OPERANDS * MOST_STEPS];
};

#define REGISTER_BIT(number) (1U << (number))

void builder_begin(struct builder *builder, struct cache *cache, uint64_t pc, uint8_t variant);
struct fragment *builder_finish(struct builder *builder);

/* Notes that `state` holds from here on. */
void builder_mark(struct builder *builder);
void builder_set_flags(struct builder *builder, unsigned set, unsigned clear);
/* Both take bits, and pass over registers that are already as asked. */
void builder_spill(struct builder *builder, unsigned registers);
void builder_restore(struct builder *builder, unsigned registers);
/* A branch that leaves the block. */
void builder_exit(struct builder *builder, unsigned condition, enum exit_kind kind, uint64_t pc,
                  bool fell);

/* From guards.c: what comes before the first instruction. It sets the block's entry. */
void emit_guards(struct builder *builder);

#endif
