/* The labels of glue.S, and the functions that it calls. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_GLUE_H
#define TALLY_TRANSLATOR_ARCH_X86_64_GLUE_H

#include "translator/core/thread.h"

#pragma GCC visibility push(hidden)

extern const char glue_miss[], glue_miss_saved[], glue_enter[], glue_enter_saved[],
    glue_enter_blocked[];
extern const char glue_resume_end[], glue_returned[], glue_restorer[], glue_return[];
extern const char glue_expired[], glue_expired_saved[], glue_expired_flags_saved[],
    glue_expired_noted[], glue_expired_flags_restored[], glue_expired_end[];
extern const char glue_handlers[], glue_handler[], glue_handler_blocked[];

_Noreturn void glue_leave(struct guest_thread *thread, const uint64_t *frame);
_Noreturn void glue_exit(struct guest_thread *thread, uint64_t status);
_Noreturn void glue_sigreturn(uint64_t stack);
long glue_clone(const uint64_t *registers, struct guest_thread *child);
void glue_call_on(void (*function)(void *), void *argument, uint64_t stack);

/* What a handler stub has pushed, directly below the kernel's signal frame. */
struct arrival {
    uint64_t number;
    uint64_t stub;
    uint64_t mask;
    uint64_t context;
    uint64_t info;
};

/* `stack` is 0 where the child goes on with its parent's. */
_Noreturn void clone_arrive(struct guest_thread *child, uint64_t stack);
/* Returns a handler to run natively, or 0 once the thread is set up to run it translated. */
uint64_t signal_arrived(const struct arrival *arrival);
_Noreturn void launch(uint64_t *stack);

#pragma GCC visibility pop

#endif
