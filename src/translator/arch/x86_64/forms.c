/*
 * Most instructions differ only in their registers, displacement and immediate from a few hundred
 * forms. Zydis decodes each form once, and the rest is read here, ten times as fast. The result is
 * that of `decode`, except that it may name more registers than the instruction uses.
 */
#include "translator/arch/x86_64/decode.h"
#include "translator/cache/codegen.h"

/*
 * By opcode, first those of one byte and then those behind 0F:
 *   .  no ModRM byte                     m  a ModRM byte with two operands
 *   g  ... whose register field is more of the opcode
 *   w  ... and so is all of it, where it names no memory
 *   b  a bit test: as m between registers, and else as x
 *   1 to 6  the prefixes 66, F2, F3, lock, FS, and those without effect
 *   r  REX        e  the escape 0F       x  left to Zydis each time
 */
static const char layouts[] = "mmmm..xxmmmm..xe"
                              "mmmm..xxmmmm..xx"
                              "mmmm..6xmmmm..6x"
                              "mmmm..6xmmmm..6x"
                              "rrrrrrrrrrrrrrrr"
                              "................"
                              "xxxm5x1x.m.mxxxx"
                              "................"
                              "ggxgmmmmmmmmxmxx"
                              "..........x....."
                              "xxxxxxxx..xxxxxx"
                              "................"
                              "ggx.xxggx.xx.xxx"
                              "ggggxxxxwwwwwwww"
                              "xxxxxxxx..x.xxxx"
                              "4x23..gg......gg"

                              "xxxxx.xxxxx.xgxx"
                              "mmmmmmmmwxxxxxwg"
                              "xxxxxxxxmmmmmmmm"
                              "x.xxxxxxxxxxxxxx"
                              "mmmmmmmmmmmmmmmm"
                              "mmmmmmmmmmmmmmmm"
                              "mmmmmmmmmmmmmmmm"
                              "mgggmmmxxxxxmmmm"
                              "................"
                              "mmmmmmmmmmmmmmmm"
                              "xx.bmmxxxxxbmmxm"
                              "mmxbxxmmmxgbmmmm"
                              "mmmmmmmx........"
                              "mmmmmmmmmmmmmmmm"
                              "mmmmmmmmmmmmmmmm"
                              "mmmmmmmxmmmmmmmx";
_Static_assert(sizeof layouts == 2 * 256 + 1, "a letter for each opcode");

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    REX = 0x40,
    /* The registers that a form is decoded with. No instruction uses them unasked. */
    SAMPLE_REG = 14,
    SAMPLE_RM = 15,
    MOST_PREFIXES = 6,
    SAMPLE_SIZE = 32,
};

/* An instruction up to its ModRM byte. */
struct head {
    unsigned prefixes; /* a bit for each digit of `layouts` */
    unsigned rex;
    unsigned opcode; /* an index into `layouts` */
    unsigned modrm;
    unsigned rex_at;
    unsigned size; /* without the ModRM byte */
    char layout;
};

static struct form {
    uint32_t key;
    uint8_t immediate_size;
    uint8_t memory_operand; /* the one that the ModRM byte names, or MOST_OPERANDS */
    bool is_usable;
    bool reg_is_general;
    bool rm_is_general;
    bool writes_reg;
    bool writes_rm;
    struct instruction sample;
} forms[MOST_FORMS];
static uint16_t form_count;
static uint16_t form_index[2 * MOST_FORMS];

static inline bool read_head(const uint8_t *bytes, struct head *head)
{
    unsigned at = 0;
    head->prefixes = head->rex = 0;
    for (; layouts[bytes[at]] >= '1' && layouts[bytes[at]] <= '6' && at < MOST_PREFIXES; at++)
        head->prefixes |= 1U << (layouts[bytes[at]] - '1');
    head->rex_at = at;
    if (layouts[bytes[at]] == 'r')
        head->rex = bytes[at++];
    head->opcode = bytes[at++];
    if (layouts[head->opcode] == 'e')
        head->opcode = 256U + bytes[at++];
    head->size = at;
    head->modrm = bytes[at];
    head->layout = layouts[head->opcode];
    /* Of F2 and F3, or of two segments, the order matters. */
    if ((head->prefixes & 0x06) == 0x06 || (head->prefixes & 0x30) == 0x30)
        return false;
    if (head->layout == 'b' && head->modrm >= 0xc0)
        head->layout = 'm';
    return head->layout == 'm' || head->layout == '.' || head->layout == 'g' || head->layout == 'w';
}

