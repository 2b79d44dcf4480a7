/*
 * A command that is being counted. Its counters lie in memory that all its processes share with the
 * one that reads them. Threads count straight into it, so no way of dying loses a count.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_COMMAND_H
#define TALLY_TRANSLATOR_TOOLS_COMMAND_H

#include "translator/core/thread.h"
#include "translator/core/vectors.h"
#include "translator/tools/ring.h"
#include "translator/tools/scope_table.h"
#include "translator/virtual_machine.h"

#include <sys/stat.h>

enum {
    MOST_SLOTS = 1 << 16,
    NO_SLOT = MOST_SLOTS,
    SLOTS_IN_GROUP = 64,
    SLOTS_IN_WINDOW = 16,
    STANDARD_STREAMS = 3,
    ENDED_RECORDS = 256,
};

/* In place of a pending failure, while the launcher starts and can report its own. A process that
 * is killed then has run nothing uncounted. */
#define PENDING_LAUNCH SOFT_FAILURE_COUNT

/* The counters of one thread at a time. They are never zeroed: the next owner counts on. */
struct counter_slot {
    atomic_int owner;           /* a process */
    atomic_int pending_failure; /* holds unless the thread comes back to clear it */
    atomic_bool is_collected;   /* its process has answered job_collect_profiles */
    uint32_t row;               /* the latest thread's, plus one */
};

struct command_row {
    struct soft_thread_row shown; /* while it is open, with the slot's totals from before */
    uint32_t slot;
    atomic_bool open;
};

struct file_identity {
    uint64_t device;
    uint64_t inode;
};

/* For the parent's virtual clock. */
struct ended_process {
    int pid;
    struct virtual_time time;
};

/*
 * The start of the shared memory. The rows, the ring and the counters follow. Any process of the
 * command can write to it, even one that has dropped its privileges, so nothing here is trusted.
 */
struct command_shared {
    uint64_t nonce; /* tells it from other memory that has come to have the same name */
    atomic_bool has_pid_namespaces; /* so owners cannot be asked whether they are alive */
    atomic_bool is_over;            /* the reader is taking the last of the exact profiles */
    atomic_bool found_function;
    atomic_bool found_variable;
    atomic_int failure;
    atomic_int open_profiles; /* of threads that have yet to hand their exact counts over */
    atomic_uint slots_used;
    atomic_uint next_sweep; /* at this many slots, look for those of dead processes */
    atomic_uint rows_used;
    _Atomic uint64_t saved_bytes; /* of translations that its processes have kept */
    struct file_identity streams[STANDARD_STREAMS]; /* those that the command was given */
    struct ended_process ended[ENDED_RECORDS];
    struct soft_conditions conditions;
    struct {
        _Atomic uint64_t taken;
        struct counter_slot slots[SLOTS_IN_GROUP];
    } groups[MOST_SLOTS / SLOTS_IN_GROUP];
    struct vectors vectors;
    struct scope_table scopes;
};

/* What a process has to open in order to stay translated across an exec. */
enum command_file {
    FILE_TRANSLATOR,
    FILE_DECODER,
    FILE_MEMORY,
    COMMAND_FILES
};

/* One process's own knowledge of the command. */
struct soft_command {
    /* This part is handed on at an exec. */
    uint64_t nonce;
    bool per_thread;
    bool is_idle;       /* no one reads its own counts: it is there for its scopes */
    bool serves_events; /* see process/perf_calls.h */
    int creator;        /* the process whose sets it was made for, or 0 if it was launched */
    bool had_filter;    /* of seccomp, before tally; it may kill a process for an unusual call */
    uint32_t most_slots;
    int segment; /* the id of System V shared memory, where that stands in for a file; else -1 */
    struct file_identity files[COMMAND_FILES];
    char memory_path[48]; /* the reader's descriptor, under /proc */
    char saved_code_folder[SOFT_FOLDER_SIZE];
    struct soft_sampling sampling;
    struct soft_config config;
    char translator_path[SOFT_PATH_SIZE];

