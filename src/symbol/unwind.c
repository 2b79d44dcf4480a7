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
    LONGEST_CALL = 7,
    LARGEST_FRAME = 4096, /* that generated code is thought to have */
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
    uint64_t word = state->user->word_size, frame = 0, outer_frame, return_address;
    bool readable = machine_register(state, abi->frame_pointer, &frame) &&
                    machine_load(state, frame, &outer_frame) &&
                    machine_load(state, frame + word, &return_address);
    if (!readable) {
        /* The register may never have pointed to the stack. */
        state->ran_past_copy &=
            frame - state->stack_start < state->user->stack_size + LARGEST_FRAME;
        return false;
    }
    state->registers.known = 0;
    set_register(&state->registers, abi->frame_pointer, outer_frame);
    set_register(&state->registers, abi->return_address, return_address);
    set_register(&state->registers, abi->stack_pointer, frame + 2 * word);
    return true;
}

/* Whether the site is the last byte of an x86 call: E8 with a distance, or FF /2 with an operand.
 */
static bool ends_call(struct tally_symbols *symbols, const struct site *site)
{
    binary_open(symbols, site->binary);
    size_t size = 0;
    const char *file = site->binary->image ? elf_rawfile(site->binary->image->elf, &size) : NULL;
    if (!site->is_code || site->offset >= size || site->offset < LONGEST_CALL)
        return false;
    const unsigned char *end = (const unsigned char *)file + site->offset + 1;
    bool found = end[-5] == 0xe8;
    for (int length = 2; length <= LONGEST_CALL; length++)
        found |= end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10;
    return found;
}

/* For generated x86 code without a frame pointer, whose frame is at most the one word that aligns
 * the stack. Gives the caller's site, or NULL and no change. */
static const struct site *step_out_of_stub(struct tally_symbols *symbols, const struct space *space,
                                           struct machine_state *state,
                                           const struct unwind_abi *abi, bool interrupted)
{
    uint64_t word = state->user->word_size, top = state->registers.values[abi->stack_pointer];
    for (uint64_t at = interrupted ? top : top + word; abi == &x86_64 && at <= top + word;
         at += word) {
        uint64_t address;
        if (!machine_load(state, at, &address))
            break;
        const struct site *caller = symbols_site(symbols, space, address - 1);
        if (!ends_call(symbols, caller))
            continue;
        state->pc = address;
        set_register(&state->registers, abi->return_address, address);
        set_register(&state->registers, abi->stack_pointer, at + word);
        return caller;
    }
    return NULL;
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

/* Anything but the code that a linker put into a file. */
static bool is_generated(const struct site *site)
{
    const struct binary *binary = site->binary;
    if (binary->image)
        return !image_code_address(binary->image, site->offset, 1, &(uint64_t){ 0 });
    return binary->kind != BINARY_FILE || binary->is_not_elf;
}

struct unwinder {
    struct tally_symbols *symbols;
    const struct space *space;
    const struct unwind_abi *abi;
    struct machine_state state;
    bool interrupted;
    size_t sure_sites; /* of the stack, before the first guess; SIZE_MAX without one */
};

/* Python's stubs may leave the frame pointer as a far older function set it, so following that
 * would skip callers. For any other code, that it has no frame is a guess, and the last resort. */
static bool step_without_rules(struct unwinder *unwinder, const struct site *site)
{
    struct machine_state *state = &unwinder->state, as_stub = *state;
    const struct unwind_abi *abi = unwinder->abi;
    const uint64_t *values = state->registers.values;
    const struct site *caller = is_generated(site)
                                    ? step_out_of_stub(unwinder->symbols, unwinder->space, &as_stub,
                                                       abi, unwinder->interrupted)
                                    : NULL;
    bool is_sure = caller && caller->binary->runtime && caller->binary->runtime->has_thunks &&
                   values[abi->frame_pointer] != values[abi->stack_pointer];
    if (!is_sure && step(state, &no_rules, abi, unwinder->interrupted) &&
        symbols_site(unwinder->symbols, unwinder->space, state->pc - 1)->is_code)
        return true;
    if (!caller)
        return false;
    *state = as_stub;
    if (!is_sure && unwinder->sure_sites == SIZE_MAX)
        unwinder->sure_sites = unwinder->symbols->stack.count;
    return true;
}

static enum unwind_end walk(struct unwinder *unwinder, struct site *site)
{
    struct tally_symbols *symbols = unwinder->symbols;
    struct machine_state *state = &unwinder->state;
    while (symbols->unwound.count < MOST_UNWOUND_FRAMES) {
        const struct unwind_rules *rules = rules_of(symbols, site, unwinder->abi);
        if (is_outermost(rules, site))
            return UNWIND_COMPLETE;
        /* The copy is empty if the top of the stack was not in memory. */
        if (rules->frame_address.count ? !step(state, rules, unwinder->abi, unwinder->interrupted)
                                       : !step_without_rules(unwinder, site))
            return state->ran_past_copy && state->user->stack_size ? UNWIND_TOO_DEEP
                                                                   : UNWIND_FAILED;
        /* A first function that nobody called finds 0 or argc in place of a return address. */
        if (state->pc < LOWEST_ADDRESS && rules->frame_address.count)
            return unwinder->sure_sites == SIZE_MAX ? UNWIND_COMPLETE : UNWIND_FAILED;
        /* Below a signal handler lies an instruction that was interrupted, not a call. */
        unwinder->interrupted = rules->signal_frame;
        site = symbols_site(symbols, unwinder->space, state->pc - !unwinder->interrupted);
        if (!site->is_code)
            return UNWIND_FAILED;
        symbols_push_site(symbols, site);
        symbols->arena.exhausted |=
            !array_push(&symbols->unwound, state->pc + unwinder->interrupted);
    }
    return UNWIND_TOO_DEEP;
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

    struct unwinder unwinder = { symbols, space, abi, state, true, SIZE_MAX };
    enum unwind_end end = walk(&unwinder, site);
    if (end == UNWIND_COMPLETE || unwinder.sure_sites == SIZE_MAX || symbols_exhausted(symbols))
        return end;
    /* A guess counts only if it leads all the way to the outermost function. */
    symbols->unwound.count -= symbols->stack.count - unwinder.sure_sites;
    symbols->stack.count = unwinder.sure_sites;
    return UNWIND_FAILED;
}
