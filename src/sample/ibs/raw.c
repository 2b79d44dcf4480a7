/* The kernel's raw samples: the capability word, then the registers, all little-endian. */
#include "base/error.h"
#include "sample/ibs/ibs.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define UP_TO(which) ((UINT32_C(2) << (which)) - 1)

uint32_t ibs_raw_registers(enum tally_ibs_kind kind, uint32_t caps)
{
    if (kind == TALLY_IBS_FETCH)
        return UP_TO(caps & IBS_CAP_FETCH_EXTENSION ? TALLY_IBS_FETCH_EXTD_CTL
                                                    : TALLY_IBS_FETCH_PHYSADDR);
    return (UP_TO(TALLY_IBS_DC_PHYSADDR) & ~UP_TO(TALLY_IBS_FETCH_EXTD_CTL)) |
           (caps & IBS_CAP_BRANCH_TARGET ? 1U << TALLY_IBS_BR_TARGET : 0) |
           (caps & IBS_CAP_DATA4 ? 1U << TALLY_IBS_DATA4 : 0);
}

size_t ibs_raw_size(uint32_t registers)
{
    return sizeof(uint32_t) + sizeof(uint64_t) * (size_t)__builtin_popcount(registers);
}

uint32_t ibs_raw_caps(const void *raw, size_t size)
{
    uint32_t caps = 0;
    if (size >= sizeof caps)
        memcpy(&caps, raw, sizeof caps);
    return le32toh(caps);
}

void ibs_unpack(const void *raw, uint32_t given, struct tally_ibs_registers *registers)
{
    const unsigned char *next = (const unsigned char *)raw + sizeof(uint32_t);
    *registers = (struct tally_ibs_registers){ .given = given };
    for (; given; given &= given - 1, next += sizeof(uint64_t)) {
        uint64_t value;
        memcpy(&value, next, sizeof value);
        registers->values[__builtin_ctz(given)] = le64toh(value);
    }
}

int ibs_check_raw(enum tally_ibs_kind kind, const void *raw, size_t size, struct tally_error *why)
{
    uint32_t caps = ibs_raw_caps(raw, size);
    size_t expected = ibs_raw_size(ibs_raw_registers(kind, caps));
    if (size < sizeof caps)
        return fail(why, TALLY_E_DAMAGED,
                    "a raw IBS %s sample is too short: %zu bytes do not hold its capability word",
                    ibs_kind_names[kind], size);
    if (size != expected)
        return fail(why, TALLY_E_DAMAGED,
                    "a raw IBS %s sample is too %s: its size is %zu bytes, and its capability word "
                    "0x%" PRIx32 " calls for %zu",
                    ibs_kind_names[kind], size < expected ? "short" : "long", size, caps, expected);
    if (!caps)
        return fail(why, TALLY_E_DAMAGED, "a raw IBS %s sample has 0 for its capability word",
                    ibs_kind_names[kind]);
    return 0;
}

int ibs_check_caps(const struct tally_ibs *ibs, uint32_t caps, struct tally_error *why)
{
    if (caps == tally_ibs_processor(ibs)->caps)
        return 0;
    return fail(why, TALLY_E_DAMAGED,
                "a raw IBS sample has the capability word 0x%" PRIx32 ", and not 0x%" PRIx32, caps,
                tally_ibs_processor(ibs)->caps);
}

int tally_ibs_decode_raw(const struct tally_ibs *ibs, enum tally_ibs_kind kind, const void *raw,
                         size_t size, struct tally_ibs_sample *sample, struct tally_error *why)
{
    kind = ibs_either_kind(kind);
    uint32_t caps = ibs_raw_caps(raw, size);
    int status = ibs_check_raw(kind, raw, size, why);
    if (status == 0)
        status = ibs_check_caps(ibs, caps, why);
    if (status < 0)
        return status;
    ibs_unpack(raw, ibs_raw_registers(kind, caps), &sample->registers);
    ibs_decode(ibs, kind, sample);
    return 0;
}

bool ibs_kernel_is_before(const char *release, unsigned major, unsigned minor)
{
    char *dot;
    unsigned long own = release ? strtoul(release, &dot, 10) : 0;
    if (!own || *dot != '.')
        return false;
    return own < major || (own == major && strtoul(dot + 1, NULL, 10) < minor);
}
