#include "translator/cache/path.h"

#include "translator/cache/codegen.h"
#include "translator/cache/functions.h"
#include "translator/cache/liveness.h"
#include "translator/cache/restartable.h"
#include "translator/core/allocator_hooks.h"

enum {
    COLD_PATH_LENGTH = 20,
    /* Keeps the sums of a path and of its origins within the 15 bits of a vector. */
    MOST_BYTES_MOVED = 2048,
    /* A backward branch is taken to close a loop if it goes no farther. */
    LONGEST_LOOP = 2048,
    /* Increments of one counter wait for each other, which would slow a shorter loop. */
    LEAST_PER_INCREMENT = 24,
    MOST_UNROLLED = 4,
    MOST_RESTARTABLE = 16, /* each takes some 300 bytes of code */
    /* Counting an instruction's elements takes much code and many marks. */
    MOST_WITH_ELEMENTS = 12,
};

static bool read_tracer(const char *line, void *is_traced)
{
    if (text_has_prefix(line, "TracerPid:\t"))
        *(bool *)is_traced = strcmp(line, "TracerPid:\t0") != 0;
    return true;
}

/* A debugger knows its breakpoints by their addresses, and has the bytes that they hide. */
static bool is_debugged(void)
{
    bool is_traced = false;
    sys_each_line("/proc/thread-self/status", read_tracer, &is_traced);
    return is_traced;
}

static bool may_write_code(const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind & ACCESS_STORE &&
            instruction->operands[i].base != STACK_POINTER)
            return true;
    return false;
}

/* How far code can be read from `pc` on, if that is no farther than into the next page. */
static enum soft_failure extend(struct path *path, guest_address pc, guest_address *end)
{
    struct code_region region = code_map_find(pc);
    if (region.kind == CODE_UNKNOWN)
        return SOFT_NO_MAPS;
    if (region.kind == CODE_NONE || pc >> 63 ||
        (region.kind != CODE_STABLE && !sys_readable(pc, 1)))
        return SOFT_UNREADABLE_CODE;
    path->kind = region.kind > path->kind ? region.kind : path->kind;
    *end = page_down(pc) + PAGE;
    return SOFT_OK;
}

/* Only a path's first instruction may reach into the next page. */
static enum soft_failure fetch(struct path *path, guest_address pc, guest_address *end)
{
    struct instruction *instruction = &path->instructions[path->count];
    enum decoded result = arch_decode(pc, *end - pc, instruction);
    if (result == CUT_SHORT && !path->count) {
        enum soft_failure failure = extend(path, *end, end);
        if (failure)
            return failure;
        result = arch_decode(pc, *end - pc, instruction);
    }
    if (result != DECODED)
        return SOFT_UNKNOWN_INSTRUCTION;
    if (instruction->is_breakpoint && is_debugged())
        return SOFT_DEBUGGER;
    if (instruction->flow == FLOW_INDIRECT_JUMP && path->kind == CODE_STABLE)
        arch_recognize_stub(instruction, *end - pc);
    return instruction->refusal;
}

static bool is_counted(const struct cache *cache, const struct instruction *instruction)
{
    const struct soft_filter *filter = &cache->config.filter;
    return filter_admits(&filter->code, &cache->ranges.code, instruction->pc, 1) &&
           (!filter->has_opcodes ||
            filter->opcodes[instruction->mnemonic / 64] >> instruction->mnemonic % 64 & 1);
}

static void add_step(struct path *path, struct step step, const struct vector *vector)
{
    size_t at = path->step_count++;
    path->steps[at] = step;
    vector_add(&path->sums[at + 1], &path->sums[at], vector);
}

static bool counts_elements(const struct cache *cache, const struct instruction *instruction)
{
    return instruction->lane_flops ||
           (cache->wanted.of[CLASS_LOAD_BYTES] && uses_elements(instruction));
}

/* Where active FLOPs are wanted, a mask's lanes become the elements of the instruction's operand.
 */
static void choose_elements(const struct cache *cache, struct instruction *instruction)
{
    if (!cache->wanted.of[CLASS_ACTIVE_FLOPS])
        instruction->lane_flops = 0;
    if (!instruction->lane_flops)
        return;
    struct operand *operand = instruction->operands;
    if (!instruction->operand_count)
        *operand = (struct operand){ .base = NO_REGISTER, .index = NO_REGISTER };
    instruction->operand_count = 1;
    operand->kind |= ACCESS_MASKED | (operand->element_count <= 1 ? ACCESS_BROADCAST : 0);
    operand->element_count = instruction->mask.lanes;
}

static uint32_t element_vector(const struct instruction *instruction)
{
    struct vector each = { 0 };
    each.of[CLASS_ACTIVE_FLOPS] = instruction->lane_flops;
    for (size_t i = 0; i < instruction->operand_count && !instruction->lane_flops; i++) {
        const struct operand *operand = &instruction->operands[i];
        each.of[operand->kind & ACCESS_LOAD ? CLASS_LOAD_BYTES : CLASS_STORE_BYTES] +=
            operand->size;
    }
    return vectors_intern(process.vectors, &each, true);
}

