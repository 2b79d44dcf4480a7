#include "translator/arch/x86_64/classify.h"

#include "translator/core/arch.h"

/* What a mnemonic's spelling tells. */
struct trait {
    bool known;
    bool is_scalar;    /* it works on one element, though in a vector register */
    bool is_move;      /* it only copies */
    uint8_t operation; /* its CLASS_FP_*, if it does FLOPs */
    uint8_t flops;     /* for each lane */
    uint8_t element;   /* in bits; 80 for x87 */
};

static const struct {
    char stem[8];
    uint8_t operation;
    uint8_t flops;
} operations[] = {
    { "add", CLASS_FP_ADD, 1 },        { "sub", CLASS_FP_ADD, 1 },
    { "subr", CLASS_FP_ADD, 1 },       { "addsub", CLASS_FP_ADD, 1 },
    { "hadd", CLASS_FP_ADD, 1 },       { "hsub", CLASS_FP_ADD, 1 },
    { "min", CLASS_FP_ADD, 1 },        { "max", CLASS_FP_ADD, 1 },
    { "mul", CLASS_FP_MULTIPLY, 1 },   { "div", CLASS_FP_DIVIDE, 1 },
    { "divr", CLASS_FP_DIVIDE, 1 },    { "sqrt", CLASS_FP_ROOT, 1 },
    { "dp", CLASS_FP_MULTIPLY, 2 },    { "fmadd", CLASS_FP_FUSED, 2 },
    { "fmsub", CLASS_FP_FUSED, 2 },    { "fnmadd", CLASS_FP_FUSED, 2 },
    { "fnmsub", CLASS_FP_FUSED, 2 },   { "fmaddsub", CLASS_FP_FUSED, 2 },
    { "fmsubadd", CLASS_FP_FUSED, 2 },
};

static void find_operation(struct trait *trait, const char *stem, size_t length)
{
    char padded[sizeof operations->stem] = "";
    if (length > sizeof padded)
        return;
    memcpy(padded, stem, length);
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (memcmp(padded, operations[i].stem, sizeof padded) == 0) {
            trait->operation = operations[i].operation;
            trait->flops = operations[i].flops;
        }
    }
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && !text_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes;
}

/* SSE and AVX arithmetic is spelled [v]STEM[132|213|231]{p|s}{s|d|h}, and x87's f[i]STEM[p]. */
static struct trait read_spelling(const char *name, bool is_x87)
{
    static const char *const moves[] = { "mov",  "push", "pop", "cmov", "xchg", "lods",
                                         "stos", "kmov", "fld", "fild", "fxch", NULL };
    static const char *const scalars[] = { "cvtss", "cvtsd", "cvttss", "cvttsd", NULL };
    struct trait trait = { 0 };
    name += *name == 'v';
    size_t length = strlen(name);
    trait.is_move = (has_any_prefix(name, moves) && strcmp(name, "popcnt") != 0) ||
                    !strcmp(name, "fst") || !strcmp(name, "fstp");
    if (length < 3)
        return trait;
    if (is_x87) {
        size_t skipped = name[1] == 'i' ? 2 : 1;
        find_operation(&trait, name + skipped, length - skipped - (name[length - 1] == 'p'));
        trait.element = 80;
        trait.is_scalar = true;
        return trait;
    }
    char shape = name[length - 2];
    char type = name[length - 1];
    trait.is_scalar =
        has_any_prefix(name, scalars) || !strcmp(name, "movd") || !strcmp(name, "movq");
    trait.element = type == 's' ? 32 : type == 'd' ? 64 : type == 'h' ? 16 : 0;
    if (*name == 'p' || !trait.element || (shape != 's' && shape != 'p'))
        return trait;
    trait.is_scalar = trait.is_scalar || (shape == 's' && !text_has_prefix(name, "broadcast"));
    for (length -= 2; length && name[length - 1] >= '0' && name[length - 1] <= '9';)
        length--;
    find_operation(&trait, name, length);
    return trait;
}

