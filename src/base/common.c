#include <tally/common.h>

#include "base/array.h"

const char *tally_version(void)
{
    return TALLY_VERSION;
}

const char *tally_rings_name(uint32_t rings)
{
    static const char *const names[] = { NULL, "user", "kernel", "both" };
    return rings < COUNT_OF(names) ? names[rings] : NULL;
}

const char *tally_source_name(enum tally_source source)
{
    static const char *const names[] = { NULL, "kernel", "hardware", "soft", "simulated" };
    return (size_t)source < COUNT_OF(names) ? names[source] : NULL;
}

const char *tally_quality_name(enum tally_quality quality)
{
    static const char *const names[] = { "exact", "scaled", "modelled", "none" };
    return (size_t)quality < COUNT_OF(names) ? names[quality] : NULL;
}
