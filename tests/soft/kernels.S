/* The argument is a number of turns unless a comment says otherwise. */
#define LABEL(name) .globl name; name:
#define BEGIN(name) .type name, @function; LABEL(name)
#define END(name) .size name, . - name

    .text
BEGIN(kernel_empty)
    ret
END(kernel_empty)

/* Every kind of branch, with flags that live across them. Returns 5 for each turn. */
BEGIN(kernel_branches)
    push %rbx
    xor %eax, %eax
    mov %rdi, %rbx
1:  call .Lleaf
    lea .Lleaf(%rip), %rdx
    call *%rdx
    call *leaf_pointer(%rip)
    stc
    jmp 2f
2:  lea 3f(%rip), %rdx
    jmp *%rdx
3:  adc $0, %rax
    mov $2, %ecx
4:  loop 4b
    jrcxz 5f
9:  ud2
5:  cmp %rax, %rax
    jne 9b
    jc 9b
    add one(%rip), %rax
LABEL(kernel_branches_flop)
    addsd %xmm1, %xmm0
    dec %rbx
    jnz 1b
    pop %rbx
    ret
.Lleaf:
    lea 1(%rax), %rax
    ret
END(kernel_branches)
LABEL(kernel_branches_end)

BEGIN(kernel_accesses)
    mov %rdi, %r8
1:  lea scratch(%rip), %rsi       /* neither */
    nopw 0(%rsi, %rax)            /* neither */
    prefetcht0 (%rsi)             /* neither */
    mov (%rsi), %eax              /* load 4 */
    mov %ax, 8(%rsi)              /* store 2 */
    addq $1, 16(%rsi)             /* load 8, store 8 */
    lock cmpxchg %ecx, 24(%rsi)   /* load 4, store 4 */
    pushq (%rsi)                  /* load 8, store 8 */
    pop %rax                      /* load 8 */
    mov %fs:0, %rax               /* load 8 */
    movups (%rsi), %xmm0          /* load 16 */
    lea 256(%rsi), %rdi           /* neither */
    mov $100, %ecx
    rep movsb                     /* load 100, store 100 */
    dec %r8
    jnz 1b
    ret
END(kernel_accesses)

BEGIN(kernel_sse)
1:  addss %xmm1, %xmm0            /* 1 single */
    mulps %xmm1, %xmm0            /* 4 single */
    minps %xmm1, %xmm0            /* 4 single */
    divsd %xmm1, %xmm0            /* 1 double */
    sqrtpd %xmm1, %xmm0           /* 2 double */
    subpd kernel_array(%rip), %xmm0 /* 2 double */
    haddpd %xmm1, %xmm0           /* 2 double */
    xorps %xmm0, %xmm0            /* the rest do no FLOPs */
    paddd %xmm1, %xmm0
    pminsd %xmm1, %xmm0
    movsd %xmm1, %xmm0
    comisd %xmm1, %xmm0
    cvtsi2sd %rax, %xmm0
    dec %rdi
    jnz 1b
    ret
END(kernel_sse)

BEGIN(kernel_x87)
1:  fld1
    fld1
    fadd %st(1), %st
    fmul %st(1), %st
    fsqrt
    fiaddl one(%rip)
    fdivrp
    fabs
    fstp %st
    dec %rdi
    jnz 1b
    ret
END(kernel_x87)

BEGIN(kernel_avx2)
    lea kernel_array(%rip), %rsi
    vpbroadcastd one(%rip), %ymm9
1:  vfmadd231ps %ymm1, %ymm2, %ymm0               /* 16 single */
    vfnmsub132pd kernel_array(%rip), %ymm2, %ymm8 /* 8 double */
    vfmadd213sd %xmm1, %xmm2, %xmm0               /* 2 double */
    vmaxpd %xmm1, %xmm2, %xmm0                    /* 2 double */
    vpcmpeqd %ymm3, %ymm3, %ymm3
    vgatherdps %ymm3, (%rsi, %ymm9, 8), %ymm4     /* one load, of element 1 */
    dec %rdi
    jnz 1b
    vzeroupper
    ret
END(kernel_avx2)

BEGIN(kernel_avx512)
    lea kernel_array(%rip), %rsi
    vpbroadcastq one(%rip), %zmm25
