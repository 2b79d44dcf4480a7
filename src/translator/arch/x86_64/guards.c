#include "translator/arch/x86_64/guards.h"

#include "translator/arch/x86_64/cpu.h"

/* The source of a guarded stretch, widened to aligned words, for the alignment check may be on. */
struct guarded_source {
    guest_address start; /* of the first word */
    size_t first;        /* where in the words the code lies */
    size_t end;
    uint64_t words[MOST_INSTRUCTIONS * LONGEST_INSTRUCTION / 8 + 2];
};

static void collect_source(struct guarded_source *source, const struct path *path, size_t first)
{
    size_t last = first;
    while (last + 1 < path->count && !path->points[last + 1].is_guarded)
        last++;
    source->start = path->instructions[first].pc & ~(guest_address)7;
    source->first = path->instructions[first].pc - source->start;
    source->end = path->instructions[last].pc + path->instructions[last].length - source->start;
    memcpy(source->words, (const void *)source->start, (source->end + 7) & ~(size_t)7);
    /* What was decoded counts, even if the program has written to it since. */
    for (const struct instruction *at = &path->instructions[first]; first++ <= last; at++)
        memcpy((uint8_t *)source->words + (at->pc - source->start), at->bytes, at->length);
}

/* One instruction a word, and no flags. A change escapes it with a chance of one in 2^32. */
static void guard_by_checksum(struct builder *builder, const struct guarded_source *source,
                              struct exit stale)
{
    struct code *code = &builder->code;
    struct memory words = at_address((const void *)source->start);
    int64_t distance = (int64_t)(source->start - (uint64_t)code->at);
    bool is_near = fits_32_bits(distance - 2 * PAGE) && fits_32_bits(distance + 2 * PAGE);
    bool is_low = fits_32_bits((int64_t)source->start + 2 * PAGE);
    builder_spill(builder, is_near || is_low ? REGISTER_BIT(RCX) : LOOKUP_REGISTERS);
    builder_set_flags(builder, 0, MARK_RUN);
    if (!is_near && is_low) {
        words.base = NO_REGISTER;
    } else if (!is_near) {
        emit_constant(code, RAX, source->start);
        words = at_register(RAX, 0);
    }
    uint64_t sum = UINT32_MAX;
    emit_constant(code, RCX, sum);
    for (size_t i = 0; 8 * i < source->end; i++, words.displacement += 8) {
        __asm__("crc32q %1, %0" : "+r"(sum) : "rm"(source->words[i]));
        emit_crc32(code, RCX, words);
    }
    emit_lea_32(code, RCX, at_register(RCX, (int32_t)-sum));
    uint8_t *unchanged = emit_skip_if_rcx_is_zero(code);
    struct mark state = builder->state;
    builder_exit(builder, ALWAYS, stale);
    end_skip(code, unchanged);
    builder->state = state;
    builder_mark(builder);
}

/* Saves the flags, and returns the code that restores them and takes the exit. */
static const uint8_t *begin_comparing(struct builder *builder, struct exit exit)
{
    builder_spill(builder, LOOKUP_REGISTERS);
    builder_save_flags(builder);
    uint8_t *skip = emit_skip(&builder->code, ALWAYS);
    struct mark state = builder->state;
    builder_restore_flags(builder);
    builder_exit(builder, ALWAYS, exit);
    end_skip(&builder->code, skip);
    builder->state = state;
    builder_mark(builder);
    return skip;
}

static void guard_by_comparing(struct builder *builder, const struct guarded_source *source,
                               struct exit stale)
{
    const uint8_t *way_out = begin_comparing(builder, stale);
    emit_constant(&builder->code, RCX, source->start);
    for (size_t at = source->first, width; at < source->end; at += width) {
        size_t left = source->end - at;
        width = left >= 4 && at % 4 == 0 ? 4 : left >= 2 && at % 2 == 0 ? 2 : 1;
        emit_compare_bytes(&builder->code, at_register(RCX, (int64_t)at),
                           (const uint8_t *)source->words + at, width);
        emit_branch(&builder->code, CONDITION_NOT_EQUAL, way_out);
    }
    builder_restore_flags(builder);
}

void emit_source_guard(struct builder *builder, size_t first)
{
    const struct path *path = builder->path;
    struct guarded_source source;
    collect_source(&source, path, first);
    struct exit stale = { .pc = path->instructions[first].pc,
                          .kind = EXIT_STALE,
                          .fell = path->variant & VARIANT_FELL };
    if (path->guards_bytes || !cpu_has_crc32())
        guard_by_comparing(builder, &source, stale);
    else
        guard_by_checksum(builder, &source, stale);
}

void emit_overflow_guard(struct builder *builder)
{
    const struct path *path = builder->path;
    const uint8_t *way_out = NULL;
    for (uint32_t i = 0; i < SOFT_COUNTDOWNS && !(path->variant & VARIANT_STEP); i++) {
        int32_t most = 0;
        for (uint64_t left = builder->cache->config.prompt_classes[i]; left; left &= left - 1)
            most += path->sums[path->step_count].of[__builtin_ctzll(left)];
        if (!most)
            continue;
        if (!way_out)
            way_out =
                begin_comparing(builder, (struct exit){ .pc = path->pc,
                                                        .kind = EXIT_COUNTDOWN,
                                                        .fell = path->variant & VARIANT_FELL });
        emit_subtract_constant(&builder->code, thread_field(AT_COUNTDOWNS + 8 * i), most);
        emit_branch(&builder->code, CONDITION_LESS_OR_EQUAL, way_out);
    }
    if (way_out)
        builder_restore_flags(builder);
}
