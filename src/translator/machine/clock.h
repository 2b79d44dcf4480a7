/*
 * The virtual clock. It advances by a nanosecond for each instruction of the process's threads, and
 * by the length of each wait that runs its course. A process has a clock of its own, so that
 * processes which run side by side cannot disturb each other's. It begins at its parent's time, and
 * the parent catches up when it waits for it.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_CLOCK_H
#define TALLY_TRANSLATOR_MACHINE_CLOCK_H

#include "translator/core/arch.h"
#include "translator/tools/command.h"

#include <sys/resource.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)
/* Where the clocks stand when a command starts. The date is in the past, so that no program takes
 * the files that it finds for old ones, and deletes them. */
#define BOOTED_NS (1000 * SECOND)
#define EPOCH_NS (1700000000 * SECOND)
/* A time that is never reached, and to which others can be added. */
#define NEVER (UINT64_C(1) << 62)

/* These may wait for others, but whatever ends them has been accounted for. They are many, and are
 * watched only in a program that has read the clock, since no other can have a deadline. */
static const uint16_t blocking_calls[] = { SYS_pause,    SYS_rt_sigsuspend, SYS_write,
                                           SYS_writev,   SYS_sendto,        SYS_sendmsg,
                                           SYS_sendmmsg, SYS_msgsnd,        SYS_fcntl };

extern struct process_clock {
    _Atomic uint64_t now_ns;
    _Atomic uint64_t cpu_ns;
    _Atomic uint64_t children_cpu_ns;
    _Atomic uint64_t reads;
    _Atomic uint64_t cpu_reads;
    atomic_uint children; /* that have not been awaited */
} virtual_clock __attribute__((visibility("hidden")));

void clock_start(struct guest_thread *thread, struct virtual_time time);
void clock_adopt(struct guest_thread *child, bool is_fork);
/* Adds the instructions that the thread has run since the last time. */
struct virtual_time clock_catch_up(struct guest_thread *thread);
/* The same for the program's own reading, which takes time too. */
struct virtual_time clock_read(struct guest_thread *thread);
/* What one of the kernel's clocks shows at that time. */
uint64_t clock_value(const struct guest_thread *thread, struct virtual_time time, clockid_t clock);
void clock_advance_to(uint64_t now_ns);

void clock_note_exit(struct guest_thread *thread);
/* Catches up with a child that has ended, and returns its CPU time. */
uint64_t clock_note_reaped(struct guest_thread *thread, int pid);
/* A real timer has been set, or with 0 stopped. Once it expires, the clock will have reached it. */
void clock_note_timer(struct guest_thread *thread, uint64_t name, uint64_t after_ns,
                      uint64_t period_ns);

syscall_handler *clock_handler(const struct system_call *call);

uint64_t real_time(clockid_t clock);
struct rusage usage_of(uint64_t cpu_ns);

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) };
}

static inline struct timeval timeval_of(uint64_t ns)
{
    return (struct timeval){ (time_t)(ns / SECOND), (long)(ns % SECOND / 1000) };
}

#endif
