#include "translator/arch/x86_64/counting.h"

#include "translator/arch/x86_64/callouts.h"
#include "translator/cache/count_plan.h"

/* Vectors are numbered anew in each command, but stretches keep their numbers. */
static void relocate_counter(struct builder *builder)
{
    if (!builder->cache->config.counts_stretches)
        builder_relocate_last(builder, RELOCATION_COUNTER);
}

/* Its place among the thread's counters. */
static uint32_t choose_counter(const struct builder *builder, uint16_t vector, uint8_t counted)
{
    struct cache *cache = builder->cache;
    if (!cache->config.counts_stretches)
        return vector;
    cache->stretches[cache->stretch_count] =
        (struct stretch){ (uint32_t)(builder->fragment - cache->fragments), builder->state.counted,
                          counted };
    return MOST_VECTORS + cache->stretch_count++;
}

/* It leaves the flags alone. */
static void add_through_rcx(struct builder *builder, struct memory sum, int64_t amount,
                            bool is_counter)
{
    builder_spill(builder, REGISTER_BIT(RCX));
    builder_set_flags(builder, 0, MARK_RUN);
    emit_load(&builder->code, RCX, sum);
    if (is_counter)
        relocate_counter(builder);
    emit_lea(&builder->code, RCX, at_register(RCX, amount));
    emit_store(&builder->code, sum, RCX);
    if (is_counter)
        relocate_counter(builder);
}

/* An exact profile's countdowns never run out, and so need no flags. */
static void emit_subtraction(struct builder *builder, uint32_t index, int64_t weight,
                             uint8_t stretch_end, bool flags_are_free)
{
    struct memory countdown = thread_field(AT_COUNTDOWNS + index * (uint32_t)sizeof(int64_t));
    if (flags_are_free)
        emit_subtract_constant(&builder->code, countdown, (int32_t)weight);
    else
        add_through_rcx(builder, countdown, -weight, false);
    builder->state.flags &= (uint16_t) ~(MARK_SUBTRACTED | MARK_RUN);
    builder_set_flags(builder, (index + 1) * MARK_ONE_SUBTRACTED, 0);
    if (builder->cache->config.is_exact)
        return;
    struct callout_tail *tail = emit_callout(builder, CONDITION_LESS, EXIT_EXPIRED);
    tail->exit.callout.stretch_end = stretch_end;
    tail->exit.callout.countdown = (uint8_t)index;
}

/* Adding up all stretches would take too long for each reading of the virtual clock. */
static void emit_clock(struct builder *builder, uint16_t vector, bool flags_are_dead)
{
    struct memory clock = thread_field(AT_COUNTERS + CLASS_CLOCKED * (uint32_t)sizeof(uint64_t));
    int64_t amount = vector_amount(&process.vectors->items[vector], CLASS_CLOCKED);
    builder_set_flags(builder, 0, MARK_RUN);
    if (flags_are_dead)
        emit_subtract_constant(&builder->code, clock, (int32_t)-amount);
    else
        add_through_rcx(builder, clock, amount, false);
}

void emit_count(struct builder *builder, uint16_t vector, uint8_t counted, bool flags_are_dead)
{
    const struct soft_countdowns *countdowns = &builder->cache->config.countdowns;
    bool saves_flags = false;
    if (builder->cache->config.repeatable && builder->cache->config.counts_stretches)
        emit_clock(builder, vector, flags_are_dead);
    for (uint32_t i = 0; i < countdowns->count; i++) {
        int64_t weight = countdown_weight(&countdowns->items[i], &process.vectors->items[vector]);
        if (!weight)
            continue;
        if (!flags_are_dead && !saves_flags && !builder->cache->config.is_exact) {
            builder_save_flags(builder);
            saves_flags = true;
        }
        emit_subtraction(builder, i, weight, counted, flags_are_dead || saves_flags);
    }
    uint32_t number = choose_counter(builder, vector, counted);
    struct memory counter = thread_field(AT_COUNTERS + number * (uint32_t)sizeof(uint64_t));
    if (number == EMPTY_VECTOR) {
        /* Nothing that it stands for is wanted. */
    } else if (flags_are_dead || saves_flags) {
        emit_increment(&builder->code, counter);
        relocate_counter(builder);
    } else {
        add_through_rcx(builder, counter, 1, true);
    }
    builder->state.counted = counted;
    builder->state.flags &= (uint16_t)~MARK_SUBTRACTED;
    builder_mark(builder);
    if (saves_flags)
        builder_restore_flags(builder);
}

void emit_waiting_samples_test(struct builder *builder)
{
    if (!builder->cache->config.countdowns.count || builder->cache->config.is_exact)
        return;
    emit_load_byte(&builder->code, R11,
                   thread_field(offsetof(struct guest_thread, expiries.are_waiting)));
    emit_lea(&builder->code, RCX, at_index(RCX, R11, 0, 0));
}
