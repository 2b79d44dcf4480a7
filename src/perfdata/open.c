/* Finds out what kind of file a recording is. */
#include "base/modified.h"
#include "base/opts.h"
#include "perfdata/format.h"
#include "perfdata/ibs_toolkit.h"
#include "perfdata/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tally/recording.h>
#include <unistd.h>

static bool starts_with(const struct opening *opening, const char *magic)
{
    return memcmp(opening->bytes, magic, strlen(magic)) == 0;
}

static int refuse(const struct opening *opening, size_t size, struct tally_error *why)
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
        return fail(why, TALLY_E_INVALID, "%s is empty", opening->name);
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (starts_with(opening, packers[i].magic))
            return fail(why, TALLY_E_INVALID,
                        "%s is packed as a whole; unpack it, or pipe it in from %s -dc",
                        opening->name, packers[i].tool);
    if (starts_with(opening, "PERFFILE"))
        return fail(why, TALLY_E_UNSUPPORTED, "%s has the format of a perf older than 3.2",
                    opening->name);
    if (starts_with(opening, PERFDATA_MAGIC) || starts_with(opening, PERFDATA_MAGIC_SWAPPED))
        return fail(why, TALLY_E_DAMAGED, "%s is damaged at byte %zu: it ends inside its header",
                    opening->name, size);
    return fail(why, TALLY_E_INVALID,
                "%s is not a recording: it starts neither as perf.data nor as an IBS Toolkit dump",
                opening->name);
}

static int open_file(struct opening *opening, const struct tally_recording_opts *opts,
                     struct tally_error *why)
{
    struct stat status;
    opening->fd =
        opts->path ? open(opts->path, O_RDONLY | O_CLOEXEC) : fcntl(opts->fd, F_DUPFD_CLOEXEC, 0);
    if (opening->fd < 0 || fstat(opening->fd, &status) < 0)
        return fail_errno(why, "cannot read %s", opening->name);
    if (S_ISDIR(status.st_mode)) {
        opening->folder_fd = opening->fd;
        opening->fd = openat(opening->folder_fd, "data", O_RDONLY | O_CLOEXEC);
        if (opening->fd < 0 || fstat(opening->fd, &status) < 0 || !S_ISREG(status.st_mode))
            return fail(why, TALLY_E_INVALID, "%s is a folder, and not one that perf recorded into",
                        opening->name);
    }
    if (S_ISREG(status.st_mode) && lseek(opening->fd, 0, SEEK_CUR) == 0) {
        opening->size = (uint64_t)status.st_size;
        opening->written = modified_ns(&status);
    }
    return 0;
}

static int open_source(struct tally_samples **samples, struct opening *opening,
                       struct tally_error *why)
{
    ssize_t size = read_fully(opening->fd, opening->bytes, OPENING_SIZE);
    if (size < 0)
        return fail_errno(why, "cannot read %s", opening->name);
    bool is_perf =
        starts_with(opening, PERFDATA_MAGIC) || starts_with(opening, PERFDATA_MAGIC_SWAPPED);
    bool is_dump = starts_with(opening, IBS_TOOLKIT_MAGIC);
    if (size < OPENING_SIZE || !(is_perf || is_dump))
        return refuse(opening, (size_t)size, why);
    struct opening given = *opening;
    opening->fd = -1;
    return is_dump ? ibs_toolkit_open(samples, &given, why) : perfdata_open(samples, &given, why);
}

int tally_recording_open(struct tally_samples **samples, const struct tally_recording_opts *opts,
                         struct tally_error *why)
{
    *samples = NULL;
    struct tally_recording_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    if (status < 0)
        return status;

    struct opening opening = { .name = ours.path ? ours.path : "the input", .folder_fd = -1 };
    status = open_file(&opening, &ours, why);
    if (status == 0)
        status = open_source(samples, &opening, why);
    if (opening.fd >= 0)
        close(opening.fd);
    if (opening.folder_fd >= 0)
        close(opening.folder_fd);
    return status;
}
