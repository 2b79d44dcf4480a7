/*
 * known_mix(turns). A turn works on a new line of known_table, and has ten instructions: three loads,
 * two stores, a multiply, an add, a call, its return and two conditional branches. Every fourth
 * turn, the first of those falls through to one more instruction.
 */
    .text
    .balign 128
    .globl known_mix, known_mix_end, known_load, known_multiply, known_skip, known_loop, known_table
    .type known_mix, @function
known_mix:
    lea known_table(%rip), %rsi
    shl $6, %rdi
.Lload:
    movsd -64(%rsi,%rdi), %xmm0
.Lmultiply:
    mulsd %xmm0, %xmm0
    addsd -56(%rsi,%rdi), %xmm0
    movsd %xmm0, -48(%rsi,%rdi)
    call 2f
    test $0xc0, %dil
.Lskip:
    jnz 1f
    nop
1:  sub $64, %rdi
.Lloop:
    jnz .Lload
    ret
2:  ret
    .size known_mix, . - known_mix
.Lmix_end:
    .balign 128, 0xcc

    .data
    .balign 8
known_load: .quad .Lload
known_multiply: .quad .Lmultiply
known_skip: .quad .Lskip
known_loop: .quad .Lloop
known_mix_end: .quad .Lmix_end

    .bss
    .balign 4096
    .type known_table, @object
known_table:
    .zero 1 << 22
    .size known_table, . - known_table

    .section .note.GNU-stack, "", @progbits
