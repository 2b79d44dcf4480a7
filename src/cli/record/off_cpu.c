#include "cli/record/off_cpu.h"

#include "base/clock.h"
#include "base/system_files.h"
#include "sample/perf_fields.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The stack pointer and then the program counter, by the numbers of <asm/perf_regs.h>. */
#if defined(__x86_64__) || defined(__i386__)
#define SHOWN_REGISTERS (UINT64_C(3) << 7)
#else
#define SHOWN_REGISTERS (UINT64_C(3) << 31)
#endif

struct waiting_thread {
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
    uint64_t since;      /* 0 unless it is blocked */
    uint64_t stack_time; /* when the stack was taken, which must be during the wait */
    ARRAY(uint64_t) stack;
    size_t truncated_at; /* 0 for a whole stack */
    bool has_run;
    bool has_exited;
    bool is_unseen;
    bool is_kernels; /* it has no user mode */
};

static struct waiting_thread *thread_of(struct off_cpu *off_cpu, int32_t pid, int32_t tid)
{
    struct waiting_thread *thread = map_get_pointer(&off_cpu->threads, (uint32_t)tid);
    /* The idle task has the id 0, and a thread that is gone has -1. */
    if (!thread && tid > 0 && (thread = arena_alloc(&off_cpu->symbols->arena, 1, sizeof *thread)) &&
        !map_put_pointer(&off_cpu->threads, (uint32_t)tid, thread))
        return NULL;
    if (thread) {
        thread->pid = pid;
        thread->tid = tid;
    }
    return thread;
}

static void take_stack(struct off_cpu *off_cpu, struct waiting_thread *thread,
                       const struct tally_sample *sample)
{
    struct tally_sample chain = *sample;
    /* Either way the stack's files get sites, and so are kept for the report. */
    if (sample->user.stack)
        symbols_unwind(off_cpu->symbols, sample, &chain);
    else
        symbols_stack(off_cpu->symbols, symbols_thread(off_cpu->symbols, sample), sample);
    size_t depth = chain.depth - chain.kernel_depth;
    thread->stack.count = array_reserve(&thread->stack, depth) ? depth : 0;
    for (size_t i = 0; i < thread->stack.count; i++)
        thread->stack.items[i] = chain.call_chain[chain.kernel_depth + i];
    thread->truncated_at = chain.flags & TALLY_SAMPLE_TRUNCATED ? thread->stack.count : 0;
    thread->stack_time = sample->time;
    thread->is_kernels = !depth;
}

/* The file has the number and arguments of the call, if there is one, and then the two registers.
 * For a thread that is not blocked, it has the word "running". */
static bool read_registers(const struct waiting_thread *thread, uint64_t registers[2])
{
    char text[256], *rest = text;
    sysfile_text(NULL, text, sizeof text, "/proc/%d/task/%d/syscall", thread->pid, thread->tid);
    registers[0] = registers[1] = 0;
    while ((rest = strchr(rest, ' '))) {
        registers[0] = registers[1];
        registers[1] = strtoull(rest + 1, &rest, 16);
    }
    return registers[0];
}

static bool read_stack(struct off_cpu *off_cpu, struct waiting_thread *thread)
{
    uint64_t registers[2], stack[LARGEST_STACK_COPY / sizeof(uint64_t)];
    if (!read_registers(thread, registers))
        return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/mem", thread->pid, thread->tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : pread(fd, stack, sizeof stack, (off_t)registers[0]);
    if (fd >= 0)
        close(fd);
    struct tally_sample sample = {
        .fields = TALLY_SAMPLE_THREAD | TALLY_SAMPLE_TIME,
        .ring = TALLY_RING_USER,
        .pid = thread->pid,
        .tid = thread->tid,
        .time = clock_now_ns(),
        .user = { SHOWN_REGISTERS, registers, stack, size > 0 ? (size_t)size : 0, sizeof(long) },
    };
    take_stack(off_cpu, thread, &sample);
    return true;
}

void off_cpu_add_thread(struct off_cpu *off_cpu, int32_t pid, int32_t tid)
{
    struct waiting_thread *thread = thread_of(off_cpu, pid, tid);
    if (thread && !thread->is_unseen)
        thread->is_unseen = array_push(&off_cpu->unseen, thread);
}

void off_cpu_look(struct off_cpu *off_cpu)
{
    for (size_t i = 0; i < off_cpu->unseen.count; i++) {
        struct waiting_thread *thread = off_cpu->unseen.items[i];
        thread->is_unseen = false;
        if (thread->has_run ? thread->since && !off_cpu->gets_stacks : !thread->has_exited) {
            if (read_stack(off_cpu, thread) && !thread->has_run)
                thread->since = thread->stack_time;
        }
    }
    off_cpu->unseen.count = 0;
}

