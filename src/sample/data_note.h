/* What the soft PMU knows of a sample's data. It travels as the sample's raw bytes. */
#ifndef TALLY_SAMPLE_DATA_NOTE_H
#define TALLY_SAMPLE_DATA_NOTE_H

#include <string.h>
#include <tally/sample.h>

enum {
    DATA_NOTE_TAG = 0x31746164, /* "dat1" */
    DATA_NOTE_MOST_CALLS = 16,
};

/* In the byte order of x86, and without the calls that it does not have. */
struct data_note {
    uint32_t tag;
    uint32_t call_count;

    /* Of a coherence miss; otherwise `bytes` is 0. Masks have a bit for each byte of the line. */
    uint64_t bytes;
    uint64_t peer_bytes;   /* those that the other thread has used of late; 0 if not known */
    uint64_t peer_address; /* of its instruction */
    int32_t peer_tid;      /* 0 if not known */
    uint32_t peer_stores;

    /* Of a heap object; otherwise its size is 0. */
    uint64_t object_start;
    uint64_t object_size;
    uint64_t calls[DATA_NOTE_MOST_CALLS]; /* the instructions that led there, innermost first */
};

static inline size_t data_note_size(const struct data_note *note)
{
    return offsetof(struct data_note, calls) + note->call_count * sizeof *note->calls;
}

/* False, and all zero, if the sample of this event has none. */
static inline bool data_note_read(struct data_note *note, const struct tally_sampled_event *event,
                                  const struct tally_sample *sample)
{
    *note = (struct data_note){ 0 };
    if (!(sample->fields & TALLY_SAMPLE_RAW) || !event || event->source != TALLY_SOURCE_SOFT)
        return false;
    memcpy(note, sample->raw, sample->raw_size < sizeof *note ? sample->raw_size : sizeof *note);
    if (note->tag == DATA_NOTE_TAG && note->call_count <= DATA_NOTE_MOST_CALLS &&
        data_note_size(note) <= sample->raw_size)
        return true;
    *note = (struct data_note){ 0 };
    return false;
}

#endif
