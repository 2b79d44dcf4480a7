/*
 * The passages between the program and the runtime. The runtime runs with all signals blocked, so a
 * signal finds a thread only in the cache or between the labels here; recover.c knows each stretch.
 * For a quick call they are deferred instead (interruptions.c), which spares two system calls.
 */
#include "translator/arch/x86_64/glue_macros.h"

#include <sys/syscall.h>

.macro each_other_register op
    \op rbx, 3; \op rbp, 5; \op r8, 8; \op r9, 9; \op r12, 12; \op r13, 13; \op r14, 14; \op r15, 15
.endm
.macro load_from_rdi name, number
    mov AT_REGISTER(\number)(%rdi), %\name
.endm
/* From (%rsi), with the old one to (%rdx). Leaves the flags alone. */
.macro set_signal_mask
    mov $SYS_rt_sigprocmask, %eax
    mov sys_setmask(%rip), %rdi
    mov $8, %r10d
    syscall
.endm

    .text

/* An indirect branch found no translation for the address in %rax. */
LABEL(glue_miss)
    mov %rax, %gs:AT_PC
LABEL(glue_miss_saved)
    load rax, 0
    load rcx, 1
    movl $EXIT_INDIRECT, %gs:AT_EXIT
/* All registers are the program's, and AT_EXIT says where it is going. */
LABEL(glue_enter)
    each_syscall_register save
LABEL(glue_enter_saved)
    movzwl %ax, %ecx
    lea intercepted_calls(%rip), %rdx
    movzbl (%rdx,%rcx), %ecx
    lea -CALL_IS_QUICK(%rcx), %rcx
    jrcxz 1f
    lea all_signals(%rip), %rsi
    mov %gs:AT_MASK_POINTER, %rdx
    set_signal_mask
    jmp glue_enter_blocked
1:  movl $1, %gs:AT_DEFERS_SIGNALS
LABEL(glue_enter_blocked)
    each_other_register save
    save rsp, 4
    mov %gs:AT_STACK, %rsp
    pushfq
    popq %gs:AT_EFLAGS
    pushq $2 /* C wants the direction and alignment-check flags clear */
    popfq
    mov %gs:AT_SELF, %rdi
    call dispatch

/* Goes to AT_HOST with the saved registers and signal mask. */
LABEL(arch_resume)
    pushq %gs:AT_EFLAGS
    popfq
    each_other_register load
    load rsp, 4
    mov %gs:AT_DEFERS_SIGNALS, %ecx
    jrcxz 1f
    mov $0, %ecx
    xchg %ecx, %gs:AT_DEFERS_SIGNALS /* a signal that came first has cleared it, and blocked all */
    jrcxz 1f
    jmp 2f
1:  mov %gs:AT_MASK_POINTER, %rsi
    mov $0, %edx
    set_signal_mask
2:  each_syscall_register load
    jmp *%gs:AT_HOST
LABEL(glue_resume_end)

/* Where an untranslated call returns to, with signals blocked. */
LABEL(glue_returned)
    each_syscall_register save
    movl $EXIT_RETURNED, %gs:AT_EXIT
    jmp glue_enter_blocked

/* (thread, frame): gives the thread up and goes on natively. GS is already the program's. */
LABEL(glue_leave)
    each_other_register load_from_rdi
    mov %rsi, %rsp
    movl $0, AT_BUSY(%rdi)
    mov $0, %edx
    set_signal_mask
    pop %rax /* the mask */
    pop %rax; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %r10; pop %r11
    popfq
    ret $128

/* (thread, status): the struct, and the stack in it, are free from the store on. */
LABEL(glue_exit)
    movl $0, AT_BUSY(%rdi)
    mov %rsi, %rdi
    mov $SYS_exit, %eax
    syscall

/* (stack): the program's rt_sigreturn, and also the restorer of the translator's own handlers. */
LABEL(glue_sigreturn)
    mov %rdi, %rsp
LABEL(glue_restorer)
    mov sys_key(%rip), %r9
    mov $SYS_rt_sigreturn, %eax
    syscall

/* (registers, child): makes the program's clone or vfork call. The child goes to clone_arrive. */
LABEL(glue_clone)
    push %rbx
    push %rbp
    mov %rsi, %rbx
    mov %rsp, %rbp
    .irp pair, "rax, 0", "rdx, 2", "rsi, 6", "r8, 8", "r9, 9", "r10, 10", "rdi, 7"
    load_from_rdi \pair
    .endr
    syscall
    test %rax, %rax
    jz 1f
    pop %rbp
    pop %rbx
    ret
1:  mov %rsp, %rsi
    cmp %rsp, %rbp
    cmove %rax, %rsi /* no stack was given */
    mov AT_STACK(%rbx), %rsp
    mov %rbx, %rdi
    call clone_arrive

/* (function, argument, stack): calls on another stack. */
LABEL(glue_call_on)
    push %rbp
    mov %rsp, %rbp
    mov %rdx, %rsp
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    leave
LABEL(glue_return)
    ret

/* The kernel's table holds one of these in the place of each of the program's handlers. */
    .balign HANDLER_STUB_SIZE
LABEL(glue_handlers)
    .set stub, 0
    .rept HANDLER_STUBS
    mov %edi, %r8d
    mov $stub, %r9d
    jmp glue_handler
    .balign HANDLER_STUB_SIZE
    .set stub, stub + 1
    .endr
/* Until signals are blocked, the stack pointer, %r8d and %r9d stay as they are. */
LABEL(glue_handler)
    mov %rsi, -8(%rsp)
    mov %rdx, -16(%rsp)
    lea all_signals(%rip), %rsi
    lea -24(%rsp), %rdx
    set_signal_mask
LABEL(glue_handler_blocked)
    sub $24, %rsp
    push %r9
    push %r8 /* %rsp now points at a struct arrival */
    pushfq
    andl $~0x40000, (%rsp) /* the alignment check */
    popfq
    mov %rsp, %rdi
    call signal_arrived
    test %rax, %rax
    jnz 1f
    add $40, %rsp
    each_other_register load
    jmp glue_enter_blocked
    /* Not a translated thread's: on to the handler in %rax. */
1:  mov %rax, %r9
    lea 16(%rsp), %rsi
    xor %edx, %edx
    set_signal_mask
    mov (%rsp), %edi
    mov 24(%rsp), %rdx
    mov 32(%rsp), %rsi
    add $40, %rsp
    jmp *%r9

/* The entry point, when the translator is run as a program. */
LABEL(glue_launch)
    mov %rsp, %rdi
    and $-16, %rsp
    call launch

    .section .rodata
    .balign 8
all_signals:
    .quad -1

    .section .note.GNU-stack, "", @progbits
