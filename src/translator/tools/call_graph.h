/*
 * One thread's exact call graph. It is told of every transfer of control that may leave a function,
 * and of the events in between. From those it keeps the thread's stack, the calls and inclusive
 * counts of each call edge, and a calling context tree.
 *
 * A jump to another function is a tail call, and lasts as long as the call that it continues. A
 * call is over once the stack pointer has risen above its return address, whether by a return, a
 * longjmp or an exception. Only the outermost call of a function adds to an inclusive count, so
 * recursion counts nothing twice.
 *
 * A coroutine is called by whoever starts or resumes it. When the thread switches back, the
 * coroutine's frames are suspended, and they come back when one of them is returned to.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_CALL_GRAPH_H
#define TALLY_TRANSLATOR_TOOLS_CALL_GRAPH_H

#include "translator/tools/contexts.h"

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

/* The tables may lack a function's start, so it is known by the address at which it is entered. */
struct graph_function {
    struct table_key key; /* that address, and 0 */
    guest_address start;
    uint64_t size;   /* 0 for generated code, where jumps lead to no other function */
    uint32_t active; /* how many frames it has */
    bool is_stub;
};

struct call_edge {
    struct table_key key; /* from where, and the target */
    struct graph_function *function;
    /* Most calls come from the same context as the last one did. */
    const void *last_parent;
    struct context_node *last_context;
    uint64_t calls;
    uint64_t inclusive[];
};

struct call_frame {
    /* It is over when the stack pointer is not between these two. Tail calls share them. */
    guest_address slot;
    guest_address floor;
    guest_address returns_to;
    struct call_edge *edge;
    struct graph_function *function;
    struct context_node *context;
    struct context_node *parent_context;
    uint32_t tail_calls;  /* how many have led to it */
    bool is_outermost;    /* of its function's */
    bool passes_on;       /* its jump continues the call that it got, as a linker's stub does */
    bool begins_stack;    /* it is a coroutine's outermost */
    int64_t countdowns[]; /* when it began */
};

struct call_graph {
    uint32_t event_count;
    bool is_paused;    /* the stack is followed, but nothing is counted and the countdowns stand */
    bool has_failed;   /* for lack of memory */
    bool has_switched; /* its stack */
    int64_t countdowns[SOFT_MOST_TRIGGERS]; /* at the last transfer */
    struct buffer frames;
    const uint8_t *last_frame; /* that has room for another above it */
    struct call_frame *top;    /* NULL before the first function */
    struct table functions;
    struct table edges;
    struct table suspended;
    struct table suspended_earlier; /* what that held when it was last full */
    struct context_tree contexts;
    size_t most_contexts;
};

static inline size_t call_frame_size(size_t event_count)
{
    return sizeof(struct call_frame) + event_count * sizeof(int64_t);
}

/* NULL below the first. */
static inline struct call_frame *call_frame_below(const struct call_graph *graph,
                                                  struct call_frame *frame)
{
    return (uint8_t *)frame == graph->frames.bytes
               ? NULL
               : (struct call_frame *)((uint8_t *)frame - call_frame_size(graph->event_count));
}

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
    guest_address floor; /* the lowest stack pointer on a stack of its own, or else 0 */
};

void call_graph_enter_handler(struct call_graph *graph, const struct handler_entry *entry);

/* Takes the countdowns to be these from now on, and charges nothing for the change. */
void call_graph_rebase(struct call_graph *graph, const int64_t *countdowns);
/* Keeps so many contexts at most, and those on the stack. */
void call_graph_prune(struct call_graph *graph, size_t most);
/* The range has come to hold other code, whose functions begin elsewhere. */
void call_graph_find_functions(struct call_graph *graph, struct soft_range range);
/* Calls that have not returned count up to here, and go on from zero. */
void call_graph_charge_open_calls(struct call_graph *graph);
/* Adds all the counts of `from` to a graph that follows no thread, and zeroes them in `from`. */
void call_graph_move(struct call_graph *into, struct call_graph *from);

#endif
