/* The records of a store. stat reads them too, so a change here needs a new RECORDS_VERSION. */
#ifndef TALLY_REGION_RECORDS_H
#define TALLY_REGION_RECORDS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define RECORDS_VERSION "2"

/* Where a record's content starts in the store, in units of 8 bytes. 0 stands for none. */
typedef uint32_t record_id;

enum record_kind {
    RECORD_PADDING = 1, /* fills the end of a chunk */
    RECORD_TEXT,        /* a string with its terminator */
    RECORD_PROCESS,
    RECORD_COUNTER,
    RECORD_NODE,
    RECORD_THREAD,
    RECORD_REGION,
    RECORD_TOTALS,
    RECORD_WARNING,
};

/* The first record. */
struct process_record {
    int32_t pid;
    atomic_int file_errno; /* if it is set, the file could not grow and lacks the later records */
};

/* One for each count in a snapshot, in the same order. The fields are those of struct slot. */
struct counter_record {
    double scale;
    record_id unit, note, refusal;
    uint32_t next_core_type; /* its position plus 1, or 0 */
    uint32_t rings;
    uint8_t source, quality, translated;
    uint8_t kind; /* enum counter_kind */
};

/* An event, a metric, or a term of one, as in struct node. A formula follows its terms. */
struct node_record {
    record_id name, unit, formula, refusal;
    uint32_t counter; /* its position plus 1, or 0 */
    uint32_t is_metric;
};

struct thread_record {
    int32_t tid;        /* 0 if it stands for several threads */
    uint32_t is_worker; /* it marks no regions, and is counted in those of the main thread */
    char comm[16];
};

/* The time during which at least one thread was in a region. See elapsed.h. */
struct elapsed_time {
    _Atomic uint64_t total_ns;
    _Atomic uint64_t counted_until; /* on the monotonic clock */
    _Atomic uint64_t threads_inside;
};

/* What the threads share of a region. */
struct region_record {
    uint64_t name;                  /* a record_id; this wide so that the record has no padding */
    struct elapsed_time elapsed[2]; /* inclusive, then exclusive */
};

/* As struct count. */
struct stored_count {
    _Atomic uint64_t value, enabled_ns, running_ns;
    _Atomic record_id failure;
};

/* The calls of one region that have ended in one thread. */
struct totals_record {
    record_id thread, region;
    record_id parent; /* the name of the region in which it first began */
    atomic_uint open_calls;
    atomic_uint is_estimate; /* its kernel counts hold a share of a sum over several threads */
    _Atomic uint64_t calls;
    /*
     * Two copies of the sums, each with the inclusive counts and then the exclusive ones. Copy
     * `calls % 2` is the valid one. A call that ends writes the other and then raises `calls`, so a
     * process that is killed in between leaves the earlier sums whole.
     */
    struct stored_count sums[];
};

struct warning_record {
    record_id text;
    _Atomic uint64_t times; /* 0 if it is not about something that repeats */
};

#endif
