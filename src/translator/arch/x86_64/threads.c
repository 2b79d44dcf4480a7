/* A thread's way into translation and out of it. GS points at its struct. */
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/glue.h"
#include "translator/arch/x86_64/recover.h"
#include "translator/core/arch.h"
#include "translator/process/clone.h"
#include "translator/process/dispatch.h"
#include "translator/process/launcher.h"

#define LIES_AT(field, offset)                                                                     \
    _Static_assert(offsetof(struct guest_thread, field) == (offset), #field)
LIES_AT(flags, AT_EFLAGS);
LIES_AT(pc, AT_PC);
LIES_AT(host, AT_HOST);
LIES_AT(mask, AT_MASK);
LIES_AT(mask_pointer, AT_MASK_POINTER);
LIES_AT(self, AT_SELF);
LIES_AT(stack, AT_STACK);
LIES_AT(enter, AT_ENTER);
LIES_AT(miss, AT_MISS);
LIES_AT(cursor, AT_CURSOR);
LIES_AT(exit, AT_EXIT);
LIES_AT(busy, AT_BUSY);
LIES_AT(countdowns, AT_COUNTDOWNS);
_Static_assert(sizeof(struct guest_thread) <= AT_RETURN_CACHE, "the return cache follows it");
LIES_AT(program_gs, AT_PROGRAM_GS);
LIES_AT(rseq_cs, AT_RSEQ_CS);
LIES_AT(rseq_aborts, AT_RSEQ_ABORTS);
LIES_AT(defers_signals, AT_DEFERS_SIGNALS);

enum {
    INITIAL_FLAGS = 0x202
};

struct guest_thread *arch_thread_register(void)
{
    return (struct guest_thread *)cpu_gs();
}

void arch_set_thread_register(struct guest_thread *thread)
{
    cpu_set_gs(thread ? (uint64_t)thread : arch_thread_register()->program_gs);
}

size_t arch_thread_size(void)
{
    if (!process.most_stretches)
        return AT_COUNTERS + vectors_counter_bytes(process.vectors);
    return AT_COUNTERS + COUNTER_BYTES + page_up(process.most_stretches * sizeof(uint64_t));
}

void arch_prepare_thread(struct guest_thread *thread)
{
    thread->mask_pointer = &thread->mask;
    thread->stack = (uint64_t)thread + AT_STACK_TOP;
    thread->enter = glue_enter;
    thread->miss = glue_miss;
    thread->expire = glue_expired;
}

enum soft_failure arch_check_takeover(void)
{
    return cpu_has_shadow_stack() ? SOFT_SHADOW_STACK : SOFT_OK;
}

void arch_note_native_state(struct guest_thread *thread)
{
    thread->program_gs = cpu_gs();
}

guest_address arch_program_thread_pointer(void)
{
    return cpu_fs();
}

static void call_session(void *argument)
{
    const struct soft_overflow *overflow = argument;
    overflow->session->overflow(overflow);
}

void arch_call_back(const struct guest_thread *thread, struct soft_overflow *overflow)
{
    /* As the kernel would for a signal: the floating-point state is set aside and reset. */
    struct vector_state vectors;
    const uint32_t default_control = 0x1f80;
    cpu_save_vectors(&vectors);
    __asm__ volatile("fninit; ldmxcsr %0" : : "m"(default_control));
    ucontext_t context = { .uc_mcontext.fpregs = (fpregset_t)&vectors };
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        *context_register(&context.uc_mcontext, number) = (greg_t)thread->registers[number];
    context.uc_mcontext.gregs[REG_EFL] = (greg_t)thread->flags;
    context.uc_mcontext.gregs[REG_RIP] = (greg_t)overflow->address;
    overflow->context = &context;
    glue_call_on(call_session, overflow, (thread->registers[RSP] - RED_ZONE) & ~(uint64_t)15);
    overflow->context = NULL;
    cpu_restore_vectors(&vectors);
}

uint64_t *arch_return_slot(struct guest_thread *thread)
{
    return (uint64_t *)thread->registers[RSP];
}

guest_address arch_native_return_address(void)
{
    return (guest_address)glue_returned;
}

void arch_set_initial_state(struct guest_thread *thread, guest_address entry, guest_address stack)
{
    thread->registers[RSP] = stack;
    thread->flags = INITIAL_FLAGS;
    thread->pc = entry;
}

static void begin(void *thread)
{
    dispatch_continue(thread);
}

void launch(uint64_t *stack)
{
    struct guest_thread *thread = launch_program(stack);
    glue_call_on(begin, thread, thread->stack);
    __builtin_unreachable();
}

long arch_clone(struct guest_thread *parent, struct guest_thread *child)
{
    if (child != parent) {
        memcpy(child->registers, parent->registers, sizeof child->registers);
        child->flags = parent->flags;
        child->program_gs = parent->program_gs;
    }
    return glue_clone(parent->registers, child);
}

void clone_arrive(struct guest_thread *child, uint64_t stack)
{
    child->registers[RAX] = 0;
    if (stack)
        child->registers[RSP] = stack;
    clone_adopt_child(child);
    dispatch_continue(child);
}

void arch_leave(struct guest_thread *thread)
{
    cpu_set_gs(thread->program_gs);
    /* Without GS the last registers come from where a signal frame would go. */
    const uint64_t *saved = thread->registers;
    const uint64_t last[] = { thread->mask, saved[RAX], saved[RCX], saved[RDX],    saved[RSI],
                              saved[RDI],   saved[R10], saved[R11], thread->flags, thread->pc };
    glue_leave(thread, memcpy((void *)(saved[RSP] - RED_ZONE - sizeof last), last, sizeof last));
}

void arch_exit_thread(struct guest_thread *thread, uint64_t status)
{
    glue_exit(thread, status);
}