/* Takes out the classes that nobody asked for, and gives the instruction its step. */
static bool add_instruction(struct cache *cache, struct path *path)
{
    struct instruction *instruction = &path->instructions[path->count];
    uint64_t admitted = is_counted(cache, instruction) ? UINT64_MAX : 0;
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        instruction->classes.words[i] &= cache->wanted.words[i] & admitted;
    if (cache->config.repeatable)
        instruction->classes.of[CLASS_CLOCKED] = 1;
    uint16_t form = admitted ? instruction->form : 0;
    uint32_t vector = cache->form_vectors[form];
    if (!vector)
        vector = vectors_intern(process.vectors, &instruction->classes, true);
    uint32_t each =
        admitted && counts_elements(cache, instruction) ? element_vector(instruction) : 0;
    if (vector == NO_VECTOR || each == NO_VECTOR)
        return false;
    if (form)
        cache->form_vectors[form] = (uint16_t)vector;
    path->points[path->count++] =
        (struct path_point){ .step = (uint8_t)path->step_count, .element_vector = (uint16_t)each };
    path->registers |= instruction->registers;
    add_step(path, (struct step){ (uint16_t)vector, instruction->length, 0 },
             &instruction->classes);
    path->end = instruction->pc + instruction->length;
    return true;
}

static void follow_branch(struct path *path)
{
    const struct instruction *branch = &path->instructions[path->count - 1];
    path->points[path->count - 1].is_followed = true;
    path->steps[path->step_count - 1].jump = (int16_t)(branch->target - path->end);
    path->end = branch->target;
}

/* Whether the last instruction closes a short loop around the whole path, to be copied again. */
static bool should_unroll(const struct path *path)
{
    const struct instruction *branch = &path->instructions[path->count - 1];
    if (branch->target != path->pc || branch->flow != FLOW_CONDITIONAL || path->origin ||
        path->kind != CODE_STABLE || path->count >= LEAST_PER_INCREMENT)
        return false;
    size_t turns = 1;
    for (size_t i = 0; i + 1 < path->count; i++) {
        if (path->points[i].counts_first)
            return false;
        turns += path->points[i].is_followed;
    }
    return turns < MOST_UNROLLED && path->count + path->count / turns <= path->most;
}

/* Only hot paths are worth a copy of what lies behind a jump. */
static bool should_follow_jump(const struct path *path, const struct instruction *jump)
{
    return path->is_hot && path->kind == CODE_STABLE && path->count < path->most &&
           page_down(jump->target) == page_down(path->pc) && !path->is_native(jump->target);
}

/* Decides where the path goes after its last instruction. False if it ends there. */
static bool go_past(const struct cache *cache, struct path *path)
{
    const struct instruction *last = &path->instructions[path->count - 1];
    struct path_point *point = &path->points[path->count - 1];
    if (cache->is_logged ? uses_elements(last)
                         : point->element_vector && path->count >= MOST_WITH_ELEMENTS)
        return false;
    if (last->flow == FLOW_ON || last->flow == FLOW_TRAP)
        return last->flow == FLOW_ON;
    if (cache->is_logged)
        return false;
    if (last->flow == FLOW_JUMP) {
        point->counts_first = point->leaves_function;
        if (!point->leaves_function && should_follow_jump(path, last))
            follow_branch(path);
        return point->is_followed;
    }
    if (!is_conditional(last->flow)) {
        point->counts_first = true;
        return is_call(last->flow);
    }
    bool counts_not_taken =
        last->classes.of[CLASS_INSTRUCTIONS] && cache->wanted.of[CLASS_NOT_TAKEN];
    bool may_defer =
        path->is_hot && !point->leaves_function && !vectors_are_scarce(process.vectors);
    if (may_defer && should_unroll(path)) {
        follow_branch(path);
        point->adds_not_taken = counts_not_taken;
        return true;
    }
    point->counts_first = !may_defer || last->pc - last->target < LONGEST_LOOP;
    if (counts_not_taken)
        add_step(path, (struct step){ CLASS_NOT_TAKEN, 0, 0 }, &not_taken_vector);
    return true;
}

static bool has_most_stretches(const struct cache *cache, const struct path *path)
{
    size_t count = 0;
    for (size_t i = 0; i < path->count && cache->config.countdowns.count; i++)
        count += path->points[i].counts_first;
    return count >= MOST_STRETCHES;
}

