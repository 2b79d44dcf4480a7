#include "backend/soft/machine.h"

#include "base/words.h"

#include <string.h>

enum {
    LINE_BITS = 6,
    PAGE_BITS = 12,
};

static const struct soft_geometry geometry[CACHE_COUNT] = {
    [CACHE_L1I] = { VIRTUAL_L1_SETS, VIRTUAL_L1_WAYS, LINE_BITS },
    [CACHE_L1D] = { VIRTUAL_L1_SETS, VIRTUAL_L1_WAYS, LINE_BITS },
    [CACHE_L2] = { VIRTUAL_L2_SETS, VIRTUAL_L2_WAYS, LINE_BITS },
    [CACHE_LLC] = { VIRTUAL_L3_SETS, VIRTUAL_L3_WAYS, LINE_BITS },
    [CACHE_ITLB] = { 128, 8, PAGE_BITS },
    [CACHE_DTLB] = { 256, 8, PAGE_BITS },
};

#ifdef __x86_64__
#include <cpuid.h>
#include <pthread.h>

static struct words missing_features;

static void examine_host(void)
{
    enum {
        BASIC,
        STRUCTURED,
        EXTENDED
    };
    static const struct {
        const char *name;
        unsigned leaf;
        unsigned bits;
    } features[] = {
        { "SSE4", BASIC, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 },
        { "POPCNT", BASIC, bit_POPCNT },
        { "CMPXCHG16B", BASIC, bit_CMPXCHG16B },
        { "AVX", BASIC, bit_AVX | bit_OSXSAVE },
        { "AVX2", STRUCTURED, bit_AVX2 },
        { "FMA", BASIC, bit_FMA },
        { "F16C", BASIC, bit_F16C },
        { "MOVBE", BASIC, bit_MOVBE },
        { "BMI", STRUCTURED, bit_BMI | bit_BMI2 },
        { "LZCNT", EXTENDED, bit_LZCNT | bit_LAHF_LM },
    };
    unsigned bits[3] = { 0 };
    unsigned other;
    __get_cpuid(1, &other, &other, &bits[BASIC], &other);
    __get_cpuid_count(7, 0, &other, &bits[STRUCTURED], &other, &other);
    __get_cpuid(0x80000001, &other, &other, &bits[EXTENDED], &other);
    const unsigned vector_state = 6;
    unsigned enabled = 0;
    if (bits[BASIC] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(enabled), "=d"(other) : "c"(0));
    if ((enabled & vector_state) != vector_state)
        bits[BASIC] &= ~(unsigned)bit_AVX;
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if ((bits[features[i].leaf] & features[i].bits) != features[i].bits)
            words_format(&missing_features, "%s%s", missing_features.length ? ", " : "",
                         features[i].name);
}

/* NULL if the host has them all. */
static const char *lacking_features(void)
{
    /* Once, since a hypervisor takes long over each question. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, examine_host);
    return missing_features.length ? missing_features.text : NULL;
}

bool soft_machine_is_virtual(void)
{
    unsigned name[4] = { 0 };
    __get_cpuid(0x80000002, &name[0], &name[1], &name[2], &name[3]);
    return memcmp(name, VIRTUAL_PROCESSOR_NAME, sizeof name) == 0;
}
#else
static const char *lacking_features(void)
{
    return "x86-64";
}

bool soft_machine_is_virtual(void)
{
    return false;
}
#endif

int soft_machine_configure(struct soft_config *config, struct tally_error *why)
{
    if (!config->repeatable)
        return config->clock_rate ? fail(why, TALLY_E_INVALID, "clock-rate is for repeatable runs")
                                  : 0;
    if (config->has_random_layout)
        return fail(why, TALLY_E_INVALID, "a repeatable run cannot have aslr=1");
    if (lacking_features())
        return fail(why, TALLY_E_UNSUPPORTED,
                    "a repeatable run needs an x86-64-v3 processor (Haswell, Zen or later), and "
                    "this one lacks %s",
                    lacking_features());
    config->clock_rate = config->clock_rate ? config->clock_rate : 1;
    for (size_t i = 0; i < CACHE_COUNT; i++)
        if (!config->geometry[i].sets)
            config->geometry[i] = geometry[i];
    return 0;
}
