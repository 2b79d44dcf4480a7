/*
 * usage: step LOG COMMAND...
 *
 * Single-steps a one-threaded x86-64 program with ptrace, and exits as it does. LOG gets 64-bit
 * words: the program's entry point, then one for each instruction that completed, with its address
 * in the low bytes and its `enum kind` in the highest.
 *
 * The translator is judged by this, so it uses nothing of tally's, nor a decoding library.
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* stepping.py has the same list. */
enum kind {
    PLAIN,
    REPEATED,
    TAKEN,
    NOT_TAKEN,
    JUMP,
    INDIRECT_JUMP,
    CALL,
    INDIRECT_CALL,
    RETURN,
    SYSTEM_CALL,
};

enum {
    FAILED = 125,
    LONGEST_INSTRUCTION = 15,
    CARRY = 1 << 0,
    PARITY = 1 << 2,
    ZERO = 1 << 6,
    SIGN = 1 << 7,
    OVERFLOW = 1 << 11,
};

/* Judged by the flags, since a branch to the next instruction arrives there either way. */
static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool holds[] = {
        flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
        flags & SIGN,     flags & PARITY, is_less,      is_less || flags & ZERO
    };
    return holds[condition / 2] != condition % 2;
}

/* In the order of their opcodes: loopne, loope, loop and jrcxz. */
static bool loop_goes_on(unsigned which, uint64_t count, uint64_t flags)
{
    if (which == 3)
        return count == 0;
    return count != 1 && (which == 2 || which == !!(flags & ZERO));
}

static bool is_prefix(uint8_t byte)
{
    static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                      0x66, 0x67, 0xf0, 0xf2, 0xf3 };
    return byte >> 4 == 4 || memchr(legacy, byte, sizeof legacy);
}

static enum kind kind_of(const uint8_t *code, const struct user_regs_struct *before)
{
    bool repeats = false;
    uint64_t count = before->rcx;
    for (; is_prefix(*code); code++) {
        repeats |= *code == 0xf2 || *code == 0xf3;
        count = *code == 0x67 ? (uint32_t)count : count;
    }
    unsigned operation = code[1] >> 3 & 7;
    if (code[0] >> 4 == 7)
        return condition_holds(code[0] % 16, before->eflags) ? TAKEN : NOT_TAKEN;
    if (code[0] == 0x0f && code[1] >> 4 == 8)
        return condition_holds(code[1] % 16, before->eflags) ? TAKEN : NOT_TAKEN;
    if (code[0] >= 0xe0 && code[0] <= 0xe3)
        return loop_goes_on(code[0] % 4, count, before->eflags) ? TAKEN : NOT_TAKEN;
    if (code[0] == 0xe9 || code[0] == 0xeb)
        return JUMP;
    if (code[0] == 0xe8)
        return CALL;
    if (code[0] == 0xff && (operation == 2 || operation == 4))
        return operation == 2 ? INDIRECT_CALL : INDIRECT_JUMP;
    if (code[0] == 0xc2 || code[0] == 0xc3)
        return RETURN;
    if (code[0] == 0x0f && code[1] == 0x05)
        return SYSTEM_CALL;
    return repeats && code[0] >= 0xa4 && code[0] <= 0xaf ? REPEATED : PLAIN;
}

static int open_in_proc(pid_t child, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", child, name);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(FAILED, "%s", path);
    return fd;
}

static uint64_t entry_point(pid_t child)
{
    int fd = open_in_proc(child, "auxv");
    Elf64_auxv_t entry = { 0 };
    while (entry.a_type != AT_ENTRY)
        if (read(fd, &entry, sizeof entry) != sizeof entry)
            errx(FAILED, "the program has no entry point");
    close(fd);
    return entry.a_un.a_val;
}

static void log_word(FILE *log, uint64_t word)
{
    if (fwrite(&word, sizeof word, 1, log) != 1)
        err(FAILED, "writing the log");
}

static struct user_regs_struct registers_of(pid_t child)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, child, NULL, &registers) < 0)
        err(FAILED, "PTRACE_GETREGS");
    return registers;
}

/* Returns the wait status that the program ends with. */
static int step_to_end(pid_t child, FILE *log)
{
    int memory = open_in_proc(child, "mem");
    struct user_regs_struct before = registers_of(child);
    for (long to_deliver = 0;;) {
        /* Where there is no code, the step faults and these zeros do not matter. */
        uint8_t code[LONGEST_INSTRUCTION + 2] = { 0 };
        bool is_readable = pread(memory, code, LONGEST_INSTRUCTION, (off_t)before.rip) > 0;
        enum kind kind = is_readable ? kind_of(code, &before) : PLAIN;
        uint64_t word = before.rip | (uint64_t)kind << 56;

        int status;
        if (ptrace(PTRACE_SINGLESTEP, child, NULL, to_deliver) < 0 ||
            waitpid(child, &status, 0) < 0)
            err(FAILED, "PTRACE_SINGLESTEP");
        if (WIFEXITED(status))
            log_word(log, word);
        if (!WIFSTOPPED(status))
            return status;

        siginfo_t info;
        if (ptrace(PTRACE_GETSIGINFO, child, NULL, &info) < 0)
            err(FAILED, "PTRACE_GETSIGINFO");
        /* Other stops are for a signal, and on entering its handler. Nothing has run at those. */
        bool is_trap = info.si_signo == SIGTRAP;
        bool is_step = is_trap && (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT);
        bool is_int3 = is_trap && info.si_code == SI_KERNEL;
        to_deliver = !is_trap || is_int3 ? info.si_signo : 0;

        /* A `rep` instruction stops after each element, and has completed when it moves on. */
        struct user_regs_struct after = registers_of(child);
        if (is_int3 || (is_step && (kind != REPEATED || after.rip != before.rip)))
            log_word(log, word);
        before = after;
    }
}

/* The two processes take turns, which is several times faster on one CPU. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(FAILED, "usage: step LOG COMMAND...");
    FILE *log = fopen(argv[1], "we");
    if (!log)
        err(FAILED, "%s", argv[1]);
    stay_on_this_cpu();
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            execvp(argv[2], argv + 2);
        err(FAILED, "%s", argv[2]);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_SETOPTIONS, child, NULL, (long)PTRACE_O_EXITKILL) < 0)
        errx(FAILED, "cannot trace %s", argv[2]);
    log_word(log, entry_point(child));
    status = step_to_end(child, log);
    if (fclose(log) != 0)
        err(FAILED, "%s", argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
