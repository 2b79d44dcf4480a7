/*
 * The scopes and the served events of a job of processes, as they lie in its shared memory. It
 * starts as zeros, and 0 is the id of no scope and no event. As with all of that memory, nothing
 * here is trusted: ids are reduced before use.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_SCOPE_TABLE_H
#define TALLY_TRANSLATOR_TOOLS_SCOPE_TABLE_H

#include "translator/core/thread.h"

/* Every process of every command maps the table, and it counts against `ulimit -v`. */
enum {
    MOST_SCOPES = 1024,
    MOST_MEMBERS = 8192,
    MOST_SERVED_EVENTS = 4096,
    DORMANT = 0x8000, /* added to a scope's id until the thread's next exec */
};

struct thread_scope {
    uint32_t users;
    uint32_t serial;
    uint32_t flags; /* enum soft_scope_flags */
    uint32_t members;
    uint32_t first_slot; /* of its first member, */
    uint32_t births;     /* which had then started so many threads and processes */
    int32_t awaited_pid; /* all threads of this process join as they are taken over */
    int32_t awaited_tid; /* ... or this one */
    int32_t opener;      /* the process whose set it is, or 0 */
    bool has_begun;      /* some member has been awake */
    enum soft_failure failure;
    uint64_t classes;
    uint64_t filter; /* its checksum, or 0 */
    struct soft_geometry geometry[CACHE_COUNT];
    struct soft_totals offset; /* to add to the totals of its members' slots */
};

/* The thread that counts in a slot. One that was killed stays until the next comes. */
struct scope_member {
    int32_t tid; /* 0 once it has ended or gone native */
    uint32_t births;
    bool is_in_exec;
    bool is_filtered;
    bool is_interrupted; /* it has been asked to count more classes, */
    uint64_t answer_due; /* before its slot has so many instructions */
    uint64_t classes;
    struct scope_list scopes;
};

enum served_state {
    SERVED_FREE,
    SERVED_OFF,
    SERVED_ON_AT_EXEC,
    SERVED_ON,
};

struct served_event {
    uint64_t id;
    uint64_t read_format;
    uint8_t state;
    uint8_t offer;  /* its place among the offers, plus one; 0 if the kernel counts it */
    bool is_backed; /* its descriptor is an event of the kernel's */
    bool inherits;
    bool has_failed;
    int32_t opener;
    int32_t target;
    int32_t cpu;
    uint16_t leader;
    uint16_t next; /* in its group */
    uint16_t scope;
    uint16_t exec_scope; /* for enable_on_exec: the part of `scope` that has made an exec */
    uint16_t source;     /* which of those, or of its leader's, it is counting now */
    uint64_t count;      /* both are added to what the source gives */
    uint64_t time;
    uint64_t highest;
    /* Its time was `known_ns` at `known_ticks`, unless that is 0. */
    uint64_t known_ticks;
    uint64_t known_ns;
    uint64_t shown_ns;
};

struct scope_table {
    atomic_uint lock; /* odd while it is held */
    atomic_uint serial;
    atomic_uint scopes_used;
    uint32_t events_used;
    uint32_t next_sweep; /* at this many events, look for those that have been closed unseen */
    bool has_unseen_closes;
    uint64_t anonymous_device; /* of the inode that all events share */
    uint64_t anonymous_inode;
    uint64_t last_id;
    uint64_t first_ticks; /* with `first_ns`, for the rate of the ticks */
    uint64_t first_ns;
    struct soft_service service;
    struct scope_member members[MOST_MEMBERS];
    struct thread_scope scopes[MOST_SCOPES];
    struct served_event events[MOST_SERVED_EVENTS];
};

#endif
