#include "base/cache_folder.h"

#include "base/array.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below a folder of another user's, as under sudo, nothing is created that this user would own. A
 * shared folder such as /tmp is no one's home. */
static bool make_folders(char *path)
{
    struct stat status;
    char *end = path + strlen(path);
    while (stat(path, &status) < 0 && strrchr(path, '/') != path)
        *strrchr(path, '/') = '\0';
    bool is_made =
        stat(path, &status) == 0 && (status.st_uid == geteuid() || status.st_mode & S_ISVTX);
    while (is_made && path + strlen(path) < end) {
        path[strlen(path)] = '/';
        is_made = mkdir(path, 0700) == 0 || access(path, F_OK) == 0;
    }
    return is_made;
}

/* As snprintf; 0 if there is to be no folder. */
static int name_folder(char *path, size_t size, const char *name)
{
    const char *own = secure_getenv("TALLY_CACHE");
    const char *shared = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    char here[PATH_MAX];
    if (own && *own == '/')
        return snprintf(path, size, "%s/%s", own, name);
    /* The command may change its working folder. */
    if (own && *own && getcwd(here, sizeof here))
        return snprintf(path, size, "%s/%s/%s", here, own, name);
    if (own)
        return 0;
    if (shared && *shared == '/')
        return snprintf(path, size, "%s/tally/%s", shared, name);
    return home && *home == '/' ? snprintf(path, size, "%s/.cache/tally/%s", home, name) : 0;
}

bool cache_folder(char *path, size_t size, const char *name, bool create)
{
    struct stat status;
    int length = name_folder(path, size, name);
    if (length <= 0 || (size_t)length >= size || (create && !make_folders(path)) ||
        stat(path, &status) < 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IWGRP | S_IWOTH))
        *path = '\0';
    return *path;
}

static int read_limit(uint64_t *limit, struct tally_error *why)
{
    const char *text = secure_getenv("TALLY_CACHE_MB");
    uint64_t megabytes;
    if (!text || !*text)
        return 0;
    if (!text_to_u64(text, &megabytes) || megabytes > UINT64_MAX >> 20)
        return fail(why, TALLY_E_INVALID,
                    "TALLY_CACHE_MB is '%s', but must be a whole number of megabytes, such as 1024",
                    text);
    *limit = megabytes << 20;
    return 0;
}

uint64_t cache_limit(uint64_t usual)
{
    read_limit(&usual, NULL);
    return usual;
}

int cache_check_limit(struct tally_error *why)
{
    return read_limit(&(uint64_t){ 0 }, why);
}

void cache_touch(const char *path)
{
    utimensat(AT_FDCWD, path,
              (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } }, 0);
}

struct cached_file {
    char name[64];
    uint64_t size;
    struct timespec used;
};

static int latest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct cached_file *)left)->used;
    struct timespec b = ((const struct cached_file *)right)->used;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec ? 1 : -1) : (int)(b.tv_nsec - a.tv_nsec);
}

void cache_trim(const char *path, uint64_t limit, bool (*is_ours)(const char *name))
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    ARRAY(struct cached_file) files = { 0 };
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct cached_file file;
        struct stat status;
        if (!is_ours(entry->d_name) || !text_copy(file.name, sizeof file.name, entry->d_name) ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        file.size = (uint64_t)status.st_size;
        file.used = status.st_atim;
        if (!array_push(&files, file))
            break;
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, latest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < files.count; i++)
        if ((total += files.items[i].size) > limit)
            unlinkat(dirfd(folder), files.items[i].name, 0);
    free(files.items);
    closedir(folder);
}
