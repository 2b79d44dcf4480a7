/* Writing the fragment for a path: its instructions, and the increments that count them. */
#include "translator/arch/x86_64/branches.h"
#include "translator/arch/x86_64/callouts.h"
#include "translator/arch/x86_64/copy.h"
#include "translator/arch/x86_64/counting.h"
#include "translator/arch/x86_64/critical_section.h"
#include "translator/arch/x86_64/elements.h"
#include "translator/arch/x86_64/guards.h"
#include "translator/arch/x86_64/logging.h"
#include "translator/arch/x86_64/replayer.h"
#include "translator/arch/x86_64/transfer_log.h"
#include "translator/cache/codegen.h"
#include "translator/cache/count_plan.h"
#include "translator/core/allocator_hooks.h"

enum {
    LOOP_ALIGNMENT = 64
};

/* The instruction destroys RCX and R11 in any case. A logged thread always visits the runtime. */
static void emit_program_syscall(struct builder *builder)
{
    struct code *code = &builder->code;
    struct fragment *fragment = builder->fragment;
    bool is_logged = builder->cache->is_logged;
    uint8_t *passes = NULL;
    builder_restore(builder, builder->state.spilled);
    if (!is_logged) {
        emit_zero_extend_word(code, RCX, RAX);
        builder_load_constant(builder, RELOCATION_INTERCEPTED_CALLS, R11,
                              (uint64_t)intercepted_calls);
        emit_load_byte(code, RCX, at_index(R11, RCX, 0, 0));
        emit_waiting_samples_test(builder);
        passes = emit_skip_if_rcx_is_zero(code);
    }
    builder_exit_to_start(builder, ALWAYS, EXIT_SYSCALL);
    fragment->syscall_offset = (uint16_t)(code->at - fragment_entry(builder->cache, fragment));
    if (!is_logged) {
        end_skip(code, passes);
        builder->state.spilled = REGISTER_BIT(RCX); /* as good as, since it is destroyed */
        emit_count(builder, fragment->vector, 1, false);
        builder_restore(builder, REGISTER_BIT(RAX));
        builder->state.spilled = 0;
        builder_mark(builder);
    }
    emit_syscall(code);
    builder_complete_step(builder, is_logged ? MARK_OWN_R11 : 0);
    builder_load_constant(builder, RELOCATION_ADDRESS, RCX, builder->path->end);
    if (is_logged) {
        emit_displace(builder);
        emit_load_cursor(builder);
        emit_record_start(builder);
        emit_record_end(builder);
    }
}

/* The overflow guard cannot know beforehand how many bytes a `rep` instruction will move. */
static bool may_overflow_by_elements(const struct builder *builder)
{
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        if (builder->cache->config.prompt_classes[i] & ELEMENT_CLASSES)
            return builder->path->count && uses_elements(builder->path->instructions);
    return false;
}

/* These two return whether the code can run on past the last instruction. */
static bool emit_logged_block(struct builder *builder)
{
    const struct path *path = builder->path;
    emit_log_check(builder);
    emit_record_start(builder);
    for (size_t i = 0; i < path->count; i++)
        emit_logged_instruction(builder, i);
    emit_record_end(builder);
    if (may_overflow_by_elements(builder) ||
        (path->count && builder->fragment->flow == FLOW_ON && is_in_pausing_allocator(path->end))) {
        builder_exit(builder, ALWAYS, (struct exit){ .pc = path->end, .kind = EXIT_PAUSE });
        return false;
    }
    return builder->fragment->flow <= FLOW_TRAP || emit_program_branch(builder, path->count - 1);
}

/* Returns the counter of the runs that the fragment has left until it is hot. */
static struct memory start_run_count(const struct builder *builder, uint32_t runs)
{
    uint32_t *left = &builder->cache->runs_until_hot[builder->fragment - builder->cache->fragments];
    *left = runs;
    return at_address(left);
}

/* Before an instruction that overwrites the flags. */
static void emit_hot_test(struct builder *builder, const struct instruction *instruction)
{
    builder_set_flags(builder, 0, MARK_RUN);
    emit_decrement_32(&builder->code, start_run_count(builder, builder->cache->config.hot_runs));
    builder_exit(builder, CONDITION_EQUAL,
                 (struct exit){ .pc = instruction->pc, .kind = EXIT_HOT });
    builder_mark(builder);
}

/* Whether the path would be translated differently if it were hot. */
static bool gains_if_hot(const struct path *path)
{
    bool has_branch = false;
    for (size_t i = 0; i < path->count; i++) {
        if (path->points[i].is_restartable)
            return false;
        has_branch |=
            is_conditional(path->instructions[i].flow) || path->instructions[i].is_linker_stub;
    }
    return has_branch && !path->is_hot && !path->variant && path->kind == CODE_STABLE;
}

