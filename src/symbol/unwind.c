/*
 * Finds a sample's callers in its copy of the stack. libdw reads the unwind tables; the rules that
 * it gives for a site are kept, so that a frame costs a few additions from then on.
 */
#include "symbol/binary.h"
#include "symbol/image.h"
#include "symbol/machine_state.h"

#include <stdlib.h>
#include <string.h>

struct architecture {
    uint8_t register_count;
    uint8_t stack_pointer; /* these by DWARF's numbers */
    uint8_t frame_pointer;
    uint8_t return_address;
    uint8_t perf_pc;
    uint8_t perf_numbers[MOST_REGISTERS];
    uint64_t address_mask; /* Arm signs return addresses in their upper bits */
};

static const struct architecture x86_64 = {
    17, 7, 6, 16, 8, { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 }, UINT64_MAX
};
static const struct architecture x86_32 = {
    9, 4, 5, 8, 8, { 0, 2, 3, 1, 7, 6, 4, 5, 8 }, UINT32_MAX
};
static const struct architecture arm64 = { 32,
                                           31,
                                           29,
                                           30,
                                           32,
                                           { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                             11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                             22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
                                           (UINT64_C(1) << 48) - 1 };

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

static const struct architecture *architecture_of(const struct tally_symbols *symbols,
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

static Dwarf_Frame *find_frame(struct image *image, uint64_t address)
{
    if (!image->has_cfi_loaded)
        image->cfi = dwarf_getcfi_elf(image->elf);
    image->has_cfi_loaded = true;
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(image->cfi, address, &frame) == 0)
        return frame;
    /* Go, and C built without .eh_frame, keep the table among the debug information. */
    if (elf_section(image->debug ? image->debug : image->elf, ".debug_frame") &&
        dwarf_cfi_addrframe(dwarf_getcfi(image_dwarf(image)), address, &frame) == 0)
        return frame;
    return NULL;
}

static struct expression keep(struct arena *arena, const Dwarf_Op *ops, size_t count)
{
    Dwarf_Op *copy = count ? arena_alloc(arena, count, sizeof *ops) : NULL;
    return (struct expression){ copy ? memcpy(copy, ops, count * sizeof *ops) : NULL,
                                copy ? count : 0 };
}

static const struct unwind_rules *keep_rules(struct arena *arena, Dwarf_Frame *frame,
                                             const struct architecture *architecture)
{
    struct saved_register saved[MOST_REGISTERS];
    size_t saved_count = 0, count;
    bool outermost = false;
    Dwarf_Op scratch[3], *ops;
    for (uint8_t number = 0; number < architecture->register_count; number++) {
        if (dwarf_frame_register(frame, number, scratch, &ops, &count) != 0)
            continue;
        if (count && number != architecture->stack_pointer)
            saved[saved_count++] = (struct saved_register){ number, keep(arena, ops, count) };
        else if (ops && number == architecture->return_address)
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
                                           const struct architecture *architecture)
{
    if (site->rules)
        return site->rules;
    binary_open(symbols, site->binary);
    struct image *image = site->binary->image;
    uint64_t address;
    Dwarf_Frame *frame = NULL;
    if (image && image_address(image, site->offset, &address))
        frame = find_frame(image, address);
    site->rules = frame ? keep_rules(&symbols->arena, frame, architecture) : &no_rules;
    free(frame);
    return site->rules;
}

static void set_register(struct registers *registers, size_t number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static bool step_by_rules(struct machine_state *state, const struct unwind_rules *rules,
                          const struct architecture *architecture)
{
    if (rules->outermost ||
        !machine_evaluate(state, rules->frame_address.ops, rules->frame_address.count, false,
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
        else if (state->ran_past_copy || number == architecture->return_address)
            state->registers.known &= ~(UINT64_C(1) << number);
    }
    set_register(&state->registers, architecture->stack_pointer, state->frame_address);
    return true;
}

/* For code without tables, which is mostly a JIT compiler's, and keeps frame pointers. */
static bool step_by_frame_pointer(struct machine_state *state,
                                  const struct architecture *architecture)
{
    uint64_t word = state->user->word_size, frame, outer_frame, return_address;
    bool readable = machine_register(state, architecture->frame_pointer, &frame) &&
                    machine_load(state, frame, &outer_frame) &&
                    machine_load(state, frame + word, &return_address);
    if (!readable) {
        /* The register may never have pointed to the stack. */
        state->ran_past_copy = false;
        return false;
    }
    state->registers.known = 0;
    set_register(&state->registers, architecture->frame_pointer, outer_frame);
    set_register(&state->registers, architecture->return_address, return_address);
    set_register(&state->registers, architecture->stack_pointer, frame + 2 * word);
    return true;
}

/* Moves to the caller. The stack only ever shrinks, which also ends any loop. */
static bool step(struct machine_state *state, const struct unwind_rules *rules,
                 const struct architecture *architecture, bool interrupted)
{
    const uint64_t *values = state->registers.values;
    uint64_t before = values[architecture->stack_pointer];
    bool moved = rules->frame_address.count ? step_by_rules(state, rules, architecture)
                                            : step_by_frame_pointer(state, architecture);
    if (!moved || !machine_register(state, architecture->return_address, &state->pc))
        return false;
    state->pc &= architecture->address_mask;
    uint64_t after = values[architecture->stack_pointer];
    return state->pc && (after > before || (after == before && interrupted));
}

static bool sampled_register(const struct tally_user_state *user, unsigned number, uint64_t *value)
{
    uint64_t bit = UINT64_C(1) << number;
    if (user->register_mask & bit)
        *value = user->registers[__builtin_popcountll(user->register_mask & (bit - 1))];
    return user->register_mask & bit;
}

static bool begin(struct machine_state *state, const struct architecture *architecture)
{
    uint64_t value;
    for (size_t number = 0; number < architecture->register_count; number++)
        if (sampled_register(state->user, architecture->perf_numbers[number], &value))
            set_register(&state->registers, number, value);
    return sampled_register(state->user, architecture->perf_pc, &state->pc) &&
           machine_register(state, architecture->stack_pointer, &state->stack_start);
}

void unwind_callers(struct tally_symbols *symbols, const struct space *space,
                    const struct tally_user_state *user, bool with_innermost)
{
    const struct architecture *architecture = architecture_of(symbols, user);
    struct machine_state state = { .user = user };
    symbols->unwound.count = 0;
    if (!architecture)
        symbols_note(symbols, "copies of the stack are unwound for x86 and arm64 only");
    if (!architecture || !begin(&state, architecture))
        return;
    struct site *site = symbols_site(symbols, space, state.pc);
    if (with_innermost)
        symbols_push_site(symbols, site);
    symbols->arena.exhausted |= !array_push(&symbols->unwound, state.pc);

    bool interrupted = true;
    for (size_t depth = 0; depth < MOST_UNWOUND_FRAMES; depth++) {
        const struct unwind_rules *rules = rules_of(symbols, site, architecture);
        if (!step(&state, rules, architecture, interrupted))
            break;
        /* Below a signal handler lies an instruction that was interrupted, not a call. */
        interrupted = rules->signal_frame;
        site = symbols_site(symbols, space, state.pc - !interrupted);
        if (site == &symbols->no_site)
            break;
        symbols_push_site(symbols, site);
        symbols->arena.exhausted |= !array_push(&symbols->unwound, state.pc + interrupted);
    }
    symbols->stacks_unwound++;
    symbols->stacks_cut += state.ran_past_copy;
}
