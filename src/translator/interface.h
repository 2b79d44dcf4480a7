/*
 * Between the backend in libtally and the translator, libtally-soft.so. Both come from one build,
 * so nothing here is a promise. docs/translator.md has the design.
 */
#ifndef TALLY_TRANSLATOR_INTERFACE_H
#define TALLY_TRANSLATOR_INTERFACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the translator counts. An event is a weighted sum of these. */
enum soft_class {
    CLASS_INSTRUCTIONS,
    CLASS_BRANCHES,
    CLASS_CONDITIONAL,
    CLASS_NOT_TAKEN,
    CLASS_CALLS,
    CLASS_RETURNS,
    CLASS_LOADS,
    CLASS_STORES,
    CLASS_SP_SCALAR_FLOPS,
    CLASS_SP_VECTOR_FLOPS,
    CLASS_DP_SCALAR_FLOPS,
    CLASS_DP_VECTOR_FLOPS,
    CLASS_HALF_FLOPS,
    CLASS_X87_FLOPS,
    /* Instructions that do FLOPs, by width. */
    CLASS_FP_SCALAR,
    CLASS_FP_128,
    CLASS_FP_256,
    CLASS_FP_512,
    /* ... and by operation. */
    CLASS_FP_ADD,
    CLASS_FP_MULTIPLY,
    CLASS_FP_DIVIDE,
    CLASS_FP_ROOT,
    CLASS_FP_FUSED,
    CLASS_SP_VECTOR,
    CLASS_DP_VECTOR,
    /* With the branches and the FP widths, these five take in every instruction once. */
    CLASS_SIMD_128,
    CLASS_SIMD_256,
    CLASS_SIMD_512,
    CLASS_MOVES,
    CLASS_OTHER,
    CLASS_INDIRECT,
    CLASS_LOAD_BYTES,
    CLASS_STORE_BYTES,
    CLASS_SYSTEM_CALLS,
    CLASS_ACTIVE_FLOPS, /* those of the lanes that no mask holds back */
    CLASS_CLOCKED, /* instructions, whatever the filter: they drive the virtual machine's clock */

    /* Those above follow from the instruction alone, those below from the model. */
    STATIC_CLASSES,
    /* Three kinds of access for each of three levels, in this order. */
    CLASS_L1_FETCH_MISSES = STATIC_CLASSES,
    CLASS_L1_LOAD_MISSES,
    CLASS_L1_STORE_MISSES,
    CLASS_L2_FETCH_MISSES,
    CLASS_L2_LOAD_MISSES,
    CLASS_L2_STORE_MISSES,
    CLASS_LLC_FETCH_MISSES,
    CLASS_LLC_LOAD_MISSES,
    CLASS_LLC_STORE_MISSES,
    CLASS_TLB_FETCH_MISSES,
    CLASS_TLB_LOAD_MISSES,
    CLASS_TLB_STORE_MISSES,
    CLASS_CONDITIONAL_MISSES,
    CLASS_TARGET_MISSES,
    /* Accesses after an operand's first: a gather's other lanes, a `rep` instruction's other lines.
     */
    CLASS_FURTHER_LOADS,
    CLASS_FURTHER_STORES,
    CLASS_COHERENCE_MISSES,
    CLASS_L1_WRITE_BACKS,
    CLASS_L2_WRITE_BACKS,
    CLASS_LLC_WRITE_BACKS,
    CLASS_COUNT
};

#define CLASS_BIT(which) ((uint64_t)1 << (which))
#define BYTE_CLASSES (CLASS_BIT(CLASS_LOAD_BYTES) | CLASS_BIT(CLASS_STORE_BYTES))
/* Some instructions add to these by the element, and so by amounts that only a run can tell. */
#define ELEMENT_CLASSES (BYTE_CLASSES | CLASS_BIT(CLASS_ACTIVE_FLOPS))
/* These are modelled only if they are asked for. */
#define WRITE_BACK_CLASSES (CLASS_BIT(CLASS_LLC_WRITE_BACKS + 1) - CLASS_BIT(CLASS_L1_WRITE_BACKS))
#define MODELLED_CLASSES (CLASS_BIT(CLASS_COUNT) - CLASS_BIT(STATIC_CLASSES))