static bool emit_counted_path(struct builder *builder)
{
    const struct path *path = builder->path;
    bool needs_hot_test = gains_if_hot(path);
    for (size_t i = 0; i < path->count; i++) {
        const struct instruction *instruction = &path->instructions[i];
        const struct path_point *point = &path->points[i];
        if (point->is_guarded && i)
            emit_source_guard(builder, i);
        if (needs_hot_test && instruction->kills_flags && point->increment != EMPTY_VECTOR) {
            emit_hot_test(builder, instruction);
            needs_hot_test = false;
        }
        if (point->counted != builder->state.counted)
            emit_count(builder, point->increment, point->counted,
                       frees_flags(builder->cache, instruction));
        if (point->element_vector)
            emit_counted_elements(builder, i);
        else if (point->is_restartable)
            emit_restartable_copy(builder, i);
        else if (instruction->flow <= FLOW_TRAP)
            emit_copy(builder, instruction);
        else if (!emit_program_branch(builder, i))
            return false;
    }
    if (!path->count)
        emit_count(builder, path->points->increment, path->points->counted, false);
    return true;
}

static bool ignores_flags(const struct cache *cache, const struct path *path)
{
    for (const struct instruction *at = path->instructions;
         at < path->instructions + path->count && at->flow == FLOW_ON && !at->reads_flags; at++)
        if (frees_flags(cache, at))
            return true;
    return false;
}

static bool is_loop(const struct path *path)
{
    for (size_t i = 0; i < path->count && !path->origin && !path->variant; i++)
        if (path->instructions[i].flow == FLOW_CONDITIONAL &&
            path->instructions[i].target == path->pc)
            return true;
    return false;
}

struct fragment *arch_emit_fragment(struct cache *cache, const struct path *path)
{
    /* A loop starts a cache line, as its compiler may have seen to. */
    if (is_loop(path))
        cache->main.used = (cache->main.used + LOOP_ALIGNMENT - 1) & -(uint32_t)LOOP_ALIGNMENT;
    struct builder *builder = builder_begin(cache, &cache->main, path);
    struct fragment *fragment = builder->fragment;
    fragment->ignores_flags = fragment->is_stable && ignores_flags(cache, path);
    for (const struct instruction *at = path->instructions; at < path->instructions + path->count;
         at++) {
        if (at->pc + at->length > path->pc + fragment->size)
            fragment->size = (uint16_t)(at->pc + at->length - path->pc);
        fragment->flow = (uint8_t)at->flow;
        fragment->target = at->target;
    }

    if (path->count && path->points->is_guarded)
        emit_source_guard(builder, 0);
    if (cache->is_logged)
        emit_overflow_guard(builder);
    bool runs_on = fragment->flow != FLOW_SYSCALL || !path->instructions->is_emulated;
    if (!runs_on)
        builder_exit_to_start(builder, ALWAYS, EXIT_EMULATE);
    else if (fragment->flow == FLOW_SYSCALL)
        emit_program_syscall(builder);
    else
        runs_on = cache->is_logged ? emit_logged_block(builder) : emit_counted_path(builder);
    if (runs_on && path->ends_function)
        emit_direct_transfer(builder, TRANSFER_JUMP, path->end, path->end);
    if (runs_on)
        builder_exit(builder, ALWAYS,
                     (struct exit){ .pc = path->end,
                                    .kind = path->ends_request ? EXIT_REQUEST : EXIT_LINKABLE,
                                    .fell = builder->state.flags & MARK_FELL });
    emit_call_tails(builder);
    emit_callout_tails(builder);
    builder_finish(builder);
    if (cache->has_replayers)
        replayer_emit(cache, fragment);
    return fragment;
}

struct fragment *arch_emit_trampoline(struct cache *cache, const struct path *path,
                                      const struct fragment *target, bool may_get_hot)
{
    const struct fragment *from = &cache->fragments[cache->exits[path->origin].fragment];
    struct builder *builder = builder_begin(cache, &cache->trampolines, path);
    struct code *code = &builder->code;
    struct exit onward = { .pc = path->pc };
    struct exit hot = { .pc = path->pc, .kind = EXIT_HOT };
    struct memory runs = start_run_count(builder, hot_trampoline_runs(cache));
    /* On one page, the target cannot be replaced while the trampoline can still be reached. */
    bool flags_are_dead =
        target->ignores_flags && from->is_stable && page_down(from->pc) == page_down(target->pc);

    emit_count(builder, path->points->increment, path->points->counted, flags_are_dead);
    if (!may_get_hot) {
        builder_exit(builder, ALWAYS, onward);
    } else if (flags_are_dead) {
        emit_decrement_32(code, runs);
        builder_exit(builder, CONDITION_NOT_EQUAL, onward);
        builder_exit(builder, ALWAYS, hot);
    } else {
        builder_spill(builder, REGISTER_BIT(RCX));
        emit_load_32(code, RCX, runs);
        emit_lea_32(code, RCX, at_register(RCX, -1));
        emit_store_32(code, runs, RCX);
        uint8_t *is_hot = emit_skip_if_rcx_is_zero(code);
        struct mark state = builder->state;
        builder_exit(builder, ALWAYS, onward);
        end_skip(code, is_hot);
        builder->state = state;
        builder_mark(builder);
        builder_exit(builder, ALWAYS, hot);
    }
    emit_callout_tails(builder);
    return builder_finish(builder);
}
