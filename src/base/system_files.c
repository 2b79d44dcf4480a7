#include "base/system_files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Fills `path` from the caller's `format` and variable arguments. */
#define FORMAT_PATH(path, format)                                                                  \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(path, sizeof(path), format, args);                                               \
        va_end(args);                                                                              \
    } while (0)

__attribute__((weak)) int sysfile_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The result of a call that failed with errno. */
static int absent_or_failed(int fd, const char *path, struct tally_error *why)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return error_is_shortage(cause) ? fail_errno(why, "cannot read %s", path) : 0;
}

int sysfile_text(struct tally_error *why, char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, format);
    int fd = sysfile_open(path);
    size_t length = 0;
    ssize_t got = fd;
    while (fd >= 0 && length + 1 < size && (got = read(fd, text + length, size - 1 - length)) > 0)
        length += (size_t)got;
    if (got < 0) {
        text[0] = '\0';
        return absent_or_failed(fd, path, why);
    }
    close(fd);
    text[length && text[length - 1] == '\n' ? length - 1 : length] = '\0';
    return 1;
}

int sysfile_number(struct tally_error *why, long long *number, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, format);
    char text[32];
    int status = sysfile_text(why, text, sizeof text, "%s", path);
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text)
        return status < 0 ? status : 0;
    *number = value;
    return 1;
}

void sysfile_field(char *value, size_t size, const char *text, const char *key)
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

long long sysfile_field_number(const char *text, const char *key)
{
    char value[32];
    sysfile_field(value, sizeof value, text, key);
    return strtoll(value, NULL, 0);
}

/* The second field is a name in brackets, and may hold anything. */
uint64_t sysfile_stat_field(const char *text, enum stat_field wanted)
{
    const char *field = strrchr(text, ')');
    for (unsigned number = 3; field && number <= wanted; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

int sysdir_open(struct tally_error *why, DIR **folder, const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, format);
    int fd = sysfile_open(path);
    *folder = fd < 0 ? NULL : fdopendir(fd);
    return *folder ? 1 : absent_or_failed(fd, path, why);
}

const char *sysdir_next(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

void sysdir_close(DIR *folder)
{
    if (folder)
        closedir(folder);
}

int sysdir_find(struct tally_error *why, char found[SYSFILE_NAME_SIZE], const char *name,
                const char *format, ...)
{
    char path[PATH_MAX];
    FORMAT_PATH(path, format);
    DIR *folder;
    int status = sysdir_open(why, &folder, "%s", path);
    found[0] = '\0';
    for (const char *entry; strcmp(found, name) != 0 && (entry = sysdir_next(folder));)
        if (text_equal(entry, name))
            text_copy(found, SYSFILE_NAME_SIZE, entry);
    sysdir_close(folder);
    return status < 0 ? status : found[0] != '\0';
}
