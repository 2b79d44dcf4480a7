/*
 * The events that a command opens for itself: their groups, their states and their counts, by the
 * kernel's rules. Events that the kernel counts are listed too, since they can share a group with
 * served ones. Everything here needs the process's lock and that of the scopes.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_EVENTS_H
#define TALLY_TRANSLATOR_PROCESS_PERF_EVENTS_H

#include "translator/tools/scopes.h"

#include <linux/perf_event.h>

enum {
    LARGEST_READ = 16384, /* the kernel's limit */
    FORMAT_LOST = 1 << 4, /* from Linux 6.0 */
    /* Stands for an offer in a dummy event that the kernel has refused. */
    DUMMY_OFFER = UINT8_MAX,
};

static inline struct served_event *served_at(uint32_t event)
{
    return &scope_table()->events[event % MOST_SERVED_EVENTS];
}

/* Lists the event that `fd` has been opened for. `draft` has its format, offer, target and leader.
 * Returns 0 or minus an errno. */
long served_add(struct guest_thread *thread, long fd, const struct perf_event_attr *attr,
                const struct served_event *draft);
/* Takes out the event, or with 0 all events, if they have been closed for good. */
void served_sweep(struct guest_thread *thread, long probe, uint32_t only);

/* `request` is the ioctl to enable, disable or reset. */
void served_control(struct guest_thread *thread, uint32_t event, uint32_t request,
                    bool whole_group);

/* The bytes that a read of the event gives. */
size_t served_read_size(uint32_t event);
/* Whether a read of the event gives any count that the kernel does not have. This one is a hint
 * without the locks. */
bool served_is_read_here(uint32_t event);
/* Fills in LARGEST_READ bytes at most. Returns how many, 0 if there is no count, or an error. */
long served_read(struct guest_thread *thread, uint32_t event, long fd, uint64_t *words);
/* The program may have forbidden the ticks. */
void served_doubt_ticks(void);

#endif
