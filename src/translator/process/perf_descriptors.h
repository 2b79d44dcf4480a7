/*
 * Which descriptors are served events, and when an event has been closed for good.
 *
 * An event's descriptor is a real one: the kernel's dummy event or, where perf_event_open is
 * forbidden, an eventfd. Its open file description holds a lock on one byte of the kernel's
 * anonymous inode, and the byte's position is the event's number. The kernel carries that lock
 * through dup, fork, exec and sockets, and drops it with the last reference, however that goes. So
 * none of those calls has to be followed.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_DESCRIPTORS_H
#define TALLY_TRANSLATOR_PROCESS_PERF_DESCRIPTORS_H

#include "translator/core/thread.h"

/* Says that the new descriptor is that event. False if the kernel has no such locks. */
bool perf_descriptor_mark(const struct guest_thread *thread, long fd, uint32_t event);
/* The event that a descriptor of the program stands for, or 0. May take the scopes' lock. */
uint32_t perf_descriptor_event(const struct guest_thread *thread, uint64_t fd);
/* Whether this program has opened or used any. */
bool perf_descriptors_are_in_use(void);
/* These descriptors are about to be closed. */
void perf_descriptors_forget(const struct guest_thread *thread, uint32_t first, uint32_t last);
/* The descriptor is about to be read unseen, which would give the zero of the kernel's dummy. If it
 * has a served event in its group, puts an empty pipe in its place and reports the failure. */
void perf_descriptor_revoke(const struct guest_thread *thread, uint32_t fd,
                            enum soft_failure failure);
/* The same for all of a process that is going native. */
void perf_descriptors_revoke(const struct guest_thread *thread, enum soft_failure failure);
/* Makes an exec that cannot be followed, with the program's signal mask. If it succeeds, what it
 * passes on has been revoked. */
long perf_descriptors_exec(const struct guest_thread *thread, struct system_call exec,
                           uint64_t mask, enum soft_failure failure);
/* Whether any process still has the event. `probe` is any event's descriptor, or an eventfd. */
bool perf_descriptor_survives(long probe, uint32_t event);

#endif
