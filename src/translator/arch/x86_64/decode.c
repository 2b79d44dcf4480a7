#include "translator/arch/x86_64/decode.h"

#include "translator/arch/x86_64/classify.h"
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/decode_elements.h"
#include "translator/cache/codegen.h"
#include "translator/support/elf_file.h"

_Static_assert(ZYDIS_MNEMONIC_MAX_VALUE < 64 * SOFT_MNEMONIC_WORDS, "a bit for each mnemonic");

/* All of it is used under the process's lock. */
static struct {
    __typeof__(&ZydisDecoderDecodeFull) decode;
    __typeof__(&ZydisDecoderInit) init;
    __typeof__(&ZydisMnemonicGetString) mnemonic;
    ZydisDecoder decoder;
    uint64_t thread_block[8];
    bool is_entered;
    uint64_t program_fs;
    struct vector_state vectors;
} zydis;

static void unexpected_call(void)
{
    __builtin_trap();
}

static uint64_t import(const char *name)
{
    if (!strcmp(name, "memcpy") || !strcmp(name, "__memcpy_chk"))
        return (uint64_t)memcpy;
    if (!strcmp(name, "memset") || !strcmp(name, "__memset_chk"))
        return (uint64_t)memset;
    return (uint64_t)(!strcmp(name, "strlen") ? (void (*)(void))strlen : unexpected_call);
}

static void decoder_enter(void)
{
    if (zydis.is_entered)
        return;
    zydis.is_entered = true;
    cpu_save_vectors(&zydis.vectors);
    zydis.program_fs = cpu_fs();
    cpu_set_fs((uint64_t)zydis.thread_block); /* for the stack guard */
}

void arch_end_decoding(void)
{
    if (!zydis.is_entered)
        return;
    zydis.is_entered = false;
    cpu_set_fs(zydis.program_fs);
    cpu_restore_vectors(&zydis.vectors);
}

void arch_forget_decoding(void)
{
    zydis.is_entered = false;
}

bool decoder_load(long fd)
{
    if (zydis.decode)
        return true;
    struct elf_file file;
    uint64_t decode_full = 0;
    if (elf_read(&file, fd) && elf_segment(&file, PT_DYNAMIC) && elf_map(&file)) {
        elf_relocate(file.bias, (Elf64_Dyn *)(file.bias + elf_segment(&file, PT_DYNAMIC)->p_vaddr),
                     import);
        zydis.init = (__typeof__(zydis.init))elf_find_export(&file, "ZydisDecoderInit");
        zydis.mnemonic =
            (__typeof__(zydis.mnemonic))elf_find_export(&file, "ZydisMnemonicGetString");
        decode_full = elf_find_export(&file, "ZydisDecoderDecodeFull");
    }
    if (!zydis.init || !zydis.mnemonic || !decode_full)
        return false;
    decoder_enter();
    zydis.init(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    arch_end_decoding();
    zydis.decode = (__typeof__(zydis.decode))decode_full;
    return true;
}

const char *decoder_mnemonic(uint32_t index)
{
    return index <= ZYDIS_MNEMONIC_MAX_VALUE ? zydis.mnemonic((ZydisMnemonic)index) : NULL;
}

/* The number of the general register that this is, or is part of. */
static uint8_t general(ZydisRegister name)
{
    if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    if (name >= ZYDIS_REGISTER_AX)
        return (uint8_t)((name - ZYDIS_REGISTER_AX) % 16);
    return (uint8_t)(name - (name >= ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AH : ZYDIS_REGISTER_AL));
}

static uint8_t use(struct instruction *instruction, ZydisRegister name)
{
    uint8_t number = general(name);
    if (number != NO_REGISTER)
        instruction->registers |= (uint16_t)(1U << number);
    return number;
}

static bool touches_memory(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *memory)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_MPX:
        return false;
    default:
        return decoded->mnemonic != ZYDIS_MNEMONIC_CLFLUSH &&
               (memory->mem.type == ZYDIS_MEMOP_TYPE_MEM ||
                memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB);
    }
}

static void note_offset(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operands)
{
    if (decoded->mnemonic == ZYDIS_MNEMONIC_XLAT) {
        instruction->offset = OFFSET_AL;
    } else if ((decoded->mnemonic == ZYDIS_MNEMONIC_BT || decoded->mnemonic == ZYDIS_MNEMONIC_BTC ||
                decoded->mnemonic == ZYDIS_MNEMONIC_BTR ||
                decoded->mnemonic == ZYDIS_MNEMONIC_BTS) &&
               operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        instruction->offset = OFFSET_BITS;
        instruction->source = general(operands[1].reg.value);
    }
}