    struct command_shared *shared;
    struct command_row *rows; /* NULL unless `per_thread` */
    struct soft_ring *ring;   /* NULL unless it is sampled */
    size_t mapped_size;
    long reader_fd;  /* in the reader, the descriptor of the shared memory */
    uint8_t *window; /* ... and the counters that it has mapped just now */
    uint32_t window_number;
    /* The first page of each window of counters, from which mremap can map the rest of it. */
    uint32_t anchor_count;
    uint8_t *anchors[MOST_SLOTS / SLOTS_IN_WINDOW];
};

/* For the reader. */
struct soft_command *command_open(const struct soft_config *config,
                                  const struct soft_sampling *sampling, const char *translator_path,
                                  const char *saved_code_folder, bool per_thread, int *error);
/* For a process that is in no command; see process/job.h. */
struct soft_command *command_open_for_sets(const struct soft_config *config,
                                           const char *translator_path);
void command_close(struct soft_command *command, bool inherited);
enum soft_failure command_read(struct soft_command *command, struct soft_totals *totals);
bool command_thread(struct soft_command *command, size_t index, struct soft_thread_row *row);

static inline bool command_has_saved(const struct soft_command *command)
{
    return command->shared->saved_bytes;
}

static inline const struct soft_conditions *command_conditions(const struct soft_command *command)
{
    return &command->shared->conditions;
}

/* Opens one of the files by its name. Negative if it is out of reach, or no longer the same. */
long command_open_file(const struct soft_command *command, enum command_file file);
bool command_file_matches(const struct soft_command *command, enum command_file file,
                          const struct stat *status);
bool command_descriptor_matches(const struct soft_command *command, enum command_file file,
                                long fd);
/* Maps the start of the shared memory, from `fd` unless it is a System V segment. */
bool command_attach(struct soft_command *command, long fd);

/* The first failure is the one that is reported. */
void command_fail(struct soft_command *command, enum soft_failure failure);
/* Says that the symbol of a filter has been found. */
void command_note_matches(bool function, bool variable);

/* Has the calling thread count into shared memory: into the slot that its struct already has, into
 * `inherited` after an exec, or else into a free one. Takes the lock to be held. */
enum soft_failure command_claim_slot(struct guest_thread *thread, uint32_t inherited);
void command_release_slot(struct guest_thread *thread);
/* Copies the thread's name to its row. */
void command_name_thread(const struct guest_thread *thread);
/* Before a step after which the thread may run on untranslated, marks the counts as incomplete.
 * SOFT_OK clears the mark. */
void command_expect_failure(const struct guest_thread *thread, enum soft_failure failure);

/* The same for a slot whose thread is about to run a program natively. */
void command_void_slot(struct soft_command *command, uint32_t slot, enum soft_failure failure);
/* They stay mapped until the next call. Where they cannot be, the counts are void and this is NULL.
 */
const uint64_t *command_counters(struct soft_command *command, uint32_t slot);

/* Between command.c and slots.c. */

static inline struct counter_slot *command_slot(const struct soft_command *command, uint32_t slot)
{
    return &command->shared->groups[slot / SLOTS_IN_GROUP].slots[slot % SLOTS_IN_GROUP];
}

static inline enum soft_failure slot_failure(const struct counter_slot *slot)
{
    uint32_t pending = (uint32_t)slot->pending_failure;
    return pending < PENDING_LAUNCH ? (enum soft_failure)pending : SOFT_OK;
}

/* Maps the first `size` bytes of a window of counters, or returns NULL. */
uint8_t *command_map_window(struct soft_command *command, uint32_t number, size_t size);
/* Turns the totals that a slot had when a thread claimed it into that thread's own. */
void command_count_since(const struct soft_command *command, const uint64_t *counters,
                         struct soft_totals *totals);

#endif
