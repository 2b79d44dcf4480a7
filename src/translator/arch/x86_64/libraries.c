/* The libraries that the translator calls: which they are, and what their code needs. */
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/glue.h"
#include "translator/core/arch.h"
#include "translator/support/elf_file.h"

#include <asm/hwcap2.h>

const uint16_t elf_machine = EM_X86_64;
const char arch_decoder_path[] = ZYDIS_LIBRARY;

void arch_examine(unsigned long hwcap2)
{
    cpu_examine(hwcap2 & HWCAP2_FSGSBASE);
}

bool arch_load_decoder(long fd)
{
    return decoder_load(fd);
}

const char *arch_mnemonic(uint32_t index)
{
    return decoder_mnemonic(index);
}

void arch_call_library(void (*function)(void *), void *argument, void *stack_top)
{
    struct vector_state vectors;
    uint64_t thread_block[8] = { 0 }; /* the stack guard is read through FS */
    uint64_t program_fs = cpu_fs();
    cpu_save_vectors(&vectors);
    cpu_set_fs((uint64_t)thread_block);
    glue_call_on(function, argument, (uint64_t)stack_top);
    cpu_set_fs(program_fs);
    cpu_restore_vectors(&vectors);
}
