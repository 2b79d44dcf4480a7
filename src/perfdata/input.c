#include "perfdata/input.h"

#include "base/cursor.h"
#include "perfdata/format.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HEADER_SIZE = 8,
    LARGEST_RECORD = UINT16_MAX
};

static struct input_block *block_take(struct block_pool *pool)
{
    struct input_block *block = pool->idle;
    if (block) {
        pool->idle = block->next_idle;
    } else {
        block = malloc(sizeof *block);
        if (!block)
            return NULL;
        block->next_made = pool->made;
        pool->made = block;
    }
    block->references = 1;
    block->filled = 0;
    pool->held++;
    return block;
}

void block_release(struct block_pool *pool, struct input_block *block)
{
    if (--block->references)
        return;
    block->next_idle = pool->idle;
    pool->idle = block;
    pool->held--;
}

void block_pool_free(struct block_pool *pool)
{
    while (pool->made) {
        struct input_block *next = pool->made->next_made;
        free(pool->made);
        pool->made = next;
    }
    *pool = (struct block_pool){ 0 };
}

static size_t unread(const struct input_window *window)
{
    return window->block ? window->block->filled - window->at : 0;
}

/* Moves to a new block unless the largest record would still fit into this one. */
static bool make_room(struct block_pool *pool, struct input_window *window)
{
    if (window->block && BLOCK_SIZE - window->at >= LARGEST_RECORD)
        return true;
    struct input_block *fresh = block_take(pool);
    if (!fresh)
        return false;
    if (window->block) {
        fresh->filled = unread(window);
        memcpy(fresh->bytes, window->block->bytes + window->at, fresh->filled);
        block_release(pool, window->block);
    }
    *window = (struct input_window){ fresh, 0 };
    return true;
}

/* 1 if a whole record was there, 0 if more bytes are needed. */
static int cut_record(struct input_window *window, bool swapped, struct raw_record *record,
                      struct tally_error *why)
{
    if (unread(window) < HEADER_SIZE)
        return 0;
    record->block = window->block;
    record->bytes = window->block->bytes + window->at;
    struct cursor header = cursor_over(record->bytes, HEADER_SIZE, swapped);
    record->type = cursor_u32(&header);
    record->misc = cursor_u16(&header);
    record->size = cursor_u16(&header);
    if (record->size < HEADER_SIZE)
        return fail(why, TALLY_E_DAMAGED, "a record gives its size as %u bytes", record->size);
    if (record->type == 0 || record->type > PERFDATA_LAST_RECORD)
        return fail(why, TALLY_E_DAMAGED, "no record has the type %" PRIu32, record->type);
    if (unread(window) < record->size)
        return 0;
    window->at += record->size;
    return 1;
}

/* 1 if more bytes came, 0 at the end. */
static int read_more(struct input *input, struct tally_error *why)
{
    if (!make_room(input->pool, &input->plain))
        return fail_memory(why);
    struct input_block *block = input->plain.block;
    uint64_t left = input->end - input->offset - unread(&input->plain);
    size_t room = BLOCK_SIZE - block->filled;
    ssize_t got;
    do
        got = read(input->fd, block->bytes + block->filled, left < room ? (size_t)left : room);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return fail_errno(why, "cannot read further");
    block->filled += (size_t)got;
    return got > 0;
}

static int explain_end(const struct input *input, struct tally_error *why)
{
    size_t begun = unread(&input->plain);
    if (begun && input->offset + begun == input->end)
        return fail(why, TALLY_E_DAMAGED, "a record runs past the end of the data");
    if (begun)
        return fail(why, TALLY_E_DAMAGED, "the file is cut short, %zu bytes into a record", begun);
    if (input->end != UINT64_MAX && input->offset < input->end)
        return fail(why, TALLY_E_DAMAGED,
                    "the file is cut short; its data should reach byte %" PRIu64, input->end);
    if (unread(&input->unpacked))
        return fail(why, TALLY_E_DAMAGED, "the compressed data ends inside a record");
    return 0;
}

static int next_plain(struct input *input, struct raw_record *record, struct tally_error *why)
{
    input->record_offset = input->offset;
    int status;
    while ((status = cut_record(&input->plain, input->swapped, record, why)) == 0) {
        status = read_more(input, why);
        if (status <= 0)
            return status < 0 ? status : explain_end(input, why);
    }
    if (status > 0)
        input->offset += record->size;
    return status;
}

/* All compressed records of a file are pieces of one zstd stream, cut without regard to the records
 * inside. */
static int begin_unpacking(struct input *input, const struct raw_record *record,
                           struct tally_error *why)
{
    struct cursor body =
        cursor_over(record->bytes + HEADER_SIZE, record->size - HEADER_SIZE, input->swapped);
    struct cursor packed = body;
    if (record->type == PERFDATA_RECORD_COMPRESSED_ALIGNED)
        packed = cursor_part(&body, cursor_u64(&body), 1);
    if (body.overrun)
        return fail(why, TALLY_E_DAMAGED, "a compressed record is shorter than its contents");
    if (!input->zstd)
        input->zstd = ZSTD_createDStream();
    if (!input->zstd)
        return fail_memory(why);
    input->packed = (ZSTD_inBuffer){ packed.at, packed.left, 0 };
    input->zstd_has_more = true;
    return 0;
}

static int unpack_more(struct input *input, struct tally_error *why)
{
    if (!make_room(input->pool, &input->unpacked))
        return fail_memory(why);
    struct input_block *block = input->unpacked.block;
    ZSTD_outBuffer out = { block->bytes, BLOCK_SIZE, block->filled };
    size_t result = ZSTD_decompressStream(input->zstd, &out, &input->packed);
    if (ZSTD_isError(result))
        return fail(why, TALLY_E_DAMAGED, "a compressed record cannot be unpacked (%s)",
                    ZSTD_getErrorName(result));
    block->filled = out.pos;
    input->zstd_has_more = input->packed.pos < input->packed.size || out.pos == out.size;
    return 0;
}

int input_next(struct input *input, struct raw_record *record, struct tally_error *why)
{
    int status;
    while ((status = cut_record(&input->unpacked, input->swapped, record, why)) == 0) {
        if (input->zstd_has_more) {
            status = unpack_more(input, why);
        } else {
            status = next_plain(input, record, why);
            if (status <= 0 || (record->type != PERFDATA_RECORD_COMPRESSED &&
                                record->type != PERFDATA_RECORD_COMPRESSED_ALIGNED))
                return status;
            status = begin_unpacking(input, record, why);
        }
        if (status < 0)
            break;
    }
    return status;
}

int input_skip(struct input *input, uint64_t size, struct tally_error *why)
{
    if (input->zstd_has_more)
        return fail(why, TALLY_E_DAMAGED, "a compressed record announces data outside itself");
    for (uint64_t left = size; left;) {
        int status = unread(&input->plain) ? 1 : read_more(input, why);
        if (status < 0)
            return status;
        if (status == 0)
            return fail(why, TALLY_E_DAMAGED,
                        "a record announces %" PRIu64 " further bytes, and fewer follow", size);
        size_t step = left < unread(&input->plain) ? (size_t)left : unread(&input->plain);
        input->plain.at += step;
        input->offset += step;
        left -= step;
    }
    return 0;
}

void input_close(struct input *input)
{
    ZSTD_freeDStream(input->zstd);
    close(input->fd);
}

ssize_t read_fully(int fd, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = read(fd, (char *)bytes + done, size - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got < 0 ? 0 : (size_t)got;
    }
    return (ssize_t)done;
}
