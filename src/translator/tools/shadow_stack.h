/* A shadow stack: the calls that have not returned, found by following calls and returns. */
#ifndef TALLY_TRANSLATOR_TOOLS_SHADOW_STACK_H
#define TALLY_TRANSLATOR_TOOLS_SHADOW_STACK_H

#include "translator/tools/ring.h"

struct open_call {
    guest_address return_address;
    guest_address slot; /* where that lies on the program's stack */
};

/* Starts as zeros. */
struct shadow_stack {
    struct open_call *calls; /* outermost first */
    size_t count;
    size_t capacity;
};

/* Also drops the calls that a longjmp or an exception has left, which lie below this one. */
static inline void shadow_stack_return(struct shadow_stack *stack, guest_address slot)
{
    while (stack->count && stack->calls[stack->count - 1].slot <= slot)
        stack->count--;
}

/* False if there is no memory for it. */
bool shadow_stack_call(struct shadow_stack *stack, struct open_call call);
struct callers shadow_stack_callers(const struct shadow_stack *stack);
void shadow_stack_free(struct shadow_stack *stack);

#endif
