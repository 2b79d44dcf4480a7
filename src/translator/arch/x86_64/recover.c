#include "translator/arch/x86_64/recover.h"

#include "translator/arch/x86_64/builder.h"
#include "translator/arch/x86_64/elements.h"
#include "translator/arch/x86_64/glue.h"
#include "translator/tools/call_graph.h"
#include "translator/tools/command.h"

enum {
    SYSCALL_REGISTERS = LOOKUP_REGISTERS | 1 << RDX | 1 << RSI | 1 << RDI | 1 << R10 | 1 << R11,
    LAHF_FLAGS = 0xd5,
    OVERFLOW_BIT = 11,
};

greg_t *context_register(mcontext_t *context, unsigned number)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    return &context->gregs[places[number]];
}

static struct cut cut_at_exit(const struct exit *exit)
{
    return (struct cut){ .pc = exit->pc, .fell = exit->fell, .exit = exit };
}

static void put_return_address_back(const mcontext_t *context)
{
    ((greg_t *)context->gregs[REG_RSP])[-1] = context->gregs[REG_RAX];
}

/* `saved` is as emit_flags_to_ax leaves it. */
static void put_flags_back(mcontext_t *context, greg_t saved)
{
    context->gregs[REG_EFL] &= ~(greg_t)(LAHF_FLAGS | 1 << OVERFLOW_BIT);
    context->gregs[REG_EFL] |= (saved >> 8 & LAHF_FLAGS) | (saved & 1) << OVERFLOW_BIT;
}

/* These four return the registers that are spilled. */
static unsigned recover_at_exit(struct guest_thread *thread, uint32_t id, unsigned spilled)
{
    if (id >= FIRST_EXIT)
        thread->cut = cut_at_exit(&thread->cache->exits[id]);
    else
        thread->cut = (struct cut){ .pc = thread->pc, .fell = id != EXIT_INDIRECT && thread->fell };
    return spilled;
}

static unsigned recover_in_lookup(struct guest_thread *thread, const mcontext_t *context)
{
    if ((const uint8_t *)context->gregs[REG_RIP] == thread->cache->code)
        put_return_address_back(context);
    thread->cut = (struct cut){ .pc = (guest_address)context->gregs[REG_RAX] };
    return LOOKUP_REGISTERS;
}

static unsigned recover_in_expiry(struct guest_thread *thread, mcontext_t *context)
{
    uint64_t host = (uint64_t)context->gregs[REG_RIP];
    if (host == (uint64_t)glue_expired_noted)
        thread->expiries.next = (uint8_t *)context->gregs[REG_RDI];
    if (within(host, glue_expired_flags_saved, glue_expired_flags_restored))
        put_flags_back(context, context->gregs[REG_R11]);
    return recover_at_exit(thread, thread->exit,
                           host < (uint64_t)glue_expired_saved ? 0 : SYSCALL_REGISTERS);
}

/* Sees to what was done for the sake of samples, ahead of a count or a branch. */
static void recover_sampling(struct guest_thread *thread, const struct mark *mark)
{
    const struct soft_countdowns *countdowns = &thread->cache->config.countdowns;
    if (mark->flags & MARK_CALL_PUSHED && countdowns->logs_transfers)
        thread->transfer_cursor -= transfer_size(countdowns->count);
    else if (mark->flags & MARK_CALL_PUSHED)
        thread->calls.next--;
    if (mark->flags & MARK_CALL_POPPED)
        thread->calls.next++;
    thread->cut.countdowns_ahead = (uint8_t)((mark->flags & MARK_SUBTRACTED) / MARK_ONE_SUBTRACTED);
    while (mark->flags & MARK_SUBTRACTED)
        mark++;
    thread->cut.stretch_end = mark->counted;
}

