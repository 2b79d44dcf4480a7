# What every random program has around its own code: start-up, signal handlers, and the output of
# its final state. programs.py defines `main`, POINTER_SLOT and ALTERNATE_STACK, and includes this.
#
# With no argument, `main` runs once. With one, it runs ROUNDS times. With two, a timer also
# interrupts it; its handler leaves no trace but the count in `ticks`.

        .set ROUNDS, 40
        .set FIRST_DELAY, 60            # microseconds
        .set DATA_BYTES, 1024
        .set STACK_BYTES, 0x20000

        # At a fixed address: two pages of data, one that may be locked, and one for generated code.
        .set HEAP, 0x20000000
        .set LOCKED_PAGE, HEAP + 0x2000
        .set CODE_PAGE, HEAP + 0x3000
        .set UNMAPPED, HEAP + 0x4000

        .set ARITHMETIC_FLAGS, 0x8d5
        .set SYS_write, 1
        .set SYS_mmap, 9
        .set SYS_mprotect, 10
        .set SYS_rt_sigaction, 13
        .set SYS_rt_sigprocmask, 14
        .set SYS_rt_sigreturn, 15
        .set SYS_setitimer, 38
        .set SYS_getpid, 39
        .set SYS_exit, 60
        .set SYS_kill, 62
        .set SYS_sigaltstack, 131
        .set SYS_arch_prctl, 158

        # Where a ucontext has its registers, and their places there.
        .set GREGS, 40
        .set R11_SLOT, 3
        .set RAX_SLOT, 13
        .set RCX_SLOT, 14
        .set RSP_SLOT, 15
        .set RIP_SLOT, 16
        .set FLAGS_SLOT, 17

        .macro system_call name, first=$0, second=$0, third=$0
        mov \first, %rdi
        mov \second, %rsi
        mov \third, %rdx
        mov $SYS_\name, %eax
        syscall
        .endm

        # SA_NODEFER, because single-stepping resets the handler of a SIGTRAP that is blocked.
        .macro handle signal, handler, defer=0
        lea \handler(%rip), %rax
        mov %rax, action(%rip)
        movl $0x04000004 | (1 - \defer) << 30 | ALTERNATE_STACK << 27, action+8(%rip)
        lea action(%rip), %rsi
        system_call rt_sigaction, $\signal, %rsi
        .endm

        .macro add_to_checksum value
        add \value, %rbx
        rol $7, %rbx
        .endm

        .text
        .globl _start
_start: lea _start(%rip), %rax
        mov %rax, base(%rip)
        mov (%rsp), %rcx
        lea rounds_by_argc(%rip), %rax
        mov (%rax,%rcx,8), %rax
        mov %rax, rounds(%rip)
        lea microseconds_by_argc(%rip), %rax
        mov (%rax,%rcx,8), %rax
        mov %rax, timer+24(%rip)
        lea stack+STACK_BYTES(%rip), %rsp

        mov $0x32, %r10d                # MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS
        mov $-1, %r8
        xor %r9d, %r9d
        system_call mmap, $HEAP, $UNMAPPED-HEAP, $3
        lea data(%rip), %rsi
        system_call arch_prctl, $0x1002, %rsi   # ARCH_SET_FS
        lea signal_stack(%rip), %rax
        mov %rax, stack_description(%rip)
        lea stack_description(%rip), %rdi
        system_call sigaltstack, %rdi
        lea restorer(%rip), %rax
        mov %rax, action+16(%rip)
        mov $8, %r10d
        .irp signal, 4, 5, 8, 11        # SIGILL, SIGTRAP, SIGFPE, SIGSEGV
        handle \signal, on_fault
        .endr
        handle 10, on_signal
        handle 14, on_tick, 1
        system_call getpid
        mov %rax, pid(%rip)
        lea timer(%rip), %rsi
        system_call setitimer, $0, %rsi

        .set offset, 0
        .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        mov data+offset(%rip), %\name
        .set offset, offset + 8
        .endr
        cmp %rax, %rbx
1:      call main
        pushf
        pop final_flags(%rip)
        decq rounds(%rip)
        jnz 1b

        # In the order of a ucontext.
        .set offset, 0
        .irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp
        mov %\name, final_registers+offset(%rip)
        .set offset, offset + 8
        .endr
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        movups %xmm\number, final_vectors+16*\number(%rip)
        .endr
        andq $ARITHMETIC_FLAGS, final_flags(%rip)
        mov base(%rip), %rax
        sub %rax, final_registers+8*RSP_SLOT(%rip)
        .if POINTER_SLOT >= 0
        movq $0, final_registers+8*POINTER_SLOT(%rip)
        .endif
        mov $8, %r10d
        lea alarm_only(%rip), %rsi
        system_call rt_sigprocmask, $0, %rsi
        lea base(%rip), %rsi
        system_call write, $1, %rsi, $data+DATA_BYTES-base
        system_call write, $1, $HEAP, $LOCKED_PAGE-HEAP
        system_call exit

