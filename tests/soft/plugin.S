/* Does WORK FLOPs and returns WORK, with the same first block and the same size either way. */
    .text
    .globl plugin_work
    .type plugin_work, @function
plugin_work:
    jmp 1f
1:  mov $WORK, %eax
#if WORK == 1
    addsd %xmm1, %xmm0
#else
    addpd %xmm1, %xmm0
#endif
    ret
    .size plugin_work, . - plugin_work

    .section .note.GNU-stack, "", @progbits
