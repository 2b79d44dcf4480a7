#include "plan/models.h"

#include "base/bits.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <tally/plan.h>

enum {
    P5,
    P6,
    K7,
    NETBURST,
    NETBURST_P,
    MERCED,
    ITANIUM2,
    MONTECITO
};

static const struct pmu_model models[] = {
    [P5] = { "p5", "Pentium and Pentium MMX", "p5", &classic_family, 39 },
    /* A write to a P6 counter extends the sign of bit 31. */
    [P6] = { "p6", "Pentium Pro, II and III", "p6", &classic_family, 31 },
    [K7] = { "k7", "Athlon and Duron", "k7", &classic_family, 47 },
    [NETBURST] = { "netburst", "Pentium 4, models 0 to 2", "netburst", &netburst_family, 39 },
    [NETBURST_P] = { "netburst_p", "Pentium 4, models 3, 4 and 6", "netburst", &netburst_family,
                     39 },
    [MERCED] = { "merced", "Itanium", "merced", &itanium_family, 31 },
    [ITANIUM2] = { "itanium2", "Itanium 2", "itanium2", &itanium_family, 46 },
    [MONTECITO] = { "montecito", "Itanium 2 9000 series", "montecito", &itanium_family, 46 },
};

#define INTEL "GenuineIntel"

/* The names include libpfm's, OProfile's and gcc's, without their punctuation. */
static const struct {
    int model;
    const char *variant;
    const char *names;
    /* What CPUID says. */
    const char *vendor;
    uint32_t family;
    uint32_t model_numbers; /* as bits */
} processors[] = {
    { P5, NULL, "p5,pentium,i586", "", 0, 0 },
    { P5, "p5", "", INTEL, 5, BIT32(1) | BIT32(2) | BIT32(3) | BIT32(7) },
    { P5, "p5mmx", "p5mmx,pentiummmx", INTEL, 5, BIT32(4) | BIT32(8) },
    { P6, NULL, "p6,i686", "", 0, 0 },
    { P6, "ppro", "ppro,pentiumpro", INTEL, 6, BIT32(1) },
    { P6, "pii", "pii,pentium2,pentiumii", INTEL, 6, BIT32(3) | BIT32(5) | BIT32(6) },
    { P6, "piii", "piii,pentium3,pentiumiii", INTEL, 6,
      BIT32(7) | BIT32(8) | BIT32(10) | BIT32(11) },
    { K7, NULL, "k7,amd64k7,athlon,athlonxp,athlonmp,duron", "AuthenticAMD", 6,
      0x5de /* 1-4, 6-8, 10 */ },
    { NETBURST, NULL, "netburst,pentium4,pentium4m,p4,p4ht,willamette,northwood", INTEL, 15,
      BIT32(0) | BIT32(1) | BIT32(2) },
    { NETBURST_P, NULL, "netburstp,prescott,pentium4prescott,nocona,pentiumd", INTEL, 15,
      BIT32(3) | BIT32(4) | BIT32(6) },
    { MERCED, NULL, "merced,itanium,itanium1", "ia64", 0x07, 0 },
    { ITANIUM2, NULL, "itanium2,mckinley,madison", "ia64", 0x1f, 0 },
    { MONTECITO, NULL, "montecito,montvale", "ia64", 0x20, 0 },
};

const char *tally_pmu_model(size_t index)
{
    return index < COUNT_OF(models) ? models[index].name : NULL;
}

const struct pmu_model *model_named(const char *name, const char **variant)
{
    /* OProfile puts the architecture first, as in "i386/p4-ht". */
    if (text_starts(name, "i386/") || text_starts(name, "ia64/"))
        name = strchr(name, '/') + 1;
    char bare[32] = "";
    for (size_t length = 0; *name && length + 1 < sizeof bare; name++)
        if (!strchr(" -_()", *name))
            bare[length++] = *name;
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (list_find(processors[i].names, bare) < 0)
            continue;
        if (variant)
            *variant = processors[i].variant;
        return &models[processors[i].model];
    }
    return NULL;
}

bool model_matches(const char *pattern, const char *model)
{
    const char *variant;
    const struct pmu_model *named = model_named(pattern, &variant);
    return fnmatch(pattern, model, 0) == 0 ||
           (named && !variant && strcmp(named->name, model) == 0);
}

bool identify_x86(struct processor_identity *identity, const char *vendor, uint32_t signature)
{
    /* Later processors reuse these numbers, and differ in the extended model or family. */
    if (signature >> 16)
        return false;
    for (size_t i = 0; i < COUNT_OF(processors); i++) {
        if (strcmp(vendor, processors[i].vendor) != 0 ||
            processors[i].family != (signature >> 8 & 0xf) ||
            !(processors[i].model_numbers & BIT32(signature >> 4 & 0xf)))
            continue;
        const struct pmu_model *model = &models[processors[i].model];
        *identity = (struct processor_identity){ .model = model->name };
        if (processors[i].variant)
            snprintf(identity->settings, sizeof identity->settings, "variant=%s",
                     processors[i].variant);
        if (model->family == &netburst_family)
            snprintf(identity->settings, sizeof identity->settings, "signature=%#x",
                     (unsigned)(signature & 0xfff));
        return true;
    }
    return false;
}

const char *identify_itanium(unsigned family)
{
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (strcmp(processors[i].vendor, "ia64") == 0 && processors[i].family == family)
            return models[processors[i].model].name;
    return NULL;
}
