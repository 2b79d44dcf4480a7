/*
 * Samples, and the one iterator that delivers them, whether they come from a running program, a
 * recording or a processor's own buffer.
 *
 * The library owns every struct here and hands out pointers, so later releases may add fields at
 * the end of each, and values to each enum.
 */
#ifndef TALLY_SAMPLE_H
#define TALLY_SAMPLE_H

#include <tally/common.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perf_event_attr;
struct tally_ibs_sample;
struct tally_samples;

/* Which fields of a sample hold data. The others are zero. */
enum tally_sample_field {
    TALLY_SAMPLE_ADDRESS = 1 << 0,
    TALLY_SAMPLE_THREAD = 1 << 1, /* pid and tid */
    TALLY_SAMPLE_TIME = 1 << 2,
    TALLY_SAMPLE_CPU = 1 << 3,
    TALLY_SAMPLE_PERIOD = 1 << 4,
    TALLY_SAMPLE_CALL_CHAIN = 1 << 5,
    TALLY_SAMPLE_DATA_ADDRESS = 1 << 6,
    TALLY_SAMPLE_PHYSICAL_ADDRESS = 1 << 7,
    TALLY_SAMPLE_PAGE_SIZE = 1 << 8,
    TALLY_SAMPLE_LATENCY = 1 << 9,
    TALLY_SAMPLE_DATA_SOURCE = 1 << 10,
    TALLY_SAMPLE_BRANCHES = 1 << 11,
    TALLY_SAMPLE_USER_STATE = 1 << 12,
    TALLY_SAMPLE_RAW = 1 << 13,
    TALLY_SAMPLE_IBS = 1 << 14,
};

enum tally_sample_flags {
    TALLY_SAMPLE_EXACT = 1 << 0,     /* `address` is the instruction that caused the event */
    TALLY_SAMPLE_GUEST = 1 << 1,     /* taken in a virtual machine; its addresses are the guest's */
    TALLY_SAMPLE_TRUNCATED = 1 << 2, /* callers are missing from `call_chain` */
    TALLY_SAMPLE_IN_CALLEES = 1 << 3, /* see TALLY_RECORD_CONTEXT */
};

enum tally_access {
    TALLY_ACCESS_LOAD = 1 << 0,
    TALLY_ACCESS_STORE = 1 << 1,
    TALLY_ACCESS_PREFETCH = 1 << 2,
    TALLY_ACCESS_FETCH = 1 << 3, /* of instructions */
};

enum tally_level {
    TALLY_LEVEL_UNKNOWN,
    TALLY_LEVEL_L1,
    TALLY_LEVEL_FILL_BUFFER, /* a miss that was already under way */
    TALLY_LEVEL_L2,
    TALLY_LEVEL_L3,
    TALLY_LEVEL_L4,
    TALLY_LEVEL_PEER_CACHE, /* a cache of another core or group of cores */
    TALLY_LEVEL_DRAM,
    TALLY_LEVEL_PERSISTENT,
    TALLY_LEVEL_CXL,
    TALLY_LEVEL_IO,
    TALLY_LEVEL_UNCACHED,
};

enum tally_tlb {
    TALLY_TLB_UNKNOWN,
    TALLY_TLB_HIT, /* at a level that is not known */
    TALLY_TLB_L1,
    TALLY_TLB_L2,
    TALLY_TLB_MISS,
};

/* The kind of a memory access, and the level that served it. */
struct tally_data_source {
    uint8_t access; /* enum tally_access */
    uint8_t level;  /* enum tally_level */
    uint8_t tlb;    /* enum tally_tlb */
    bool missed;    /* it missed `level`, and the level that served it is not known */
    bool remote;    /* from another node */
    bool modified;  /* from a line that another core had written */
    bool locked;
    uint8_t reserved;
};