/* Processors take either prefix for `rep`, also where Zydis does not. */
static bool repeats(const ZydisDecodedInstruction *decoded)
{
    for (size_t i = 0; i < decoded->raw.prefix_count; i++)
        if (decoded->raw.prefixes[i].value == 0xf2 || decoded->raw.prefixes[i].value == 0xf3)
            return decoded->meta.category == ZYDIS_CATEGORY_STRINGOP;
    return false;
}

static void note_memory(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operands, const ZydisDecodedOperand *memory)
{
    struct operand operand = {
        .displacement = memory->mem.disp.value,
        .base = use(instruction, memory->mem.base),
        .index = use(instruction, memory->mem.index),
        .scale_bits = (uint8_t)(memory->mem.scale ? __builtin_ctz(memory->mem.scale) : 0),
        .is_narrow = decoded->address_width == 32,
        .size = memory->size >= 8 ? memory->size / 8 : 1,
    };
    if (memory->mem.base == ZYDIS_REGISTER_RIP || memory->mem.base == ZYDIS_REGISTER_EIP) {
        instruction->is_relative = true;
        instruction->target = instruction->pc + decoded->length + (uint64_t)operand.displacement;
        operand.displacement = (int64_t)instruction->target;
        if (operand.is_narrow)
            instruction->refusal = SOFT_UNKNOWN_INSTRUCTION;
    }
    if (!touches_memory(decoded, memory))
        return;
    bool uses_gs = memory->mem.segment == ZYDIS_REGISTER_GS;
    if (uses_gs && memory->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
        memory->mem.type == ZYDIS_MEMOP_TYPE_MEM)
        instruction->gs_use = GS_OPERAND;
    else if (uses_gs)
        instruction->refusal = SOFT_USES_GS;
    operand.kind =
        (uint8_t)((memory->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_LOAD : 0) |
                  (memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_STORE : 0) |
                  (memory->mem.segment == ZYDIS_REGISTER_FS ? ACCESS_FS : 0) |
                  (uses_gs ? ACCESS_GS : 0));
    if (repeats(decoded))
        operand.kind |= ACCESS_REPEATED;
    decode_elements(instruction, &operand, decoded, operands, memory);
    note_offset(instruction, decoded, operands);
    /* A string instruction advances its pointers, as a push does. */
    if (memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand.base != NO_REGISTER)
        instruction->written |= (uint16_t)(1U << operand.base);
    if (memory->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand.base == RSP) {
        operand.is_narrow = false;
        operand.displacement = operand.kind & ACCESS_STORE ? -operand.size : 0;
    }
    if (instruction->operand_count < MOST_OPERANDS)
        instruction->operands[instruction->operand_count++] = operand;
}

static void note_relative(struct instruction *instruction, const ZydisDecodedInstruction *decoded)
{
    static const uint8_t candidates[] = { RSI, RDI, RBX, RDX, RCX, RAX };
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (!(instruction->registers >> candidates[i] & 1))
            instruction->scratch = candidates[i];
    instruction->registers |= (uint16_t)(1U << instruction->scratch);
    instruction->modrm_at = decoded->raw.modrm.offset;

    uint8_t prefix = decoded->raw.vex.offset;
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        prefix = decoded->raw.evex.offset;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        prefix = decoded->raw.xop.offset;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_REX) {
        instruction->base_bit_at = decoded->raw.rex.offset;
        instruction->base_bit_clear = 0x01;
    } else if (decoded->encoding >= ZYDIS_INSTRUCTION_ENCODING_XOP &&
               instruction->bytes[prefix] != 0xc5) {
        instruction->base_bit_at = prefix + 1;
        instruction->base_bit_set = 0x20; /* these prefixes hold it inverted */
    }
}

static void note_branch(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *first)
{
    ZydisInstructionCategory category = decoded->meta.category;
    bool direct = first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    /* With an operand-size prefix, Intel and AMD disagree on what a branch does. */
    bool narrowed = decoded->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !decoded->raw.rex.W;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_NONE || narrowed)
        instruction->refusal = SOFT_FAR_TRANSFER;
    if (category == ZYDIS_CATEGORY_RET) {
        instruction->flow = FLOW_RETURN;
        instruction->target = direct ? first->imm.value.u : 0;
        return;
    }
    if (direct)
        instruction->target = instruction->pc + decoded->length + first->imm.value.u;
    else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER)
        instruction->source = general(first->reg.value);
    instruction->condition = decoded->opcode & 0xf;
    if (category == ZYDIS_CATEGORY_COND_BR)
        instruction->flow = decoded->opcode >= 0xe0 ? FLOW_SHORT_CONDITIONAL : FLOW_CONDITIONAL;
    else if (category == ZYDIS_CATEGORY_CALL)
        instruction->flow = direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    else
        instruction->flow = direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
}

