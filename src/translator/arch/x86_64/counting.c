#include "translator/arch/x86_64/counting.h"

void emit_count(struct builder *builder, uint16_t vector, uint8_t counted, bool flags_are_dead)
{
    struct code *code = &builder->code;
    struct memory counter = thread_field(AT_COUNTERS + vector * (uint32_t)sizeof(uint64_t));
    if (vector == EMPTY_VECTOR) {
        /* Nothing that it stands for is wanted. */
    } else if (flags_are_dead) {
        emit_increment(code, counter);
    } else {
        builder_spill(builder, REGISTER_BIT(RCX));
        builder_set_flags(builder, 0, MARK_RUN);
        emit_load(code, RCX, counter);
        emit_lea(code, RCX, at_register(RCX, 1));
        emit_store(code, counter, RCX);
    }
    builder->state.counted = counted;
    builder_mark(builder);
}
