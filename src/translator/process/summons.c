#include "translator/process/summons.h"

#include <time.h>

enum {
    SUMMONS_MARK = 0x7a117,
    PATH_SIZE = 48,
    /* The signal's value holds the call's number, plus one, above the address. */
    ADDRESS_BITS = 48,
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

static bool has_summons_bit(const char *mask)
{
    return text_take_hex(&mask) >> (SUMMONS_SIGNAL - 1) & 1;
}

static bool read_status(const char *line, void *context)
{
    struct task_status *task = context;
    if (take_key(&line, "Name:\t"))
        task->is_alive = !text_has_prefix(line, "iou-");
    else if (take_key(&line, "State:\t"))
        task->is_alive &= *line != 'Z' && *line != 'X';
    else if (take_key(&line, "Tgid:\t"))
        task->pid = (int)text_take_number(&line);
    else if (take_key(&line, "PPid:\t"))
        task->parent = (int)text_take_number(&line);
    else if (take_key(&line, "TracerPid:\t"))
        task->is_traced = *line != '0';
    else if (take_key(&line, "SigPnd:\t"))
        task->has_summons = has_summons_bit(line);
    else if (take_key(&line, "SigCgt:\t"))
        task->can_be_summoned = has_summons_bit(line);
    return true;
}

struct task_status task_status_of(int tid)
{
    char path[PATH_SIZE];
    struct task_status task = { .tid = tid };
    sys_each_line(path_of(path, tid, "/status"), read_status, &task);
    return task;
}

/* "NUMBER ARGUMENT... STACK PC" while the thread waits in a call. */
static bool read_call(const char *line, void *context)
{
    if (*line < '0' || *line > '9')
        return false;
    const char *pc = line + strlen(line);
    while (pc > line && pc[-1] != 'x')
        pc--;
    *(uint64_t *)context = (text_take_number(&line) + 1) << ADDRESS_BITS | text_take_hex(&pc);
    return false;
}

void summons_send(const struct task_status *task)
{
    if (!task->can_be_summoned || task->has_summons)
        return;
    char path[PATH_SIZE];
    uint64_t call = 0;
    sys_each_line(path_of(path, task->tid, "/syscall"), read_call, &call);
    siginfo_t info = { .si_signo = SUMMONS_SIGNAL, .si_errno = SUMMONS_MARK, .si_code = SI_QUEUE };
    info.si_value.sival_ptr = (void *)call;
    SYS(SYS_rt_tgsigqueueinfo, task->pid, task->tid, SUMMONS_SIGNAL, &info);
}

bool summons_is(uint64_t number, const siginfo_t *info)
{
    return number == SUMMONS_SIGNAL && process.expects_summons && info->si_code == SI_QUEUE &&
           info->si_errno == SUMMONS_MARK;
}

long summons_interrupted_call(const siginfo_t *info, uint64_t pc)
{
    uint64_t call = (uint64_t)info->si_value.sival_ptr;
    return call % ((uint64_t)1 << ADDRESS_BITS) == pc ? (long)(call >> ADDRESS_BITS) - 1 : -1;
}

bool summons_call_has_restart_block(const struct system_call *call)
{
    switch (call->number) {
    case SYS_clock_nanosleep:
        return !(call->arguments[1] & TIMER_ABSTIME);
    case SYS_futex:
        return call->arguments[3];
    default:
        return call->number == SYS_nanosleep || call->number == SYS_poll;
    }
}
