/*
 * With a data range, the model or sampling, blocks count nothing themselves: they write their
 * addresses to the thread's trace, and all counts come from replaying that.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_TRACE_H
#define TALLY_TRANSLATOR_TOOLS_TRACE_H

#include "translator/cache/cache.h"

enum {
    TRACE_FULL = 0x10000,
    TRACE_START = TRACE_FULL - 0x8000,
    /* Blocks that only go forward within so many aligned bytes do not check the trace for room. */
    UNCHECKED_SPAN = 512,
};

/* Gives the thread what its cache needs. */
enum soft_failure tracer_equip(struct guest_thread *thread);
void tracer_free(struct guest_thread *thread);
/* Keeps the thread from replaying while its sessions change. */
void tracer_hold(struct guest_thread *thread);
void tracer_let_go(struct guest_thread *thread);

/* Replays the calling thread's trace up to the cut, and makes the callbacks that fall due. */
void trace_drain(struct guest_thread *thread, const struct cut *cut);
/* Replays another thread's whole blocks, with the process's lock held. */
void trace_drain_other(struct guest_thread *thread);
/* ... and those of all others, before the process ends. This one takes the lock. */
void trace_drain_others(const struct guest_thread *own);
void trace_set_countdowns(struct guest_thread *thread);

#endif
