/* Moving the samples of a running set into perf.data. */
#ifndef TALLY_CLI_RECORD_RECORDER_H
#define TALLY_CLI_RECORD_RECORDER_H

#include "base/arena.h"
#include "cli/record/destination.h"
#include "cli/record/off_cpu.h"
#include "cli/record/options.h"
#include "perfdata/writer.h"
#include "sample/perf_record.h"
#include "symbol/keeper.h"

/* All zero is one that has not begun. */
struct recorder {
    struct tally_samples *samples;
    bool from_kernel; /* the records need no encoding */
    struct perfdata_description description;
    struct perfdata_writer writer;
    struct tally_symbols *symbols;
    struct keeper *keeper;
    uint64_t next_flush_ns;
    const struct record_options *options;
    struct off_cpu off_cpu; /* its writer is NULL unless the kernel's switches are followed */
    struct perf_decoder decoder;
    struct tally_sample_totals totals;
    uint64_t too_deep; /* stacks that were truncated at a limit */
    struct arena arena;
};

/* Writes the head of the file. */
int recorder_begin(struct recorder *recorder, struct tally_samples *samples,
                   const struct record_options *options, const struct record_output *destination,
                   struct tally_error *why);
/* Takes what is waiting, and returns how many records; but stops at `most`. */
int recorder_drain(struct recorder *recorder, int most, struct tally_error *why);
/* Writes the rest and the end of the file, and keeps what reports will need. */
int recorder_finish(struct recorder *recorder, struct tally_error *why);
void recorder_free(struct recorder *recorder);

#endif
