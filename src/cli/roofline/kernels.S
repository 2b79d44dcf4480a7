/*
 * The loops that measure the ceilings; kernels.h describes them. They are assembly so that no
 * compiler option can slow them.
 */
#if defined(__x86_64__) && !defined(__ILP32__)

.macro begin name
    .text
    .p2align 6
\name:
    endbr64
.endm

/* Fourteen independent chains cover the latency of every unit. Zeros never become denormal. */
.macro peak name, step, type, reg
    begin \name
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    pxor %xmm\n, %xmm\n
    .endr
    .ifnc \step, sse_pair
    vzeroall
    .endif
    .p2align 6
1:  .rept 2
    \step \type, \reg, 0, 1
    \step \type, \reg, 2, 3
    \step \type, \reg, 4, 5
    \step \type, \reg, 6, 7
    \step \type, \reg, 8, 9
    \step \type, \reg, 10, 11
    \step \type, \reg, 12, 13
    .endr
    dec %rdi
    jnz 1b
    .ifnc \step, sse_pair
    vzeroupper
    .endif
    ret
.endm

.macro sse_pair type, reg, a, b
    add\type %\reg\()14, %\reg\a
    mul\type %\reg\()15, %\reg\b
.endm

.macro avx_pair type, reg, a, b
    vadd\type %\reg\()14, %\reg\a, %\reg\a
    vmul\type %\reg\()15, %\reg\b, %\reg\b
.endm

.macro fused_pair type, reg, a, b
    vfmadd231\type %\reg\()14, %\reg\()15, %\reg\a
    vfmadd231\type %\reg\()14, %\reg\()15, %\reg\b
.endm

.irp p, d, s
    peak scalar_\p, sse_pair, s\p, xmm
    peak scalar_fused_\p, fused_pair, s\p, xmm
    peak vector_128_\p, sse_pair, p\p, xmm
    peak vector_256_\p, avx_pair, p\p, ymm
    peak vector_512_\p, avx_pair, p\p, zmm
    peak fused_256_\p, fused_pair, p\p, ymm
    peak fused_512_\p, fused_pair, p\p, zmm
.endr

/* (first array, distance to each next one, bytes of each, passes) */
.macro sweep name, step, move, reg, size
    begin \name
2:  mov %rdi, %r8
    lea (%rdi, %rsi), %r9
    lea (%rdi, %rsi, 2), %r10
    lea (%rdi, %rdx), %rax
    .p2align 6
1:  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    \step \move, %\reg\n, \n * \size
    .endr
    add $8 * \size, %r8
    .ifnc \step, load
    add $8 * \size, %r9
    add $8 * \size, %r10
    .endif
    cmp %rax, %r8
    jb 1b
    dec %rcx
    jnz 2b
    .ifnc \reg, xmm
    vzeroupper
    .endif
    ret
.endm

.macro load move, reg, at:vararg
    \move \at(%r8), \reg
.endm

.macro update move, reg, at:vararg
    \move \at(%r8), \reg
    \move \reg, \at(%r8)
.endm

.macro copy move, reg, at:vararg
    \move \at(%r9), \reg
    \move \reg, \at(%r8)
.endm

.macro axpy move, reg, at:vararg
    \move \at(%r9), \reg
    update \move, \reg, \at
.endm

.macro triad move, reg, at:vararg
    \move \at(%r10), \reg
    copy \move, \reg, \at
.endm

.irp step, load, update, copy, axpy, triad
    sweep \step\()_128, \step, movaps, xmm, 16
    sweep \step\()_256, \step, vmovaps, ymm, 32
    sweep \step\()_512, \step, vmovaps, zmm, 64
.endr

    .section .data.rel.ro, "aw"
    .p2align 3
    .globl peak_kernels, sweep_kernels
    .hidden peak_kernels, sweep_kernels
peak_kernels:
    .irp p, d, s
    .quad scalar_\p, scalar_fused_\p, vector_128_\p, vector_256_\p, vector_512_\p
    .quad fused_256_\p, fused_512_\p
    .endr
sweep_kernels:
    .irp step, load, update, copy, axpy, triad
    .quad \step\()_128, \step\()_256, \step\()_512
    .endr
#endif

    .section .note.GNU-stack, "", %progbits
