#include "translator/arch/x86_64/elements.h"

#include "translator/arch/x86_64/copy.h"
#include "translator/arch/x86_64/critical_section.h"
#include "translator/arch/x86_64/emit_vector.h"

#include <cpuid.h>

/* Translated code leaves this in the thread's struct, for elements_recover. */
union note {
    struct {
        uint16_t vector;
        uint8_t kind; /* the operands' */
        uint8_t element_size : 7;
        bool is_narrow : 1;
        union {
            struct mask mask;
            uint8_t bases[MOST_OPERANDS]; /* of a `rep` instruction's operands */
        };
    };
    uint32_t halves[2];
    uint64_t word;
};
_Static_assert(sizeof(union note) == sizeof(uint64_t), "it is the thread's elements_note");

/* The count or mask that the instruction started with. */
static struct memory saved_start(void)
{
    return thread_field(offsetof(struct guest_thread, elements_start));
}

static void emit_note(struct code *code, const struct instruction *instruction, uint16_t vector)
{
    const struct operand *operands = instruction->operands;
    union note note = { .vector = vector,
                        .kind = operands->kind,
                        .element_size = operands->size & 0x7fU,
                        .is_narrow = operands->is_narrow,
                        .mask = instruction->mask };
    for (size_t i = 0; i < MOST_OPERANDS && operands->kind & ACCESS_REPEATED; i++)
        note.bases[i] = i < instruction->operand_count ? operands[i].base : NO_REGISTER;
    for (uint32_t i = 0; i < 2; i++)
        emit_store_u32(code, thread_field(offsetof(struct guest_thread, elements_note) + 4 * i),
                       note.halves[i]);
}

/* Leaves a bit for each element in memory that is used. It changes the flags. */
static void emit_element_mask(struct code *code, unsigned to, const struct instruction *instruction)
{
    struct mask mask = instruction->mask;
    const struct operand *operand = instruction->operands;
    if (mask.kind == MASK_OPMASK)
        emit_read_opmask(code, to, mask.number, mask.lanes);
    else if (mask.kind == MASK_AVX)
        emit_read_signs(code, to, mask.number, operand->size, mask.lanes);
    else
        emit_read_byte_signs(code, to, mask.number, mask.kind == MASK_MMX);
    /* A broadcast gives one element to several lanes. */
    for (unsigned half = mask.lanes / 2U; half >= operand->element_count; half /= 2) {
        emit_store(code, saved_start(), to);
        emit_shift(code, SHIFT_RIGHT, to, half);
        emit_arithmetic_memory(code, OPERAND_64 | OR, to, saved_start());
    }
    if (operand->element_count < 64) {
        emit_shift(code, SHIFT_LEFT, to, 64U - operand->element_count);
        emit_shift(code, SHIFT_RIGHT, to, 64U - operand->element_count);
    }
    if (mask.packs)
        emit_pack_bits(code, to);
}

/* Copies the instruction, and leaves MARK_ELEMENTS set from where it may have used an element. */
static void emit_noted_copy(struct builder *builder, size_t index)
{
    const struct instruction *instruction = &builder->path->instructions[index];
    emit_note(&builder->code, instruction, builder->path->points[index].element_vector);
    if (!(instruction->operands->kind & ACCESS_MASKED))
        builder_set_flags(builder, MARK_ELEMENTS, 0);
    if (builder->path->points[index].is_restartable)
        emit_restartable_copy(builder, index);
    else
        emit_copy(builder, instruction);
    builder_set_flags(builder, MARK_ELEMENTS, MARK_RUN);
}

void emit_counted_elements(struct builder *builder, size_t index)
{
    const struct instruction *instruction = &builder->path->instructions[index];
    uint16_t vector = builder->path->points[index].element_vector;
    struct code *code = &builder->code;
    bool repeats = instruction->operands->kind & ACCESS_REPEATED;
    builder_set_flags(builder, 0, MARK_RUN);
    if (repeats) {
        builder_restore(builder, REGISTER_BIT(RCX));
        emit_store(code, saved_start(), RCX);
    } else {
        builder_spill(builder, REGISTER_BIT(RDX));
        builder_save_flags(builder);
        emit_element_mask(code, RDX, instruction);
        emit_count_bits(code, RDX);
        emit_store(code, saved_start(), RDX);
        builder_restore_flags(builder);
    }
    emit_noted_copy(builder, index);
    builder_spill(builder, REGISTER_BIT(RDX));
    builder_save_flags(builder);
    emit_load(code, RDX, saved_start());
    if (repeats)
        emit_arithmetic(code, (instruction->operands->is_narrow ? 0 : OPERAND_64) | SUBTRACT, RDX,
                        RCX);
    emit_add_to(code, thread_field(AT_COUNTERS + vector * (uint32_t)sizeof(uint64_t)), RDX);
    builder_set_flags(builder, 0, MARK_ELEMENTS);
    builder_restore_flags(builder);
}

