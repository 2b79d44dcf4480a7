#include "translator/arch/x86_64/callouts.h"

static guest_address next_instruction(const struct builder *builder)
{
    const struct path *path = builder->path;
    for (size_t i = 0; i < path->count; i++)
        if (path->points[i].step == builder->state.done)
            return path->instructions[i].pc;
    return path->end;
}

struct callout_tail *emit_callout(struct builder *builder, unsigned condition, enum exit_kind kind)
{
    struct callout_tail *tail = &builder->callouts[builder->callout_count++];
    tail->site = emit_branch(&builder->code, condition, builder->code.at);
    tail->resume = builder->code.at;
    tail->state = builder->state;
    tail->exit = (struct exit){ .pc = next_instruction(builder), .kind = (uint8_t)kind };
    return tail;
}

struct callout_tail *emit_callout_unless_rcx_is_zero(struct builder *builder, enum exit_kind kind)
{
    uint8_t *skip = emit_skip_if_rcx_is_zero(&builder->code);
    struct callout_tail *tail = emit_callout(builder, ALWAYS, kind);
    end_skip(&builder->code, skip);
    return tail;
}

void emit_callout_tails(struct builder *builder)
{
    struct cache *cache = builder->cache;
    for (size_t i = 0; i < builder->callout_count; i++) {
        const struct callout_tail *tail = &builder->callouts[i];
        const uint8_t *resume = tail->resume;
        bool has_saved_flags = tail->state.flags & MARK_FLAGS_IN_AX;
        builder->state = tail->state;
        builder->state.flags = MARK_AT_EXIT;
        builder_mark(builder);
        if (has_saved_flags) {
            resume = builder->code.at;
            emit_flags_to_ax(&builder->code);
            emit_branch(&builder->code, ALWAYS, tail->resume);
            builder_set_flags(builder, MARK_FLAGS_IN_AX, 0);
        }
        aim_branch(tail->site, builder->code.at);
        if (has_saved_flags)
            builder_restore_flags(builder);
        builder_exit(builder, ALWAYS, tail->exit);
        struct exit *exit = &cache->exits[cache->exit_count - 1];
        exit->callout.back = (uint16_t)(cache->code + exit->site - resume);
    }
}
