/* The instructions that read the program's vector and mask registers. None changes the flags. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_EMIT_VECTOR_H
#define TALLY_TRANSLATOR_ARCH_X86_64_EMIT_VECTOR_H

#include "translator/arch/x86_64/emit.h"

/* kmovw, or kmovq for more than 16 lanes. */
void emit_read_opmask(struct code *code, unsigned to, unsigned opmask, unsigned lanes);
/* vpmovmskb, vmovmskps or vmovmskpd, of at least so many lanes. */
void emit_read_signs(struct code *code, unsigned to, unsigned vector, unsigned lane_size,
                     unsigned lanes);
/* pmovmskb */
void emit_read_byte_signs(struct code *code, unsigned to, unsigned vector, bool is_mmx);
/* Moves a register's set bits to its low end: pext. */
void emit_pack_bits(struct code *code, unsigned reg);
/* vmovdqu or vmovdqu32, of 16, 32 or 64 bytes. The address is a base and a displacement.
 */
void emit_store_vector(struct code *code, struct memory to, unsigned vector, size_t size);

#endif
