#include "translator/arch/x86_64/transfer_log.h"

#include "translator/arch/x86_64/callouts.h"

static bool is_wanted(const struct builder *builder)
{
    return builder->cache->config.countdowns.logs_transfers;
}

static struct memory cursor(void)
{
    return thread_field(offsetof(struct guest_thread, transfer_cursor));
}

static struct memory field(size_t offset)
{
    return at_register(RCX, (int64_t)offset);
}

/* The log is full when the low half of its cursor is zero. */
void emit_transfer_room_check(struct builder *builder)
{
    struct code *code = &builder->code;
    if (!is_wanted(builder))
        return;
    builder_spill(builder, LOOKUP_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    emit_load(code, RCX, cursor());
    emit_zero_extend_word(code, RCX, RCX);
    uint8_t *is_full = emit_skip_if_rcx_is_zero(code);
    uint8_t *has_room = emit_skip(code, ALWAYS);
    end_skip(code, is_full);
    emit_callout(builder, ALWAYS, EXIT_LOG_FULL);
    end_skip(code, has_room);
}

/* The target is in RAX. Leaves RCX just past the record. */
static void emit_record(struct builder *builder, enum transfer_kind kind, guest_address from)
{
    struct code *code = &builder->code;
    uint32_t events = builder->cache->config.countdowns.count;
    emit_load(code, RCX, cursor());
    emit_store(code, field(offsetof(struct transfer, target)), RAX);
    emit_store(code, field(offsetof(struct transfer, stack)), RSP);
    builder_load_constant(builder, RELOCATION_ADDRESS, RAX, transfer_from(kind, from));
    emit_store(code, field(offsetof(struct transfer, from)), RAX);
    for (uint32_t i = 0; i < events; i++) {
        emit_load(code, RAX, thread_field(AT_COUNTDOWNS + i * (uint32_t)sizeof(int64_t)));
        emit_store(code, field(offsetof(struct transfer, countdowns) + i * sizeof(int64_t)), RAX);
    }
    emit_lea(code, RCX, field(transfer_size(events)));
    emit_store(code, cursor(), RCX);
    builder_set_flags(builder, MARK_CALL_PUSHED, 0);
}

void emit_direct_transfer(struct builder *builder, enum transfer_kind kind, guest_address from,
                          guest_address target)
{
    if (!is_wanted(builder))
        return;
    emit_transfer_room_check(builder);
    builder_load_constant(builder, RELOCATION_ADDRESS, RAX, target);
    emit_record(builder, kind, from);
}

void emit_indirect_transfer(struct builder *builder, enum transfer_kind kind, guest_address from)
{
    if (!is_wanted(builder))
        return;
    size_t size = transfer_size(builder->cache->config.countdowns.count);
    emit_record(builder, kind, from);
    emit_load(&builder->code, RAX, field(offsetof(struct transfer, target) - size));
}

void emit_return_transfer(struct builder *builder, guest_address from)
{
    if (!is_wanted(builder))
        return;
    emit_transfer_room_check(builder);
    emit_load(&builder->code, RAX, at_register(RSP, 0));
    emit_record(builder, TRANSFER_RETURN, from);
}
