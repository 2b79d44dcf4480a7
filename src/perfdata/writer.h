/* Writing perf.data, as a file or as a stream for a pipe. */
#ifndef TALLY_PERFDATA_WRITER_H
#define TALLY_PERFDATA_WRITER_H

#include "perfdata/bytes.h"

#include <tally/sample.h>

/* Every attr has the common fields of sample/perf_fields.h, and every event at least one id. */
struct written_event {
    const char *name;
    const char *pmu; /* NULL if not known */
    struct perf_event_attr attr;
    const uint64_t *ids;
    size_t id_count;
};

/* What a recording says about itself. It must last as long as the writer. */
struct perfdata_description {
    const struct written_event *events;
    size_t event_count;
    const struct tally_origin *origin;
    char *const *command; /* the recorder's own arguments, up to a NULL */
    struct bytes tracing; /* the formats of tracepoints, without which perf refuses them */
};

struct perfdata_writer {
    int fd;
    bool is_stream;
    const struct perfdata_description *description;
    struct bytes pending;
    uint64_t written; /* bytes so far */
};

/*
 * Writes all that precedes the records. From then on the file can be read up to wherever it ends,
 * and says that it is unfinished. `fd` stays the caller's. Free the writer whatever the result; the
 * messages of all these calls leave the file's name to the caller.
 */
int writer_begin(struct perfdata_writer *writer, int fd, bool is_stream,
                 const struct perfdata_description *description, struct tally_error *why);
/* Records must come in time order. A sample's `event` is a position in the description. */
int writer_add(struct perfdata_writer *writer, const struct tally_record *record,
               struct tally_error *why);
/* Call this after putting one of the kernel's own records into writer->pending. */
int writer_flush_if_full(struct perfdata_writer *writer, struct tally_error *why);
int writer_flush(struct perfdata_writer *writer, struct tally_error *why);
int writer_finish(struct perfdata_writer *writer, struct tally_error *why);
void writer_free(struct perfdata_writer *writer);

/* Whether a file is one that its recorder, tally or perf, never finished. */
bool perfdata_is_unfinished(const char *path);

/* encode.c. For events that the kernel did not sample; `fields` are enum tally_sample_field. */
struct perf_event_attr encode_attr(const struct tally_sampled_event *event, uint64_t fields);
/* Adds one of the kernel's MMAP2 records, with the build id or stamp that `mapping` has gained. */
void encode_completed_mapping(struct bytes *bytes, const struct perf_event_header *raw,
                              const struct tally_mapping *mapping);
/* Leaves out a record that perf.data has no room for. */
void encode_record(struct bytes *bytes, const struct perfdata_description *description,
                   const struct tally_record *record);

/* description.c. Adds the body of one enum perfdata_feature, or nothing if it is not known. */
void describe_feature(struct bytes *bytes, const struct perfdata_description *description,
                      unsigned feature);

#endif