/* Whether its ModRM byte, if any, is the same in all instructions of the form. */
static inline bool is_fixed(const struct head *head)
{
    return head->layout == '.' || (head->layout == 'w' && head->modrm >= 0xc0);
}

/* The REX and ModRM bytes of the form's sample. */
static inline unsigned sample_rex(const struct head *head)
{
    return is_fixed(head) ? head->rex
                          : REX | (head->rex & REX_W) | REX_B | (head->layout == 'm' ? REX_R : 0);
}

static inline unsigned sample_modrm(const struct head *head)
{
    if (is_fixed(head))
        return head->layout == '.' ? 0 : head->modrm;
    return (head->modrm >= 0xc0 ? 0xc0 : 0) | (SAMPLE_RM & 7) |
           (head->layout == 'm' ? (SAMPLE_REG & 7) << 3 : head->modrm & 0x38);
}

static void learn(struct form *form, const struct head *head)
{
    static const uint8_t prefixes[] = { 0x66, 0xf2, 0xf3, 0xf0, 0x64 };
    uint8_t bytes[SAMPLE_SIZE] = { 0 };
    uint8_t *at = bytes;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (head->prefixes >> i & 1)
            *at++ = prefixes[i];
    if (sample_rex(head))
        *at++ = (uint8_t)sample_rex(head);
    if (head->opcode >= 256)
        *at++ = 0x0f;
    *at++ = (uint8_t)head->opcode;
    if (head->layout != '.')
        *at++ = (uint8_t)sample_modrm(head);

    struct instruction *sample = &form->sample;
    form->is_usable =
        decode((guest_address)bytes, sizeof bytes, sample) == DECODED && !sample->refusal;
    form->immediate_size = (uint8_t)(bytes + sample->length - at);
    form->memory_operand = MOST_OPERANDS;
    sample->form = (uint16_t)(form - forms);
    if (is_fixed(head))
        return;
    form->reg_is_general = sample->registers >> SAMPLE_REG & 1;
    form->rm_is_general = sample->registers >> SAMPLE_RM & 1;
    form->writes_reg = sample->written >> SAMPLE_REG & 1;
    form->writes_rm = sample->written >> SAMPLE_RM & 1;
    sample->registers &= (uint16_t) ~(1U << SAMPLE_REG | 1U << SAMPLE_RM);
    sample->written &= sample->registers;
    for (uint8_t i = 0; i < sample->operand_count; i++)
        if (sample->operands[i].base == SAMPLE_RM)
            form->memory_operand = i;
}

static inline const struct form *find_form(const struct head *head)
{
    uint32_t key = (head->prefixes & 0x1f) << 25 | sample_rex(head) << 17 |
                   sample_modrm(head) << 9 | head->opcode;
    size_t at = key * 0x9e3779b1U / (UINT32_MAX / COUNT_OF(form_index) + 1);
    for (; form_index[at]; at = (at + 1) % COUNT_OF(form_index))
        if (forms[form_index[at]].key == key)
            return &forms[form_index[at]];
    if (form_count + 1 == MOST_FORMS)
        return forms; /* the first is not usable */
    forms[++form_count].key = key;
    learn(&forms[form_count], head);
    /* Last, since an untranslated thread may fork at any moment, and its child keeps the forms. */
    atomic_thread_fence(memory_order_release);
    form_index[at] = form_count;
    return &forms[form_count];
}

/* Of one or four bytes. */
static inline int64_t signed_at(const uint8_t *bytes, size_t size)
{
    int32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return size == 1 ? (int8_t)value : value;
}

/* Without REX, the numbers of RSP to RDI may stand for AH to BH. */
static inline uint16_t register_bits(unsigned number, unsigned rex)
{
    return (uint16_t)(1U << number | (rex ? 0 : 1U << (number & 3)));
}

static void note_relative(struct instruction *instruction, const struct head *head)
{
    unsigned candidates = 1U << RAX | 1U << RCX | 1U << RDX | 1U << RBX | 1U << RSI | 1U << RDI;
    instruction->is_relative = true;
    instruction->modrm_at = (uint8_t)head->size;
    instruction->scratch = (uint8_t)__builtin_ctz(candidates & ~(unsigned)instruction->registers);
    instruction->registers |= (uint16_t)(1U << instruction->scratch);
    if (head->rex) {
        instruction->base_bit_at = (uint8_t)head->rex_at;
        instruction->base_bit_clear = REX_B;
    }
}

