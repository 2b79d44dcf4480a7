#include "backend/soft/saved_code.h"

#include "base/cache_folder.h"

#include <string.h>

enum {
    USUAL_LIMIT = 512 << 20
};

void soft_saved_code_folder(char *path, size_t size)
{
    cache_folder(path, size, "translations", true);
}

static bool is_translation(const char *name)
{
    return !name[strspn(name, "0123456789.")];
}

void soft_saved_code_trim(const char *path)
{
    cache_trim(path, cache_limit(USUAL_LIMIT), is_translation);
}
