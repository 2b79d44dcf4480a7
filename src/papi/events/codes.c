#include "papi/events/codes.h"

#include "base/intern.h"
#include "base/text.h"

#include <string.h>

static const struct {
    const char *name;
    unsigned classes;
} presets[PRESET_COUNT] = {
#define IN(class) PAPI_PRESET_BIT_##class
#define PRESET(name, classes) [name##_idx] = { #name, classes },
#include "papi/events/presets.def"
};

/* A native code's index is its name's number here. */
static struct interner natives;

void codes_forget(void)
{
    interner_free(&natives);
}

int preset_code(const char *name)
{
    for (int i = 0; i < PRESET_COUNT; i++)
        if (text_equal(name, presets[i].name))
            return PAPI_PRESET_MASK | i;
    return 0;
}

unsigned preset_classes(int code)
{
    return presets[code & PAPI_UE_AND_MASK].classes;
}

const char *code_name(int code)
{
    size_t index = (size_t)(code & PAPI_UE_AND_MASK);
    if (IS_PRESET(code))
        return index < PRESET_COUNT ? presets[index].name : NULL;
    library_lock();
    const char *name =
        IS_NATIVE(code) && index < natives.keys.count ? natives.keys.items[index].bytes : NULL;
    library_unlock();
    return name;
}

bool native_has_code(const char *name)
{
    library_lock();
    bool has_code = intern_find(&natives, name, strlen(name)) != INTERN_FAILED;
    library_unlock();
    return has_code;
}

int event_code_for(const char *name, int *code)
{
    library_lock();
    size_t index = intern(&natives, name, strlen(name));
    library_unlock();
    if (index == INTERN_FAILED)
        return failed(PAPI_ENOMEM);
    *code = PAPI_NATIVE_MASK | (int)index;
    return PAPI_OK;
}