static struct memory record_word(const struct builder *builder, size_t word)
{
    return at_register(builder->cursor, (int64_t)(word * sizeof(uint64_t)));
}

/* Each operand has two words, after the one that names the block. This fills in one of each. */
static void log_addresses(struct builder *builder, const struct instruction *instruction,
                          size_t which)
{
    for (size_t i = 0; i < instruction->operand_count; i++) {
        struct operand start = instruction->operands[i];
        if (start.kind & ACCESS_GATHERED) {
            start.index = NO_REGISTER;
            start.scale_bits = 0;
        }
        emit_address(&builder->code, builder->address, &start);
        emit_store(&builder->code, record_word(builder, 1 + 2 * i + which), builder->address);
    }
}

void emit_logged_elements(struct builder *builder)
{
    const struct instruction *instruction = builder->path->instructions;
    struct code *code = &builder->code;
    const struct operand *operand = instruction->operands;
    builder_restore(builder, instruction->registers);
    builder_spill(builder, REGISTER_BIT(builder->address));
    builder_set_flags(builder, 0, MARK_RUN);
    log_addresses(builder, instruction, 0);
    if (!(operand->kind & ACCESS_REPEATED)) {
        builder_save_flags(builder);
        emit_element_mask(code, builder->address, instruction);
        emit_store(code, record_word(builder, 2), builder->address);
        builder_restore_flags(builder);
    }
    builder->fragment->record_size += (uint16_t)(2 * sizeof(uint64_t) * instruction->operand_count);
    if (operand->kind & ACCESS_GATHERED) {
        size_t size = (size_t)operand->element_count * operand->index_size;
        size = size < 16 ? 16 : size;
        emit_store_vector(code, record_word(builder, 3), operand->index, size);
        builder->fragment->record_size += (uint16_t)size;
    }
    emit_noted_copy(builder, 0);
    if (operand->kind & ACCESS_REPEATED)
        log_addresses(builder, instruction, 1);
    builder_set_flags(builder, 0, MARK_ELEMENTS);
}

/* A part of the state that the kernel has saved with XSAVE, or NULL if it is all zeros. */
static const uint8_t *saved_component(const mcontext_t *context, unsigned component)
{
    enum {
        HEADER = 512,
        XSAVE_LEAF = 0xd
    };
    const uint8_t *state = (const uint8_t *)context->fpregs;
    if (!(state[HEADER] >> component & 1))
        return NULL;
    unsigned offset = offsetof(struct _libc_fpstate, _xmm);
    unsigned unused[3];
    if (component > 1)
        __cpuid_count(XSAVE_LEAF, component, unused[0], offset, unused[1], unused[2]);
    return state + offset;
}

/* A gather or a scatter clears each lane's mask as it completes that lane. */
static uint64_t lanes_left(const mcontext_t *context, union note note)
{
    enum {
        LOWER_HALVES = 1,
        UPPER_HALVES = 2,
        OPMASKS = 5,
        HALF = 16
    };
    if (note.kind & ACCESS_MASKED)
        return 0;
    if (note.mask.kind == MASK_OPMASK) {
        const uint64_t *opmasks = (const uint64_t *)saved_component(context, OPMASKS);
        return opmasks ? opmasks[note.mask.number] & ((1U << note.mask.lanes) - 1) : 0;
    }
    const uint8_t *halves[] = { saved_component(context, LOWER_HALVES),
                                saved_component(context, UPPER_HALVES) };
    uint64_t left = 0;
    for (size_t lane = 0; lane < note.mask.lanes; lane++) {
        size_t sign = (lane + 1) * note.element_size - 1;
        if (halves[sign / HALF])
            left |=
                (uint64_t)(halves[sign / HALF][(size_t)note.mask.number * HALF + sign % HALF] >> 7)
                << lane;
    }
    return left;
}

void elements_recover(struct guest_thread *thread, const mcontext_t *context,
                      const uint64_t *registers)
{
    union note note = { .word = thread->elements_note };
    uint64_t width = note.is_narrow ? UINT32_MAX : UINT64_MAX;
    uint64_t *record = thread->cursor;
    if (thread->cache->is_logged && note.kind & ACCESS_REPEATED) {
        for (size_t i = 0; i < MOST_OPERANDS && note.bases[i] != NO_REGISTER; i++)
            record[2 + 2 * i] = registers[note.bases[i]] & width;
    } else if (thread->cache->is_logged) {
        record[2] &= ~lanes_left(context, note);
    } else if (note.kind & ACCESS_REPEATED) {
        thread_counters(thread)[note.vector] += (thread->elements_start - registers[RCX]) & width;
    } else {
        thread_counters(thread)[note.vector] += thread->elements_start;
        for (uint64_t left = lanes_left(context, note); left; left &= left - 1)
            thread_counters(thread)[note.vector]--;
    }
}