/* Returns how many bytes follow the ModRM byte, up to the immediate. */
static inline unsigned read_memory(struct instruction *instruction, const struct form *form,
                                   const struct head *head, const uint8_t *bytes)
{
    unsigned mode = head->modrm >> 6;
    unsigned base = head->modrm & 7;
    unsigned index = NO_REGISTER;
    unsigned scale_bits = 0;
    bool has_sib = base == RSP;
    if (has_sib) {
        base = *bytes & 7;
        index = (*bytes >> 3 & 7) | (head->rex & REX_X) << 2;
        index = index == RSP ? NO_REGISTER : index;
        scale_bits = index == NO_REGISTER ? 0 : *bytes >> 6;
    }
    bool has_base = mode || base != RBP;
    unsigned displacement_size = mode == 1 ? 1 : mode || !has_base ? 4 : 0;
    int64_t displacement = displacement_size ? signed_at(bytes + has_sib, displacement_size) : 0;
    base = has_base ? base | (head->rex & REX_B) << 3 : NO_REGISTER;
    instruction->registers |=
        (uint16_t)((has_base ? 1U << base : 0) | (index != NO_REGISTER ? 1U << index : 0));
    if (!has_base && !has_sib) {
        instruction->target = instruction->pc + head->size + 1 + displacement_size +
                              form->immediate_size + (uint64_t)displacement;
        displacement = (int64_t)instruction->target;
        note_relative(instruction, head);
    }
    if (form->memory_operand < MOST_OPERANDS) {
        struct operand *operand = &instruction->operands[form->memory_operand];
        operand->displacement = displacement;
        operand->base = (uint8_t)base;
        operand->index = (uint8_t)index;
        operand->scale_bits = (uint8_t)scale_bits;
    }
    return has_sib + displacement_size;
}

static inline unsigned read_operands(struct instruction *instruction, const struct form *form,
                                     const struct head *head, const uint8_t *bytes)
{
    enum {
        LEA = 0x8d
    };
    unsigned reg = (head->modrm >> 3 & 7) | (head->rex & REX_R) << 1;
    unsigned rm = (head->modrm & 7) | (head->rex & REX_B) << 3;
    if (form->reg_is_general)
        instruction->registers |= register_bits(reg, head->rex);
    instruction->written |= (uint16_t)((form->writes_reg ? register_bits(reg, head->rex) : 0) |
                                       (form->writes_rm ? register_bits(rm, head->rex) : 0));
    if (head->modrm >= 0xc0) {
        if (form->rm_is_general)
            instruction->registers |= register_bits(rm, head->rex);
        if (instruction->source != NO_REGISTER)
            instruction->source = (uint8_t)rm;
        return 0;
    }
    unsigned size = read_memory(instruction, form, head, bytes);
    if (head->opcode == LEA && instruction->is_relative && head->rex & REX_W)
        instruction->lea_result = (uint8_t)reg;
    return size;
}

/* Without vector registers the compiler would use a `rep` instruction, which is slow to start. */
static inline void copy_instruction(struct instruction *to, const struct instruction *from)
{
#pragma GCC unroll 32
    for (size_t at = 0; at < sizeof *to; at += sizeof(uint64_t))
        __builtin_memcpy((char *)to + at, (const char *)from + at, sizeof(uint64_t));
}

enum decoded arch_decode(guest_address pc, size_t available, struct instruction *instruction)
{
    /* From a copy, so that what runs is what was decoded even if the program writes to it. */
    uint8_t bytes[SAMPLE_SIZE];
    struct head head;
    if (available < sizeof bytes)
        return decode(pc, available, instruction);
    __builtin_memcpy(bytes, (const void *)pc, sizeof bytes);
    const struct form *form = read_head(bytes, &head) ? find_form(&head) : forms;
    if (!form->is_usable)
        return decode(pc, available, instruction);

    copy_instruction(instruction, &form->sample);
    instruction->pc = pc;
    __builtin_memcpy(instruction->bytes, bytes, sizeof instruction->bytes);
    unsigned size = head.size + (head.layout != '.');
    if (!is_fixed(&head))
        size += read_operands(instruction, form, &head, bytes + size);
    instruction->length = (uint8_t)(size + form->immediate_size);
    if (instruction->flow == FLOW_CONDITIONAL || instruction->flow == FLOW_JUMP ||
        instruction->flow == FLOW_CALL)
        instruction->target =
            pc + instruction->length + (uint64_t)signed_at(bytes + size, form->immediate_size);
    return instruction->length <= LONGEST_INSTRUCTION ? DECODED : UNDECODABLE;
}
