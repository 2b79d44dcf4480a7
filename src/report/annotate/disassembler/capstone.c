#include "report/annotate/disassembler/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#define FUNCTIONS(F) F(cs_open) F(cs_malloc) F(cs_disasm_iter)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
    csh handle;
    cs_insn *instruction;
} capstone;

int disassembler_load(unsigned machine, struct tally_error *why)
{
    if (machine != EM_AARCH64)
        return fail(why, TALLY_E_UNSUPPORTED, "it is not arm64 code; annotate it where it ran");
    if (capstone.instruction)
        return 0;
    char soname[32];
    snprintf(soname, sizeof soname, "libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(soname, RTLD_NOW);
#define FIND(name) &&(*(void **)&capstone.name = dlsym(library, #name))
    if (!(library FUNCTIONS(FIND)))
        return fail(why, TALLY_E_UNSUPPORTED, "cannot load the disassembler: %s", dlerror());
    if (capstone.cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &capstone.handle) != CS_ERR_OK ||
        !(capstone.instruction = capstone.cs_malloc(capstone.handle)))
        return fail(why, TALLY_E_UNSUPPORTED, "%s cannot disassemble arm64", soname);
    return 0;
}

/* Capstone 4 does not know the forms with pointer authentication, so these go by their bits. */
static const struct {
    uint32_t mask;
    uint32_t bits;
    enum control_flow flow;
    unsigned distance_at; /* the field that holds the distance to the target, in words */
    unsigned distance_width;
} transfers[] = {
    { 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },   /* b */
    { 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },   /* bl */
    { 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 }, /* b.cond */
    { 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 }, /* cbz, cbnz */
    { 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 }, /* tbz, tbnz */
    { 0xfee00000, 0xd6000000, FLOW_JUMP, 0, 0 },    /* br */
    { 0xfee00000, 0xd6200000, FLOW_CALL, 0, 0 },    /* blr */
    { 0xfee00000, 0xd6400000, FLOW_END, 0, 0 },     /* ret */
    { 0xffe00000, 0xd4200000, FLOW_END, 0, 0 },     /* brk */
    { 0xffffffff, 0xd503201f, FLOW_PADDING, 0, 0 }, /* nop */
};

bool disassemble(unsigned machine __attribute__((unused)), bool att __attribute__((unused)),
                 const uint8_t *bytes, size_t size, uint64_t address, struct disassembly *result)
{
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, bytes, sizeof word);
    *result = (struct disassembly){ .size = sizeof word };
    for (size_t i = 0; i < sizeof transfers / sizeof *transfers; i++) {
        unsigned width = transfers[i].distance_width;
        if ((word & transfers[i].mask) != transfers[i].bits)
            continue;
        result->flow = transfers[i].flow;
        uint64_t top = (uint64_t)word >> transfers[i].distance_at << (width ? 64 - width : 0);
        result->target = width ? address + (uint64_t)((int64_t)top >> (62 - width)) : 0;
    }
    cs_insn *decoded = capstone.instruction;
    if (capstone.cs_disasm_iter(capstone.handle, &bytes, &size, &address, decoded))
        snprintf(result->text, sizeof result->text, "%s%s%s", decoded->mnemonic,
                 *decoded->op_str ? " " : "", decoded->op_str);
    else
        snprintf(result->text, sizeof result->text, ".inst 0x%08x", word);
    return true;
}
