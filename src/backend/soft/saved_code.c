#include "backend/soft/saved_code.h"

#include "base/array.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_BYTES = 512 << 20
};

/* Below a folder of another user's, as under sudo, nothing is created that this user would own. */
static bool make_folders(char *path)
{
    struct stat status;
    char *end = path + strlen(path);
    while (stat(path, &status) < 0 && strrchr(path, '/') != path)
        *strrchr(path, '/') = '\0';
    bool is_made = stat(path, &status) == 0 && status.st_uid == geteuid();
    while (is_made && path + strlen(path) < end) {
        path[strlen(path)] = '/';
        is_made = mkdir(path, 0700) == 0 || access(path, F_OK) == 0;
    }
    return is_made;
}

/* As snprintf; 0 if there is to be no folder. */
static int name_folder(char *path, size_t size)
{
    const char *own = secure_getenv("TALLY_CACHE");
    const char *shared = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    char here[PATH_MAX];
    if (own && *own == '/')
        return snprintf(path, size, "%s/translations", own);
    /* The command may change its working folder. */
    if (own && *own && getcwd(here, sizeof here))
        return snprintf(path, size, "%s/%s/translations", here, own);
    if (own)
        return 0;
    if (shared && *shared == '/')
        return snprintf(path, size, "%s/tally/translations", shared);
    return home && *home == '/' ? snprintf(path, size, "%s/.cache/tally/translations", home) : 0;
}

void soft_saved_code_folder(char *path, size_t size)
{
    int length = name_folder(path, size);
    if (length <= 0 || (size_t)length >= size || !make_folders(path))
        *path = '\0';
}

struct saved_file {
    char name[48];
    off_t size;
    struct timespec written;
};

static int newest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct saved_file *)left)->written;
    struct timespec b = ((const struct saved_file *)right)->written;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec ? 1 : -1) : (int)(b.tv_nsec - a.tv_nsec);
}

void soft_saved_code_trim(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    ARRAY(struct saved_file) files = { 0 };
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct saved_file file;
        struct stat status;
        size_t length = strspn(entry->d_name, "0123456789.");
        if (entry->d_name[length] || length >= sizeof file.name ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        file = (struct saved_file){ .size = status.st_size, .written = status.st_mtim };
        memcpy(file.name, entry->d_name, length);
        if (!array_push(&files, file))
            break;
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    off_t total = 0;
    for (size_t i = 0; i < files.count; i++)
        if ((total += files.items[i].size) > MOST_BYTES)
            unlinkat(dirfd(folder), files.items[i].name, 0);
    free(files.items);
    closedir(folder);
}
