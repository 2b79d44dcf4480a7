/*
 * Most instructions differ only in their registers, displacement and immediate from a few hundred
 * forms. Zydis decodes each form once, and the rest is read here, ten times as fast.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_FORMS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_FORMS_H

#include "translator/arch/x86_64/decode.h"

/* As `decode`, except that `registers` may name more than the instruction uses. */
enum decoded decode_by_form(guest_address pc, size_t available, struct instruction *instruction);

#endif
