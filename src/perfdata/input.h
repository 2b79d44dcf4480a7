/* Cuts a file or pipe into perf records, and unpacks the compressed ones. */
#ifndef TALLY_PERFDATA_INPUT_H
#define TALLY_PERFDATA_INPUT_H

#include "base/error.h"

#include <sys/types.h>
#include <zstd.h>

enum {
    BLOCK_SIZE = 256 * 1024
};

/* Records stay where they were read for as long as anyone holds their block. */
struct input_block {
    struct input_block *next_idle;
    struct input_block *next_made;
    size_t references;
    size_t filled;
    unsigned char bytes[BLOCK_SIZE];
};

/* All zero is empty. */
struct block_pool {
    struct input_block *idle;
    struct input_block *made;
    size_t held;
};

void block_release(struct block_pool *pool, struct input_block *block);
/* Frees the blocks that are still held too. */
void block_pool_free(struct block_pool *pool);

struct input_window {
    struct input_block *block;
    size_t at;
};

/* Set the first five fields and zero the rest. The descriptor stands at `offset`. */
struct input {
    struct block_pool *pool;
    int fd;
    bool swapped;
    uint64_t offset; /* of the next record */
    uint64_t end;    /* UINT64_MAX to read until the file ends */

    uint64_t record_offset; /* of the latest record, or of the compressed one that held it */
    struct input_window plain;
    struct input_window unpacked;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool zstd_has_more;
};

struct raw_record {
    uint32_t type;
    uint16_t misc;
    uint16_t size;
    const unsigned char *bytes; /* header included */
    struct input_block *block;
};

/* 1 with a record that lasts until the next call, or 0 at the end. An error gives only the cause:
 * its place is record_offset. */
int input_next(struct input *input, struct raw_record *record, struct tally_error *why);
/* Steps over bytes that follow a record without being part of it. */
int input_skip(struct input *input, uint64_t size, struct tally_error *why);
/* Closes the descriptor too. */
void input_close(struct input *input);

/* read(2) until there are `size` bytes or the file ends. */
ssize_t read_fully(int fd, void *bytes, size_t size);

#endif
