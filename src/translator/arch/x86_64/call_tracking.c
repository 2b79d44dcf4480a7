#include "translator/arch/x86_64/call_tracking.h"

#include "translator/arch/x86_64/callouts.h"

enum {
    WORD = sizeof(guest_address),
    ENTRY = sizeof(struct open_call),
    RETURN_ADDRESS = offsetof(struct open_call, return_address),
    SLOT = offsetof(struct open_call, slot),
};

static struct memory next_entry(void)
{
    return thread_field(offsetof(struct guest_thread, calls.next));
}

/* Leaves the free entry in RAX, and RSP + `offset` less the innermost entry's slot in RCX. */
static void measure_from_innermost(struct code *code, int64_t offset)
{
    emit_load(code, RAX, next_entry());
    emit_load(code, RCX, at_register(RAX, SLOT - ENTRY));
    emit_not(code, RCX);
    emit_lea(code, RCX, at_index(RSP, RCX, 0, offset + 1));
}

static void move_next_entry(struct builder *builder, int64_t by, enum mark_flag flag)
{
    emit_lea(&builder->code, RAX, at_register(RAX, by));
    emit_store(&builder->code, next_entry(), RAX);
    builder_set_flags(builder, flag, 0);
}

static void emit_push(struct builder *builder, guest_address return_address)
{
    struct code *code = &builder->code;
    const uint8_t *start = builder->code.at;
    /* CL is zero if the new slot lies below the innermost, and CH if there is room. */
    measure_from_innermost(code, -WORD);
    emit_not(code, RCX);
    emit_swap_bytes(code, RCX);
    emit_zero_extend_byte(code, RCX, RCX);
    emit_load_ch(code, at_register(RAX, SLOT + WORD - 1));
    emit_callout_unless_rcx_is_zero(builder, EXIT_ODD_CALL)->resume = start;
    builder_load_constant(builder, RELOCATION_ADDRESS, RCX, return_address);
    emit_store(code, at_register(RAX, RETURN_ADDRESS), RCX);
    emit_lea(code, RCX, at_register(RSP, -WORD));
    emit_store(code, at_register(RAX, SLOT), RCX);
    move_next_entry(builder, ENTRY, MARK_CALL_PUSHED);
}

static void emit_pop(struct builder *builder)
{
    const uint8_t *start = builder->code.at;
    measure_from_innermost(&builder->code, 0);
    emit_callout_unless_rcx_is_zero(builder, EXIT_ODD_RETURN)->resume = start;
    move_next_entry(builder, -ENTRY, MARK_CALL_POPPED);
}

void emit_call_tracking(struct builder *builder, const struct instruction *branch)
{
    if (!is_call(branch->flow) && branch->flow != FLOW_RETURN)
        return;
    builder_spill(builder, LOOKUP_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    if (branch->flow == FLOW_RETURN)
        emit_pop(builder);
    else
        emit_push(builder, branch->pc + branch->length);
}
