#include "output/output.h"

#include "base/error.h"
#include "base/file_status.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,        /* as many as the kernel follows */
    SHELL_DESCRIPTORS = 32, /* redirections use numbers below this */
};

/* The links in /proc/PID/fd stand for open descriptors. */
static bool is_descriptor_link(const char *path)
{
    struct statfs system;
    int link = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (link < 0)
        return false;
    bool in_proc = fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    close(link);
    return in_proc;
}

/* Follows symbolic links, dangling ones too. Stops and returns true at a descriptor's link. */
static bool follow_links(const char *path, char name[PATH_MAX])
{
    text_copy(name, PATH_MAX, path);
    for (int i = 0; i < MOST_LINKS; i++) {
        char target[PATH_MAX] = "";
        if (readlink(name, target, sizeof target - 1) < 0)
            break;
        if (is_descriptor_link(name))
            return true;
        size_t folder = *target == '/' ? 0 : (size_t)(basename(name) - name);
        text_copy(name + folder, PATH_MAX - folder, target);
    }
    return false;
}

static bool writes_to(int fd, const struct stat *file)
{
    struct stat own;
    return fstat(fd, &own) == 0 && is_same_file(&own, file) &&
           (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

/* Opened as by "3> FILE", unlike the files that a program opens for itself with mkstemp. */
static bool is_redirection(int fd)
{
    return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY && fcntl(fd, F_GETFD) == 0;
}

int output_stream_of(const char *path)
{
    if (strcmp(path, "-") == 0)
        return STDOUT_FILENO;
    struct stat file;
    if (stat(path, &file) < 0)
        return -1;
    char name[PATH_MAX];
    uint64_t named;
    if (follow_links(path, name) && text_to_u64(basename(name), &named) &&
        writes_to((int)named, &file))
        return (int)named;
    for (int fd = STDOUT_FILENO; fd < SHELL_DESCRIPTORS && !S_ISCHR(file.st_mode); fd++)
        if (writes_to(fd, &file) && (fd <= STDERR_FILENO || is_redirection(fd)))
            return fd;
    return -1;
}

bool output_replaces(const char *path)
{
    struct stat file;
    char name[PATH_MAX];
    return path && stat(path, &file) == 0 && S_ISREG(file.st_mode) && !follow_links(path, name) &&
           output_stream_of(path) < 0;
}

/* The permissions that would let somebody read a file of that group who cannot read `source`. */
static mode_t denied_by(const struct stat *source, gid_t group)
{
    mode_t readers = source ? source->st_mode & (S_IRGRP | S_IROTH) : 0;
    if (readers == (S_IRGRP | S_IROTH))
        return 0;
    return readers == S_IRGRP && group == source->st_gid ? S_IRWXO : S_IRWXG | S_IRWXO;
}

static int deny(int fd, mode_t denied)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -1;
    return file.st_mode & denied ? fchmod(fd, file.st_mode & ACCESSPERMS & ~denied) : 0;
}

static int create_draft(struct output *out, mode_t mode)
{
    const char *name = basename(out->path);
    if (asprintf(&out->draft, "%.*s%.200s.%d.part", (int)(name - out->path), out->path, name,
                 (int)gettid()) < 0) {
        out->draft = NULL;
        return -1;
    }
    unlink(out->draft);
    return open(out->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* With O_CREAT, the kernel refuses a file that somebody else has planted in /tmp. */
static int open_earlier(const struct output *out)
{
    return open(out->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

/* The draft takes the earlier file's owner and mode if it may. Otherwise it is copied later. */
static int create_successor(struct output *out, const struct stat *earlier)
{
    int fd = open_earlier(out);
    if (fd < 0)
        return -1;
    close(fd);
    fd = create_draft(out, S_IRUSR | S_IWUSR);
    if (fd < 0 && (errno == EACCES || errno == EPERM || errno == EROFS)) {
        free(out->draft);
        out->draft = NULL;
        return memfd_create("draft", MFD_CLOEXEC);
    }
    if (fd >= 0 && fchown(fd, earlier->st_uid, earlier->st_gid) == 0)
        fchmod(fd, earlier->st_mode & ACCESSPERMS & ~out->denied);
    return fd;
}

static int open_descriptor(struct output *out, const char *path, const struct stat *source)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return -1;
    char name[PATH_MAX];
    bool is_descriptor = follow_links(path, name);
    int stream = output_stream_of(path);
    out->is_draft = stream < 0 && !is_descriptor && (!exists || S_ISREG(file.st_mode));
    out->path = strdup(out->is_draft ? name : path);
    if (!out->path)
        return -1;
    if (stream >= 0) {
        /* What the program has printed so far comes first. */
        fflush(stream == STDERR_FILENO ? stderr : stdout);
        return fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    /* Such a link's mode says whether the descriptor is open for writing. */
    struct stat link;
    if (is_descriptor && lstat(name, &link) == 0 && !(link.st_mode & S_IWUSR)) {
        errno = EBADF;
        return -1;
    }
    if (!out->is_draft)
        return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    out->denied = denied_by(source, exists ? file.st_gid : getegid());
    return exists ? create_successor(out, &file) : create_draft(out, DEFFILEMODE & ~out->denied);
}

static void describe_terminal(struct output *out)
{
    struct winsize window;
    if (ioctl(fileno(out->file), TIOCGWINSZ, &window) < 0)
        return;
    const char *terminal = getenv("TERM");
    const char *no_colour = getenv("NO_COLOR");
    out->width = window.ws_col;
    out->colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

int output_open_private(struct output *out, const char *path, FILE *standard,
                        const struct stat *source, struct tally_error *why)
{
    *out = (struct output){ .file = path ? stdout : standard };
    if (path && strcmp(path, "-") != 0) {
        int fd = open_descriptor(out, path, source);
        out->file = fd < 0 ? NULL : fdopen(fd, "w");
        if (!out->file) {
            int status = fail_errno(why, "cannot write %s", path);
            if (fd >= 0)
                close(fd);
            output_discard(out);
            return status;
        }
    }
    /* The file's group is known only now. A log that others already read keeps its mode. */
    int fd = fileno(out->file);
    struct stat file;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && !file.st_size &&
        !(fcntl(fd, F_GETFL) & O_APPEND))
        deny(fd, denied_by(source, file.st_gid));
    describe_terminal(out);
    return 0;
}

int output_open(struct output *out, const char *path, FILE *standard, struct tally_error *why)
{
    static const struct stat readable_by_all = { .st_mode = S_IRGRP | S_IROTH };
    return output_open_private(out, path, standard, &readable_by_all, why);
}

/* Whether the draft can take the earlier file's place without any of its properties being lost. */
static bool may_rename(const struct output *out, const struct stat *draft)
{
    struct stat earlier;
    if (!out->draft || stat(out->path, &earlier) < 0)
        return out->draft != NULL;
    return earlier.st_nlink == 1 && earlier.st_uid == draft->st_uid &&
           earlier.st_gid == draft->st_gid &&
           listxattr(out->path, NULL, 0) == listxattr(out->draft, NULL, 0) &&
           getxattr(out->path, "system.posix_acl_access", NULL, 0) < 0;
}

/* Room is reserved first, so that a full disk leaves the earlier contents as they were. */
static int copy_contents(int to, int from, off_t size)
{
    if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno != EOPNOTSUPP)
        return -1;
    for (off_t done = 0; done < size;)
        if (sendfile(to, from, &done, (size_t)(size - done)) <= 0)
            return -1;
    return ftruncate(to, size);
}

/* Copies the draft into the earlier file, which then takes over the output's descriptor. */
static int overwrite(const struct output *out, off_t size)
{
    int fd = open_earlier(out);
    if (fd < 0)
        return -1;
    bool copied = deny(fd, out->denied) == 0 && copy_contents(fd, fileno(out->file), size) == 0 &&
                  dup3(fd, fileno(out->file), O_CLOEXEC) >= 0;
    close(fd);
    if (copied && out->draft)
        unlink(out->draft);
    return copied ? 0 : -1;
}

static int publish_draft(struct output *out)
{
    /* NFS reports a full disk only when a descriptor is closed. */
    int copy = fcntl(fileno(out->file), F_DUPFD_CLOEXEC, 0);
    struct stat draft;
    if ((copy >= 0 && close(copy) < 0) || fstat(fileno(out->file), &draft) < 0)
        return -1;
    /* A file that is mounted into a container cannot be renamed over either. */
    bool renamed = may_rename(out, &draft) && rename(out->draft, out->path) == 0;
    if (!renamed && overwrite(out, draft.st_size) < 0)
        return -1;
    free(out->draft);
    out->draft = NULL;
    out->is_draft = false;
    return 0;
}

int output_publish(struct output *out, struct tally_error *why)
{
    /* stdio forgets why an earlier write failed, so let it fail once more. */
    errno = 0;
    if (ferror(out->file))
        fputc('\n', out->file);
    if (fflush(out->file) == 0 && !ferror(out->file) && (!out->is_draft || publish_draft(out) == 0))
        return 0;
    errno = errno ? errno : EIO;
    return fail_errno(why, "cannot write %s", out->path ? out->path : "the results");
}

int output_finish(struct output *out, int status, struct tally_error *why)
{
    if (status >= 0)
        status = output_publish(out, why);
    output_discard(out);
    return status;
}

int output_close(struct output *out, struct tally_error *why)
{
    return output_finish(out, 0, why);
}

void output_discard(struct output *out)
{
    if (out->path && out->file)
        fclose(out->file);
    if (out->draft)
        unlink(out->draft);
    free(out->draft);
    free(out->path);
    *out = (struct output){ 0 };
}
