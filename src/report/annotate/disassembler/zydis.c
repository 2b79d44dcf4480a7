#include "report/annotate/disassembler/disassembler.h"

#include "base/array.h"

#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#define FUNCTIONS(F)                                                                               \
    F(ZydisDecoderInit)                                                                            \
    F(ZydisDecoderDecodeFull)                                                                      \
    F(ZydisCalcAbsoluteAddress)                                                                    \
    F(ZydisFormatterInit) F(ZydisFormatterSetProperty) F(ZydisFormatterFormatInstruction)

static struct {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
    ZydisFormatter formatters[2]; /* Intel's syntax and AT&T's */
    bool is_loaded;
} zydis;

static void prepare_formatter(ZydisFormatter *formatter, ZydisFormatterStyle style)
{
    static const ZydisFormatterProperty unwanted[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
        ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
        ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING,
    };
    zydis.ZydisFormatterInit(formatter, style);
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        zydis.ZydisFormatterSetProperty(formatter, unwanted[i], 0);
    zydis.ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
                                    ZYDIS_SIGNEDNESS_AUTO);
}

int disassembler_load(unsigned machine, struct tally_error *why)
{
    if (machine != EM_X86_64 && machine != EM_386)
        return fail(why, TALLY_E_UNSUPPORTED, "it is not x86 code; annotate it where it ran");
    if (zydis.is_loaded)
        return 0;
    char soname[32];
    snprintf(soname, sizeof soname, "libZydis.so.%u.%u", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
             ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
    void *library = dlopen(soname, RTLD_NOW);
#define FIND(name) &&(*(void **)&zydis.name = dlsym(library, #name))
    if (!(library FUNCTIONS(FIND)))
        return fail(why, TALLY_E_UNSUPPORTED, "cannot load the disassembler: %s", dlerror());
    prepare_formatter(&zydis.formatters[0], ZYDIS_FORMATTER_STYLE_INTEL);
    prepare_formatter(&zydis.formatters[1], ZYDIS_FORMATTER_STYLE_ATT);
    zydis.is_loaded = true;
    return 0;
}

static enum control_flow flow_of(const ZydisDecodedInstruction *instruction)
{
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP || instruction->mnemonic == ZYDIS_MNEMONIC_INT3)
        return FLOW_PADDING;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_UD2 || instruction->mnemonic == ZYDIS_MNEMONIC_HLT)
        return FLOW_END;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_RET:
        return FLOW_END;
    default:
        return FLOW_ONWARDS;
    }
}

/* Conditions as compilers and objdump spell them: "ja" for "jnbe". No new one is longer. */
static void respell_condition(char *text)
{
    static const char *const stems[] = { "j", "set", "cmov" };
    static const char *const spellings[][2] = {
        { "z ", "e " },   { "nz ", "ne " }, { "nb ", "ae " },
        { "nbe ", "a " }, { "nl ", "ge " }, { "nle ", "g " },
    };
    for (size_t stem = 0; stem < COUNT_OF(stems); stem++) {
        size_t length = strlen(stems[stem]);
        for (size_t i = 0; strncmp(text, stems[stem], length) == 0 && i < COUNT_OF(spellings);
             i++) {
            size_t old = strlen(spellings[i][0]), new = strlen(spellings[i][1]);
            if (strncmp(text + length, spellings[i][0], old) != 0)
                continue;
            memcpy(text + length, spellings[i][1], new);
            memmove(text + length + new, text + length + old, strlen(text + length + old) + 1);
        }
    }
}

bool disassemble(unsigned machine, bool att, const uint8_t *bytes, size_t size, uint64_t address,
                 struct disassembly *result)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    bool is_wide = machine == EM_X86_64;
    zydis.ZydisDecoderInit(&decoder,
                           is_wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                           is_wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    if (ZYAN_FAILED(zydis.ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands)))
        return false;
    *result = (struct disassembly){ .size = instruction.length, .flow = flow_of(&instruction) };
    for (size_t i = 0; i < instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        bool is_data = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        ZyanU64 named;
        if (!(is_data && (operand->mem.segment == ZYDIS_REGISTER_FS ||
                          operand->mem.segment == ZYDIS_REGISTER_GS)) &&
            ZYAN_SUCCESS(zydis.ZydisCalcAbsoluteAddress(&instruction, operand, address, &named)))
            *(is_data ? &result->data : &result->target) = named;
    }
    if (ZYAN_FAILED(zydis.ZydisFormatterFormatInstruction(
            &zydis.formatters[att], &instruction, operands, instruction.operand_count_visible,
            result->text, sizeof result->text, address, NULL)))
        return false;
    respell_condition(result->text);
    return true;
}
