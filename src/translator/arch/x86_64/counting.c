#include "translator/arch/x86_64/counting.h"

#include "translator/arch/x86_64/detours.h"
#include "translator/cache/count_plan.h"

static void increment_through_rcx(struct builder *builder, struct memory counter)
{
    builder_spill(builder, REGISTER_BIT(RCX));
    builder_set_flags(builder, 0, MARK_RUN);
    emit_load(&builder->code, RCX, counter);
    builder_relocate_last(builder, RELOCATION_COUNTER);
    emit_lea(&builder->code, RCX, at_register(RCX, 1));
    emit_store(&builder->code, counter, RCX);
    builder_relocate_last(builder, RELOCATION_COUNTER);
}

static void emit_subtraction(struct builder *builder, uint32_t index, int64_t weight,
                             uint8_t stretch_end)
{
    struct memory countdown = thread_field(AT_COUNTDOWNS + index * (uint32_t)sizeof(int64_t));
    emit_subtract_constant(&builder->code, countdown, (int32_t)weight);
    builder->state.flags &= (uint16_t) ~(MARK_SUBTRACTED | MARK_RUN);
    builder_set_flags(builder, (index + 1) * MARK_ONE_SUBTRACTED, 0);
    struct detour_tail *tail = emit_detour(builder, CONDITION_LESS, EXIT_EXPIRED);
    tail->exit.detour.stretch_end = stretch_end;
    tail->exit.detour.countdown = (uint8_t)index;
}

void emit_count(struct builder *builder, uint16_t vector, uint8_t counted, bool flags_are_dead)
{
    const struct soft_countdowns *countdowns = &builder->cache->config.countdowns;
    bool saves_flags = false;
    for (uint32_t i = 0; i < countdowns->count; i++) {
        int64_t weight = countdown_weight(&countdowns->items[i], &process.vectors->items[vector]);
        if (!weight)
            continue;
        if (!flags_are_dead && !saves_flags)
            builder_save_flags(builder);
        saves_flags = !flags_are_dead;
        emit_subtraction(builder, i, weight, counted);
    }
    struct memory counter = thread_field(AT_COUNTERS + vector * (uint32_t)sizeof(uint64_t));
    if (vector == EMPTY_VECTOR) {
        /* Nothing that it stands for is wanted. */
    } else if (flags_are_dead || saves_flags) {
        emit_increment(&builder->code, counter);
        builder_relocate_last(builder, RELOCATION_COUNTER);
    } else {
        increment_through_rcx(builder, counter);
    }
    builder->state.counted = counted;
    builder->state.flags &= (uint16_t)~MARK_SUBTRACTED;
    builder_mark(builder);
    if (saves_flags)
        builder_restore_flags(builder);
}

void emit_waiting_samples_test(struct builder *builder)
{
    if (!builder->cache->config.countdowns.count)
        return;
    emit_load_byte(&builder->code, R11,
                   thread_field(offsetof(struct guest_thread, expiries.are_waiting)));
    emit_lea(&builder->code, RCX, at_index(RCX, R11, 0, 0));
}
