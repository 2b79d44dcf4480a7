/* A shadow stack: the calls that have not returned, found by following calls and returns. */
#ifndef TALLY_TRANSLATOR_TOOLS_CALL_STACK_H
#define TALLY_TRANSLATOR_TOOLS_CALL_STACK_H

#include "translator/tools/ring.h"

struct open_call {
    guest_address return_address;
    guest_address slot; /* where that lies on the program's stack */
};

/* Starts as zeros. */
struct call_stack {
    struct open_call *calls; /* outermost first */
    size_t count;
    size_t capacity;
};

/* Also drops the calls that a longjmp or an exception has left, which lie below this one. */
static inline void call_stack_return(struct call_stack *stack, guest_address slot)
{
    while (stack->count && stack->calls[stack->count - 1].slot <= slot)
        stack->count--;
}

/* False if there is no memory for it. */
bool call_stack_call(struct call_stack *stack, struct open_call call);
struct callers call_stack_callers(const struct call_stack *stack);
void call_stack_free(struct call_stack *stack);

#endif
