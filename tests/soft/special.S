/* Code of known make-up that uses GS, or restartable sequences. special.h says what each does. */
#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text

BEGIN(gs_forms)
    mov %gs:0, %rax                  /* 1 */
    mov $1, %ecx
    add %gs:(,%rcx,8), %rax          /* + 2 */
    mov $8, %r9d
    add %gs:-8(%r9,%r9,2), %rax      /* + 3 */
    mov $-1, %rdx
    addq $10, %gs:25(%edx)           /* the address wraps, to 24 */
    pushq %gs:24
    pop %rdx
    add %rdx, %rax                   /* + 14 */
    cmp %rax, %rax
    movups %gs:(%r9), %xmm0          /* the flags survive it */
    jne 1f
    movq %xmm0, %rdx
    add %rdx, %rax                   /* + 2 */
    mov %gs:16, %ah                  /* + 3 * 256 */
    lea 1f(%rip), %rdx
    mov %rdx, %gs:32
    call *%gs:32
1:  ret
END(gs_forms)

BEGIN(gs_swap_base)
    rdgsbase %rax
    wrgsbase %rdi
    ret
END(gs_swap_base)

.macro descriptor name, start, end, abort
    .pushsection .data
    .balign 32
\name:
    .quad 0, \start, \end - \start, \abort
    .popsection
.endm
#define SIGNATURE .long 0x53053053

/* The pause widens the window in which a preemption would lose an increment. */
.macro increment
1:  mov 4(%rdi), %edx
    mov (%rsi,%rdx,8), %rax
    mov $20, %ecx
4:  pause
    dec %ecx
    jnz 4b
    inc %rax
    mov %rax, (%rsi,%rdx,8)
2:  mov $1, %eax
    ret
    SIGNATURE
3:  xor %eax, %eax
    ret
.endm

BEGIN(rseq_increment)
    descriptor increment_section, 1f, 2f, 3f
    lea increment_section(%rip), %rax
    mov %rax, 8(%rdi)
    increment
END(rseq_increment)

BEGIN(rseq_increment_by_own_descriptor)
    lea 1f(%rip), %rax
    mov %rax, 8(%rdx)
    movq $2f - 1f, 16(%rdx)
    lea 3f(%rip), %rax
    mov %rax, 24(%rdx)
    mov %rdx, 8(%rdi)
    increment
END(rseq_increment_by_own_descriptor)

BEGIN(rseq_fault)
    descriptor fault_section, 1f, 2f, rseq_fault_abort
    lea fault_section(%rip), %rax
    mov %rax, 8(%rdi)
1:  mov $7, %eax
    mov %eax, (%rsi)
2:  ret
    SIGNATURE
    .globl rseq_fault_abort
rseq_fault_abort:
    add $100, %eax
    ret
END(rseq_fault)

    .section .note.GNU-stack, "", @progbits
