#include "report/annotate/disassembler/disassembler.h"

int disassembler_load(unsigned machine __attribute__((unused)), struct tally_error *why)
{
    return fail(why, TALLY_E_UNSUPPORTED, "tally has a disassembler only on x86-64 and arm64");
}

bool disassemble(unsigned machine, bool att, const uint8_t *bytes, size_t size, uint64_t address,
                 struct disassembly *result)
{
    (void)machine, (void)att, (void)bytes, (void)size, (void)address, (void)result;
    return false;
}