enum tally_branch_flags {
    TALLY_BRANCH_PREDICTED = 1 << 0, /* with neither of these two, the outcome is not known */
    TALLY_BRANCH_MISPREDICTED = 1 << 1,
    TALLY_BRANCH_NOT_TAKEN = 1 << 2,
};

/* This struct comes in arrays, and will not grow. */
struct tally_branch {
    uint64_t from;
    uint64_t to;     /* 0 if not known */
    uint32_t flags;  /* enum tally_branch_flags */
    uint32_t cycles; /* since the branch before it; 0 if not known */
};

/* The user-mode registers and the top of the stack, from which callers can be unwound. */
struct tally_user_state {
    uint64_t register_mask;    /* numbered as in the architecture's <asm/perf_regs.h> */
    const uint64_t *registers; /* one for each set bit, lowest first */
    const void *stack;         /* from the stack pointer upwards */
    size_t stack_size;
    uint32_t word_size; /* 4 or 8 */
};

struct tally_sample {
    uint64_t fields; /* enum tally_sample_field */
    uint32_t event;  /* an index for tally_samples_event */
    uint32_t flags;  /* enum tally_sample_flags */
    uint32_t ring;   /* TALLY_RING_USER or TALLY_RING_KERNEL; 0 if neither, or not known */
    uint32_t cpu;
    int32_t pid;
    int32_t tid;
    uint64_t address;
    uint64_t time;   /* in nanoseconds, unless the origin says that it counts ticks */
    uint64_t period; /* how many events this sample stands for */

    /* Innermost first: where the interrupt arrived, then return addresses. The first
     * `kernel_depth` of them are the kernel's. */
    const uint64_t *call_chain;
    size_t depth;
    size_t kernel_depth;

    uint64_t data_address;
    uint64_t physical_address;
    uint64_t page_size; /* of the data, in bytes */
    uint64_t latency;   /* in cycles */
    struct tally_data_source data_source;

    const struct tally_branch *branches; /* newest first */
    size_t branch_count;

    struct tally_user_state user;
    const void *raw; /* the PMU's own bytes, not aligned */
    size_t raw_size;
    const struct tally_ibs_sample *ibs; /* see <tally/ibs.h> */

    /* With TALLY_SAMPLE_TRUNCATED: how many entries of `call_chain` come before the missing
     * callers. It equals `depth` if the outermost ones are missing. */
    size_t truncated_at;

    uint64_t calls; /* see TALLY_RECORD_CALLS */
};

enum {
    TALLY_BUILD_ID_MOST = 20
};

struct tally_build_id {
    uint8_t size; /* 0 if not known */
    uint8_t bytes[TALLY_BUILD_ID_MOST];
};

/* A file or anonymous memory was mapped, and replaces whatever was at those addresses. */
struct tally_mapping {
    int32_t pid;
    uint32_t ring; /* the kernel's own code and its modules have TALLY_RING_KERNEL */
    uint64_t start;
    uint64_t size;
    uint64_t offset; /* of `start` in the file */
    const char *path;
    bool executable;
    bool generated; /* code that the kernel made, such as BPF; `path` is the function's name */
    struct tally_build_id build_id;
    uint64_t device; /* as makedev(3) gives it; with `inode`, 0 if not known */
    uint64_t inode;
    uint64_t stamp; /* from tally record: tells apart the versions of a file that has no build id */
};

/* A thread began, ended or was named. */
struct tally_task {
    int32_t pid;
    int32_t tid;
    int32_t parent_pid; /* of a fork or an exit */
    int32_t parent_tid;
    const char *name; /* of TALLY_RECORD_NAME */
    bool exec;        /* the new name comes from an exec; a fork inherits no mappings */
};

