#include "translator/tools/shadow_stack.h"

#define ABOVE_ANY_STACK (UINT64_MAX >> 8)

static size_t mapped_size(const struct shadow_stack *stack)
{
    return (size_t)(stack->end - stack->first + 2) * sizeof *stack->first;
}

static void replace(struct shadow_stack *stack, struct shadow_stack other)
{
    const struct shadow_stack old = *stack;
    *stack = other;
    if (old.first)
        SYS(SYS_munmap, old.first - 1, mapped_size(&old));
}

bool shadow_stack_make_room(struct shadow_stack *stack)
{
    if (stack->next != stack->end)
        return true;
    size_t size = stack->first ? 4 * mapped_size(stack) : PAGE;
    struct open_call *calls = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!calls)
        return false;
    struct shadow_stack larger = { calls + 1, calls + 1, calls + size / sizeof *calls - 1 };
    larger.first[-1].slot = ABOVE_ANY_STACK;
    larger.end->slot = UINT64_MAX;
    for (const struct open_call *call = stack->first; call && call != stack->next; call++)
        *larger.next++ = *call;
    replace(stack, larger);
    return true;
}

bool shadow_stack_call(struct shadow_stack *stack, struct open_call call)
{
    shadow_stack_return(stack, call.slot);
    if (!shadow_stack_make_room(stack))
        return false;
    *stack->next++ = call;
    return true;
}

struct callers shadow_stack_callers(const struct shadow_stack *stack)
{
    return (struct callers){
        .innermost = stack->first ? &stack->next[-1].return_address : NULL,
        .stride = -(ptrdiff_t)(sizeof *stack->first / sizeof(guest_address)),
        .count = (size_t)(stack->next - stack->first),
    };
}

void shadow_stack_free(struct shadow_stack *stack)
{
    replace(stack, (struct shadow_stack){ 0 });
}

static void exchange_calls(struct guest_thread *thread, guest_address frame)
{
    const struct shadow_stack calls = thread->calls;
    thread->calls = thread->calls_aside;
    thread->calls_aside = calls;
    thread->aside_frame = frame;
}

void shadow_stack_enter_handler(struct guest_thread *thread)
{
    guest_address frame = thread->registers[STACK_POINTER];
    /* The last handler there has left by a longjmp. */
    if (thread->aside_frame == frame)
        thread->aside_frame = 0;
    if (thread->calls.next == thread->calls.first || thread->calls.first->slot > frame)
        return;
    thread->calls_aside.next = thread->calls_aside.first;
    if (shadow_stack_make_room(&thread->calls_aside))
        exchange_calls(thread, frame);
}

void shadow_stack_leave_handler(struct guest_thread *thread)
{
    if (thread->aside_frame == thread->registers[STACK_POINTER] - sizeof(guest_address))
        exchange_calls(thread, 0);
}
