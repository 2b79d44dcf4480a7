#include "base/path_search.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int check_executable(const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return errno;
    return S_ISREG(file.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

int path_search(char path[PATH_MAX], const char *name)
{
    if (!*name || strchr(name, '/'))
        return text_copy(path, PATH_MAX, name) ? check_executable(path) : ENAMETOOLONG;
    const char *folders = getenv("PATH");
    int result = ENOENT;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
        int failure = check_executable(path);
        if (!failure)
            return 0;
        struct stat file;
        if (failure == EACCES && stat(path, &file) == 0 && !S_ISDIR(file.st_mode))
            result = EACCES;
        folder += length;
        if (!*folder)
            return result;
    }
}