1:  kxorw %k1, %k1, %k1
    vfmadd231pd %zmm1, %zmm2, %zmm0{%k1}            /* 16 double, masked or not */
    vaddps kernel_array(%rip){1to16}, %zmm2, %zmm20 /* 16 single */
    vmovupd %zmm0, 512(%rsi){%k1}
    kxnorw %k1, %k1, %k1
    vgatherqpd (%rsi, %zmm25, 8), %zmm4{%k1}        /* one load, of element 1 */
    dec %rdi
    jnz 1b
    vzeroupper
    ret
END(kernel_avx512)

/* One system call that the translator passes, and one that it carries out, in 13 instructions. */
BEGIN(kernel_calls_kernel)
    mov %rdi, %r8
1:  mov $39, %eax /* getpid */
    syscall
2:  lea 2b(%rip), %rax
    cmp %rax, %rcx
    jne 9f
    mov $13, %eax /* rt_sigaction(SIGHUP, NULL, NULL) */
    mov $1, %edi
    xor %esi, %esi
    xor %edx, %edx
    mov $8, %r10d
    syscall
    dec %r8
    jnz 1b
    ret
9:  ud2
END(kernel_calls_kernel)

/* Loads from the address in its argument, as the third of six instructions. */
BEGIN(kernel_fault)
    mov $7, %ecx
    add $1, %rcx
LABEL(kernel_fault_at)
    mov (%rdi), %rax
    add %rcx, %rax
    nop
    ret
END(kernel_fault)

/* Returns its argument, by way of a far return. */
BEGIN(kernel_far)
    mov %cs, %eax
    push %rax
    lea 1f(%rip), %rax
    push %rax
    lretq
1:  mov %rdi, %rax
    ret
END(kernel_far)

/* Keeps its argument below the stack pointer through all of kernel_branches' kinds of exit. */
BEGIN(kernel_red_zone)
    mov %rdi, -8(%rsp)
    mov %rdi, -128(%rsp)
    mov $39, %eax
    syscall
    lea 1f(%rip), %rax
    jmp *%rax
1:  mov -8(%rsp), %rax
    add -128(%rsp), %rax
    ret
END(kernel_red_zone)

/* Calls through the very word in which the call leaves its return address. Returns its turns. */
BEGIN(kernel_call_below_stack)
    xor %eax, %eax
1:  lea 2f(%rip), %rdx
    mov %rdx, -8(%rsp)
    call *-8(%rsp)
    dec %rdi
    jnz 1b
    ret
2:  inc %rax
    ret
END(kernel_call_below_stack)

/* Goes through that many elements of kernel_array, with the index in %rax, in 5 instructions each. */
BEGIN(kernel_sum)
    lea kernel_array(%rip), %rsi
    xor %eax, %eax
LABEL(kernel_sum_load)
1:  movsd (%rsi, %rax, 8), %xmm1
LABEL(kernel_sum_add)
    addsd %xmm1, %xmm0
    inc %rax
    cmp %rdi, %rax
LABEL(kernel_sum_branch)
    jne 1b
    ret
END(kernel_sum)

BEGIN(kernel_outer)
    call kernel_sum
LABEL(kernel_outer_return)
    ret
END(kernel_outer)

/* Takes a struct walk. */
BEGIN(kernel_walk)
    mov 8(%rdi), %rsi
    mov 16(%rdi), %r8
    mov 24(%rdi), %r9
    mov (%rdi), %rdi
1:  mov %rdi, %rdx
    mov %r8, %rcx
2:  mov (%rdx), %rax
    add %rsi, %rdx
    dec %rcx
    jnz 2b
    dec %r9
    jnz 1b
    ret
END(kernel_walk)

/* Takes a struct walk, and follows `count` pointers from `start`. */
BEGIN(kernel_chase)
    mov 16(%rdi), %rcx
    mov (%rdi), %rax
1:  mov (%rax), %rax
    dec %rcx
    jnz 1b
    ret
END(kernel_chase)

/* Branches on the top bit of a linear congruential generator. */
BEGIN(kernel_coin)
    movabs $6364136223846793005, %rdx
    mov $1, %eax
1:  imul %rdx, %rax
    add $1, %rax
    js 2f
    nop
2:  dec %rdi
    jnz 1b
    ret
END(kernel_coin)

    .data
    .balign 8
one: .quad 1
leaf_pointer: .quad .Lleaf

    .bss
    .balign 4096
    .type kernel_array, @object
LABEL(kernel_array)
    .zero 8192
END(kernel_array)
scratch: .zero 512

    .section .note.GNU-stack, "", @progbits
