#include "translator/process/uncounted.h"

#include "translator/cache/cache.h"

static struct {
    guest_address address;
    bool rescan;
} known[128];
static size_t known_count;

bool is_uncounted(guest_address pc, bool *rescan)
{
    *rescan = false;
    for (size_t i = 0; i < known_count; i++) {
        if (known[i].address == pc) {
            *rescan = known[i].rescan;
            return true;
        }
    }
    return range_holds(translator_image(), pc);
}

void uncounted_forget(struct soft_range range)
{
    for (size_t i = known_count; i--;)
        if (range_holds(range, known[i].address))
            known[i] = known[--known_count];
}

void uncounted_add(void (*const *functions)(void), size_t count, bool rescan)
{
    for (size_t i = 0; i < count; i++) {
        guest_address address = (guest_address)functions[i];
        bool unused;
        if (is_uncounted(address, &unused) || known_count == COUNT_OF(known))
            continue;
        known[known_count].address = address;
        known[known_count++].rescan = rescan;
        caches_invalidate((struct soft_range){ address, address + 1 });
    }
}
