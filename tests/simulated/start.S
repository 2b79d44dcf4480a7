/*
 * A whole program whose every address is the same in each run, so that the model's counts are too. It
 * runs known_mix twice, and then some of everything else that the simulators can be fed.
 */
    .text
    .globl _start
    .type _start, @function
_start:
    lea stack_end(%rip), %rsp
    mov $40000, %edi
    call known_mix
    mov $40000, %edi
    call known_mix
    mov $1000, %ebx
    mov $12345, %r12d
    lea known_table(%rip), %r13
1:  imul $1103515245, %r12d, %r12d
    add $12345, %r12d
    lea even(%rip), %rax
    bt $20, %r12d
    jc 2f
    lea odd(%rip), %rax
2:  call *%rax
    mov %r12d, %eax
    shr $10, %eax
    movb $1, (%r13,%rax)
    dec %ebx
    jnz 1b
    mov $60, %eax
    xor %edi, %edi
    syscall
even:
    addps %xmm2, %xmm2
    addss %xmm3, %xmm3
    ret
odd:
    mulpd %xmm4, %xmm4
    fld1
    fadd %st(0), %st
    fstp %st(0)
    ret
    .size _start, . - _start

    .bss
    .balign 64
    .zero 256
stack_end:

    .section .note.GNU-stack, "", @progbits
