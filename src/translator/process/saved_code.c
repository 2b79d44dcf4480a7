#include "translator/process/saved_code.h"

#include "translator/cache/image.h"
#include "translator/cache/restartable.h"
#include "translator/support/checksum.h"
#include "translator/tools/command.h"

#include <sys/resource.h>

enum {
    LARGEST_FILE = 128 << 20,
    MOST_BYTES_A_COMMAND = 512 << 20, /* the reader trims the folder only when that has ended */
    NAME_SIZE = 48,
};

static uint64_t key;
static int owner; /* the process that was started, and not those that it forks */

static bool is_private(long fd, mode_t type)
{
    struct stat status = { 0 };
    return fd >= 0 && SYS(SYS_fstat, fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
           status.st_uid == SYS(SYS_geteuid) && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static long open_folder(void)
{
    long fd = SYS(SYS_openat, AT_FDCWD, process.command->saved_code_folder,
                  O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || is_private(fd, S_IFDIR))
        return fd;
    SYS(SYS_close, fd);
    return -EACCES;
}

static uint64_t add_file_version(uint64_t sum, long fd)
{
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    const int64_t version[] = { (int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec,
                                status.st_mtim.tv_nsec };
    return checksum(sum, version, sizeof version);
}

void saved_code_load(struct cache *cache, const char *program_path, const long *fds)
{
    long folder = image_can_hold(cache) ? open_folder() : -1;
    if (folder < 0)
        return;
    /* By name alone, so that a program that is built again still finds its libraries. */
    const char *program = program_path;
    for (const char *c = program_path; *c; c++)
        program = *c == '/' ? c + 1 : program;
    key = checksum(cache->main.end, program, strlen(program));
    key = checksum(key, &cache->config, sizeof cache->config);
    key = add_file_version(add_file_version(key, fds[FILE_TRANSLATOR]), fds[FILE_DECODER]);
    owner = process.pid;
    cache->may_be_saved = true;

    char name[NAME_SIZE];
    text_put_number(name, key);
    long fd = SYS(SYS_openat, folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (is_private(fd, S_IFREG))
        image_read(cache, fd, key);
    if (fd >= 0)
        SYS(SYS_close, fd);
    SYS(SYS_close, folder);
}

static void replace_file(const struct cache *cache, long folder, const char *name)
{
    char draft[NAME_SIZE];
    text_put_number(text_put(text_put(draft, sizeof draft, name), 2, "."), sys_random());
    long fd = SYS(SYS_openat, folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    /* Beyond the limit, SIGXFSZ would await the next program. */
    uint64_t limit = sys_limit(RLIMIT_FSIZE);
    size_t size = image_write(cache, fd, key, limit < LARGEST_FILE ? limit : LARGEST_FILE);
    SYS(SYS_close, fd);
    process.command->shared->saved_bytes += size;
    /* Renaming over a file would make some file systems write it out at once. */
    SYS(SYS_unlinkat, folder, name, 0);
    if (!size || SYS(SYS_renameat, folder, draft, folder, name) < 0)
        SYS(SYS_unlinkat, folder, draft, 0);
}

void saved_code_store(struct cache *cache)
{
    /* Critical sections are found as their code is translated, and so must be in every run. */
    if (!cache || !cache->may_be_saved || cache->is_retired || owner != process.pid ||
        restartable_any() || process.command->shared->saved_bytes > MOST_BYTES_A_COMMAND)
        return;
    enum image_verdict verdict = image_judge(cache);
    long folder = verdict == IMAGE_GOOD_ENOUGH ? -1 : open_folder();
    if (folder < 0)
        return;
    char name[NAME_SIZE];
    text_put_number(name, key);
    if (verdict == IMAGE_OUTGROWN)
        replace_file(cache, folder, name);
    else
        SYS(SYS_unlinkat, folder, name, 0);
    SYS(SYS_close, folder);
    /* A search of PATH tries many execs. */
    cache->first_new_fragment = cache->main.next_fragment;
}
