/* A callback that notes what it is told. */
#ifndef TALLY_TESTS_RECORD_CALLS_H
#define TALLY_TESTS_RECORD_CALLS_H

#include "record/work.h"

#include <tally/overflow.h>

struct calls {
    volatile uint64_t count;
    volatile uint64_t periods[2]; /* by event */
    volatile uint64_t shared;     /* calls for both events */
    volatile uint64_t in_work;    /* calls with an address in one of the functions of work.h */
    volatile uint64_t with_context;
    volatile uint64_t on_other_threads;
    pid_t thread;
};

static inline void note_call(struct tally_set *set, const struct tally_overflow *overflow,
                             void *context)
{
    (void)set;
    struct calls *calls = context;
    calls->count++;
    for (size_t event = 0; event < 2; event++)
        calls->periods[event] += overflow->events >> event & 1 ? overflow->periods : 0;
    calls->shared += overflow->events == 3;
    calls->in_work += LIES_IN(touching, overflow->address) || LIES_IN(writing, overflow->address) ||
                      LIES_IN(spinning, overflow->address);
    calls->with_context += overflow->machine_context != NULL;
    calls->on_other_threads += gettid() != calls->thread;
}

static inline struct tally_overflow_opts every(uint64_t period, struct calls *calls)
{
    calls->thread = gettid();
    return (struct tally_overflow_opts){ .size = sizeof(struct tally_overflow_opts),
                                         .period = period,
                                         .callback = note_call,
                                         .context = calls };
}

/* Returns the form that drives the event. */
static inline int arm(struct tally_set *set, size_t event, struct tally_overflow_opts opts)
{
    int form = tally_set_overflow(set, event, &opts, &why);
    assert_ok(form);
    return form;
}

#define COUNTED(set, work)                                                                         \
    do {                                                                                           \
        assert_ok(tally_set_start(set, &why));                                                     \
        work;                                                                                      \
        assert_ok(tally_set_stop(set, &why));                                                      \
    } while (0)

#endif
