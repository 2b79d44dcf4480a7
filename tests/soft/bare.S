/*
 * A whole program of known length: 2001 instructions, then 3 to choose an ending by the number of
 * arguments, and the ending's own.
 */
    .text
    .globl _start
_start:
    mov $1000, %ecx
1:  dec %ecx
    jnz 1b
    mov (%rsp), %rbx
    lea endings - 8(%rip), %rax
    jmp *(%rax, %rbx, 8)

leave: /* 3 */
    mov $231, %eax
    mov $7, %edi
    syscall
fault: /* 2, and the third does not complete */
    xor %eax, %eax
    nop
    mov (%rax), %rax
    nop
    jmp fault
killed: /* 6 */
    mov $39, %eax
    syscall
    mov %eax, %edi
    mov $9, %esi
    mov $62, %eax
    syscall
again: /* 6, and then the program without arguments */
    mov 8(%rsp), %rdi
    lea 8(%rsp), %rsi
    movq $0, 8(%rsi)
    xor %edx, %edx
    mov $59, %eax
    syscall
wild: /* 2 */
    lea endings(%rip), %rax
    jmp *%rax

    .data
endings: .quad leave, fault, killed, again, wild

    .section .note.GNU-stack, "", @progbits
