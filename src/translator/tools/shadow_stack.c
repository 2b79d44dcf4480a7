#include "translator/tools/shadow_stack.h"

static bool grow(struct shadow_stack *stack)
{
    struct shadow_stack larger = { .count = stack->count };
    larger.capacity = stack->capacity ? 4 * stack->capacity : PAGE / sizeof *stack->calls;
    larger.calls = sys_reserve(larger.capacity * sizeof *larger.calls, PROT_READ | PROT_WRITE);
    if (!larger.calls)
        return false;
    for (size_t i = 0; i < stack->count; i++)
        larger.calls[i] = stack->calls[i];
    shadow_stack_free(stack);
    *stack = larger;
    return true;
}

bool shadow_stack_call(struct shadow_stack *stack, struct open_call call)
{
    shadow_stack_return(stack, call.slot);
    if (stack->count == stack->capacity && !grow(stack))
        return false;
    stack->calls[stack->count++] = call;
    return true;
}

struct callers shadow_stack_callers(const struct shadow_stack *stack)
{
    return (struct callers){
        .innermost = stack->count ? &stack->calls[stack->count - 1].return_address : NULL,
        .stride = -(ptrdiff_t)(sizeof *stack->calls / sizeof(guest_address)),
        .count = stack->count,
    };
}

void shadow_stack_free(struct shadow_stack *stack)
{
    if (stack->calls)
        SYS(SYS_munmap, stack->calls, stack->capacity * sizeof *stack->calls);
}
