#include "plan/identify.h"

#include "base/array.h"
#include "plan/bits.h"

#include <stdio.h>
#include <string.h>

#define INTEL "GenuineIntel"

static const struct {
    const char *vendor;
    uint32_t family;
    uint32_t models; /* as bits */
    const char *model;
    const char *settings; /* NULL passes the signature on */
} processors[] = {
    { INTEL, 5, BIT32(1) | BIT32(2) | BIT32(3) | BIT32(7), "p5", "variant=p5" },
    { INTEL, 5, BIT32(4) | BIT32(8), "p5", "variant=p5mmx" },
    { INTEL, 6, BIT32(1), "p6", "variant=ppro" },
    { INTEL, 6, BIT32(3) | BIT32(5) | BIT32(6), "p6", "variant=pii" },
    { INTEL, 6, BIT32(7) | BIT32(8) | BIT32(10) | BIT32(11), "p6", "variant=piii" },
    { INTEL, 15, BIT32(0) | BIT32(1) | BIT32(2), "netburst", NULL },
    { INTEL, 15, BIT32(3) | BIT32(4) | BIT32(6), "netburst_p", NULL },
    { "AuthenticAMD", 6, 0x5de /* 1-4, 6-8 and 10 */, "k7", "" },
};

bool identify_x86(struct identity *identity, const char *vendor, uint32_t signature)
{
    /* Later processors reuse these numbers, and differ in the extended model or family. */
    if (signature >> 16)
        return false;
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (strcmp(vendor, processors[i].vendor) != 0 ||
            processors[i].family != (signature >> 8 & 0xf) ||
            !(processors[i].models & BIT32(signature >> 4 & 0xf)))
            continue;
        identity->model = processors[i].model;
        if (processors[i].settings)
            snprintf(identity->settings, sizeof identity->settings, "%s", processors[i].settings);
        else
            snprintf(identity->settings, sizeof identity->settings, "signature=%#x",
                     (unsigned)(signature & 0xfff));
        return true;
    }
    return false;
}
