/*
 * Notes a countdown that has run out, as countdown_expire does, but with no system call. Signals
 * stay open, so it uses no stack, and recover.c knows the state between any two labels.
 */
#include "translator/arch/x86_64/expiry_layout.h"
#include "translator/arch/x86_64/glue_macros.h"

.macro restore_flags
    mov %r11d, %eax
    cmp $-127, %al
    sahf
.endm

    .text

/* All registers are the program's, and AT_EXIT has the callout. */
LABEL(glue_expired)
    each_syscall_register save
LABEL(glue_expired_saved)
    lahf
    seto %al
    mov %eax, %r11d
LABEL(glue_expired_flags_saved)
    mov %gs:AT_EXPIRIES_NEXT, %rdi
    cmp %gs:AT_EXPIRIES_LIMIT, %rdi
    jae .Lto_runtime
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    sub %gs:AT_EXPIRIES_START, %rax
    cmp $LONGEST_BATCH_TICKS, %rax
    jae .Lto_runtime
    mov %eax, EXPIRY_TICKS(%rdi)

    mov %gs:AT_CALLS_NEXT, %rsi
    mov %rsi, %rcx
    sub %gs:AT_CALLS_FIRST, %rcx
    shr $4, %rcx
    cmp $MOST_CALLERS, %rcx
    ja .Lto_runtime
    mov %rcx, EXPIRY_DEPTH(%rdi)
    lea EXPIRY_CALLERS(%rdi), %rdx
    jrcxz 2f
1:  sub $OPEN_CALL_SIZE, %rsi
    mov (%rsi), %rax
    mov %rax, (%rdx)
    add $8, %rdx
    dec %ecx
    jnz 1b

2:  mov %gs:AT_EXIT, %esi
    mov %esi, EXPIRY_EXIT(%rdi)
    imul $EXIT_SIZE, %rsi
    add %gs:AT_EXPIRIES_EXITS, %rsi
    mov EXIT_SITE(%rsi), %eax
    movzwl EXIT_BACK(%rsi), %ecx
    sub %ecx, %eax
    add %gs:AT_EXPIRIES_CODE, %rax
    mov %rax, %gs:AT_HOST

    movzbl EXIT_COUNTDOWN_INDEX(%rsi), %ecx
    mov %gs:AT_COUNTDOWNS(, %rcx, 8), %rax
    mov %rax, EXPIRY_VALUE(%rdi)
    add %gs:AT_EXPIRIES_PERIODS(, %rcx, 8), %rax
    jns 3f
.Lto_runtime:
    restore_flags
    jmp glue_enter_saved
3:  movb $1, %gs:AT_EXPIRIES_WAITING
    mov %rdx, %gs:AT_EXPIRIES_NEXT
LABEL(glue_expired_noted) /* the record at %rdi does not hold until the next store */
    mov %rax, %gs:AT_COUNTDOWNS(, %rcx, 8)
    restore_flags
LABEL(glue_expired_flags_restored)
    each_syscall_register load
    jmp *%gs:AT_HOST
LABEL(glue_expired_end)

    .section .note.GNU-stack, "", @progbits
