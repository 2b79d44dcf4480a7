/*
 * Public functions that the soft PMU leaves out of its counts. It runs a call to one untranslated
 * and with signals blocked, so the function must not wait, fork or install a signal handler.
 */
#ifndef TALLY_BACKEND_UNCOUNTED_H
#define TALLY_BACKEND_UNCOUNTED_H

typedef void (*uncounted_function)(void);

/* At file scope. The linker gathers these into one array. */
#define UNCOUNTED(function)                                                                        \
    static uncounted_function uncounted_##function                                                 \
        __attribute__((section("uncounted_functions"), used)) = (uncounted_function)(function)

/* Likewise for a function that starts a set. Signal handlers are looked for when it returns. */
#define STARTS_TRANSLATION(function)                                                               \
    static uncounted_function starting_##function                                                  \
        __attribute__((section("starting_functions"), used)) = (uncounted_function)(function)

#endif
