#include "catalog/user_files.h"

#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ENOENT or EACCES must not become their usual codes, which would say that an event is unknown or
 * forbidden. */
static int cannot_read(const char *path, struct tally_error *why)
{
    if (error_is_shortage(errno))
        return fail_errno(why, "TALLY_PATH: cannot read %s", path);
    return fail(why, TALLY_E_INVALID, "TALLY_PATH: cannot read %s: %s", path, strerror(errno));
}

int file_text_read(struct file_text *text, const char *path, size_t most_bytes,
                   struct tally_error *why)
{
    enum {
        STEP = 1 << 16
    };
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cannot_read(path, why);
    int status = 0;
    text->bytes.count = 0;
    for (ssize_t got = 1; status == 0 && got;) {
        if (!array_reserve(&text->bytes, text->bytes.count + STEP + 1))
            status = fail_memory(why);
        else if ((got = read(fd, text->bytes.items + text->bytes.count, STEP)) < 0)
            status = errno == EINTR ? 0 : cannot_read(path, why);
        else if ((text->bytes.count += (size_t)got) > most_bytes)
            status = fail(why, TALLY_E_LIMIT, "%s: such a file takes at most %zu MiB; split it",
                          path, most_bytes >> 20);
        else
            text->bytes.items[text->bytes.count] = '\0';
    }
    close(fd);
    return status;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int folder_each_file(const char *folder, const char *ending, path_user *use, void *context,
                     struct tally_error *why)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        return errno == ENOTDIR ? use(context, folder, why) : cannot_read(folder, why);
    int status = 0;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char path[PATH_MAX + sizeof entries[i]->d_name];
        snprintf(path, sizeof path, "%s/%s", folder, name);
        if (status == 0 && *name != '.' && strrchr(name, '.') &&
            text_equal(strrchr(name, '.'), ending))
            status = use(context, path, why);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int search_path_each(path_user *use, void *context, struct tally_error *why)
{
    int status = 0;
    for (const char *rest = secure_getenv("TALLY_PATH"); status == 0 && rest && *rest;) {
        char path[PATH_MAX];
        int length = (int)strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s", length, rest);
        rest += length + (rest[length] == ':');
        status = length ? use(context, path, why) : 0;
    }
    return status;
}

int file_text_clean(char *text, size_t size, const char *file, struct tally_error *why)
{
    const char *in = text_skip_bom(text);
    if (!in || strlen(text) < size)
        return fail(why, TALLY_E_INVALID, "%s:1: this is UTF-16 or not text; save it as UTF-8",
                    file);
    if (in == text && !strchr(text, '\r'))
        return 0;
    for (; *in; in++)
        if (*in != '\r' || in[1] != '\n')
            *text++ = (char)(*in == '\r' ? '\n' : *in);
    *text = '\0';
    return 0;
}
