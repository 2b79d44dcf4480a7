#include "backend/kernel/system/files.h"

#include "backend/kernel/system/os.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Thread_local int shortage;    /* an errno */
static _Thread_local uint64_t rounds; /* odd within one */

static void note_failure(int error)
{
    shortage = error_is_shortage(error) ? error : shortage;
}

void files_begin(void)
{
    shortage = 0;
    rounds = (rounds | 1) + 2;
}

uint64_t files_round(void)
{
    return rounds % 2 ? rounds : 0;
}

int files_end(int status, struct tally_error *why)
{
    rounds &= ~UINT64_C(1);
    if (!shortage || status == TALLY_E_LIMIT || status == TALLY_E_NO_MEMORY)
        return status;
    errno = shortage;
    return fail_errno(why, "cannot read what the kernel says in /proc and /sys");
}

/* Opens the path that the caller's variable arguments spell. */
#define OPEN_FORMATTED(fd, path)                                                                   \
    do {                                                                                           \
        char formatted[PATH_MAX];                                                                  \
        va_list args;                                                                              \
        va_start(args, path);                                                                      \
        vsnprintf(formatted, sizeof formatted, path, args);                                        \
        va_end(args);                                                                              \
        (fd) = os_open(formatted);                                                                 \
    } while (0)

static int read_and_close(int fd, char *text, size_t size)
{
    text[0] = '\0';
    if (fd < 0) {
        note_failure(-fd);
        return fd;
    }
    size_t length = 0;
    ssize_t got = 0;
    while (length + 1 < size && (got = read(fd, text + length, size - 1 - length)) > 0)
        length += (size_t)got;
    int status = got < 0 ? -errno : 0;
    note_failure(-status);
    close(fd);
    text[length && text[length - 1] == '\n' ? length - 1 : length] = '\0';
    return status;
}

int file_text(char *text, size_t size, const char *path, ...)
{
    int fd;
    OPEN_FORMATTED(fd, path);
    return read_and_close(fd, text, size);
}

bool file_number(long long *number, const char *path, ...)
{
    int fd;
    OPEN_FORMATTED(fd, path);
    char text[32];
    read_and_close(fd, text, sizeof text);
    char *end;
    *number = strtoll(text, &end, 10);
    return end > text;
}

void file_field(char *value, size_t size, const char *text, const char *key)
{
    size_t length = strlen(key);
    value[0] = '\0';
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0)
            continue;
        const char *rest = line + length + strspn(line + length, " \t");
        if (*rest != ':')
            continue;
        rest += 1 + strspn(rest + 1, " \t");
        snprintf(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
        return;
    }
}

static DIR *as_folder(int fd)
{
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        return folder;
    int error = fd < 0 ? -fd : errno;
    if (fd >= 0)
        close(fd);
    note_failure(error);
    errno = error;
    return NULL;
}

DIR *folder_open(const char *path, ...)
{
    int fd;
    OPEN_FORMATTED(fd, path);
    return as_folder(fd);
}

const char *folder_next(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

void folder_close(DIR *folder)
{
    if (folder)
        closedir(folder);
}

bool folder_find(char found[ENTRY_NAME_SIZE], const char *name, const char *path, ...)
{
    int fd;
    OPEN_FORMATTED(fd, path);
    DIR *folder = as_folder(fd);
    found[0] = '\0';
    for (const char *entry; strcmp(found, name) != 0 && (entry = folder_next(folder));)
        if (text_equal(entry, name))
            text_copy(found, ENTRY_NAME_SIZE, entry);
    folder_close(folder);
    return found[0] != '\0';
}