static unsigned recover_in_fragment(struct guest_thread *thread, mcontext_t *context)
{
    const struct cache *cache = thread->cache;
    greg_t *registers = context->gregs;
    const struct fragment *fragment = cache_fragment_at(cache, (uint64_t)registers[REG_RIP]);
    uint64_t start = (uint64_t)fragment_entry(cache, fragment);
    uint64_t offset = (uint64_t)registers[REG_RIP] - start;
    const struct mark *mark = fragment_marks(cache, fragment) + fragment->mark_count - 1;
    while (mark->offset > offset)
        mark--;

    if (mark->flags & MARK_FLAGS_IN_AX)
        put_flags_back(context, registers[REG_RAX]);
    if (mark->flags & MARK_EXTRA_WORD)
        registers[REG_RSP] += (greg_t)sizeof(uint64_t);
    if (mark->flags & MARK_RETURNING)
        put_return_address_back(context);
    if (mark->flags & MARK_CALLING) {
        registers[REG_RSP] -= (greg_t)sizeof(uint64_t);
        *(guest_address *)registers[REG_RSP] = fragment_pc_after(cache, fragment, mark->done);
    }
    if (mark->flags & MARK_AT_EXIT) {
        const struct exit *exit = &cache->exits[fragment->first_exit];
        while (exit->site < fragment->start + offset)
            exit++;
        thread->cut = cut_at_exit(exit);
        return mark->spilled;
    }
    const struct step *steps = fragment_steps(cache, fragment);
    uint32_t done = mark->done;
    for (uint64_t at = mark->offset; mark->flags & MARK_RUN && at < offset;)
        at += steps[done++].length;
    thread->cut =
        (struct cut){ .pc = mark->flags & MARK_PC_IN_RAX ? (guest_address)registers[REG_RAX]
                                                         : fragment_pc_after(cache, fragment, done),
                      .fell = mark->flags & MARK_FELL,
                      .block = fragment->variant & VARIANT_LOOKUP ? NULL : fragment,
                      .done = done,
                      .steps_counted = mark->counted,
                      .counted = mark->flags & MARK_LOGGED,
                      .has_own_register = mark->flags & MARK_OWN_R11,
                      .has_elements = mark->flags & MARK_ELEMENTS };

    recover_sampling(thread, mark);
    if (fragment->flow == FLOW_SYSCALL && (uint64_t)registers[REG_RCX] - start <= offset + 2)
        registers[REG_RCX] = (greg_t)fragment->pc + fragment->size;
    return mark->spilled;
}

bool recover(struct guest_thread *thread, mcontext_t *context)
{
    const struct cache *cache = thread->cache;
    uint64_t host = (uint64_t)context->gregs[REG_RIP];
    unsigned spilled;
    if (within(host, glue_miss, glue_miss_saved) ||
        within(host, cache->code, cache->code + SHARED_CODE_SIZE))
        spilled = recover_in_lookup(thread, context);
    else if (within(host, glue_miss_saved, glue_enter))
        spilled = recover_at_exit(thread, EXIT_INDIRECT, LOOKUP_REGISTERS);
    else if (within(host, glue_enter, glue_enter_saved) ||
             (thread->exit == EXIT_FAULTING && host == thread->pc))
        spilled = recover_at_exit(thread, thread->exit, 0);
    else if (within(host, glue_enter_saved, glue_resume_end))
        spilled = recover_at_exit(thread, thread->exit, SYSCALL_REGISTERS);
    else if (within(host, glue_expired, glue_expired_end))
        spilled = recover_in_expiry(thread, context);
    else if (within(host, cache->stubs, cache->code))
        spilled =
            recover_at_exit(thread, (uint32_t)((host - (uint64_t)cache->stubs) / STUB_SIZE), 0);
    else if (within(host, cache->code, cache->code + cache->trampolines.end))
        spilled = recover_in_fragment(thread, context);
    else
        return false;

    if (thread->exit == EXIT_FAULTING)
        command_expect_failure(thread, SOFT_OK);
    uint64_t registers[REGISTER_COUNT];
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (spilled >> number & 1)
            *context_register(context, number) = (greg_t)thread->registers[number];
        if (number == R11 && thread->is_displacing && !thread->cut.has_own_register)
            *context_register(context, number) = (greg_t)thread->displaced;
        registers[number] = (uint64_t)*context_register(context, number);
    }
    thread->is_displacing = false;
    if (thread->cut.has_elements)
        elements_recover(thread, context, registers);
    context->gregs[REG_RIP] = (greg_t)thread->cut.pc;
    return true;
}
