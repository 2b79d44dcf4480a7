#include "output/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Devices, pipes and links must be written through, not replaced. */
static FILE *open_file(struct output *out)
{
    struct stat earlier;
    bool exists = lstat(out->path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode))
        return fopen(out->path, "we");
    if (exists && access(out->path, W_OK) < 0)
        return NULL;

    if (asprintf(&out->draft, "%s.%d.part", out->path, (int)gettid()) < 0) {
        out->draft = NULL;
        return NULL;
    }
    unlink(out->draft);
    FILE *file = fopen(out->draft, "wxe");
    if (file && exists)
        fchmod(fileno(file), earlier.st_mode & ACCESSPERMS);
    return file;
}

int output_open(struct output *out, const char *path, FILE *standard, struct tally_error *why)
{
    *out = (struct output){ .file = path ? stdout : standard };
    if (path && strcmp(path, "-") != 0) {
        out->path = strdup(path);
        out->file = out->path ? open_file(out) : NULL;
        if (!out->file) {
            int status = fail_errno(why, "cannot write %s", path);
            output_discard(out);
            return status;
        }
    }
    describe_terminal(out);
    return 0;
}

int output_publish(struct output *out, struct tally_error *why)
{
    /* stdio forgets why an earlier write failed, so let it fail once more. */
    errno = 0;
    if (ferror(out->file))
        fputc('\n', out->file);
    if (fflush(out->file) != 0 || ferror(out->file) ||
        (out->draft && rename(out->draft, out->path) < 0)) {
        errno = errno ? errno : EIO;
        return fail_errno(why, "cannot write %s", out->path ? out->path : "the results");
    }
    free(out->draft);
    out->draft = NULL;
    return 0;
}

int output_close(struct output *out, struct tally_error *why)
{
    int status = output_publish(out, why);
    output_discard(out);
    return status;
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
