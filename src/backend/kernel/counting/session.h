/* The open perf events of one set. Counting and sampling both build on this. */
#ifndef TALLY_BACKEND_KERNEL_SESSION_H
#define TALLY_BACKEND_KERNEL_SESSION_H

#include "backend/kernel/naming/event.h"
#include "backend/kernel/scheduling/places.h"
#include "backend/owned_fd.h"
#include "base/arena.h"
#include "base/clock.h"

#include <sys/single_threaded.h>

enum {
    /* PERF_FORMAT_LOST, from Linux 6.0. */
    FORMAT_LOST = 1 << 4,
};

/*
 * The words of a read. A lone event gives its value, both times and its id. A group gives its size,
 * both times, and then each member's value and id. With FORMAT_LOST, each id is followed by the
 * number of lost samples.
 */
enum {
    READ_ENABLED = 1,
    READ_RUNNING = 2,
    READ_LONE_ID = 3,
    READ_MEMBERS = 3,
    MOST_WORDS_PER_MEMBER = 3,
};

typedef const volatile struct perf_event_mmap_page control_page;

/* One event at one place. */
struct event_file {
    struct place place;
    struct owned_fd fd; /* not open if its thread had ended */
    uint64_t id;
    control_page *page; /* for reads from user space, or NULL */
};

/* One event, opened at every place of its PMU. */
struct open_event {
    const struct variant *variant;
    const struct pmu *pmu; /* the one that schedules its group */
    struct perf_event_attr attr;
    size_t counter;            /* of a sampled event, which serves only one */
    struct open_event *leader; /* NULL if it leads */
    struct open_event *next;   /* in its group */
    uint32_t pass;             /* groups of one PMU and different passes take turns */
    size_t read_size;
    struct event_file *files; /* those of one thread are adjacent */
    size_t file_count;
};

/* A counter is the sum of the events that it uses, and counters may share an event. */
struct event_use {
    size_t counter;
    size_t event;
};

struct kernel_session {
    struct session base;
    /* For the fast read: each counter's page up to a NULL, and the thread that may use them. */
    control_page **pages;
    const void *page_owner;
    bool is_one_group; /* on one descriptor, whose values are the counters in their order */

    const struct target *target;
    struct counter *const *counters;
    size_t counter_count;
    const struct session_kind *kind;
    struct places places;

    struct open_event *events;
    size_t event_count;
    size_t event_capacity;
    ARRAY(struct event_use) uses;
    struct count *totals; /* the last read of each event */
    uint64_t *buffer;     /* room for the largest read */

    /* In ticks of session_clock; see session_is_intact. */
    uint64_t intact_at;
    uint64_t short_pause; /* 0 if every call is to check */
    uint64_t measured_at; /* when short_pause was */
    struct arena arena;
};

/* What counting and sampling each put on top of the events. */
struct session_kind {
    size_t size; /* of its struct, which starts with the session */
    /* Opens the events, or returns a positive number to be called again. */
    int (*attempt)(struct kernel_session *session, pid_t child, struct tally_error *why);
    void (*close)(struct kernel_session *session, bool inherited);
};

/* The backend's `open` and `close`. A command does not exist yet, so the calling thread stands in
 * for it, only to see that the events can be opened. */
int session_open(struct session **base, const struct session_kind *kind,
                 const struct target *target, struct counter *const *counters, size_t count,
                 struct tally_error *why);
void session_close(struct session *base, bool inherited);
/* Replaces the events by ones on the command's process, or on the calling thread for 0. */
int session_reopen(struct kernel_session *session, pid_t child, struct tally_error *why);

/* An attempt begins with this, which finds the places and makes room for that many events. */
int session_prepare(struct kernel_session *session, pid_t child, size_t events,
                    struct tally_error *why);
/*
 * Opens an event whose variant, pmu, attr and leader are filled in. If the kernel refuses it, the
 * event stays closed, *refused_at is the place, and the result is the errno, which is positive.
 */
int session_open_event(struct kernel_session *session, struct open_event *event,
                       const struct places *places, struct place *refused_at,
                       struct tally_error *why);
/* Lets session_is_intact spare checks, but not where the processor counts: there the same work
 * should always count the same instructions, whatever its timing. */
void session_allow_skipping_checks(struct kernel_session *session);
/* Enables or disables every group. */
int session_switch(struct kernel_session *session, bool on, struct tally_error *why);
/* For a system call that failed: "cannot VERB the counters", with the cause. */
int session_fail(int errno_value, const char *verb, struct tally_error *why);

/* Opens an event at the file's place. Returns 0 or a negative errno, as does the ioctl. */
int event_file_open(struct event_file *file, struct perf_event_attr *attr, int leader);
int event_file_ioctl(const struct event_file *file, unsigned long request, uintptr_t argument);
void event_file_close(struct event_file *file, bool inherited);
void open_event_close(struct open_event *event, bool inherited);

static inline uint64_t session_clock(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return __builtin_ia32_rdtsc();
#else
    return clock_now_ns();
#endif
}

enum {
    LONGEST_SHORT_PAUSE = 1500,
    MEASUREMENT_LIFETIME = 1 << 21, /* about a millisecond */
};

void session_measure_short_pause(struct kernel_session *session);

/*
 * Whether the descriptors need no new check, which keeps the checks out of tight loops. Replacing
 * one takes a system call, so that holds if this is the only thread and it has had no time for one
 * since its last call. A pause counts as short below three quarters of the quickest system call, as
 * measured a moment ago: the processor may speed up, and a tracer may detach.
 */
static inline bool session_is_intact(struct kernel_session *session)
{
    if (!session->short_pause)
        return false;
    uint64_t now = session_clock();
    if (now - session->intact_at >= session->short_pause) {
        /* Starting a thread is a long pause, so the quick path need not ask. */
        if (!__libc_single_threaded)
            session->short_pause = 0;
        return false;
    }
    if (now - session->measured_at < MEASUREMENT_LIFETIME)
        return true;
    session_measure_short_pause(session);
    return false;
}

/* After a call that has used the descriptors of all the leaders with success. */
static inline void session_note_intact(struct kernel_session *session)
{
    if (session->short_pause)
        session->intact_at = session_clock();
}

#endif