/* In bits: the widest vector register among the operands, or 0. */
static unsigned vector_width(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands)
{
    unsigned width = 0;
    for (size_t i = 0; i < decoded->operand_count; i++) {
        ZydisRegister name =
            operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER ? operands[i].reg.value : 0;
        unsigned own = name >= ZYDIS_REGISTER_ZMM0 && name <= ZYDIS_REGISTER_ZMM31   ? 512
                       : name >= ZYDIS_REGISTER_YMM0 && name <= ZYDIS_REGISTER_YMM31 ? 256
                       : name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_XMM31 ? 128
                                                                                     : 0;
        width = own > width ? own : width;
    }
    return width;
}

static void count_flops(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
                        struct trait trait, unsigned width)
{
    uint16_t *classes = instruction->classes.of;
    bool vector = !trait.is_scalar;
    uint8_t lanes = (uint8_t)(vector ? width / trait.element : 1);
    uint16_t flops = (uint16_t)(trait.flops * lanes);
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
        decoded->avx.mask.reg > ZYDIS_REGISTER_K0) {
        instruction->lane_flops = trait.flops;
        instruction->mask =
            (struct mask){ MASK_OPMASK, (uint8_t)(decoded->avx.mask.reg - ZYDIS_REGISTER_K0), lanes,
                           false };
    } else {
        classes[CLASS_ACTIVE_FLOPS] = flops;
    }
    classes[trait.operation] = 1;
    classes[vector ? CLASS_FP_128 + width / 256 : CLASS_FP_SCALAR] = 1;
    if (trait.element == 32) {
        classes[vector ? CLASS_SP_VECTOR_FLOPS : CLASS_SP_SCALAR_FLOPS] = flops;
        classes[CLASS_SP_VECTOR] = vector;
    } else if (trait.element == 64) {
        classes[vector ? CLASS_DP_VECTOR_FLOPS : CLASS_DP_SCALAR_FLOPS] = flops;
        classes[CLASS_DP_VECTOR] = vector;
    } else {
        classes[trait.element == 80 ? CLASS_X87_FLOPS : CLASS_HALF_FLOPS] = flops;
    }
}

static bool count_branch(uint16_t *classes, enum flow flow)
{
    classes[CLASS_CONDITIONAL] = flow == FLOW_CONDITIONAL || flow == FLOW_SHORT_CONDITIONAL;
    classes[CLASS_CALLS] = flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL;
    classes[CLASS_RETURNS] = flow == FLOW_RETURN;
    classes[CLASS_INDIRECT] = flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL;
    classes[CLASS_SYSTEM_CALLS] = flow == FLOW_SYSCALL;
    classes[CLASS_BRANCHES] = flow >= FLOW_CONDITIONAL && flow <= FLOW_RETURN;
    return classes[CLASS_BRANCHES];
}

void classify(struct instruction *instruction, const ZydisDecodedInstruction *decoded,
              const ZydisDecodedOperand *operands)
{
    static struct trait traits[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    uint16_t *classes = instruction->classes.of;
    classes[CLASS_INSTRUCTIONS] = 1;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        /* Elements are counted as the instruction runs. */
        uint16_t size = operand->kind & ACCESS_ELEMENTS ? 0 : operand->size;
        if (operand->kind & ACCESS_LOAD) {
            classes[CLASS_LOADS]++;
            classes[CLASS_LOAD_BYTES] += size;
        }
        if (operand->kind & ACCESS_STORE) {
            classes[CLASS_STORES]++;
            classes[CLASS_STORE_BYTES] += size;
        }
    }
    if (count_branch(classes, instruction->flow))
        return;

    struct trait *trait = &traits[decoded->mnemonic];
    if (!trait->known) {
        *trait = read_spelling(arch_mnemonic(decoded->mnemonic),
                               decoded->meta.category == ZYDIS_CATEGORY_X87_ALU);
        /* Last, for the child of a fork by another thread. */
        atomic_thread_fence(memory_order_release);
        trait->known = true;
    }
    unsigned width = vector_width(decoded, operands);
    if (trait->flops)
        count_flops(instruction, decoded, *trait, width);
    else if (width && !trait->is_scalar)
        classes[CLASS_SIMD_128 + width / 256] = 1;
    else
        classes[trait->is_move ? CLASS_MOVES : CLASS_OTHER] = 1;
}
