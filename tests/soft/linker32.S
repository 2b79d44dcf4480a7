/*
 * Built for i386, this looks like a dynamic linker: 210 instructions, 99 taken branches and 16 bytes
 * stored. Built for x86-64, it runs its argument by an exec, in 5 instructions.
 */
    .text
    .globl _start
_start:
#ifdef __i386__
    mov $100, %ecx
1:  dec %ecx
    jnz 1b
    push %ecx
    lea -12(%esp), %edi
    mov $3, %ecx
    rep stosl
    rep stosl
    nop
    mov $1, %eax
    mov $7, %ebx
    int $0x80
#else
    mov 16(%rsp), %rdi
    lea 16(%rsp), %rsi
    xor %edx, %edx
    mov $59, %eax
    syscall
#endif

    .section .note.GNU-stack, "", @progbits
