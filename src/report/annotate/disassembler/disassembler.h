/* Machine code as text. The build takes the file beside this one that suits the processor. Its
 * library is loaded at the first use, so that no other verb pays for it. */
#ifndef TALLY_REPORT_ANNOTATE_DISASSEMBLER_DISASSEMBLER_H
#define TALLY_REPORT_ANNOTATE_DISASSEMBLER_DISASSEMBLER_H

#include "base/error.h"

enum control_flow {
    FLOW_ONWARDS,
    FLOW_PADDING, /* goes onwards too, if it is ever reached */
    FLOW_CALL,
    FLOW_BRANCH, /* on a condition */
    FLOW_JUMP,
    FLOW_END, /* a return or a trap */
};

struct disassembly {
    size_t size;
    enum control_flow flow;
    uint64_t target; /* of a direct call, branch or jump; otherwise 0 */
    uint64_t data;   /* an address in memory that it names, or 0 */
    char text[200];
};

/* `machine` is ELF's number for the instruction set. */
int disassembler_load(unsigned machine, struct tally_error *why);
/* False if the bytes do not start with an instruction. `att` chooses x86's other syntax. */
bool disassemble(unsigned machine, bool att, const uint8_t *bytes, size_t size, uint64_t address,
                 struct disassembly *result);

#endif
