/* The operations here are those that compilers, linkers and signal trampolines put in unwind
 * tables. Any other ends the stack. */
#include "symbol/machine_state.h"

#include <dwarf.h>
#include <string.h>

enum {
    DEEPEST_EXPRESSION = 16
};

bool machine_register(const struct machine_state *state, uint64_t number, uint64_t *value)
{
    if (number >= MOST_REGISTERS || !(state->registers.known >> number & 1))
        return false;
    *value = state->registers.values[number];
    return true;
}

bool machine_load(struct machine_state *state, uint64_t address, uint64_t *value)
{
    const struct tally_user_state *user = state->user;
    uint64_t offset = address - state->stack_start;
    if (offset > user->stack_size || user->stack_size - offset < user->word_size) {
        state->ran_past_copy |= address >= state->stack_start;
        return false;
    }
    *value = 0;
    memcpy(value, (const char *)user->stack + offset, user->word_size);
    return true;
}

/* For the operations that take nothing from the stack. */
static bool produce(const struct machine_state *state, const Dwarf_Op *op, uint64_t *value)
{
    uint64_t base = 0, offset = op->number;
    bool known = true;
    if (op->atom == DW_OP_call_frame_cfa) {
        base = state->frame_address;
        offset = 0;
    } else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        offset = (uint64_t)op->atom - DW_OP_lit0;
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        known = machine_register(state, (uint64_t)op->atom - DW_OP_breg0, &base);
    } else if (op->atom == DW_OP_bregx) {
        known = machine_register(state, op->number, &base);
        offset = op->number2;
    } else if (op->atom < DW_OP_const1u || op->atom > DW_OP_consts) {
        known = false;
    }
    *value = base + offset;
    return known;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

bool machine_evaluate(struct machine_state *state, const Dwarf_Op *ops, size_t count,
                      bool is_location, uint64_t *value)
{
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return machine_register(state, ops[0].number, value);
    uint64_t stack[DEEPEST_EXPRESSION];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (op->atom == DW_OP_stack_value) {
            is_location = false;
        } else if (depth && op->atom == DW_OP_plus_uconst) {
            stack[depth - 1] += op->number;
        } else if (depth && op->atom == DW_OP_deref) {
            if (!machine_load(state, stack[depth - 1], &stack[depth - 1]))
                return false;
        } else if (depth < DEEPEST_EXPRESSION && produce(state, op, &stack[depth])) {
            depth++;
        } else if (depth >= 2 && combine(op->atom, &stack[depth - 2], stack[depth - 1])) {
            depth--;
        } else {
            return false;
        }
    }
    if (!depth)
        return false;
    *value = stack[depth - 1];
    return !is_location || machine_load(state, *value, value);
}
