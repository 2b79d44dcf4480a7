/* Finds the IBS samples in a stream of samples, and decodes them. */
#ifndef TALLY_SAMPLE_IBS_ATTACH_H
#define TALLY_SAMPLE_IBS_ATTACH_H

#include "base/array.h"
#include "sample/ibs/ibs.h"

#include <tally/sample.h>

/* All zero is ready for use. */
struct ibs_stream {
    bool keeps_all; /* the reader may set this; see ibs_attach */
    ARRAY(struct ibs_stream_event) events;
    struct tally_ibs *decoder;
    uint32_t caps;
    uint32_t registers[IBS_KINDS]; /* that a raw sample holds */
    size_t sizes[IBS_KINDS];
    struct tally_ibs_sample sample;
    struct tally_branch branch;
};

/*
 * Decodes a sample that has raw bytes, if it comes from IBS. Returns 1, or 0 if the sample is to be
 * skipped: its event has the name of a derived event that the sample does not count towards.
 * `keeps_all` turns the skipping off.
 */
int ibs_attach(struct ibs_stream *stream, const struct tally_origin *origin,
               const struct tally_sampled_event *event, struct tally_sample *sample,
               struct tally_error *why);
/* Only checks the sample. A reader calls it early, while it knows the sample's offset. */
int ibs_inspect(struct ibs_stream *stream, const struct tally_origin *origin,
                const struct tally_sampled_event *event, const struct tally_sample *sample,
                struct tally_error *why);
/* Whether ibs_attach skips some samples of this event. It must have seen one. */
bool ibs_is_narrowed(const struct ibs_stream *stream, size_t event);
void ibs_stream_free(struct ibs_stream *stream);

/* Copies the memory access and the branch of `ibs` to a sample, which then points to both. */
void ibs_enrich(struct tally_sample *sample, const struct tally_ibs_sample *ibs,
                struct tally_branch *branch);

#endif
