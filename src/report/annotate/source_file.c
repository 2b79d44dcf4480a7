#include "report/annotate/source_file.h"

#include "base/file_status.h"
#include "base/text.h"
#include "symbol/code.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_SOURCE = 256 << 20
};

/* Paths come from debug information, and merely opening a device or a pipe can have effects. */
static int open_below(const char *folder, const char *name, struct stat *status)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", name);
    if (stat(path, status) < 0)
        return -1;
    errno = S_ISREG(status->st_mode) ? EFBIG : EINVAL;
    return S_ISREG(status->st_mode) && status->st_size <= LARGEST_SOURCE
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

/* In a folder that the user named: by the longest end of the path that is there. */
static int open_copy(const struct report_opts *opts, const char *path, struct stat *status)
{
    int fd = -1;
    for (const char *end = path; fd < 0 && opts->source_folder && end; end = strchr(end + 1, '/'))
        fd = open_below(opts->source_folder, end, status);
    return fd < 0 && opts->root ? open_below(opts->root, path, status) : fd;
}

static void read_lines(struct source_file *file, struct pool *pool, int fd, size_t size)
{
    char *text = pool_alloc(pool, size + 1, 1);
    size_t length = 0;
    for (ssize_t got; (got = read(fd, text + length, size - length)) > 0;)
        length += (size_t)got;
    const char *start = text_skip_bom(text);
    if (!start)
        return;
    size_t most = 1;
    for (size_t i = 0; i < length; i++)
        most += text[i] == '\n' || text[i] == '\r';
    file->lines = pool_alloc(pool, most, sizeof *file->lines);
    for (char *at = text + (start - text), *end = text + length; at < end; at++) {
        file->lines[file->line_count++] = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        bool is_pair = at[0] == '\r' && at[1] == '\n';
        *at = '\0';
        at += is_pair;
    }
}

static void load(struct source_file *file, struct report *report, const struct binary *binary)
{
    struct stat status;
    int fd = *file->path ? open_copy(report->opts, file->path, &status) : -1;
    bool is_chosen = fd >= 0;
    if (!is_chosen && (fd = open_below("", file->path, &status)) < 0) {
        file->state = SOURCE_MISSING;
        file->note = pool_printf(report->pool,
                                 "the source %s is missing (%s); --source-dir names another folder",
                                 file->path, strerror(errno));
        return;
    }
    int64_t built = symbols_built_ns(report->symbols, binary);
    if (built && modified_ns(&status) > built) {
        file->state = is_chosen ? SOURCE_FOUND : SOURCE_CHANGED;
        file->note = pool_printf(
            report->pool,
            is_chosen
                ? "the copy of %s is newer than %s, so its lines are right only if it is unchanged"
                : "the source %s has changed since %s was built, so its text is not shown; "
                  "--source-dir names a folder with the text as it was",
            file->path, binary->name);
    }
    if (file->state == SOURCE_FOUND)
        read_lines(file, report->pool, fd, (size_t)status.st_size);
    close(fd);
}

struct known_source {
    struct source_file file;
    const struct binary *binary;
    const struct known_source *next; /* with the same path */
};

const struct source_file *source_file_of(struct report *report, const struct site *site,
                                         const char *file)
{
    const char *path = symbols_source_path(report->symbols, site, file);
    const struct known_source *first = map_get_pointer(&report->source_files, (uintptr_t)path);
    for (const struct known_source *known = first; known; known = known->next)
        if (known->binary == site->binary)
            return &known->file;
    struct known_source *made = pool_alloc(report->pool, 1, sizeof *made);
    pool_put(report->pool, &report->source_files, (uintptr_t)path, (uintptr_t)made);
    *made = (struct known_source){ { .path = path }, site->binary, first };
    load(&made->file, report, site->binary);
    return &made->file;
}
