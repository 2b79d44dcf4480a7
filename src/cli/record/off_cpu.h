/*
 * The event "off-cpu" from the kernel: a sample for each time that a thread was blocked, with its
 * stack in user mode, the time at which it ran again, and the nanoseconds until then as the period.
 *
 * A sample of context-switches gives the stack, and the kernel's records of switches give both ends
 * of the wait. The samples take privilege. Without it, a thread's stack is read from /proc if the
 * thread is still blocked when we hear of it.
 */
#ifndef TALLY_CLI_RECORD_OFF_CPU_H
#define TALLY_CLI_RECORD_OFF_CPU_H

#include "perfdata/writer.h"
#include "sample/source.h"
#include "symbol/symbols.h"

/* All zero but for the first five fields has seen nothing. */
struct off_cpu {
    struct perfdata_writer *writer;
    struct tally_symbols *symbols;
    struct tally_sample_totals *totals;
    uint32_t event;                        /* in the description and in the decoder */
    bool gets_stacks;                      /* from the kernel */
    struct map threads;                    /* by tid */
    ARRAY(struct waiting_thread *) unseen; /* those whose stack is yet to be read */
    bool has_seen_switch;
    size_t sleepers; /* threads that are left out, because they never ran */
};

/* For a thread of a process that was running before we began: its wait counts from now. */
void off_cpu_add_thread(struct off_cpu *off_cpu, int32_t pid, int32_t tid);
/* Is shown each of the kernel's records; `record` is NULL if the model has no use for it. Returns
 * whether the record is used up, and so is not to be written. */
bool off_cpu_take(struct off_cpu *off_cpu, const struct perf_event_header *raw,
                  const struct tally_record *record);
/* For when no record is waiting: reads the stacks that the kernel did not give. */
void off_cpu_look(struct off_cpu *off_cpu);
/* Ends the waits that outlast the recording. */
void off_cpu_finish(struct off_cpu *off_cpu, uint64_t time);
void off_cpu_free(struct off_cpu *off_cpu);

#endif
