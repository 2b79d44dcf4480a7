/*
 * (first, end): makes each struct listed_call. It runs from a copy of itself, and after a clone the
 * child shares the parent's stack, so the loop uses neither the stack nor any address of its own.
 */
#define NUMBER 0
#define ARGUMENT(index) (8 + 8 * (index))
#define RESULT 56
#define STOPS_UNLESS_ZERO 64
#define CALL_SIZE 72

    .section .rodata
    .globl call_list_code, call_list_end
    .hidden call_list_code, call_list_end
call_list_code:
    push %rbx
    push %rbp
    mov %rdi, %rbx
    mov %rsi, %rbp
1:  mov NUMBER(%rbx), %rax
    mov ARGUMENT(0)(%rbx), %rdi
    mov ARGUMENT(1)(%rbx), %rsi
    mov ARGUMENT(2)(%rbx), %rdx
    mov ARGUMENT(3)(%rbx), %r10
    mov ARGUMENT(4)(%rbx), %r8
    mov ARGUMENT(5)(%rbx), %r9
    syscall
    mov %rax, RESULT(%rbx)
    test %rax, %rax
    jz 2f
    cmpb $0, STOPS_UNLESS_ZERO(%rbx)
    jne 3f
2:  add $CALL_SIZE, %rbx
    cmp %rbp, %rbx
    jne 1b
3:  pop %rbp
    pop %rbx
    ret
call_list_end:

    .section .note.GNU-stack, "", @progbits
