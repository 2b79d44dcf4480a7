/*
 * One thread's exact call graph. It is told of every transfer of control that may leave a function,
 * and of the events in between. From those it keeps the thread's stack, the calls and inclusive
 * counts of each call edge, and a calling context tree.
 *
 * A jump to another function is a tail call, and lasts as long as the call that it continues. A
 * call is over once the stack pointer has risen above its return address, whether by a return, a
 * longjmp or an exception. Only the outermost call of a function adds to an inclusive count, so
 * recursion counts nothing twice.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_CALL_GRAPH_H
#define TALLY_TRANSLATOR_TOOLS_CALL_GRAPH_H

#include "translator/tools/contexts.h"
#include "translator/tools/ring.h"

enum transfer_kind {
    TRANSFER_JUMP,
    TRANSFER_CALL,
    TRANSFER_RETURN,
};

enum {
    TRANSFER_KIND_SHIFT = 62
};

/* Translated code writes these too. */
struct transfer {
    uint64_t from; /* the address after the instruction, with the kind above it */
    guest_address target;
    guest_address stack;  /* before the instruction */
    int64_t countdowns[]; /* one for each event, which falls as the event is counted */
};

static inline uint64_t transfer_from(enum transfer_kind kind, guest_address from)
{
    return (uint64_t)kind << TRANSFER_KIND_SHIFT | from;
}

/* In the log that translated code writes. It is a power of two. */
static inline size_t transfer_size(uint32_t event_count)
{
    return event_count == 1 ? 32 : 64;
}

struct call_graph {
    uint32_t event_count;
    bool is_paused;                         /* the stack is followed, but nothing is counted */
    bool has_failed;                        /* for lack of memory */
    int64_t countdowns[SOFT_MOST_TRIGGERS]; /* at the last transfer */
    uint64_t totals[SOFT_MOST_TRIGGERS];
    struct buffer frames;
    const uint8_t *last_frame; /* that has room for another above it */
    struct call_frame *top;    /* NULL before the first function */
    struct table functions;
    struct table edges;
    struct context_tree contexts;
    uint32_t most_contexts;
};

struct call_graph call_graph_make(uint32_t event_count);
void call_graph_free(struct call_graph *graph);

/* Charges the current function with the fall in the countdowns. */
void call_graph_advance(struct call_graph *graph, const int64_t *countdowns);
/* Does that, and follows the transfer, for each of the records of `size` bytes up to `end`. */
void call_graph_follow(struct call_graph *graph, const uint8_t *records, const uint8_t *end,
                       size_t size);
/* A stack pointer at which no call is over. */
guest_address call_graph_stack(const struct call_graph *graph);
/* The thread goes on here, for another reason than an instruction of its own. */
void call_graph_arrive(struct call_graph *graph, guest_address pc, guest_address stack);

struct handler_entry {
    guest_address interrupted;
    guest_address handler;
    guest_address restorer;
    guest_address stack;
    guest_address floor; /* where its stack begins if it has one of its own, or else 0 */
};

void call_graph_enter_handler(struct call_graph *graph, const struct handler_entry *entry);

/* Sets all counts to zero, after putting them into the ring unless `origin` is NULL. */
void call_graph_hand_over(struct call_graph *graph, const struct sample_origin *origin);
/* The code in this range is gone. */
void call_graph_forget(struct call_graph *graph, struct soft_range range);

#endif
