#include "translator/arch/x86_64/cpu.h"

#include <asm/prctl.h>
#include <cpuid.h>

enum {
    SAVED_COMPONENTS = 0xe7,
    XSAVE_HEADER = 512,
    FIRST_ZEN_FAMILY = 0x17,
};

static bool direct_bases;
static bool has_xsave;
static bool has_crc32;
static bool has_fast_loop;

void cpu_examine(bool has_fsgsbase)
{
    unsigned a;
    unsigned b;
    unsigned c;
    unsigned d;
    __cpuid(1, a, b, c, d);
    has_xsave = c & bit_OSXSAVE;
    has_crc32 = c & bit_SSE4_2;
    has_fast_loop = (a >> 8 & 0xf) + (a >> 20 & 0xff) >= FIRST_ZEN_FAMILY;
    direct_bases = has_fsgsbase;
}

bool cpu_has_crc32(void)
{
    return has_crc32;
}

bool cpu_has_fast_loop(void)
{
    return has_fast_loop;
}

uint64_t cpu_fs(void)
{
    uint64_t base = 0;
    if (direct_bases)
        __asm__ volatile("rdfsbase %0" : "=r"(base));
    else
        SYS(SYS_arch_prctl, ARCH_GET_FS, &base);
    return base;
}

uint64_t cpu_gs(void)
{
    uint64_t base = 0;
    if (direct_bases)
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    else
        SYS(SYS_arch_prctl, ARCH_GET_GS, &base);
    return base;
}

void cpu_set_fs(uint64_t base)
{
    if (direct_bases)
        __asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
    else
        SYS(SYS_arch_prctl, ARCH_SET_FS, base);
}

void cpu_set_gs(uint64_t base)
{
    if (direct_bases)
        __asm__ volatile("wrgsbase %0" : : "r"(base) : "memory");
    else
        SYS(SYS_arch_prctl, ARCH_SET_GS, base);
}

bool cpu_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* does nothing without one */
    return pointer;
}

void cpu_save_vectors(struct vector_state *state)
{
    memset(state->bytes + XSAVE_HEADER, 0, 64);
    if (has_xsave)
        __asm__ volatile("xsave64 %0" : "+m"(*state) : "a"(SAVED_COMPONENTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 %0" : "+m"(*state) : : "memory");
}

void cpu_restore_vectors(const struct vector_state *state)
{
    if (has_xsave)
        __asm__ volatile("xrstor64 %0" : : "m"(*state), "a"(SAVED_COMPONENTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(*state) : "memory");
}
