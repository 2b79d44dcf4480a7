/*
 * The program's seccomp filters. Each goes into the kernel behind a prefix that allows calls which
 * carry the translator's key, so the kernel still judges all that the program asks for. A copy
 * tells beforehand what the kernel will say about a call that the translator has to carry out
 * itself.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_SECCOMP_H
#define TALLY_TRANSLATOR_PROCESS_SECCOMP_H

#include "translator/core/arch.h"

#include <linux/filter.h>

/* A thread's filters, the latest first. They are never changed or freed. */
struct seccomp_copy {
    const struct seccomp_copy *earlier;
    uint32_t length;
    bool is_strict; /* it stands for the strict mode */
    struct sock_filter code[];
};

enum seccomp_verdict {
    VERDICT_ALLOW,
    VERDICT_REFUSE, /* with an errno, a signal or death, all of which the kernel sees to */
    VERDICT_ASK,    /* a tracer or a supervisor decides */
};

/* For the call as the program makes it, not for its portable form. */
enum seccomp_verdict seccomp_judge(const struct guest_thread *thread,
                                   const struct system_call *call);
/* NULL, or the handler of a call that installs a filter or enters the strict mode. */
syscall_handler *seccomp_handler(const struct system_call *call, enum soft_failure *failure);
/* A copy with room for its code, or NULL. */
struct seccomp_copy *seccomp_copy_create(uint32_t length);

#endif
