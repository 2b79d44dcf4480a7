/* Assembler macros for the passages out of the code cache. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_GLUE_MACROS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_GLUE_MACROS_H
#ifdef __ASSEMBLER__
// clang-format off

#include <arch_layout.h>

#define LABEL(name) .globl name; .hidden name; name:

.macro each_syscall_register op
    \op rax, 0; \op rcx, 1; \op rdx, 2; \op rsi, 6; \op rdi, 7; \op r10, 10; \op r11, 11
.endm
.macro save name, number
    mov %\name, %gs:AT_REGISTER(\number)
.endm
.macro load name, number
    mov %gs:AT_REGISTER(\number), %\name
.endm

// clang-format on
#endif
#endif
