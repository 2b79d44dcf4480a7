#include "translator/process/interrupts.h"

#include "translator/support/checksum.h"

#include <sys/socket.h>
#include <time.h>

enum {
    INTERRUPT_MARK = 0x7a117,
    PATH_SIZE = 48,
    /* The signal's value holds the call's number, plus one, above its checksum. */
    CHECKSUM_BITS = 48,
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

void interrupt_send(const struct task_status *task)
{
    if (!task->can_be_interrupted || task->has_interrupt)
        return;
    char path[PATH_SIZE];
    uint64_t call = 0;
    sys_each_line(path_of(path, task->tid, "/syscall"), read_call, &call);
    siginfo_t info = { .si_signo = INTERRUPT_SIGNAL,
                       .si_errno = INTERRUPT_MARK,
                       .si_code = SI_QUEUE };
    info.si_value.sival_ptr = (void *)call;
    SYS(SYS_rt_tgsigqueueinfo, task->pid, task->tid, INTERRUPT_SIGNAL, &info);
}

bool is_interrupt_signal(uint64_t number, const siginfo_t *info)
{
    return number == INTERRUPT_SIGNAL && process.expects_interrupts && info->si_code == SI_QUEUE &&
           info->si_errno == INTERRUPT_MARK;
}

long interrupted_call(const siginfo_t *info, const struct system_call *call, guest_address pc)
{
    uint64_t seen = (uint64_t)info->si_value.sival_ptr;
    return seen % ((uint64_t)1 << CHECKSUM_BITS) == call_checksum(call, pc)
               ? (long)(seen >> CHECKSUM_BITS) - 1
               : -1;
}

bool interrupt_has_cut_short(const struct system_call *call, long result)
{
    if (result <= 0 || (uint64_t)result >= call->arguments[2])
        return false;
    if (call->number != SYS_recvfrom)
        return call->number == SYS_write || call->number == SYS_sendto;
    /* A short message is whole. */
    int type = 0;
    SYS(SYS_getsockopt, call->arguments[0], SOL_SOCKET, SO_TYPE, &type,
        &(socklen_t){ sizeof type });
    return type == SOCK_STREAM && (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
}

bool interrupt_call_has_restart_block(const struct system_call *call)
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
