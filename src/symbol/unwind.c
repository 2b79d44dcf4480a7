/*
 * Finds a sample's callers in its copy of the stack. libdw reads the unwind tables; the rules that
 * it gives for a site are kept, so that a frame costs a few additions from then on.
 */
#include "symbol/binary.h"
#include "symbol/image.h"
#include "symbol/machine_state.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_UNWOUND_FRAMES = 4096,
    LOWEST_ADDRESS = 4096,
};

struct unwind_abi {
    uint8_t register_count;
    uint8_t stack_pointer; /* these by DWARF's numbers */
    uint8_t frame_pointer;
    uint8_t return_address;
    uint8_t perf_pc;
    uint8_t perf_numbers[MOST_REGISTERS];
    uint64_t address_mask; /* Arm signs return addresses in their upper bits */
};

static const struct unwind_abi x86_64 = {
    17, 7, 6, 16, 8, { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 }, UINT64_MAX
};
static const struct unwind_abi x86_32 = {
    9, 4, 5, 8, 8, { 0, 2, 3, 1, 7, 6, 4, 5, 8 }, UINT32_MAX
};
/* clang-format off */
static const struct unwind_abi arm64 = {
    32, 31, 29, 30, 32,
    { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
    (UINT64_C(1) << 48) - 1
};
/* clang-format on */

struct expression {
    const Dwarf_Op *ops;
    size_t count;
};

struct unwind_rules {
    struct expression frame_address; /* empty if the site has no unwind table */
    bool outermost;
    bool signal_frame;
    size_t saved_count;
    struct saved_register {
        size_t number;
        struct expression place;
    } saved[];
};

static const struct unwind_rules no_rules;

static const struct unwind_abi *abi_of(const struct tally_symbols *symbols,
                                       const struct tally_user_state *user)
{
#ifdef __aarch64__
    const char *name = "aarch64";
#else
    const char *name = "x86_64";
#endif
    if (symbols->opts.origin && symbols->opts.origin->architecture)
        name = symbols->opts.origin->architecture;
    if (strstr(name, "86"))
        return user->word_size == 8 ? &x86_64 : &x86_32;
    return strcmp(name, "aarch64") == 0 && user->word_size == 8 ? &arm64 : NULL;
}

static struct expression keep(struct arena *arena, const Dwarf_Op *ops, size_t count)
{
    Dwarf_Op *copy = count ? arena_alloc(arena, count, sizeof *ops) : NULL;
    return (struct expression){ copy ? memcpy(copy, ops, count * sizeof *ops) : NULL,
                                copy ? count : 0 };
}

static const struct unwind_rules *keep_rules(struct arena *arena, Dwarf_Frame *frame,
                                             const struct unwind_abi *abi)
{
    struct saved_register saved[MOST_REGISTERS];
    size_t saved_count = 0, count;
    bool outermost = false;
    Dwarf_Op scratch[3], *ops;
    for (uint8_t number = 0; number < abi->register_count; number++) {
        if (dwarf_frame_register(frame, number, scratch, &ops, &count) != 0)
            continue;
        if (count && number != abi->stack_pointer)
            saved[saved_count++] = (struct saved_register){ number, keep(arena, ops, count) };
        else if (ops && number == abi->return_address)
            outermost = true;
    }
    struct unwind_rules *rules = arena_alloc(arena, 1, sizeof *rules + saved_count * sizeof *saved);
    if (!rules || dwarf_frame_cfa(frame, &ops, &count) != 0)
        return &no_rules;
    rules->frame_address = keep(arena, ops, count);
    rules->outermost = outermost;
    rules->saved_count = saved_count;
    memcpy(rules->saved, saved, saved_count * sizeof *saved);
    dwarf_frame_info(frame, NULL, NULL, &rules->signal_frame);
    return rules;
}

static const struct unwind_rules *rules_of(struct tally_symbols *symbols, struct site *site,
                                           const struct unwind_abi *abi)
{
    if (site->rules)
        return site->rules;
    binary_open(symbols, site->binary);
    struct image *image = site->binary->image;
    uint64_t address;
    Dwarf_Frame *frame = NULL;
    if (image && image_address(image, site->offset, &address))
        frame = image_unwind_frame(image, address);
    site->rules = frame ? keep_rules(&symbols->arena, frame, abi) : &no_rules;
    free(frame);
    return site->rules;
}

static void set_register(struct registers *registers, size_t number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static bool step_by_rules(struct machine_state *state, const struct unwind_rules *rules,
                          const struct unwind_abi *abi)
{
    if (!machine_evaluate(state, rules->frame_address.ops, rules->frame_address.count, false,
                          &state->frame_address))
        return false;
    uint64_t values[MOST_REGISTERS];
    bool found[MOST_REGISTERS];
    for (size_t i = 0; i < rules->saved_count; i++) {
        const struct expression *place = &rules->saved[i].place;
        found[i] = machine_evaluate(state, place->ops, place->count, true, &values[i]);
    }
    for (size_t i = 0; i < rules->saved_count; i++) {
        size_t number = rules->saved[i].number;
        /* An epilogue has already restored the registers whose slots lie below the stack. */
        if (found[i])
            set_register(&state->registers, number, values[i]);
        else if (state->ran_past_copy || number == abi->return_address)
            state->registers.known &= ~(UINT64_C(1) << number);
    }
    set_register(&state->registers, abi->stack_pointer, state->frame_address);
    return true;
}

/* For code without tables, which is mostly a JIT compiler's, and keeps frame pointers. */
static bool step_by_frame_pointer(struct machine_state *state, const struct unwind_abi *abi)
{
    uint64_t word = state->user->word_size, frame, outer_frame, return_address;
    bool readable = machine_register(state, abi->frame_pointer, &frame) &&
                    machine_load(state, frame, &outer_frame) &&
                    machine_load(state, frame + word, &return_address);
    if (!readable) {
        /* The register may never have pointed to the stack. */
        state->ran_past_copy = false;
        return false;
    }
    state->registers.known = 0;
    set_register(&state->registers, abi->frame_pointer, outer_frame);
    set_register(&state->registers, abi->return_address, return_address);
    set_register(&state->registers, abi->stack_pointer, frame + 2 * word);
    return true;
}

/* Unwind tables say so, but hand-written start-up code, such as the dynamic linker's, has none. */
static bool is_outermost(const struct unwind_rules *rules, const struct site *site)
{
    const struct image *image = site->binary->image;
    return rules->outermost ||
           (image && image_is_entry(image, site->offset) && !rules->frame_address.count);
}

/* Moves to the caller. The stack only ever shrinks, which also ends any loop. */
static bool step(struct machine_state *state, const struct unwind_rules *rules,
                 const struct unwind_abi *abi, bool interrupted)
{
    const uint64_t *values = state->registers.values;
    uint64_t before = values[abi->stack_pointer];
    bool moved = rules->frame_address.count ? step_by_rules(state, rules, abi)
                                            : step_by_frame_pointer(state, abi);
    if (!moved || !machine_register(state, abi->return_address, &state->pc))
        return false;
    state->pc &= abi->address_mask;
    uint64_t after = values[abi->stack_pointer];
    return after > before || (after == before && interrupted);
}

static bool sampled_register(const struct tally_user_state *user, unsigned number, uint64_t *value)
{
    uint64_t bit = UINT64_C(1) << number;
    if (user->register_mask & bit)
        *value = user->registers[__builtin_popcountll(user->register_mask & (bit - 1))];
    return user->register_mask & bit;
}

static bool begin(struct machine_state *state, const struct unwind_abi *abi)
{
    uint64_t value;
    for (size_t number = 0; number < abi->register_count; number++)
        if (sampled_register(state->user, abi->perf_numbers[number], &value))
            set_register(&state->registers, number, value);
    return sampled_register(state->user, abi->perf_pc, &state->pc) &&
           machine_register(state, abi->stack_pointer, &state->stack_start);
}

enum unwind_end unwind_callers(struct tally_symbols *symbols, const struct space *space,
                               const struct tally_sample *sample, bool with_innermost)
{
    const struct tally_user_state *user = &sample->user;
    const struct unwind_abi *abi = abi_of(symbols, user);
    struct machine_state state = { .user = user };
    symbols->unwound.count = 0;
    if (!abi)
        warnings_add(&symbols->notes, "copies of the stack are unwound for x86 and arm64 only");
    if (!abi || !begin(&state, abi))
        return UNWIND_IMPOSSIBLE;
    struct site *site = symbols_site(symbols, space, state.pc);
    if (with_innermost)
        symbols_push_site(symbols, site);
    symbols->arena.exhausted |= !array_push(&symbols->unwound, state.pc);
    /* During an exec, the registers still belong to the program that is gone. */
    if (sample->ring == TALLY_RING_KERNEL && !site->is_code)
        return UNWIND_COMPLETE;

    bool interrupted = true;
    while (symbols->unwound.count < MOST_UNWOUND_FRAMES) {
        const struct unwind_rules *rules = rules_of(symbols, site, abi);
        if (is_outermost(rules, site))
            return UNWIND_COMPLETE;
        /* The copy is empty if the top of the stack was not in memory. */
        if (!step(&state, rules, abi, interrupted))
            return state.ran_past_copy && user->stack_size ? UNWIND_TOO_DEEP : UNWIND_FAILED;
        /* A first function that nobody called finds 0 or argc in place of a return address. */
        if (state.pc < LOWEST_ADDRESS && rules->frame_address.count)
            return UNWIND_COMPLETE;
        /* Below a signal handler lies an instruction that was interrupted, not a call. */
        interrupted = rules->signal_frame;
        site = symbols_site(symbols, space, state.pc - !interrupted);
        if (!site->is_code)
            return UNWIND_FAILED;
        symbols_push_site(symbols, site);
        symbols->arena.exhausted |= !array_push(&symbols->unwound, state.pc + interrupted);
    }
    return UNWIND_TOO_DEEP;
}
