#include "translator/arch/x86_64/decode_elements.h"

#include "translator/core/arch.h"

static uint8_t vector_number(ZydisRegister name)
{
    return (uint8_t)((name - ZYDIS_REGISTER_XMM0) % 32);
}

static void split(struct instruction *instruction, struct operand *operand, struct mask mask,
                  unsigned count)
{
    instruction->mask = mask;
    operand->kind |= ACCESS_MASKED;
    operand->element_count = (uint8_t)count;
    operand->size /= (uint16_t)count;
}

static struct mask opmask_of(const ZydisDecodedInstruction *decoded, unsigned lanes)
{
    return (struct mask){ MASK_OPMASK, (uint8_t)(decoded->avx.mask.reg - ZYDIS_REGISTER_K0),
                          (uint8_t)lanes, false };
}

/* Zydis gives the size of one element. The spelling gives that of an index: vgatherqpd. */
static void note_gather(struct instruction *instruction, struct operand *operand,
                        const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                        const ZydisDecodedOperand *memory)
{
    const char *name = arch_mnemonic(decoded->mnemonic);
    while (*name && *name != 'r')
        name++;
    operand->index_size = *name && name[1] == 'q' ? 8 : 4;
    operand->index = vector_number(memory->mem.index);
    operand->kind |= ACCESS_GATHERED;
    operand->element_count =
        (uint8_t)(decoded->avx.vector_length / 8 / (operand->size == 8 ? 8 : operand->index_size));
    instruction->mask = decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX
                            ? opmask_of(decoded, operand->element_count)
                            : (struct mask){ MASK_AVX, vector_number(operands[2].reg.value),
                                             operand->element_count, false };
}

/*
 * Shuffles and the like load their whole operand whatever the mask is. Intel's manual puts them in
 * the exception classes that do not suppress faults.
 */
static bool loads_whole_operand(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_VDBPSADBW: /* Zydis 4.0 has these in other classes */
    case ZYDIS_MNEMONIC_VGF2P8AFFINEQB:
    case ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB:
    case ZYDIS_MNEMONIC_VCVTNE2PS2BF16:
        return true;
    default:
        break;
    }
    switch (decoded->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return true;
    default:
        return false;
    }
}

static void note_opmask(struct instruction *instruction, struct operand *operand,
                        const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *memory)
{
    static const uint8_t broadcast_lanes[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32, [ZYDIS_BROADCAST_MODE_1_TO_64] = 64,
        [ZYDIS_BROADCAST_MODE_2_TO_4] = 4,   [ZYDIS_BROADCAST_MODE_2_TO_8] = 8,
        [ZYDIS_BROADCAST_MODE_2_TO_16] = 16, [ZYDIS_BROADCAST_MODE_4_TO_8] = 8,
        [ZYDIS_BROADCAST_MODE_4_TO_16] = 16, [ZYDIS_BROADCAST_MODE_8_TO_16] = 16,
    };
    if (!(operand->kind & ACCESS_STORE) && loads_whole_operand(decoded))
        return;
    unsigned count = memory->element_count ? memory->element_count : 1;
    unsigned lanes = broadcast_lanes[decoded->avx.broadcast.mode];
    struct mask mask = opmask_of(decoded, lanes ? lanes : count);
    mask.packs = decoded->meta.category == ZYDIS_CATEGORY_COMPRESS ||
                 decoded->meta.category == ZYDIS_CATEGORY_EXPAND;
    split(instruction, operand, mask, count);
}

void decode_elements(struct instruction *instruction, struct operand *operand,
                     const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                     const ZydisDecodedOperand *memory)
{
    static const struct {
        ZydisMnemonic mnemonic;
        enum mask_kind kind;
        uint8_t element_size;
    } masked_moves[] = {
        { ZYDIS_MNEMONIC_MASKMOVQ, MASK_MMX, 1 },    { ZYDIS_MNEMONIC_MASKMOVDQU, MASK_SSE, 1 },
        { ZYDIS_MNEMONIC_VMASKMOVDQU, MASK_AVX, 1 }, { ZYDIS_MNEMONIC_VMASKMOVPS, MASK_AVX, 4 },
        { ZYDIS_MNEMONIC_VMASKMOVPD, MASK_AVX, 8 },  { ZYDIS_MNEMONIC_VPMASKMOVD, MASK_AVX, 4 },
        { ZYDIS_MNEMONIC_VPMASKMOVQ, MASK_AVX, 8 },
    };
    if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        note_gather(instruction, operand, decoded, operands, memory);
    } else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        if (decoded->avx.mask.reg > ZYDIS_REGISTER_K0)
            note_opmask(instruction, operand, decoded, memory);
    } else {
        for (size_t i = 0; i < COUNT_OF(masked_moves); i++) {
            if (masked_moves[i].mnemonic != decoded->mnemonic)
                continue;
            ZydisRegister name = operands[1].reg.value;
            struct mask mask = {
                .kind = (uint8_t)masked_moves[i].kind,
                .number = masked_moves[i].kind == MASK_MMX ? (uint8_t)(name - ZYDIS_REGISTER_MM0)
                                                           : vector_number(name),
                .lanes = (uint8_t)(operand->size / masked_moves[i].element_size),
            };
            split(instruction, operand, mask, mask.lanes);
        }
    }
}
