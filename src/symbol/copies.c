#include "symbol/copies.h"

#include "base/cache_folder.h"
#include "base/file_status.h"
#include "base/system_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct file_path path_of(const char *format, ...)
{
    struct file_path path;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(path.text, sizeof path.text, format, arguments) >= sizeof path.text)
        *path.text = '\0';
    va_end(arguments);
    return path;
}

int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) < 0 || !S_ISREG(status->st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
        return fd;
    close(fd);
    return -1;
}

uint64_t file_stamp(const struct stat *status)
{
    const uint64_t facts[] = { status->st_dev,
                               status->st_ino,
                               (uint64_t)status->st_size,
                               (uint64_t)modified_ns(status),
                               (uint64_t)status->st_ctim.tv_sec,
                               (uint64_t)status->st_ctim.tv_nsec };
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        stamp = hash_word(stamp ^ facts[i]);
    return stamp | UINT64_C(1) << 63;
}

static struct tally_build_id key_of_numbers(uint64_t first, int32_t second)
{
    struct tally_build_id key = { .size = first ? TALLY_BUILD_ID_MOST : 0 };
    memcpy(key.bytes, &first, sizeof first);
    memcpy(key.bytes + TALLY_BUILD_ID_MOST - sizeof second, &second, sizeof second);
    return key;
}

struct tally_build_id copy_key_of_file(const struct tally_build_id *id, uint64_t stamp)
{
    return id->size ? *id : key_of_numbers(stamp, 0);
}

struct tally_build_id copy_key_of_process(const struct tally_symbols *symbols, int32_t pid)
{
    return key_of_numbers(symbols->recording_id, pid);
}

struct file_path copy_path(const struct tally_symbols *symbols, struct tally_build_id key,
                           const char *suffix)
{
    if (!key.size || !symbols->copies)
        return (struct file_path){ "" };
    /* Older recordings pad a short id with zeros, and do not give its size. */
    memset(key.bytes + key.size, 0, sizeof key.bytes - key.size);
    key.size = sizeof key.bytes;
    return path_of("%s/%s%s", symbols->copies, build_id_text(&key).text, suffix);
}

struct file_path copy_find(const struct tally_symbols *symbols, struct tally_build_id key,
                           const char *suffix)
{
    struct file_path path = copy_path(symbols, key, suffix);
    if (*path.text && access(path.text, R_OK) == 0)
        cache_touch(path.text);
    else
        *path.text = '\0';
    return path;
}

bool is_name_of_copy(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == (size_t)2 * TALLY_BUILD_ID_MOST &&
           fnmatch("?(.debug|.dwp|.kallsyms|.map|.dump|.draft+([0-9]))", name + digits,
                   FNM_EXTMATCH) == 0;
}

struct file_path perf_copy_path(const struct tally_symbols *symbols,
                                const struct tally_build_id *id, const char *name)
{
    const char *chosen = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");
    if (!id->size || !(chosen || home) || symbols->opts.root)
        return (struct file_path){ "" };
    struct build_id_text hex = build_id_text(id);
    return path_of("%s%s/.build-id/%.2s/%s/%s", chosen ? chosen : home, chosen ? "" : "/.debug",
                   hex.text, hex.text + 2, name);
}

int32_t process_inner_pid(int32_t pid)
{
    char status[4096], ids[256];
    if (sysfile_text(NULL, status, sizeof status, "/proc/%d/status", pid) <= 0)
        return 0;
    sysfile_field(ids, sizeof ids, status, "NStgid");
    const char *innermost = strrchr(ids, '\t');
    return innermost ? (int32_t)strtol(innermost, NULL, 10) : pid;
}
