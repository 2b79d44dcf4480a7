/*
 * The events that a command opens for itself: their groups, their states and their counts, by the
 * kernel's rules. Events that the kernel counts are listed too, since they can share a group with
 * served ones. Everything here needs the process's lock and that of the scopes.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_EVENTS_H
#define TALLY_TRANSLATOR_PROCESS_PERF_EVENTS_H

#include "translator/process/perf_counts.h"

#include <linux/perf_event.h>

enum {
    LARGEST_READ = 16384, /* the kernel's limit */
    FORMAT_LOST = 1 << 4, /* from Linux 6.0 */
    /* Stands for an offer in a dummy event that the kernel has refused. */
    DUMMY_OFFER = UINT8_MAX,
};

/* Lists the event that `fd` has been opened for. `draft` has its format, offer, target and leader.
 * Returns 0 or minus an errno. */
long served_add(struct guest_thread *thread, long fd, const struct perf_event_attr *attr,
                const struct served_event *draft);
/* Takes out the event, or with 0 all events, if they have been closed for good. */
void served_sweep(struct guest_thread *thread, long probe, uint32_t only);

/* `request` is the ioctl to enable, disable or reset. */
void served_control(struct guest_thread *thread, uint32_t event, uint32_t request,
                    bool whole_group);

static inline size_t words_of_member(uint64_t format)
{
    return 1U + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
}

static inline size_t words_of_times(uint64_t format)
{
    return (size_t) !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* The bytes that a read of the event gives. */
size_t served_read_size(uint32_t event);

#endif
