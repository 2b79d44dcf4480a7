#include "translator/tools/blocking.h"

#include "translator/core/watch.h"
#include "translator/tools/command.h"
#include "translator/tools/shadow_stack.h"

#include <sys/resource.h>
#include <time.h>

enum {
    CALL_NUMBERS = 1024,
    THREAD_CLOCK_BITS = 6, /* below the inverted tid, in the number of a thread's CPU clock */
};

static bool is_wanted(void)
{
    return process.command && process.command->sampling.waits;
}

void blocking_intercept(void)
{
    for (long number = 0; is_wanted() && number < CALL_NUMBERS; number++)
        arch_intercept_call(number);
}

static uint64_t cpu_time(const struct guest_thread *thread)
{
    struct timespec time = { 0 };
    SYS(SYS_clock_gettime, (int)(~(unsigned)thread->tid << 3 | THREAD_CLOCK_BITS), &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static long own_sleeps(void)
{
    struct rusage usage = { 0 };
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static long keep_result(struct guest_thread *thread, const struct system_call *call, long result)
{
    (void)thread;
    (void)call;
    return result;
}

void blocking_begin(struct guest_thread *thread)
{
    if (!is_wanted())
        return;
    struct system_call call = arch_read_call(thread);
    if (!thread->watch.on_return)
        watch_call(thread, &call, keep_result);
    struct blocking_call *blocking = &thread->blocking;
    blocking->pc = thread->pc;
    blocking->sleeps = own_sleeps();
    blocking->cpu_time = cpu_time(thread);
    blocking->since = ring_now();
}

static void put_wait(const struct guest_thread *thread, uint64_t since)
{
    uint64_t now = ring_now(), ran = cpu_time(thread) - thread->blocking.cpu_time;
    if (now - since <= ran)
        return;
    struct soft_sample sample = { .address = thread->blocking.pc,
                                  .count = now - since - ran,
                                  .role = SOFT_WAIT };
    struct callers callers = shadow_stack_callers(&thread->calls);
    ring_put_sample(process.command->ring, thread, now, &sample, &callers, NULL);
}

void blocking_end(struct guest_thread *thread)
{
    uint64_t since = atomic_exchange(&thread->blocking.since, 0);
    if (!since) {
        /* Another thread has taken the wait, and may still be reading this one's callers. */
        lock_take(&process.lock);
        lock_release(&process.lock);
    } else if (own_sleeps() != thread->blocking.sleeps) {
        put_wait(thread, since);
    }
    thread->blocking.pc = 0;
}

void blocking_end_others(const struct guest_thread *thread)
{
    if (!is_wanted() || thread->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct guest_thread *other = process.threads; other; other = other->next) {
        uint64_t since = other->tid ? atomic_exchange(&other->blocking.since, 0) : 0;
        if (since)
            put_wait(other, since);
    }
    lock_release(&process.lock);
}
