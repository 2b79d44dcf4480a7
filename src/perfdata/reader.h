/* The state of the perf.data reader, which the files of this folder share. */
#ifndef TALLY_PERFDATA_READER_H
#define TALLY_PERFDATA_READER_H

#include "base/intern.h"
#include "perfdata/input.h"
#include "sample/perf_record.h"
#include "sample/sorter.h"
#include "sample/source.h"

enum {
    FIRST_BYTES = 16, /* enough to tell the kinds of file apart */
    MOST_EVENTS = 65536,
    MOST_PMUS = 4096,
};

#define NEVER_FINISHED                                                                             \
    "the recording was never finished; its recorder was killed, ran out of disk or is still "      \
    "running"

/* A file of which the first bytes have been read. */
struct opened_file {
    const char *name; /* for messages */
    int fd;           /* a source that keeps it sets this to -1 */
    int folder_fd;    /* -1 unless the recording is a folder, of which this file holds the header */
    unsigned char bytes[FIRST_BYTES];
    uint64_t size; /* 0 unless it is a regular file, read from its start */
};

/* streams.c and ibs_toolkit.c. The caller closes *samples if these fail. */
int perfdata_open(struct tally_samples **samples, struct opened_file *opened,
                  struct tally_error *why);
int ibs_toolkit_open(struct tally_samples **samples, struct opened_file *opened,
                     struct tally_error *why);

struct record_stream {
    struct input input;
    const char *name;
    uint64_t time; /* of its latest record */
    bool ended;
};

struct perfdata_reader {
    struct tally_samples samples;
    const char *name;
    ARRAY(struct record_stream) streams; /* more than one only in a folder */
    struct block_pool blocks;
    struct perf_decoder decoder;
    struct sorter sorter;
    bool has_rounds;
    bool awaits_end; /* a pipe that tally wrote, before its end mark */
    bool drained;
    struct input_block *delivered; /* holds the record that the caller has now */
    struct tally_error damage;     /* the first; it is reported after all that can be read */

    struct interner build_id_paths;
    ARRAY(struct tally_build_id) build_ids; /* by the numbers of their paths */
    struct map pmu_names;                   /* by attr.type */
    struct map early_names;                 /* of events that a pipe describes later, by index */

    uint64_t lost_in_rings;
    uint64_t lost_by_final_count;
};

extern const struct sample_source perfdata_source;

/* Keeps the first damage, with the file's name and the offset in front of its cause. */
void reader_note_damage(struct perfdata_reader *reader, const char *name, uint64_t offset,
                        const struct tally_error *cause);

/* header.c: reads all that a file has outside its data, and sets the first stream to the data. */
int reader_load_header(struct perfdata_reader *reader, uint64_t file_size, bool in_folder,
                       struct tally_error *why);

/* events.c. Errors here and in features.c give the cause alone. */
int reader_add_event(struct perfdata_reader *reader, struct cursor stored, struct tally_error *why);
/* Gives the ids to the event that was added last. */
int reader_add_ids(struct perfdata_reader *reader, struct cursor ids, struct tally_error *why);
int reader_name_event(struct perfdata_reader *reader, size_t index, const char *name,
                      struct tally_error *why);
int reader_name_pmu(struct perfdata_reader *reader, uint32_t type, const char *name,
                    struct tally_error *why);

/* features.c */
bool reader_wants_feature(uint64_t feature);
int reader_add_feature(struct perfdata_reader *reader, uint64_t feature, struct cursor body,
                       struct tally_error *why);
int reader_add_build_id(struct perfdata_reader *reader, uint16_t misc, struct cursor body,
                        struct tally_error *why);
/* Completes a mapping with what the list of build ids says of its file. */
void reader_find_build_id(const struct perfdata_reader *reader, struct tally_mapping *mapping);

#endif
