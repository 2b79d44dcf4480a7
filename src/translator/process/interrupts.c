#include "translator/process/interrupts.h"

#include "translator/support/checksum.h"
#include "translator/tools/ring.h"

#include <sys/resource.h>

enum {
    INTERRUPT_MARK = 0x7a117,
    PATH_SIZE = 48,
    CHECKSUM_BITS = 48,
    NAME_FIELD = 2, /* of /proc/TID/stat */
    CPU_FIELD = 39,
    CPU_WORDS = 128,
};

/* What the sender has seen of the thread. The kernel passes on the first 48 bytes of a siginfo. */
struct interrupt {
    int header[4];
    uint32_t cpu;
    uint32_t sleeps;
    uint64_t call;         /* its number, plus one, above its checksum */
    uint64_t ran_until_ns; /* on that CPU's clock, or 0 */
};

static const char *path_of(char path[PATH_SIZE], int tid, const char *file)
{
    text_put(text_put_number(text_put(path, 8, "/proc/"), (uint64_t)tid), 16, file);
    return path;
}

static bool take_key(const char **line, const char *key)
{
    if (!text_has_prefix(*line, key))
        return false;
    *line += strlen(key);
    return true;
}

static bool has_interrupt_bit(const char *mask)
{
    return text_take_hex(&mask) >> (INTERRUPT_SIGNAL - 1) & 1;
}

static bool read_status(const char *line, void *context)
{
    struct task_status *task = context;
    if (take_key(&line, "Name:\t"))
        task->is_alive = !text_has_prefix(line, "iou-");
    else if (take_key(&line, "State:\t")) {
        task->is_alive &= *line != 'Z' && *line != 'X';
        task->is_asleep = *line == 'S';
    } else if (take_key(&line, "Tgid:\t"))
        task->pid = (int)text_take_number(&line);
    else if (take_key(&line, "PPid:\t"))
        task->parent = (int)text_take_number(&line);
    else if (take_key(&line, "TracerPid:\t"))
        task->is_traced = *line != '0';
    else if (take_key(&line, "SigPnd:\t"))
        task->has_interrupt = has_interrupt_bit(line);
    else if (take_key(&line, "SigBlk:\t"))
        task->blocks_interrupt = has_interrupt_bit(line);
    else if (take_key(&line, "SigCgt:\t"))
        task->can_be_interrupted = has_interrupt_bit(line);
    else if (take_key(&line, "voluntary_ctxt_switches:\t"))
        task->sleeps = (uint32_t)text_take_number(&line);
    return true;
}

struct task_status task_status_of(int tid)
{
    char path[PATH_SIZE];
    struct task_status task = { .tid = tid };
    sys_each_line(path_of(path, tid, "/status"), read_status, &task);
    return task;
}

/* The thread may be in another call by the time that the signal comes, and even at the same pc. */
static uint64_t call_checksum(const struct system_call *call, guest_address pc)
{
    return checksum(pc, call->arguments, sizeof call->arguments) >> (64 - CHECKSUM_BITS);
}

static uint64_t take_word(const char **line)
{
    take_key(line, " ");
    return take_key(line, "0x") ? text_take_hex(line) : 0;
}

/* "NUMBER ARGUMENT... STACK PC" while the thread waits in a call. */
static bool read_call(const char *line, void *context)
{
    if (*line < '0' || *line > '9')
        return false;
    uint64_t number = text_take_number(&line);
    struct system_call call = { 0 };
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = take_word(&line);
    take_word(&line);
    *(uint64_t *)context = (number + 1) << CHECKSUM_BITS | call_checksum(&call, take_word(&line));
    return false;
}

/* "se.exec_start : MILLISECONDS.NANOSECONDS" */
static bool read_last_run(const char *line, void *ns)
{
    if (!take_key(&line, "se.exec_start"))
        return true;
    while (*line == ' ' || *line == ':')
        line++;
    uint64_t milliseconds = text_take_number(&line);
    if (take_key(&line, "."))
        *(uint64_t *)ns = milliseconds * 1000000 + text_take_number(&line);
    return false;
}