/* Code without the log counts one kind of element for an instruction, but a masked broadcast has
 * both lanes and bytes. */
static inline bool classes_need_log(uint64_t classes)
{
    return classes & MODELLED_CLASSES ||
           (classes & BYTE_CLASSES && classes & CLASS_BIT(CLASS_ACTIVE_FLOPS));
}

struct soft_totals {
    uint64_t of[CLASS_COUNT];
};

struct soft_weights {
    int16_t of[CLASS_COUNT];
};

/* Why there is no count. failures.c has the words. */
enum soft_failure {
    SOFT_OK,
    SOFT_NO_DECODER,
    SOFT_NO_MEMORY,
    SOFT_ADDRESS_LIMIT,
    SOFT_NO_CODE_MEMORY,
    SOFT_NO_MAPS,
    SOFT_USES_GS,
    SOFT_SHADOW_STACK,
    SOFT_TRANSACTION,
    SOFT_RESTARTABLE_SEQUENCE,
    SOFT_FAR_TRANSFER,
    SOFT_UNKNOWN_INSTRUCTION,
    SOFT_UNREADABLE_CODE,
    SOFT_DEBUGGER,
    SOFT_SECCOMP,
    SOFT_TOO_MANY_THREADS,
    SOFT_FOREIGN_HANDLER,
    SOFT_PRIVILEGED_EXEC,
    SOFT_FOREIGN_EXEC,
    SOFT_OUT_OF_REACH,
    SOFT_NESTED,
    SOFT_OTHER_SETTINGS,
    SOFT_NO_FUNCTION,
    SOFT_NO_VARIABLE,
    SOFT_TOO_MANY_SYMBOLS,
    SOFT_NOT_IN_COMMAND,
    SOFT_NO_ANSWER,
    SOFT_TOO_MANY_SCOPES,
    SOFT_PROFILE_LOST,
    SOFT_UNSEEN_READ,
    SOFT_FAILURE_COUNT
};

enum {
    SOFT_SYMBOL_SIZE = 2048,
    SOFT_BUILD_ID_SIZE = 20,
    SOFT_MNEMONIC_WORDS = 32,
    SOFT_MOST_TRIGGERS = 16,
    SOFT_COUNTDOWNS = 4,
    SOFT_MOST_FIRST_LINES = 1 << 14, /* in a level 1 cache or a TLB */
    SOFT_MOST_ROWS = 32768,
    SOFT_MOST_FRAMES = 1024,
    SOFT_MOST_BRANCHES = 16,
    SOFT_MOST_ALLOCATION_CALLS = 16,
    SOFT_FOLDER_SIZE = 512,
    SOFT_PATH_SIZE = 4096,
    /* The code of a prctl that asks a running translator for its table; the kernel refuses
     * it. As a sixth argument of perf_event_open, it keeps the call from being served. */
    SOFT_ASK_FOR_TRANSLATOR = 0x7a117,
};

struct soft_range {
    uint64_t start;
    uint64_t end;
};

/* Addresses, or a symbol that is looked up in every object that the program loads. */
struct soft_range_filter {
    bool given;
    bool inverted;
    struct soft_range range;
    char symbol[SOFT_SYMBOL_SIZE];
};

struct soft_filter {
    struct soft_range_filter code;
    struct soft_range_filter data;
    bool has_opcodes;
    uint64_t opcodes[SOFT_MNEMONIC_WORDS]; /* a bit for each of the decoder's mnemonics */
};

enum soft_cache {
    CACHE_L1I,
    CACHE_L1D,
    CACHE_L2,
    CACHE_LLC,
    CACHE_ITLB,
    CACHE_DTLB,
    CACHE_COUNT
};

/* A cache; or a TLB, whose lines are pages. */
struct soft_geometry {
    uint32_t sets;
    uint32_t ways;
    uint32_t line_bits;
};