static bool fits_on_path(const struct cache *cache, const struct path *path,
                         const struct instruction *next)
{
    const struct vector *sum = &path->sums[path->step_count];
    const struct vector *inherited = &path->sums[path->origin ? 1 : 0];
    unsigned spare = spare_registers(path->registers | next->registers);
    int moved = 0;
    for (size_t which = CLASS_LOAD_BYTES; which <= CLASS_STORE_BYTES; which++)
        moved += (int16_t)(sum->of[which] - inherited->of[which]) + next->classes.of[which];
    /* A system call is a fragment of its own. */
    if (next->flow == FLOW_SYSCALL)
        return !path->step_count && !(path->variant & VARIANT_FELL);
    if (next->flow == FLOW_RETURN && is_in_pausing_allocator(next->pc))
        return !path->count;
    return !path->count || (moved <= MOST_BYTES_MOVED &&
                            (!cache->is_logged || (spare & (spare - 1) && !uses_elements(next))));
}

/* `function` is empty for generated code, which is all one as far as jumps go. */
static bool leaves_function(struct soft_range function, const struct instruction *jump)
{
    if (jump->flow != FLOW_JUMP && jump->flow != FLOW_CONDITIONAL)
        return false;
    return function.end ? !range_holds(function, jump->target)
                        : functions_find(jump->target).range.end != 0;
}

/* Whether the last instruction is a direct branch that ends a stretch with no place to count it. */
static bool wants_free_flags(const struct cache *cache, const struct path *path)
{
    size_t i = path->count - 1;
    enum flow flow = path->instructions[i].flow;
    if (cache->is_logged || path->kind != CODE_STABLE || path->points[i].is_followed ||
        (flow != FLOW_JUMP && flow != FLOW_CALL))
        return false;
    while (i-- && !path->points[i].counts_first)
        if (frees_flags(cache, &path->instructions[i]))
            return false;
    return true;
}

/* Much of a longer path never runs, and yet costs its translation and its room in the caches. */
static bool is_long_enough(const struct path *path)
{
    return !path->is_hot && path->count >= COLD_PATH_LENGTH &&
           path->points[path->count - 1].counts_first;
}

static enum soft_failure read_instructions(struct cache *cache, struct path *path)
{
    guest_address readable_end = 0;
    enum soft_failure failure = extend(path, path->pc, &readable_end);
    bool needs_guard = true;
    size_t restartable = 0;
    bool logs_transfers = cache->config.countdowns.logs_transfers;
    const struct soft_range function =
        cache->config.has_call_graph ? functions_find(path->pc).range : (struct soft_range){ 0 };
    while (!failure && path->count < path->most && page_down(path->end) == page_down(path->pc)) {
        failure = fetch(path, path->end, &readable_end);
        struct instruction *next = &path->instructions[path->count];
        if (!failure && cache->config.repeatable)
            arch_virtualize(next);
        if (!failure)
            choose_elements(cache, next);
        if (failure || !fits_on_path(cache, path, next))
            break;
        bool is_restartable =
            next->operand_count && next->flow == FLOW_ON && restartable_find(next->pc);
        /* A logged block can only be left at its start. */
        if (is_restartable && path->count && (cache->is_logged || ++restartable > MOST_RESTARTABLE))
            break;
        restartable_discover(arch_address_taken(next));
        if (!add_instruction(cache, path))
            return SOFT_NO_MEMORY;
        path->points[path->count - 1].is_restartable = is_restartable;
        path->points[path->count - 1].is_guarded = needs_guard && path->kind != CODE_STABLE;
        needs_guard = is_call(next->flow) || (path->kind == CODE_WRITABLE && may_write_code(next));
        path->points[path->count - 1].leaves_function =
            logs_transfers && leaves_function(function, next);
        bool goes_on = go_past(cache, path);
        if (wants_free_flags(cache, path))
            liveness_look_past(cache, next);
        path->ends_request = cache->config.is_exact && arch_ends_client_request(next);
        path->ends_function = logs_transfers && path->end == function.end;
        path->points[path->count - 1].counts_first |= path->ends_function;
        if (!goes_on || path->ends_request || path->end == function.end ||
            (needs_guard && cache->is_logged) || has_most_stretches(cache, path) ||
            is_long_enough(path))
            break;
    }
    return failure;
}

enum soft_failure path_find(struct cache *cache, struct path *path)
{
    path->count = path->step_count = 0;
    path->registers = 0;
    path->ends_function = path->ends_request = false;
    path->kind = CODE_STABLE;
    path->end = path->pc;
    if (path->origin)
        add_step(path, (struct step){ path->inherited, 0, 0 },
                 &process.vectors->items[path->inherited]);
    size_t inherited_steps = path->step_count;
    enum soft_failure failure = path->most ? read_instructions(cache, path) : SOFT_OK;
    arch_end_decoding();
    if (!path->count) {
        path->step_count = inherited_steps;
        path->end = path->pc;
    }
    path->points[path->count] = (struct path_point){ .step = (uint8_t)path->step_count };
    return path->count || path->origin || path->variant & VARIANT_FELL ? SOFT_OK : failure;
}