# Adds what it is shown to the checksum, and then changes the context: RAX, the carry, and RIP
# unless `resume_at` is 0. In that case it opens the locked page, and the instruction runs again.
on_fault:
        mov checksum(%rip), %rbx
        mov 16(%rsi), %rax              # si_addr
        mov %rax, %rcx
        sub base(%rip), %rcx
        cmp $UNMAPPED+0x1000, %rax
        cmovae %rcx, %rax
        add_to_checksum %rax
        mov %rdx, %rbp
        call add_context
        mov resume_at(%rip), %rcx
        jrcxz 1f
        mov %rcx, GREGS+8*RIP_SLOT(%rbp)
        mov %rbx, GREGS+8*RAX_SLOT(%rbp)
        xorq $1, GREGS+8*FLAGS_SLOT(%rbp)
        mov leave_to_stack(%rip), %rcx
        jrcxz 2f
        mov %rcx, %rsp                  # as siglongjmp does
        movq $0, leave_to_stack(%rip)
        .irp name, rax, rcx, rdx, rsi, rbp
        mov %rbx, %\name
        .endr
        jmp *resume_at(%rip)
1:      system_call mprotect, $LOCKED_PAGE, $0x1000, $3
2:      ret

# After a system call, RCX holds an address, and R11 the flags, which show single-stepping.
on_signal:
        mov checksum(%rip), %rbx
        mov %rdx, %rbp
        mov base(%rip), %rax
        sub %rax, GREGS+8*RCX_SLOT(%rbp)
        andq $ARITHMETIC_FLAGS, GREGS+8*R11_SLOT(%rbp)
        movq $0, GREGS+8*8(%rbp)        # RDI has the process id
        call add_context
        mov base(%rip), %rax
        add %rax, GREGS+8*RCX_SLOT(%rbp)
        ret

# Takes the signal in RDI, the context in RBP and the checksum in RBX.
add_context:
        add_to_checksum %rdi
        .irp slot, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
        .if \slot != POINTER_SLOT
        add_to_checksum GREGS+8*\slot(%rbp)
        .endif
        .endr
        .irp slot, RSP_SLOT, RIP_SLOT
        mov GREGS+8*\slot(%rbp), %rax
        mov %rax, %rcx
        sub base(%rip), %rcx
        cmp $UNMAPPED+0x1000, %rax
        cmovae %rcx, %rax
        add_to_checksum %rax
        .endr
        mov GREGS+8*FLAGS_SLOT(%rbp), %rax
        and live_flags(%rip), %rax
        add_to_checksum %rax
        mov %rbx, checksum(%rip)
        ret

# check.py knows what one tick counts. The timer is set anew each time, and for ever longer, so
# that the program gets on however slow the machine is.
on_tick:
        incq ticks(%rip)
        mov ticks(%rip), %rax
        shr $4, %rax
        add $FIRST_DELAY, %rax
        mov %rax, timer+24(%rip)
        lea timer(%rip), %rsi
        system_call setitimer, $0, %rsi
        ret

restorer:
        mov $SYS_rt_sigreturn, %eax
        syscall

        .data
        .balign 8
rounds_by_argc:         .quad 0, 1, ROUNDS, ROUNDS
microseconds_by_argc:   .quad 0, 0, 0, FIRST_DELAY
rounds:                 .quad 0
timer:                  .quad 0, 0, 0, 0
action:                 .quad 0, 0, 0, 0
stack_description:      .quad 0, 0, STACK_BYTES
alarm_only:             .quad 1 << 13
pid:                    .quad 0
resume_at:              .quad 0
leave_to_stack:         .quad 0
live_flags:             .quad 0

        # The output. All but the first two words must be the same in every run.
        .balign 64
base:                   .quad 0
ticks:                  .quad 0
checksum:               .quad 0
final_flags:            .quad 0
final_registers:        .skip 16 * 8
final_vectors:          .skip 16 * 16
        .balign 64
data:                   initial_data

        .bss
        .balign 4096
signal_stack:           .skip STACK_BYTES
stack:                  .skip STACK_BYTES
other_stack:            .skip STACK_BYTES

        .section .note.GNU-stack, "", @progbits