struct soft_countdown {
    uint64_t classes; /* those that have a weight */
    struct soft_weights weights;
};

/* The events that translated code counts down to their samples, in the place of a log. */
struct soft_countdowns {
    uint32_t count;
    bool follows_calls;
    bool logs_transfers; /* for an exact call graph; they never run out then */
    struct soft_countdown items[SOFT_COUNTDOWNS];
};

/* All that decides how code is translated. Compared as bytes, so zero it first. */
struct soft_config {
    uint64_t classes;
    /* Of the events whose overflows stop the thread at the very instruction. */
    uint64_t prompt_classes[SOFT_COUNTDOWNS];
    uint32_t code_bytes;
    uint32_t hot_runs;   /* after which a fragment is translated again, as hot */
    uint32_t clock_rate; /* nanoseconds for each instruction on the virtual machine */
    bool has_random_layout;
    bool sampled;
    bool repeatable;         /* on the virtual machine; see machine/machine.h */
    bool is_exact;           /* a command's triggers are counted at every address, not sampled */
    bool has_call_graph;     /* ... and by caller */
    bool starts_toggled_off; /* ... once a thread has asked for that */
    bool ignores_requests;   /* ... or else whatever the program asks for */
    /* The translator fills these two in. */
    bool counts_stretches;
    struct soft_countdowns countdowns;
    struct soft_filter filter;
    struct soft_geometry geometry[CACHE_COUNT];
};

/* Masks of random bits, for samples that are taken with the log. */
struct soft_dither {
    uint8_t period; /* each period after the first is shorter by these */
    uint8_t skid;   /* the sample falls so many instructions late, and the period waits for it */
};

struct soft_trigger {
    struct soft_weights weights;
    uint64_t period;
    int64_t remaining;
    uint8_t countdown; /* its place in `prompt_classes`, plus one; 0 if it may come late */
    struct soft_dither dither;
    uint8_t shortfall; /* of the present period */
    uint8_t skid;      /* the instructions to a sample that is due, or 0 */
    uint32_t random;
};

enum soft_record_kind {
    SOFT_SAMPLE,
    SOFT_MAPPING,
    SOFT_FORK,
    SOFT_NAME,
    SOFT_EXEC,
    SOFT_EXIT,
};

/* Every branch that runs is exactly one of these. */
enum soft_branch_sort {
    SORT_NOT_TAKEN = 0x01,
    SORT_NOT_TAKEN_MISSED = 0x02,
    SORT_TAKEN = 0x04,
    SORT_TAKEN_MISSED = 0x08,
    SORT_DIRECT = 0x10, /* a jump or call without a condition */
    SORT_RETURN = 0x20,
    SORT_INDIRECT = 0x40,
    SORT_INDIRECT_MISSED = 0x80,
    SORTS_NOT_TAKEN = SORT_NOT_TAKEN | SORT_NOT_TAKEN_MISSED,
    SORTS_MISSED = SORT_NOT_TAKEN_MISSED | SORT_TAKEN_MISSED | SORT_INDIRECT_MISSED,
};

struct soft_branch {
    uint64_t from;
    uint64_t to;
    uint64_t sort;
};

/* What a sample of an exact profile holds. See <tally/sample.h> for the last three. */
enum soft_sample_role {
    SOFT_OVERFLOW,
    SOFT_ADDRESS_COUNT,
    SOFT_WAIT, /* not of a profile: `count` is the nanoseconds that a system call slept */
    SOFT_CALL_EDGE,
    SOFT_CONTEXT,
    SOFT_PRUNED_CALLEES,
};

struct soft_sample {
    uint64_t address;
    union {
        uint64_t data_address;
        uint64_t count; /* in an exact profile */
    };
    uint8_t role;
    uint8_t trigger;
    uint8_t access;        /* 1 for a load, 2 for a store, or both; 0 if there is no data address */
    uint8_t levels_missed; /* 0 to 3 */
    bool tlb_missed;
    uint8_t branch_count;
    uint16_t depth;
    uint16_t cut_at; /* how many frames come before those that were left out; 0 if none were */
    /* The rest come only with the log. */
    uint8_t access_size;
    uint8_t shortfall; /* of the period that it completed */
    uint8_t sort;      /* if the instruction is a branch; `target` is where that went */
    uint8_t fetch_levels_missed;
    bool fetch_tlb_missed;
    bool has_data_note;
    union {
        uint64_t target;
        uint64_t calls; /* of a call edge */
    };
};