/* The fields are counted from the end of the name, which may hold anything. */
static bool read_cpu(const char *line, void *cpu)
{
    for (int field = 0; *line; line++) {
        field = *line == ')' ? NAME_FIELD : field + (*line == ' ');
        if (*line == ' ' && field == CPU_FIELD)
            *(uint32_t *)cpu = (uint32_t)text_take_number(&(const char *){ line + 1 });
    }
    return true;
}

void interrupt_send(const struct task_status *task)
{
    if (!task->can_be_interrupted || task->has_interrupt)
        return;
    char path[PATH_SIZE];
    union {
        struct interrupt sent;
        siginfo_t info;
    } signal = {
        .info = { .si_signo = INTERRUPT_SIGNAL, .si_errno = INTERRUPT_MARK, .si_code = SI_QUEUE }
    };
    struct interrupt *sent = &signal.sent;
    sent->sleeps = task->sleeps;
    if (task->is_asleep) {
        sys_each_line(path_of(path, task->tid, "/stat"), read_cpu, &sent->cpu);
        sys_each_line(path_of(path, task->tid, "/sched"), read_last_run, &sent->ran_until_ns);
    }
    sys_each_line(path_of(path, task->tid, "/syscall"), read_call, &sent->call);
    SYS(SYS_rt_tgsigqueueinfo, task->pid, task->tid, INTERRUPT_SIGNAL, &signal);
}

bool is_interrupt_signal(uint64_t number, const siginfo_t *info)
{
    return number == INTERRUPT_SIGNAL && process.expects_interrupts && info->si_code == SI_QUEUE &&
           info->si_errno == INTERRUPT_MARK;
}

long interrupted_call(const siginfo_t *info, const struct system_call *call, guest_address pc)
{
    uint64_t seen = ((const struct interrupt *)info)->call;
    return seen % ((uint64_t)1 << CHECKSUM_BITS) == call_checksum(call, pc)
               ? (long)(seen >> CHECKSUM_BITS) - 1
               : -1;
}

struct last_run interrupted_sleep(const siginfo_t *info)
{
    const struct interrupt *sent = (const struct interrupt *)info;
    struct rusage usage = { 0 };
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    bool is_seen = (uint32_t)usage.ru_nvcsw == sent->sleeps && sent->cpu < 64 * CPU_WORDS;
    return is_seen ? (struct last_run){ sent->ran_until_ns, sent->cpu } : (struct last_run){ 0 };
}

/* Each CPU has a clock of its own for the scheduler, which stands still in interrupts and while a
 * hypervisor has the CPU. So the thread goes back to where it slept, for a moment. */
uint64_t interrupted_since(struct last_run run)
{
    if (!run.ns)
        return ring_now();
    uint64_t allowed[CPU_WORDS] = { 0 };
    uint64_t only[CPU_WORDS] = { 0 };
    uint32_t cpu = 0;
    SYS(SYS_getcpu, &cpu);
    only[run.cpu / 64] = (uint64_t)1 << run.cpu % 64;
    bool has_moved = cpu != run.cpu && SYS(SYS_sched_getaffinity, 0, sizeof allowed, allowed) > 0 &&
                     SYS(SYS_sched_setaffinity, 0, sizeof only, only) == 0;
    uint64_t running_ns = 0;
    sys_each_line("/proc/thread-self/sched", read_last_run, &running_ns);
    uint64_t now_ns = ring_now();
    SYS(SYS_getcpu, &cpu);
    if (has_moved)
        SYS(SYS_sched_setaffinity, 0, sizeof allowed, allowed);
    return cpu == run.cpu && running_ns > run.ns ? now_ns - (running_ns - run.ns) : now_ns;
}
