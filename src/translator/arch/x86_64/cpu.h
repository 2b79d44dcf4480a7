/* Segment bases and vector registers. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_CPU_H
#define TALLY_TRANSLATOR_ARCH_X86_64_CPU_H

#include "translator/support/sys.h"

enum {
    RED_ZONE = 128
};

/* Finds out what the processor and the kernel offer to the functions below. */
void cpu_examine(bool has_fsgsbase);
uint64_t cpu_fs(void);
uint64_t cpu_gs(void);
void cpu_set_fs(uint64_t base);
void cpu_set_gs(uint64_t base);
bool cpu_has_crc32(void);
/* Whether `loop` is as cheap as any conditional branch, as it is from AMD's Zen on. */
bool cpu_has_fast_loop(void);
bool cpu_has_shadow_stack(void);

/* x87, SSE, AVX and AVX-512. The translator's own code uses none; the decoder and callbacks do. */
struct vector_state {
    _Alignas(64) uint8_t bytes[3072];
};
void cpu_save_vectors(struct vector_state *state);
void cpu_restore_vectors(const struct vector_state *state);

#endif
