#include "cli/record/destination.h"

#include "base/error.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <unistd.h>

int destination_open(struct record_output *destination, const char *path, struct tally_error *why)
{
    bool is_standard = output_stream_of(path) == STDOUT_FILENO;
    *destination = (struct record_output){ .name = is_standard ? "standard output" : path };
    /* Copies of stacks and the kernel's addresses are for the owner alone. */
    int status = output_open_private(&destination->out, strcmp(path, "-") ? path : "/dev/stdout",
                                     NULL, NULL, why);
    if (status < 0)
        return status;
    destination->fd = fileno(destination->out.file);
    destination->is_stream = !destination->out.is_draft;
    if (isatty(destination->fd))
        return fail(why, TALLY_E_INVALID, "a recording is binary; send it to a pipe or a file");
    /* What the command prints must not end up among the records. */
    if (is_standard && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail_errno(why, "cannot write to standard output");
    /* A disk that is full already should show before the command runs. */
    if (!destination->is_stream &&
        pwrite(destination->fd, PERFDATA_MAGIC, strlen(PERFDATA_MAGIC), 0) < 0)
        return fail_errno(why, "cannot write %s", path);
    return 0;
}

static int copy_file(const char *path, const struct stat *file, const char *copy_path,
                     struct tally_error *why)
{
    struct output copy;
    int status = output_open_private(&copy, copy_path, NULL, file, why);
    if (status < 0)
        return status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : 1;
    while (size > 0)
        size = sendfile(fileno(copy.file), fd, NULL, INT_MAX);
    status = size < 0 ? fail_errno(why, "cannot keep the earlier file as %s", copy_path)
                      : output_publish(&copy, why);
    output_discard(&copy);
    if (fd >= 0)
        close(fd);
    return status;
}

static int keep_earlier(const struct record_output *destination, struct tally_error *why)
{
    const char *path = destination->out.path;
    struct stat file, draft;
    if (stat(path, &file) < 0 || !file.st_size || fstat(destination->fd, &draft) < 0)
        return 0;
    /* An unfinished recording must not take the place of the whole one before it. */
    char kept[PATH_MAX + 16];
    snprintf(kept, sizeof kept, "%s.old", path);
    if (access(kept, F_OK) == 0 && perfdata_is_unfinished(path))
        snprintf(kept, sizeof kept, "%s.unfinished", path);
    /* Moving the file away would take its hard links along, or an owner that the draft lacks. */
    if (file.st_nlink > 1 || file.st_uid != draft.st_uid)
        return copy_file(path, &file, kept, why);
    return rename(path, kept) < 0 ? fail_errno(why, "cannot keep the earlier file as %s", kept) : 0;
}

int destination_publish(struct record_output *destination, struct tally_error *why)
{
    if (destination->is_stream)
        return 0;
    int status = keep_earlier(destination, why);
    return status < 0 ? status : output_publish(&destination->out, why);
}

int destination_close(struct record_output *destination, struct tally_error *why)
{
    /* NFS reports a full disk only when a descriptor is closed. */
    int copy = destination->out.file ? dup(destination->fd) : -1;
    int status =
        copy >= 0 && close(copy) < 0 ? fail_errno(why, "cannot write %s", destination->name) : 0;
    output_discard(&destination->out);
    return status;
}
