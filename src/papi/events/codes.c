/* Event codes. Presets have fixed ones; any other name gets the next free native code. */
#include "papi/events/events.h"

#include "base/intern.h"
#include "base/text.h"

#include <string.h>

static struct {
    struct event_record record;
    unsigned classes;
} presets[PRESET_COUNT] = {
#define IN(class) PAPI_PRESET_BIT_##class
#define PRESET(preset, classes) [preset##_idx] = { { .name = #preset }, classes },
#include "papi/events/presets.def"
};

/* A native code's index is its name's number here. */
static struct interner natives;
static struct map native_records; /* by index; they lie in the arena of `natives` */

void codes_forget(void)
{
    interner_free(&natives);
    map_free(&native_records);
    for (size_t i = 0; i < PRESET_COUNT; i++)
        presets[i].record = (struct event_record){ .name = presets[i].record.name };
}

int preset_code(const char *name)
{
    for (int i = 0; i < PRESET_COUNT; i++)
        if (text_equal(name, presets[i].record.name))
            return PAPI_PRESET_MASK | i;
    return 0;
}

unsigned preset_classes(int code)
{
    return presets[code & PAPI_UE_AND_MASK].classes;
}

struct event_record *event_record(int code)
{
    size_t index = (size_t)(code & PAPI_UE_AND_MASK);
    /* Without the lock, since overflow handlers ask for presets' names. */
    if (IS_PRESET(code))
        return index < PRESET_COUNT ? &presets[index].record : NULL;
    library_lock();
    struct event_record *record = IS_NATIVE(code) ? map_get_pointer(&native_records, index) : NULL;
    library_unlock();
    return record;
}

bool native_has_code(const char *name)
{
    library_lock();
    bool has_code = intern_find(&natives, name, strlen(name)) != INTERN_FAILED;
    library_unlock();
    return has_code;
}

struct event_record *native_record(const char *name)
{
    library_lock();
    size_t index = intern(&natives, name, strlen(name));
    struct event_record *record = map_get_pointer(&native_records, index);
    if (!record && index != INTERN_FAILED &&
        (record = arena_alloc(&natives.arena, 1, sizeof *record))) {
        record->name = natives.keys.items[index].bytes;
        record->code = PAPI_NATIVE_MASK | (int)index;
        if (!map_put_pointer(&native_records, index, record))
            record = NULL;
    }
    library_unlock();
    return record;
}
