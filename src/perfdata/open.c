/* Finds out what kind of file a recording is. */
#include "base/file_status.h"
#include "base/opts.h"
#include "perfdata/format.h"
#include "perfdata/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tally/recording.h>
#include <unistd.h>

static bool starts_with(const struct opened_file *opened, const char *magic)
{
    return memcmp(opened->bytes, magic, strlen(magic)) == 0;
}

static int refuse(const struct opened_file *opened, size_t size, struct tally_error *why)
{
    static const struct {
        const char *magic;
        const char *tool;
    } packers[] = {
        { "\x1f\x8b", "gzip" },
        { "\x28\xb5\x2f\xfd", "zstd" },
        { "\xfd\x37zXZ", "xz" },
        { "BZh", "bzip2" },
    };
    if (size == 0)
        return fail(why, TALLY_E_INVALID, "%s is empty", opened->name);
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (starts_with(opened, packers[i].magic))
            return fail(why, TALLY_E_INVALID,
                        "%s is a compressed file; unpack it, or pipe it in from %s -dc",
                        opened->name, packers[i].tool);
    if (starts_with(opened, "PERFFILE"))
        return fail(why, TALLY_E_UNSUPPORTED, "%s has the format of a perf older than 3.2",
                    opened->name);
    if (starts_with(opened, PERFDATA_MAGIC) || starts_with(opened, PERFDATA_MAGIC_SWAPPED))
        return fail(why, TALLY_E_DAMAGED, "%s is damaged at byte %zu: it ends inside its header",
                    opened->name, size);
    return fail(why, TALLY_E_INVALID,
                "%s is not a recording: it starts neither as perf.data nor as an IBS Toolkit dump",
                opened->name);
}

static int open_file(struct opened_file *opened, const struct tally_recording_opts *opts,
                     int64_t *written_ns, struct tally_error *why)
{
    struct stat status;
    opened->fd =
        opts->path ? open(opts->path, O_RDONLY | O_CLOEXEC) : fcntl(opts->fd, F_DUPFD_CLOEXEC, 0);
    if (opened->fd < 0 || fstat(opened->fd, &status) < 0)
        return fail_errno(why, "cannot read %s", opened->name);
    if (S_ISDIR(status.st_mode)) {
        opened->folder_fd = opened->fd;
        opened->fd = openat(opened->folder_fd, "data", O_RDONLY | O_CLOEXEC);
        if (opened->fd < 0 || fstat(opened->fd, &status) < 0 || !S_ISREG(status.st_mode))
            return fail(why, TALLY_E_INVALID, "%s is a folder, and not one that perf recorded into",
                        opened->name);
    }
    if (S_ISREG(status.st_mode) && lseek(opened->fd, 0, SEEK_CUR) == 0) {
        opened->size = (uint64_t)status.st_size;
        *written_ns = modified_ns(&status);
    }
    return 0;
}

static int open_source(struct tally_samples **samples, struct opened_file *opened,
                       struct tally_error *why)
{
    ssize_t size = read_fully(opened->fd, opened->bytes, FIRST_BYTES);
    if (size < 0)
        return fail_errno(why, "cannot read %s", opened->name);
    bool is_perf =
        starts_with(opened, PERFDATA_MAGIC) || starts_with(opened, PERFDATA_MAGIC_SWAPPED);
    bool is_dump = starts_with(opened, "IBS ");
    if (size < FIRST_BYTES || !(is_perf || is_dump))
        return refuse(opened, (size_t)size, why);
    return is_dump ? ibs_toolkit_open(samples, opened, why) : perfdata_open(samples, opened, why);
}

int tally_recording_open(struct tally_samples **samples, const struct tally_recording_opts *opts,
                         struct tally_error *why)
{
    *samples = NULL;
    struct tally_recording_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    if (status < 0)
        return status;

    struct opened_file opened = { .name = ours.path ? ours.path : "the input", .folder_fd = -1 };
    int64_t written_ns = 0;
    status = open_file(&opened, &ours, &written_ns, why);
    if (status == 0)
        status = open_source(samples, &opened, why);
    if (status == 0 && *samples) {
        (*samples)->origin.written_ns = written_ns;
        (*samples)->bytes_in_all += opened.size;
    } else {
        tally_samples_close(*samples);
        *samples = NULL;
    }
    if (opened.fd >= 0)
        close(opened.fd);
    if (opened.folder_fd >= 0)
        close(opened.folder_fd);
    return status;
}