static void note_mnemonic(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *first)
{
    ZydisInstructionCategory category = decoded->meta.category;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        instruction->keeps_carry = true;
        /* fall through */
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_COMISS:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_UCOMISS:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VCOMISS:
    case ZYDIS_MNEMONIC_VUCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISS:
    case ZYDIS_MNEMONIC_PTEST:
    case ZYDIS_MNEMONIC_VPTEST:
        instruction->kills_flags = true;
        break;
    case ZYDIS_MNEMONIC_LEA:
        if (instruction->is_relative && decoded->operand_width == 64)
            instruction->lea_result = general(first->reg.value);
        break;
    case ZYDIS_MNEMONIC_PUSH:
        instruction->stack_change = (int8_t) - (decoded->operand_width / 8);
        break;
    case ZYDIS_MNEMONIC_POP:
        if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && general(first->reg.value) != RSP)
            instruction->stack_change = (int8_t)(decoded->operand_width / 8);
        break;
    case ZYDIS_MNEMONIC_SYSCALL:
        instruction->flow = FLOW_SYSCALL;
        break;
    case ZYDIS_MNEMONIC_INT3:
        instruction->is_breakpoint = true;
        /* fall through */
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        instruction->flow = FLOW_TRAP;
        break;
    case ZYDIS_MNEMONIC_INT:
        instruction->flow = FLOW_TRAP;
        if (first->imm.value.u == 0x80)
            instruction->refusal = SOFT_FAR_TRANSFER;
        break;
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_ENCLU:
        instruction->refusal = SOFT_FAR_TRANSFER;
        break;
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        instruction->gs_use =
            (uint8_t)((decoded->mnemonic == ZYDIS_MNEMONIC_RDGSBASE ? GS_READ_BASE
                                                                    : GS_WRITE_BASE) +
                      (decoded->operand_width == 32));
        instruction->source = general(first->reg.value);
        break;
    case ZYDIS_MNEMONIC_XBEGIN:
        instruction->refusal = SOFT_TRANSACTION;
        break;
    case ZYDIS_MNEMONIC_XABORT: /* outside a transaction, neither of these branches */
    case ZYDIS_MNEMONIC_XEND:
        break;
    default:
        if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR ||
            category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET)
            note_branch(instruction, decoded, first);
    }
}

enum decoded decode(uint64_t pc, size_t available, struct instruction *instruction)
{
    /* From a copy, so that what runs is what was decoded even if the program writes to it. */
    uint8_t bytes[sizeof instruction->bytes] = { 0 };
    if (available >= sizeof bytes)
        __builtin_memcpy(bytes, (const void *)pc, sizeof bytes);
    else
        memcpy(bytes, (const void *)pc, available);
    available = available < LONGEST_INSTRUCTION ? available : LONGEST_INSTRUCTION;
    *instruction =
        (struct instruction){ .pc = pc, .source = NO_REGISTER, .lea_result = NO_REGISTER };
    __builtin_memcpy(instruction->bytes, bytes, sizeof bytes);
    decoder_enter();
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZyanStatus status =
        zydis.decode(&zydis.decoder, instruction->bytes, available, &decoded, operands);
    if (!ZYAN_SUCCESS(status))
        return status == ZYDIS_STATUS_NO_MORE_DATA ? CUT_SHORT : UNDECODABLE;

    instruction->length = decoded.length;
    instruction->reads_flags = decoded.cpu_flags && decoded.cpu_flags->tested;
    instruction->mnemonic = (uint16_t)decoded.mnemonic;
    for (const ZydisDecodedOperand *at = operands; at < operands + decoded.operand_count; at++) {
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(instruction, &decoded, operands, at);
        if (at->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        uint8_t number = use(instruction, at->reg.value);
        if (number != NO_REGISTER && at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            instruction->written |= (uint16_t)(1U << number);
        if (at->reg.value == ZYDIS_REGISTER_GS && at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            instruction->refusal = SOFT_USES_GS;
    }
    note_mnemonic(instruction, &decoded, operands);
    if (instruction->is_relative || instruction->gs_use)
        note_relative(instruction, &decoded);
    classify(instruction, &decoded, operands);
    return DECODED;
}

bool decode_32_bit(const uint8_t bytes[LONGEST_INSTRUCTION], struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    decoder_enter();
    zydis.init(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    if (!ZYAN_SUCCESS(zydis.decode(&decoder, bytes, LONGEST_INSTRUCTION, &decoded, operands)))
        return false;
    *instruction = (struct instruction){ .length = decoded.length };
    for (const ZydisDecodedOperand *at = operands; at < operands + decoded.operand_count; at++)
        if (at->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(instruction, &decoded, operands, at);
    note_mnemonic(instruction, &decoded, operands);
    if (decoded.mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
        (decoded.mnemonic == ZYDIS_MNEMONIC_INT && operands->imm.value.u == 0x80))
        instruction->flow = FLOW_SYSCALL;
    classify(instruction, &decoded, operands);
    return true;
}
