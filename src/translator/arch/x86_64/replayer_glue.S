/* The code that all replayers share. replayer.c says what their registers hold. */
#include "translator/arch/x86_64/replayer_layout.h"

    .text
    .globl arch_run_replayers
    .hidden arch_run_replayers
/* (record, setup) */
arch_run_replayers:
    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15
    push SETUP_READER(%rsi)
    push SETUP_STOP(%rsi)
    push SETUP_THREAD_POINTER(%rsi)
    .irp routine, end, predict_target, call_helper
    lea \routine(%rip), %rax
    push %rax
    .endr
    mov %rdi, %rbx
    mov SETUP_MODEL(%rsi), %rbp
    mov SETUP_DATA_LINES(%rsi), %r8
    mov SETUP_STORE_LINES(%rsi), %r10
    mov $ENTRY_MASK, %r9d
    xor %r11d, %r11d
    mov SETUP_COUNTERS(%rsi), %r12
    mov MODEL_HISTORY(%rbp), %r13d
    mov SETUP_REPLAYERS(%rsi), %r14
    mov MODEL_CLOCK(%rbp), %r15
    mov (%rbx), %rax
    add %r14, %rax
    jmp *%rax

end:
    add %r11, COUNTER_CONDITIONAL_MISSES(%r12)
    mov %r13d, MODEL_HISTORY(%rbp)
    mov %r15, MODEL_CLOCK(%rbp)
    mov %rbx, %rax
    add $FRAME_SIZE, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx
    ret

/* Calls the replay_helper in %rcx, with %rax and %rsi. */
call_helper:
    mov FRAME_READER + 8(%rsp), %rdi
    push %rdx; push %r8; push %r10; push %r11
    mov %r15, MODEL_CLOCK(%rbp)
    mov %rsi, %rdx
    mov %rax, %rsi
    call *%rcx
    mov MODEL_CLOCK(%rbp), %r15
    mov $ENTRY_MASK, %r9d
    pop %r11; pop %r10; pop %r8; pop %rdx
    ret

/* model_target, for the branch that ends at %ecx and leads to the replayer in %rax. */
predict_target:
    mov REPLAYER_PC(%rax), %rsi
    mov MODEL_PATH(%rbp), %edx
    xor %edx, %ecx
    and $TARGET_MASK, %ecx
    xor %edi, %edi
    cmp %rsi, MODEL_TARGETS(%rbp, %rcx, 8)
    mov %rsi, MODEL_TARGETS(%rbp, %rcx, 8)
    setne %dil
    add %rdi, COUNTER_TARGET_MISSES(%r12)
    shl $4, %edx
    shr $2, %esi
    xor %sil, %dl
    mov %edx, MODEL_PATH(%rbp)
    ret

    .section .note.GNU-stack, "", @progbits
