#include "cli/record/destination.h"

#include "base/error.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the command prints must not end up among the records. */
static int take_standard_output(struct destination *destination, struct tally_error *why)
{
    destination->name = "standard output";
    if (isatty(STDOUT_FILENO))
        return fail(why, TALLY_E_INVALID, "a recording is no text; send it to a pipe or a file");
    destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (destination->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail_errno(why, "cannot write to standard output");
    return 0;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat own;
    return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino && !S_ISCHR(own.st_mode);
}

int destination_open(struct destination *destination, const char *path, struct tally_error *why)
{
    *destination = (struct destination){ .fd = -1, .is_stream = true, .name = path };
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&file)))
        return take_standard_output(destination, why);

    /* Through a link, it is the file at its end that is replaced and kept. */
    char real[PATH_MAX];
    destination->is_stream = exists && !S_ISREG(file.st_mode);
    if (exists && !destination->is_stream && realpath(path, real))
        path = real;
    /* Copies of stacks and the kernel's addresses are nobody else's business. */
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    int status = output_open(&destination->out, path, NULL, why);
    umask(mask);
    if (status < 0)
        return status;
    destination->fd = fcntl(fileno(destination->out.file), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (destination->fd < 0)
        return fail_errno(why, "cannot write %s", destination->name);
    if (destination->is_stream)
        return 0;
    /* A disk that is full already should show before the command runs. */
    fchmod(destination->fd, S_IRUSR | S_IWUSR);
    if (pwrite(destination->fd, PERFDATA_MAGIC, strlen(PERFDATA_MAGIC), 0) < 0)
        return fail_errno(why, "cannot write %s", destination->name);
    return 0;
}

/* An unfinished recording must not take the place of the whole one before it. */
static int keep_earlier(const char *path, struct tally_error *why)
{
    struct stat file;
    if (stat(path, &file) < 0 || !file.st_size)
        return 0;
    char kept[PATH_MAX + 16];
    snprintf(kept, sizeof kept, "%s.old", path);
    if (access(kept, F_OK) == 0 && perfdata_is_unfinished(path))
        snprintf(kept, sizeof kept, "%s.unfinished", path);
    return rename(path, kept) < 0 ? fail_errno(why, "cannot keep the earlier file as %s", kept) : 0;
}

int destination_publish(struct destination *destination, struct tally_error *why)
{
    if (!destination->out.draft)
        return 0;
    int status = keep_earlier(destination->out.path, why);
    return status < 0 ? status : output_publish(&destination->out, why);
}

int destination_close(struct destination *destination, struct tally_error *why)
{
    int status = 0;
    if (destination->fd >= 0 && close(destination->fd) < 0)
        status = fail_errno(why, "cannot write %s", destination->name);
    output_discard(&destination->out);
    destination->fd = -1;
    return status;
}
