/*
 * What glue.S, the emitted code and C agree on: chiefly offsets in struct guest_thread, which GS
 * points at. This is the one header of an architecture that the portable folders see.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_ARCH_LAYOUT_H
#define TALLY_TRANSLATOR_ARCH_X86_64_ARCH_LAYOUT_H

#ifndef __ASSEMBLER__
/* As instructions number them. */
enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    REGISTER_COUNT = 16,

    STACK_POINTER = RSP,
    CALL_RESULT = RAX,
    SYSCALL_SIZE = 2,
    /* As bits, those that translated code cannot borrow for a whole fragment. */
    RESERVED_REGISTERS = 1 << RAX | 1 << RCX | 1 << RSP,
};
#endif

#define AT_REGISTER(number) (8 * (number))
#define AT_EFLAGS 128
#define AT_PC 136
#define AT_HOST 144
#define AT_MASK 152
#define AT_MASK_POINTER 160
#define AT_SELF 168
#define AT_STACK 176
#define AT_ENTER 184
#define AT_MISS 192
#define AT_CURSOR 200
#define AT_EXIT 208
#define AT_BUSY 212
#define AT_COUNTDOWNS 216
#define AT_PROGRAM_GS 248
#define AT_RSEQ_CS 256
#define AT_RSEQ_ABORTS 264
#define AT_DEFERS_SIGNALS 268

/* In `intercepted_calls`: the runtime is entered for this call without blocking signals. */
#define CALL_IS_QUICK 2

/* The struct is followed by the return cache, the private stack and the counters. The runtime's
 * deepest calls take about half of that stack, which has no guard page. */
#define AT_RETURN_CACHE 0x800
#define RETURN_CACHE_ENTRIES 256
#define AT_STACK_TOP 0x10000
#define AT_COUNTERS AT_STACK_TOP

/* Values at AT_EXIT. Higher ones number the exits of the thread's cache. */
#define EXIT_INDIRECT 0
#define EXIT_RESUMING 1
#define EXIT_RETURNED 2
#define EXIT_SIGNAL 3
#define EXIT_FAULTING 4
#define FIRST_EXIT 5

/* In a code cache. */
#define SHARED_CODE_SIZE 64
#define STUB_SIZE 20

/* A command's fixed layout lies just below the kernel's own choices, where the sanitizers still
 * expect a program. Code caches follow the mappings, and the stack grows down towards them. */
#define FIXED_MAPPINGS_START 0x700000000000
#define FIXED_MAPPINGS_END 0x7ee000000000
#define FIXED_STACK 0x7ef7ffffa000
#define FIXED_STACK_ROOM 0x1700000000
#define FIXED_HEAP 0x555555560000

#define HANDLER_STUBS 1024
#define HANDLER_STUB_SIZE 16

#endif
