/* The fast read: counter registers from user space where the kernel allows it, or one read a group.
 */
#ifndef TALLY_BACKEND_KERNEL_FAST_READ_H
#define TALLY_BACKEND_KERNEL_FAST_READ_H

#include "backend/kernel/counting/session.h"

/* Before the event is opened. */
void fast_read_prepare(const struct target *target, struct open_event *event);
/* Sets the `peek` of an open session in which each group's members follow their leader. */
void fast_read_choose(struct kernel_session *session);

#endif
