/*
 * Counting a 32-bit dynamic linker, which is what ldd asks first. It cannot be translated, but does
 * so little that a helper process can single-step it. At the first sign that it runs a real
 * program, the helper lets go, and the mark that voids the counts stays.
 */
#include "translator/arch/x86_64/decode.h"
#include "translator/core/arch.h"
#include "translator/tools/command.h"

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    MOST_SINGLE_STEPS = 200000,
    I386_EXIT = 1,
    I386_EXIT_GROUP = 252,
};

static bool is_32_bit_linker(long fd)
{
    Elf32_Ehdr header = { 0 };
    SYS(SYS_pread64, fd, &header, sizeof header, 0);
    bool is_linker = header.e_ident[EI_CLASS] == ELFCLASS32 && header.e_machine == EM_386 &&
                     header.e_type == ET_DYN;
    for (size_t i = 0; is_linker && i < header.e_phnum; i++) {
        Elf32_Phdr segment = { .p_type = PT_INTERP };
        SYS(SYS_pread64, fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment);
        is_linker = segment.p_type != PT_INTERP;
    }
    return is_linker;
}

/* By their numbers on i386: what concerns signals, threads, children or other programs. */
static bool is_beyond_stepping(uint32_t call)
{
    static const uint16_t calls[] = { 2, 11, 26, 48, 67, 120, 126, 174, 175, 190, 358, 435 };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == call)
            return true;
    return false;
}

static bool fetch(long tracee, guest_address pc, struct instruction *instruction)
{
    uint64_t words[3] = { 0 };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        SYS(SYS_ptrace, PTRACE_PEEKTEXT, tracee, (pc & ~7U) + 8 * i, &words[i]);
    return decode_32_bit((const uint8_t *)words + pc % 8, instruction);
}

/* The processor also stops after each element of a `rep` instruction. */
static void count_step(uint64_t *counters, const struct instruction *instruction,
                       const struct user_regs_struct *before, const struct user_regs_struct *after)
{
    const uint16_t *classes = instruction->classes.of;
    bool is_finished = after->rip != before->rip || instruction->flow != FLOW_ON;
    for (size_t i = 0; is_finished && i < STATIC_CLASSES; i++)
        counters[i] += classes[i];
    for (size_t i = 0; uses_elements(instruction) && i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        uint64_t elements = operand->kind & ACCESS_REPEATED ? (uint32_t)(before->rcx - after->rcx)
                                                            : operand->element_count;
        counters[operand->kind & ACCESS_LOAD ? CLASS_LOAD_BYTES : CLASS_STORE_BYTES] +=
            elements * operand->size;
    }
    counters[CLASS_NOT_TAKEN] +=
        classes[CLASS_CONDITIONAL] && after->rip == before->rip + instruction->length;
}

/* Returns the signal that stopped the tracee, if it was not the step's own. */
static int step(long tracee, struct user_regs_struct *registers)
{
    int status = 0;
    siginfo_t info = { 0 };
    SYS(SYS_ptrace, PTRACE_SINGLESTEP, tracee);
    if (SYS(SYS_wait4, tracee, &status, __WALL) < 0 || !WIFSTOPPED(status))
        return SIGKILL;
    SYS(SYS_ptrace, PTRACE_GETREGS, tracee, 0, registers);
    if (WSTOPSIG(status) == SIGTRAP)
        SYS(SYS_ptrace, PTRACE_GETSIGINFO, tracee, 0, &info);
    return info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT ? 0 : WSTOPSIG(status);
}

/* From the stop inside the exec, whose return takes a step of its own. */
static void count_program(const struct guest_thread *thread, long tracee)
{
    struct user_regs_struct now = { 0 };
    struct instruction instruction;
    int number = step(tracee, &now);
    for (size_t left = MOST_SINGLE_STEPS;
         !number && left-- && fetch(tracee, now.rip, &instruction);) {
        const struct user_regs_struct before = now;
        uint32_t call = instruction.flow == FLOW_SYSCALL ? (uint32_t)now.rax : 0;
        bool is_last = call == I386_EXIT || call == I386_EXIT_GROUP;
        if (is_beyond_stepping(call) || (!is_last && (number = step(tracee, &now))))
            break;
        count_step(thread_counters(thread), &instruction, &before, &now);
        if (is_last) {
            command_expect_failure(thread, SOFT_OK);
            break;
        }
    }
    SYS(SYS_ptrace, PTRACE_DETACH, tracee, 0, number);
}

/* The helper stays until its parent ends, which therefore gets no SIGCHLD for it. */
static _Noreturn void run_helper(const struct guest_thread *thread, int channel)
{
    char byte = 0;
    SYS(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (SYS(SYS_read, channel, &byte, 1) == 1)
        byte = SYS(SYS_ptrace, PTRACE_SEIZE, thread->tid, 0, PTRACE_O_TRACEEXEC) == 0;
    SYS(SYS_write, channel, &byte, 1);
    SYS(SYS_close_range, 0, UINT32_MAX);
    int status = 0;
    for (long tracee; (tracee = SYS(SYS_wait4, -1, &status, __WALL)) > 0;) {
        if (status >> 16 == PTRACE_EVENT_EXEC)
            count_program(thread, tracee);
        else
            SYS(SYS_ptrace, PTRACE_DETACH, tracee, 0, status >> 16 ? 0 : WSTOPSIG(status));
    }
    for (;;)
        SYS(byte ? SYS_ppoll : SYS_exit);
}

long arch_start_stepping(const struct guest_thread *thread, long fd)
{
    int ends[2] = { -1, -1 };
    /* The helper must be able to close the program's descriptors, which takes Linux 5.9. */
    if (!is_32_bit_linker(fd) || SYS(SYS_close_range, INT32_MAX, INT32_MAX) < 0 ||
        SYS(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return 0;
    lock_take(&process.lock);
    long helper = SYS(SYS_clone, CLONE_UNTRACED);
    if (helper == 0) {
        SYS(SYS_close, ends[0]);
        run_helper(thread, ends[1]);
    }
    lock_release(&process.lock);
    SYS(SYS_close, ends[1]);
    char byte = 0;
    if (helper > 0) {
        SYS(SYS_prctl, PR_SET_PTRACER, helper);
        SYS(SYS_sendto, ends[0], &byte, 1, MSG_NOSIGNAL);
        SYS(SYS_read, ends[0], &byte, 1);
    }
    SYS(SYS_close, ends[0]);
    if (helper > 0 && !byte)
        SYS(SYS_wait4, helper, 0, __WCLONE);
    return byte ? helper : 0;
}