/* A coherence miss. The masks have a bit for each byte of the line. */
struct soft_contention {
    uint64_t bytes;
    uint64_t peer_bytes;
    uint64_t peer_address;
    int32_t peer_tid;
    bool peer_stores;
};

/* A heap object, and the calls that led to it, innermost first. */
struct soft_object_origin {
    uint64_t start;
    uint64_t size;
    uint64_t depth;
    uint64_t calls[SOFT_MOST_ALLOCATION_CALLS];
};

/* Either part may be all zero. */
struct soft_data_note {
    struct soft_contention contention;
    struct soft_object_origin object;
};

/* What comes with a sample, newest first. */
struct soft_history {
    struct soft_branch branches[SOFT_MOST_BRANCHES];
    uint64_t frames[SOFT_MOST_FRAMES];
    struct soft_data_note data_note;
};

struct soft_record {
    enum soft_record_kind kind;
    int32_t pid;
    int32_t tid;
    uint64_t time;
    union {
        struct soft_sample sample;
        struct {
            struct soft_range range;
            uint64_t offset;
            uint64_t device;
            uint64_t inode;
            uint8_t build_id[SOFT_BUILD_ID_SIZE];
            uint8_t build_id_size;
            bool executable;
            char path[1024];
        } mapping;
        struct {
            int32_t parent_pid;
            int32_t parent_tid;
            char name[16];
        } task;
    };
};

struct soft_ring;

/* What to do every so many events. */
struct soft_sampling {
    struct soft_trigger triggers[SOFT_MOST_TRIGGERS];
    uint32_t trigger_count;
    bool call_chains;
    bool branches;
    bool waits;          /* see tools/blocking.h */
    bool data_addresses; /* so that mappings of data are announced too */
    /* The history keeps these sorts, of the code that is counted. With none, all taken branches. */
    uint8_t branch_sorts;
};

struct soft_overflow {
    struct soft_thread_session *session;
    uint32_t triggers; /* a bit for each */
    uint32_t periods;
    uint64_t address;
    uint64_t data_address;
    void *context; /* a ucontext_t */
};

/* One session's view of one thread. The backend owns the memory and fills in the first part. */
struct soft_thread_session {
    struct soft_config config;
    struct soft_sampling sampling;
    struct soft_ring *ring; /* samples go here; without one, to `overflow` */
    void (*overflow)(const struct soft_overflow *overflow);

    enum soft_failure failure;
    struct soft_totals settled; /* of the runs that have ended */
    struct soft_totals base;
    struct guest_thread *thread; /* NULL unless it is running */
    struct soft_thread_session *next;
};

/* A file that is loaded in this process. */
struct soft_object {
    const char *path;
    uint64_t bias;
    struct soft_range text;
    bool permanent; /* it cannot be unloaded */
    bool is_program;
};

struct soft_process {
    const struct soft_object *objects;
    size_t object_count;
    uint64_t rseq_area; /* the one that the C library has registered for the calling thread, or 0 */
};

struct soft_thread_row {
    int32_t pid;
    int32_t tid;
    char name[16];
    struct soft_totals totals;
};

/* Whom a scope passes to; see tools/scopes.h. */
enum soft_scope_flags {
    SOFT_INTO_THREADS = 1,
    SOFT_INTO_CHILDREN = 2,
    SOFT_FROM_EXEC = 4, /* a thread counts once it, or an ancestor in the scope, has made an exec */
    SOFT_UNTIL_EXEC = 8,
    SOFT_WITH_ROWS = 16, /* for read_threads, while the scope is open */
};

