/*
 * Coherence among the threads of a process. docs/translator.md has the design.
 *
 * A directory says which threads hold a valid copy of a line, and a store takes the others' copies
 * away. That alone would count what the scheduler happened to do: two threads that hammer one line
 * in turn would miss once in each time slice. So each thread also estimates how often it comes back
 * to the bytes of a line, and a thread that arrives later *owes* a miss for each such store, which
 * its next accesses pay. The result is that of threads that ran side by side.
 *
 * Nothing is owed for stores that happened before, in Lamport's sense. Threads have vector clocks,
 * which advance where one starts another or reads what another wrote. That covers joins, barriers,
 * flags and queues without knowing any of them. A line that is itself contended orders nothing, so
 * the order in which threads happened to get a busy lock does not hide that it is busy.
 *
 * Threads replay their logs side by side, and look at each other's records without a lock. A race
 * can lose or add misses, and nothing worse.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_SHARING_H
#define TALLY_TRANSLATOR_TOOLS_SHARING_H

#include "translator/core/instruction.h"

/* One thread's part in it. */
struct sharer;

/* What an access does to one line. */
struct line_access {
    guest_address address;
    uint16_t size;
    uint16_t kind;   /* ACCESS_LOAD, ACCESS_STORE, or both */
    uint16_t weight; /* how many accesses it stands for, if it is one of a sample; or else 0 */
    bool was_held;   /* the thread's own caches had the line */
};

enum line_verdict {
    LINE_LOST = 1,           /* the access is a coherence miss */
    LINE_WATCHED = 2,        /* the next access to it is to be shown too */
    LINE_STORES_WATCHED = 4, /* ... or at least the next store */
};

/* These three need the process's lock. The first returns NULL if there is no room. */
struct sharer *sharing_join(void);
void sharing_leave(struct sharer *sharer);
/* The kernel will clear `exit_word`, unless it is 0, when the child ends. */
void sharing_note_birth(struct sharer *child, struct sharer *parent, guest_address exit_word);

/* Around the replay of a log. The first returns false once the thread has long been alone. */
bool sharing_begin(struct sharer *sharer, int32_t tid);
void sharing_end(struct sharer *sharer);
/* Until then, the thread may once replay another's log when it has run into debt with it: the store
 * that orders the two may still lie there. `replay` returns false if it is to be tried again. */
void sharing_allow_catching_up(struct sharer *sharer, bool (*replay)(const struct sharer *other));

#define ANY_LINES UINT64_MAX
/* The next line that others have taken from the thread, ANY_LINES if too many to list, or 0. */
guest_address sharing_next_taken(struct sharer *sharer);

/*
 * Must be shown what misses the thread's own caches, the first access to a line that was taken, and
 * the first store to each line in a log. `pc` is 0 unless samples are taken.
 */
unsigned sharing_access(struct sharer *sharer, struct line_access access, guest_address pc);
/* Ahead of that, since the directory is seldom in the real caches. */
void sharing_prefetch(guest_address address);
/* Who the thread last lost this line to. */
struct soft_contention sharing_contention(const struct sharer *sharer, guest_address address,
                                          uint32_t size);

#endif