enum tally_record_kind {
    TALLY_RECORD_SAMPLE,
    TALLY_RECORD_MAPPING,
    TALLY_RECORD_FORK,
    TALLY_RECORD_NAME,
    TALLY_RECORD_EXIT,
    TALLY_RECORD_LOST,
    TALLY_RECORD_THROTTLE, /* the kernel paused an event that interrupted too often */
    /*
     * The call graph of an exact profile. Both kinds use `sample`, whose address is where a
     * function was entered. Their periods count the same events again as the samples do.
     *
     * The first is one edge: so many `calls` were made from just before the second address of the
     * chain. Its period is all that they counted, with their callees; but only the outermost call
     * of a function adds to that. A thread's first function has no caller.
     *
     * The second is what a function counted when it had these callers. Recursion is folded, and
     * each caller is given as that address plus one. With TALLY_SAMPLE_IN_CALLEES, it is instead
     * what those of its callees counted that were too small to be kept apart.
     */
    TALLY_RECORD_CALLS,
    TALLY_RECORD_CONTEXT,
};

/* A sample, or something that is needed to make sense of later ones. Skip unknown kinds. */
struct tally_record {
    enum tally_record_kind kind;
    uint64_t time; /* 0 if not known */
    union {
        struct tally_sample sample;
        struct tally_mapping mapping;
        struct tally_task task;
        uint64_t lost; /* how many samples or other records */
    };
};

/* One of the events that were sampled. */
struct tally_sampled_event {
    const char *name;
    const char *pmu; /* NULL if not known */
    enum tally_source source;
    enum tally_quality quality; /* exact, or modelled */
    /* NULL unless it was opened or stored as a perf event. Fields past its `size` are zero. */
    const struct perf_event_attr *attr;
    /* It was counted at every address; see TALLY_SAMPLING_EXACT. Lost records then mean that some
     * threads' counts are missing. */
    bool is_counted;
    bool has_call_graph;
};

/* Where the samples were taken. Strings that are not known are NULL. */
struct tally_origin {
    const char *architecture; /* as `uname -m` prints it */
    const char *host;
    const char *kernel_release;
    const char *cpu_name;
    const char *cpu_id; /* on x86 "VENDOR,FAMILY,MODEL,STEPPING", in decimal */
    const char *command;
    int64_t written_ns;    /* when the recording was last changed, since 1970; 0 if not known */
    bool time_in_ticks;    /* times are the processor's time stamps, of an unknown rate */
    uint64_t recording_id; /* from tally record, or 0; its upper half is the start, as a time_t */
};

/* Totals of the records that the iterator has delivered or skipped so far. */
struct tally_sample_totals {
    uint64_t samples;
    uint64_t lost;
    uint64_t throttled;
    uint64_t skipped;     /* samples of no known event, and those that an erratum makes invalid */
    uint64_t trace_bytes; /* of hardware traces, such as Intel PT, which are not decoded */
};

/*
 * Both return 1 with the next item, which lasts until the next call, or 0 when there is none: at
 * the end of a recording, or for now if the source is live. After an error, what was delivered
 * before it stays good, and every further call returns the same error.
 */
int tally_samples_next(struct tally_samples *samples, const struct tally_sample **sample,
                       struct tally_error *why);
int tally_samples_next_record(struct tally_samples *samples, const struct tally_record **record,
                              struct tally_error *why);

/* A stream may announce events as it goes, always before their samples. */
size_t tally_samples_event_count(const struct tally_samples *samples);
/* NULL past the end. This result and the next two last until the iterator is closed. */
const struct tally_sampled_event *tally_samples_event(const struct tally_samples *samples,
                                                      size_t index);
const struct tally_origin *tally_samples_origin(const struct tally_samples *samples);
const struct tally_sample_totals *tally_samples_totals(const struct tally_samples *samples);

/* Accepts NULL. */
void tally_samples_close(struct tally_samples *samples);

/* Words such as "L2" and "DRAM"; NULL for what is not known. */
const char *tally_level_name(enum tally_level level);
const char *tally_tlb_name(enum tally_tlb tlb);

#ifdef __cplusplus
}
#endif

#endif
