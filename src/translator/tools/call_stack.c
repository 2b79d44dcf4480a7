#include "translator/tools/call_stack.h"

static bool grow(struct call_stack *stack)
{
    struct call_stack larger = { .count = stack->count };
    larger.capacity = stack->capacity ? 4 * stack->capacity : PAGE / sizeof *stack->calls;
    larger.calls = sys_reserve(larger.capacity * sizeof *larger.calls, PROT_READ | PROT_WRITE);
    if (!larger.calls)
        return false;
    for (size_t i = 0; i < stack->count; i++)
        larger.calls[i] = stack->calls[i];
    call_stack_free(stack);
    *stack = larger;
    return true;
}

bool call_stack_call(struct call_stack *stack, struct open_call call)
{
    call_stack_return(stack, call.slot);
    if (stack->count == stack->capacity && !grow(stack))
        return false;
    stack->calls[stack->count++] = call;
    return true;
}

struct callers call_stack_callers(const struct call_stack *stack)
{
    return (struct callers){
        .innermost = stack->count ? &stack->calls[stack->count - 1].return_address : NULL,
        .stride = -(ptrdiff_t)(sizeof *stack->calls / sizeof(guest_address)),
        .count = stack->count,
    };
}

void call_stack_free(struct call_stack *stack)
{
    if (stack->calls)
        SYS(SYS_munmap, stack->calls, stack->capacity * sizeof *stack->calls);
}