static void end_wait(struct off_cpu *off_cpu, struct waiting_thread *thread, uint64_t time)
{
    uint64_t since = thread->since;
    thread->since = 0;
    if (!since || time <= since || thread->is_kernels)
        return;
    size_t depth = thread->stack_time <= time ? thread->stack.count : 0;
    struct tally_record record = { .kind = TALLY_RECORD_SAMPLE, .time = time };
    record.sample = (struct tally_sample){
        .fields = TALLY_SAMPLE_CPU,
        .event = off_cpu->event,
        .flags = depth && thread->truncated_at ? TALLY_SAMPLE_TRUNCATED : 0,
        .ring = TALLY_RING_USER,
        .cpu = thread->cpu,
        .pid = thread->pid,
        .tid = thread->tid,
        .address = depth ? thread->stack.items[0] : 0,
        .time = time,
        .period = time - since,
        .call_chain = thread->stack.items,
        .depth = depth,
        .truncated_at = thread->truncated_at,
    };
    encode_record(&off_cpu->writer->pending, off_cpu->writer->description, &record);
    off_cpu->totals->samples++;
}

/* A thread that is preempted could run, and so is not waiting for anything. */
static void follow_switch(struct off_cpu *off_cpu, const struct perf_event_header *raw)
{
    struct perf_trailer at;
    memcpy(&at, (const char *)raw + raw->size - sizeof at, sizeof at);
    struct waiting_thread *thread = thread_of(off_cpu, at.pid, at.tid);
    if (!thread || thread->has_exited)
        return;
    off_cpu->has_seen_switch = thread->has_run = true;
    thread->cpu = at.cpu;
    if (!(raw->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        end_wait(off_cpu, thread, at.time);
        thread->stack.count = 0;
        return;
    }
    thread->since = raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? 0 : at.time;
    if (thread->since && !off_cpu->gets_stacks)
        off_cpu_add_thread(off_cpu, at.pid, at.tid);
}

static struct waiting_thread *thread_at(const struct off_cpu *off_cpu, size_t slot)
{
    return (struct waiting_thread *)(uintptr_t)off_cpu->threads.slots[slot].value;
}

bool off_cpu_take(struct off_cpu *off_cpu, const struct perf_event_header *raw,
                  const struct tally_record *record)
{
    struct waiting_thread *thread;
    if (raw->type == PERF_RECORD_SWITCH || raw->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        follow_switch(off_cpu, raw);
        return true;
    }
    if (!record)
        return false;
    if (record->kind == TALLY_RECORD_SAMPLE && record->sample.event == off_cpu->event) {
        if ((thread = thread_of(off_cpu, record->sample.pid, record->sample.tid)))
            take_stack(off_cpu, thread, &record->sample);
        return true;
    }
    if ((record->kind == TALLY_RECORD_FORK || record->kind == TALLY_RECORD_EXIT) &&
        (thread = thread_of(off_cpu, record->task.pid, record->task.tid))) {
        free(thread->stack.items);
        *thread = (struct waiting_thread){ thread->pid, thread->tid, .has_run = true,
                                           .has_exited = record->kind == TALLY_RECORD_EXIT,
                                           .is_unseen = thread->is_unseen };
    }
    /* Any thread may have run in the gap, and now be waiting somewhere else. */
    for (size_t i = 0; record->kind == TALLY_RECORD_LOST && i < off_cpu->threads.capacity; i++)
        if ((thread = thread_at(off_cpu, i)))
            thread->since = thread->stack.count = 0;
    return false;
}

/* A service's idle threads would bury the waits of those that work. But if none works, they are
 * the answer to why it hangs. */
void off_cpu_finish(struct off_cpu *off_cpu, uint64_t time)
{
    bool any_ran = off_cpu->has_seen_switch || off_cpu->totals->samples;
    for (size_t i = 0; i < off_cpu->threads.capacity; i++) {
        struct waiting_thread *thread = thread_at(off_cpu, i);
        if (thread && (thread->has_run || !any_ran))
            end_wait(off_cpu, thread, time);
        else if (thread && thread->since)
            off_cpu->sleepers++;
    }
}

void off_cpu_free(struct off_cpu *off_cpu)
{
    for (size_t i = 0; i < off_cpu->threads.capacity; i++)
        if (thread_at(off_cpu, i))
            free(thread_at(off_cpu, i)->stack.items);
    map_free(&off_cpu->threads);
    free(off_cpu->unseen.items);
}
