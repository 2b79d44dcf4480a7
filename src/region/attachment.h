/*
 * A meter's kernel counters, opened again on one thread so that they also count the threads that it
 * starts. The kernel cannot tell those apart, or let go of one of them, so an attachment is renewed
 * when they get counters of their own. Its totals go on across renewals.
 */
#ifndef TALLY_REGION_ATTACHMENT_H
#define TALLY_REGION_ATTACHMENT_H

#include "set/meter.h"

/* Takes the `count` slots of the meter's kernel part. Nothing is counted before the first renewal.
 * System-wide counters read as zeros unless `is_whole`. NULL without memory. */
struct attachment *attachment_create(const struct meter *meter, struct slot *const *slots,
                                     size_t count, pid_t tid, bool is_whole);
/* Accepts NULL. */
void attachment_destroy(struct attachment *attachment, bool inherited);

/* A renewal has two steps, so that many attachments can change over at nearly the same moment. This
 * one opens the next counters, in place of any that an earlier call opened. */
int attachment_prepare(struct attachment *attachment, struct tally_error *why);
/* Starts the prepared counters, if there are any, and closes the earlier ones. */
void attachment_switch(struct attachment *attachment);

/* What cannot be read comes with a failure, which lasts as long as the attachment. */
void attachment_read(struct attachment *attachment, struct count *counts);
/* Makes the attachment give the counts of a meter's part from now on. */
void attachment_replace_part(struct attachment *attachment, struct meter_part *part);

#endif
