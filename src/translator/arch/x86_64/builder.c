#include "translator/arch/x86_64/builder.h"

#include "translator/cache/modules.h"

struct builder *builder_begin(struct cache *cache, struct code_area *area, const struct path *path)
{
    static struct builder builder;
    builder.cache = cache;
    builder.area = area;
    builder.path = path;
    builder.fragment = &cache->fragments[area->next_fragment];
    builder.code.at = cache->code + area->used;
    builder.state = (struct mark){ 0 };
    builder.tail_count = builder.callout_count = 0;
    *builder.fragment = (struct fragment){
        .pc = path->pc,
        .start = area->used,
        .details = cache->details_used,
        .first_exit = cache->exit_count,
        .origin = path->origin,
        .vector = path->vector,
        .step_count = (uint8_t)path->step_count,
        .variant = path->variant,
        .is_stable = path->kind == CODE_STABLE,
    };
    if (path->origin) {
        builder.fragment->depth = cache->fragments[cache->exits[path->origin].fragment].depth + 1;
        builder.state.done = 1; /* the step that it inherits */
    }
    builder_mark(&builder);
    return &builder;
}

struct fragment *builder_finish(struct builder *builder)
{
    struct cache *cache = builder->cache;
    struct fragment *fragment = builder->fragment;
    const struct path *path = builder->path;
    memcpy(fragment_accesses(cache, fragment), builder->accesses,
           fragment->access_count * sizeof(struct access));
    memcpy(fragment_steps(cache, fragment), path->steps, path->step_count * sizeof(struct step));
    memcpy(fragment_marks(cache, fragment), builder->marks,
           fragment->mark_count * sizeof(struct mark));
    memcpy(fragment_relocations(cache, fragment), builder->relocations,
           fragment->relocation_count * sizeof(struct relocation));
    if (cache->may_be_saved)
        modules_adopt(cache, fragment);
    /* The code for the program's GS has no relocations. */
    for (size_t i = 0; i < path->count; i++)
        cache->modules[fragment->module].can_be_saved &= !path->instructions[i].gs_use;
    uint8_t *source = fragment_source(cache, fragment);
    for (size_t i = 0; i < path->count && !(process.command && fragment->is_stable); i++) {
        const struct instruction *instruction = &path->instructions[i];
        __builtin_memcpy(source, instruction->bytes, sizeof instruction->bytes);
        source += instruction->length;
    }
    cache->details_used = (uint32_t)(source - cache->details + 7) & ~7U;
    builder->area->used = (uint32_t)(builder->code.at - cache->code);
    return cache_commit(cache, builder->area);
}

void builder_move_registers(struct builder *builder, unsigned registers, bool is_spill)
{
    if (registers & (registers - 1))
        builder_set_flags(builder, 0, MARK_RUN);
    builder->state.spilled ^= (uint16_t)registers;
    for (; registers; registers &= registers - 1) {
        unsigned number = (unsigned)__builtin_ctz(registers);
        if (is_spill)
            emit_store(&builder->code, thread_field(AT_REGISTER(number)), number);
        else
            emit_load(&builder->code, number, thread_field(AT_REGISTER(number)));
    }
    builder->state.flags &= (uint16_t)~MARK_RUN;
    builder_mark(builder);
}

void builder_save_flags(struct builder *builder)
{
    builder_spill(builder, REGISTER_BIT(RAX));
    builder_set_flags(builder, 0, MARK_RUN);
    emit_flags_to_ax(&builder->code);
    builder_set_flags(builder, MARK_FLAGS_IN_AX, 0);
}

void builder_restore_flags(struct builder *builder)
{
    emit_flags_from_ax(&builder->code);
    builder_set_flags(builder, 0, MARK_FLAGS_IN_AX);
}

void builder_exit(struct builder *builder, unsigned condition, struct exit exit)
{
    struct cache *cache = builder->cache;
    const struct vector *sums = builder->path->sums;
    if (exit.kind == EXIT_LINKABLE && builder->fragment->variant & VARIANT_STEP)
        exit.kind = EXIT_PAUSE;
    builder_restore(builder, builder->state.spilled);
    struct code padded = builder->code;
    emit_branch_padding(&padded, condition);
    if (padded.at != builder->code.at)
        builder_set_flags(builder, 0, MARK_RUN);
    builder->code = padded;
    exit.site = (uint32_t)(emit_branch(&builder->code, condition, padded.at) - cache->code);
    exit.fragment = (uint32_t)(builder->fragment - cache->fragments);
    exit.done += builder->state.done;
    exit.counted = builder->state.counted;
    bool is_settled = cache->config.counts_stretches
                          ? exit.done == exit.counted
                          : vectors_equal(&sums[exit.done], &sums[exit.counted]);
    exit.leaves_uncounted = !cache->is_logged && (exit.adds_not_taken || !is_settled);
    exit.is_jump = condition == ALWAYS;
    cache_add_exit(cache, exit);
    /* The caller marks what comes next. */
    builder->state.flags &= (uint16_t)~MARK_RUN;
}

void builder_exit_to_start(struct builder *builder, unsigned condition, enum exit_kind kind)
{
    builder_exit(builder, condition,
                 (struct exit){ .pc = builder->fragment->pc,
                                .kind = (uint8_t)kind,
                                .fell = builder->fragment->variant & VARIANT_FELL });
    builder_mark(builder);
}
