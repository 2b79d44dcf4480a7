/* Finds the IBS samples that pass through an iterator, and decodes them on their way. */
#ifndef TALLY_SAMPLE_IBS_ATTACH_H
#define TALLY_SAMPLE_IBS_ATTACH_H

#include "sample/ibs/ibs.h"
#include "sample/source.h"

/* Takes any sample that has raw bytes, and leaves those of other PMUs alone. Returns 1, or 0 to
 * pass over it: its event is named after a derived one, towards which it does not count. */
int ibs_attach(struct tally_samples *samples, struct tally_sample *sample, struct tally_error *why);
/* Only makes the checks, for a reader that can still say where the sample lies. */
int ibs_inspect(struct tally_samples *samples, const struct tally_sample *sample,
                struct tally_error *why);
/* Whether ibs_attach passes over samples of this event, of which it has seen one. */
bool ibs_is_narrowed(const struct tally_samples *samples, size_t event);
/* Accepts NULL. */
void ibs_attachment_free(struct ibs_attachment *attachment);

/* Gives a sample the memory access and the branch of `ibs`. Both pointers must last with it. */
void ibs_enrich(struct tally_sample *sample, const struct tally_ibs_sample *ibs,
                struct tally_branch *branch);

#endif
