/* Recordings as a source of samples. Link with tally-report. */
#ifndef TALLY_RECORDING_H
#define TALLY_RECORDING_H

#include <tally/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_recording_opts {
    size_t size;      /* sizeof(struct tally_recording_opts) */
    const char *path; /* a file, a pipe, or the folder that `perf record --threads` makes */
    int fd;           /* read from where it stands if `path` is NULL; it stays the caller's */
};

/*
 * Opens perf.data or a dump of the AMD IBS Toolkit. Records come in time order. If the recording
 * is damaged or unfinished, the iterator delivers all that lies before the damage and then fails
 * with TALLY_E_DAMAGED, the offset and the cause.
 */
int tally_recording_open(struct tally_samples **samples, const struct tally_recording_opts *opts,
                         struct tally_error *why);

#ifdef __cplusplus
}
#endif

#endif
