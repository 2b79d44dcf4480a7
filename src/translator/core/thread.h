/* The state of one translated thread, and what the threads of a process share. */
#ifndef TALLY_TRANSLATOR_CORE_THREAD_H
#define TALLY_TRANSLATOR_CORE_THREAD_H

#include "translator/core/vectors.h"

#include <arch_layout.h>
#include <time.h>

/* Where the program stopped, for putting its counts right. */
struct cut {
    guest_address pc;
    bool fell;
    const struct exit *exit;      /* if it was leaving a fragment */
    const struct fragment *block; /* if it was in the middle of one */
    uint32_t done;                /* how many of its steps ran */
    uint32_t steps_counted;
    uint8_t countdowns_ahead; /* so many have already lost the steps up to `stretch_end` */
    uint8_t stretch_end;
    bool counted;          /* a logged block's record is complete */
    bool has_own_register; /* the register for the log's cursor held the program's value */
    bool has_elements;     /* it was at a `rep` or a gather, whose record says how far that got */
};

/* An untranslated call that the thread is in. */
struct native_call {
    bool active;
    bool rescan; /* it may install signal handlers */
    uint64_t return_address;
    uint64_t mask;
};

struct open_call {
    guest_address return_address;
    guest_address slot; /* where that lies on the program's stack */
};

/* Starts as zeros; see tools/shadow_stack.h. */
struct shadow_stack {
    struct open_call *next;
    struct open_call *first;
    struct open_call *end;
};

/* What a thread needs to note an expiry without the runtime; see tools/countdown.h. */
struct expiry_batch {
    uint8_t *next;
    const uint8_t *limit; /* NULL while each expiry has to go to the runtime */
    uint64_t start_ticks;
    const struct exit *exits; /* these two are its cache's */
    const uint8_t *code;
    int64_t periods[SOFT_COUNTDOWNS];
    bool are_waiting;
};

struct guest_thread;
/* Returns the result that the program is to see. */
typedef long return_hook(struct guest_thread *thread, const struct system_call *call, long result);

/* See tools/blocking.h. */
struct blocking_call {
    guest_address pc;       /* 0 unless the thread is in one */
    _Atomic uint64_t since; /* 0 once its wait has been taken */
    uint64_t cpu_time;
    long sleeps;
};

/* See watch.h. */
struct call_watch {
    return_hook *on_return;  /* NULL unless a call is being watched */
    struct system_call call; /* as changed; once it has begun, as the program made it */
    guest_address next;
};

/* When a thread last ran, on the scheduler's clock for that CPU. */
struct last_run {
    uint64_t ns;
    uint32_t cpu;
};

/* Of a call that an interrupt has broken off; see process/restarts.h. Otherwise zeros. */
struct call_progress {
    uint64_t moved; /* bytes */
    bool has_timeout;
    struct last_run asleep;
    uint64_t began_ns; /* when the timeout began, once that has been worked out */
};

/* Since the command began, and of the process's own work. */
struct virtual_time {
    uint64_t now_ns;
    uint64_t cpu_ns;
};

/* A thread's part of the virtual machine; see machine/machine.h. */
struct machine_thread {
    uint64_t random;
    uint64_t child_random;
    uint64_t sent_signals; /* to itself, as bits */
    uint64_t instructions; /* what its counters said when the clock last caught up with it */
    uint64_t cpu_ns;
    uint64_t wait_began_ns;
    uint64_t wait_began_real_ns;
    uint64_t wait_longest_ns;
    long wait_began_sleeps;
    struct timespec real_deadline;
    /* At the last turn of a loop that spins. */
    uint64_t spin_state;
    uint64_t spin_cpu_ns;
    uint64_t spin_turn_ns;
    long nap_ns;
};

/* The scopes that a thread is in; see tools/scopes.h. */
struct scope_list {
    uint32_t serial; /* of the moment that the list began, or was copied */
    uint16_t count;
    uint16_t ids[29];
};

struct guest_thread {
    /* See arch_layout.h. */
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags;
    uint64_t pc;
    uint64_t host;
    uint64_t mask;
    uint64_t *mask_pointer;
    struct guest_thread *self;
    uint64_t stack;
    const void *enter;
    const void *miss;
    uint64_t *cursor; /* where the next record of the access log goes */
    uint32_t exit;
    atomic_int busy;
    int64_t countdowns[SOFT_COUNTDOWNS]; /* to the next prompt overflows, or else samples */
    uint64_t program_gs;                 /* the base that the program believes GS to have */
    uint64_t *rseq_cs;                   /* in its struct rseq, or else `rseq_stand_in` */
    uint32_t rseq_aborts;                /* since a critical section last committed */
    uint32_t defers_signals;             /* it is in the runtime without their being blocked */
    struct shadow_stack calls;
    struct expiry_batch expiries;
    const void *expire; /* in the place of `enter`, for a countdown that has run out */

