/* Sets the reader up on a file, a pipe or a folder. */
#include "perfdata/format.h"
#include "perfdata/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes the descriptor, also when it fails. */
static int add_stream(struct perfdata_reader *reader, int fd, const char *name,
                      struct tally_error *why)
{
    struct record_stream stream = {
        .input = { &reader->blocks, fd, reader->decoder.swapped, .end = UINT64_MAX },
        .name = name,
    };
    if (name && array_push(&reader->streams, stream))
        return 0;
    close(fd);
    return fail_memory(why);
}

/* Each thread of the recorder wrote a file of bare records. */
static int add_streams_of_folder(struct perfdata_reader *reader, int folder_fd,
                                 struct tally_error *why)
{
    int status = 0;
    for (unsigned number = 0; status == 0; number++) {
        char part[32];
        snprintf(part, sizeof part, "data.%u", number);
        int fd = openat(folder_fd, part, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return errno == ENOENT ? 0 : fail_errno(why, "cannot read %s/%s", reader->name, part);
        struct stat file;
        if (fstat(fd, &file) == 0)
            reader->samples.bytes_in_all += (uint64_t)file.st_size;
        status = add_stream(reader, fd,
                            arena_printf(&reader->samples.arena, "%s/%s", reader->name, part), why);
    }
    return status;
}

/* The file format names its events at the end, so a file that comes through a pipe is copied. */
static int store(struct input *input, const struct opened_file *opened, uint64_t *size,
                 struct tally_error *why)
{
    FILE *copy = tmpfile();
    if (!copy)
        return fail_errno(why, "cannot make a temporary copy of %s", opened->name);
    char buffer[1 << 16];
    memcpy(buffer, opened->bytes, FIRST_BYTES);
    ssize_t got = FIRST_BYTES;
    for (*size = 0; got > 0 && fwrite(buffer, (size_t)got, 1, copy) == 1;) {
        *size += (uint64_t)got;
        got = read_fully(input->fd, buffer, sizeof buffer);
    }
    int status = 0;
    if (got != 0 || fflush(copy) != 0 || dup3(fileno(copy), input->fd, O_CLOEXEC) < 0)
        status = fail_errno(why, "cannot make a temporary copy of %s", opened->name);
    fclose(copy);
    return status;
}

int perfdata_open(struct tally_samples **samples, struct opened_file *opened,
                  struct tally_error *why)
{
    struct perfdata_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(why);
    *samples = &reader->samples;
    reader->samples.source = &perfdata_source;
    reader->name = arena_strdup(&reader->samples.arena, opened->name);
    reader->decoder.swapped = memcmp(opened->bytes, PERFDATA_MAGIC, 8) != 0;
    int status = add_stream(reader, opened->fd, reader->name, why);
    opened->fd = -1;
    if (status < 0)
        return status;

    struct record_stream *stream = &reader->streams.items[0];
    struct cursor header = cursor_over(opened->bytes + 8, 8, reader->decoder.swapped);
    uint64_t header_size = cursor_u64(&header);
    if (header_size == PERFDATA_PIPE_HEADER_SIZE) {
        stream->input.offset = header_size;
        return 0;
    }
    if (header_size != PERFDATA_FILE_HEADER_SIZE)
        return fail(why, TALLY_E_DAMAGED,
                    "%s is damaged at byte 8: the header gives its own size as %" PRIu64 " bytes",
                    reader->name, header_size);

    bool in_folder = opened->folder_fd >= 0;
    uint64_t size = opened->size;
    if (!size)
        status = store(&stream->input, opened, &size, why);
    if (status == 0)
        status = reader_load_header(reader, size, in_folder, why);
    if (status == 0 && in_folder)
        status = add_streams_of_folder(reader, opened->folder_fd, why);
    return status;
}