struct soft_scope_request {
    const struct soft_config *config;
    const struct soft_process *objects;
    const char *translator_path;
    uint32_t flags;
    int32_t pid;       /* all its threads are to join; or 0 */
    int32_t tid;       /* this one is to join; or 0 */
    void *return_slot; /* as for `start`, if the calling thread is to be taken over */
};

/* An event that a command can open for itself. */
struct soft_offer {
    uint32_t type; /* these two are perf_event_attr's */
    uint64_t config;
    uint64_t classes;
    struct soft_weights weights;
    bool was_counted;
};

struct soft_service {
    uint32_t count;
    enum soft_failure failure; /* of some event that was read */
    struct soft_geometry geometry[CACHE_COUNT];
    struct soft_offer offers[48];
};

/* The counts of one command, in memory that all its processes share with the one that reads. */
struct soft_command;
struct soft_conditions; /* see virtual_machine.h */

struct soft_translator {
    const char *version;
    /* Before anything else. Calls to `uncounted` functions will run untranslated; after those to
     * `starters`, the signal handlers are looked over as well. */
    enum soft_failure (*prepare)(unsigned long hwcap2, void (*const *uncounted)(void),
                                 size_t uncounted_count, void (*const *starters)(void),
                                 size_t starter_count);
    /* NULL past the last. */
    const char *(*mnemonic)(uint32_t index);

    /* Takes the calling thread over when the function that owns `return_slot` returns. */
    enum soft_failure (*start)(struct soft_thread_session *session,
                               const struct soft_process *process, void *return_slot);
    void (*stop)(struct soft_thread_session *session);
    void (*read)(struct soft_thread_session *session, struct soft_totals *totals);

    /* Whether a thread of another process can be put into a scope. */
    bool (*scope_can_reach)(int tid);
    /* `*scope` is to be closed unless it is 0, also after a failure. */
    enum soft_failure (*scope_open)(const struct soft_scope_request *request, uint32_t *scope);
    /* SOFT_NO_ANSWER says that the thread is on its way: ask again. */
    enum soft_failure (*scope_add)(uint32_t scope, int tid);
    /* The totals have no origin, so subtract. A last read also looks for unseen signal handlers. */
    enum soft_failure (*scope_read)(uint32_t scope, struct soft_totals *totals, bool is_last);
    void (*scope_close)(uint32_t scope);
    /* For a scope of all this process's threads: fills in up to `capacity` rows, also of
     * threads that have ended since it was opened, and says how many there are. */
    enum soft_failure (*read_threads)(uint32_t scope, struct soft_thread_row *rows, size_t capacity,
                                      size_t *count);

    /* NULL, with an errno in *error, if the shared memory cannot be had. */
    struct soft_command *(*command_open)(const struct soft_config *config,
                                         const struct soft_sampling *sampling,
                                         const char *translator_path, const char *saved_code_folder,
                                         bool per_thread, int *error);
    void (*command_close)(struct soft_command *command, bool inherited);
    enum soft_failure (*command_read)(struct soft_command *command, struct soft_totals *totals);
    /* Asks the processes that outlive the command for their profiles. False once none is due. */
    bool (*command_collect)(struct soft_command *command);
    /* False past the last thread. */
    bool (*command_thread)(struct soft_command *command, size_t index, struct soft_thread_row *row);
    /* Whether any of its processes has written to the folder of saved translations. */
    bool (*command_has_saved)(const struct soft_command *command);
    const struct soft_conditions *(*command_conditions)(const struct soft_command *command);
    /* Before the launch: has the command's own calls of perf_event_open served. The caller fills in
     * the offers. */
    struct soft_service *(*command_serve)(struct soft_command *command);
    struct soft_ring *(*command_ring)(struct soft_command *command);
    /* In the place of execve. Returns an errno. */
    int (*exec)(struct soft_command *command, const char *path, char *const *argv,
                char *const *envp);

    size_t ring_size; /* of a session's ring, which starts as zeros */
    bool (*ring_take)(struct soft_ring *ring, struct soft_record *record,
                      struct soft_history *history, uint64_t *lost);
};

#endif