    uint64_t rseq_stand_in;
    const uint64_t *log_limit; /* once the cursor is past it, the log is full */
    uint64_t log_bias;         /* added to the cursor, it reaches 2^56 at that point */
    uint64_t displaced;        /* the program's value of the register that holds the cursor */
    bool is_displacing;
    uint64_t elements_start; /* these two are elements.c's */
    uint64_t elements_note;
    uint8_t *transfer_cursor; /* see tools/call_graph.h */

    struct shadow_stack calls_aside; /* while the handler with that frame runs */
    guest_address aside_frame;

    atomic_int tid;      /* 0 unless the thread is translated */
    bool fell;           /* it came to `pc` by a branch not taken, which is yet to be counted */
    bool is_vfork_child; /* a process of its own, in this memory */
    bool is_awaited;     /* ... whose parent will clear up after it */
    bool is_dying;       /* of a signal */
    bool is_retired;
    bool config_changed;
    bool has_slot;             /* it counts into a slot of its job */
    uint32_t steps_left;       /* instructions to run one at a time */
    enum soft_failure failure; /* a reason to go native that is yet to be acted on */
    struct cut cut;
    struct native_call native_call;
    struct cache *cache;
    struct log_reader *log_reader;
    struct countdown_sampler *countdown_sampler;
    struct thread_profile *profile;
    struct soft_thread_session *sessions;
    int32_t parent_pid;
    int32_t parent_tid;
    void *exec_memory; /* what a vfork child leaves behind in its parent */
    size_t exec_memory_size;
    uint32_t row; /* among the process's rows, plus one */
    char name[16];
    const struct seccomp_copy *seccomp;
    int hidden_descriptors[3]; /* a vfork child has its own */
    struct call_watch watch;
    struct call_progress progress;
    struct blocking_call blocking;
    struct machine_thread machine;
    struct scope_list inherited; /* from the thread that started it */
    struct soft_range unmapping; /* while it is in munmap or mremap; see process/mappings.c */
    struct soft_range writable;  /* these two are process/perf_calls.c's */
    uint32_t writable_as_of;
    /* What follows outlasts the thread, for the next one that gets this struct. */
    struct guest_thread *next;
    struct guest_thread *next_free;
    size_t mapped_size;
    uint32_t slot; /* of the job's counters */
    struct own_reading *reading;
    struct rest_of_call *rest_of_call;
};

struct guest_process {
    atomic_int lock; /* over this struct, the caches, the code map and the sessions */
    int pid;
    struct soft_command *command;         /* NULL unless this is part of a command */
    struct soft_command *job;             /* that, or one of its own; see process/job.h */
    struct vectors *vectors;              /* the command's, or private ones */
    struct guest_thread *_Atomic threads; /* only ever grows, so it is walked without the lock */
    struct soft_range dynamic_linker;     /* empty unless the launcher mapped it */
    uint32_t translated;                  /* how many threads, vfork children apart */
    uint32_t ending_threads;              /* that wait for those; see process/clone.h */
    uint32_t most_stretches;              /* that a thread has counters for */
    enum soft_failure abandoned;          /* all threads are to go native */
    bool is_profile_stopped;              /* by a client request */
    bool is_memory_limited;               /* see process/memory_limits.h */
    bool expects_interrupts;              /* see process/interrupts.h */
    bool may_use_helper;                  /* see process/exe_link.h */
    int hidden_descriptors[3];            /* see process/descriptors.h */
};

extern struct guest_process process __attribute__((visibility("hidden")));

static inline uint64_t *thread_counters(const struct guest_thread *thread)
{
    return (uint64_t *)((uint64_t)thread + AT_COUNTERS);
}

/* For an exact profile, one for each increment in the thread's cache. */
static inline uint64_t *stretch_counters(const struct guest_thread *thread)
{
    return thread_counters(thread) + MOST_VECTORS;
}

/* Whether a system call has to leave the code cache, by the low 16 bits of its number. Entries are
 * set while the program runs, so translated code reads this table and no copy of it. An entry is
 * 0, 1 or CALL_IS_QUICK. */
extern uint8_t intercepted_calls[1 << 16] __attribute__((visibility("hidden")));

#endif
