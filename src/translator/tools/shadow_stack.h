/*
 * A shadow stack: the calls that have not returned, found by following calls and returns. Their
 * slots fall from the outermost call to the innermost. core/thread.h has the structs.
 *
 * Translated code pushes and pops too, and needs no test for either end: below the first entry lies
 * one whose slot is above any stack, and at the end one whose slot has its top byte set.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_SHADOW_STACK_H
#define TALLY_TRANSLATOR_TOOLS_SHADOW_STACK_H

#include "translator/tools/ring.h"

/* Also drops the calls that a longjmp or an exception has left, which lie below this one. */
static inline void shadow_stack_return(struct shadow_stack *stack, guest_address slot)
{
    while (stack->next != stack->first && stack->next[-1].slot <= slot)
        stack->next--;
}

/* For one more entry. Both return false if there is no memory for it. */
bool shadow_stack_make_room(struct shadow_stack *stack);
bool shadow_stack_call(struct shadow_stack *stack, struct open_call call);
struct callers shadow_stack_callers(const struct shadow_stack *stack);
void shadow_stack_free(struct shadow_stack *stack);

/* A handler on a stack above the thread's would drop all its calls, so they are set aside. These
 * are for its first instruction and for its sigreturn, when the thread's log is empty. */
void shadow_stack_enter_handler(struct guest_thread *thread);
void shadow_stack_leave_handler(struct guest_thread *thread);

#endif
