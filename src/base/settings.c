#include "base/settings.h"

#include "base/array.h"
#include "base/text.h"

#include <string.h>

const char *settings_first_filter(const char *settings)
{
    static const char *const filters[] = { "irange", "drange", "opcode" };
    for (const char *key = settings; key; key = strchr(key, ',')) {
        key += strspn(key, ", \t");
        for (size_t i = 0; i < COUNT_OF(filters); i++) {
            if (!text_starts(key, filters[i]))
                continue;
            const char *rest = key + strlen(filters[i]);
            if (rest[strspn(rest, " \t")] == '=')
                return filters[i];
        }
    }
    return NULL;
}
