#include "translator/arch/x86_64/recover.h"

#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/glue.h"
#include "translator/cache/cache.h"
#include "translator/tools/command.h"

enum {
    LOOKUP_REGISTERS = 1 << RAX | 1 << RCX,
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

/* These two return the registers that are spilled. */
static unsigned recover_at_exit(struct guest_thread *thread, uint32_t id, unsigned spilled)
{
    if (id >= FIRST_EXIT) {
        const struct exit *exit = &thread->cache->exits[id];
        thread->cut = (struct cut){ .pc = exit->pc, .fell = exit->fell };
    } else {
        thread->cut = (struct cut){ .pc = thread->pc, .fell = id != EXIT_INDIRECT && thread->fell };
    }
    return spilled;
}

static unsigned recover_in_block(struct guest_thread *thread, mcontext_t *context)
{
    const struct cache *cache = thread->cache;
    greg_t *registers = context->gregs;
    const struct fragment *block = cache_fragment_at(cache, (uint64_t)registers[REG_RIP]);
    uint64_t start = (uint64_t)cache->code + block->start;
    uint64_t offset = (uint64_t)registers[REG_RIP] - start;
    const struct mark *mark = fragment_marks(cache, block) + block->mark_count - 1;
    while (mark->offset > offset)
        mark--;

    const struct step *steps = fragment_steps(cache, block);
    uint32_t done = mark->done;
    for (uint64_t at = mark->offset; mark->flags & MARK_RUN && at < offset;)
        at += steps[done++].length;
    uint64_t pc = block->pc;
    for (uint32_t i = 0; i < done; i++)
        pc += steps[i].length;
    if (mark->flags & MARK_AT_TARGET)
        pc = block->target;
    else if (mark->flags & MARK_PC_IN_RCX)
        pc = (uint64_t)registers[REG_RCX];
    else if (mark->flags & MARK_PC_SAVED)
        pc = thread->pc;

    if (mark->flags & MARK_FLAGS_IN_AX) {
        registers[REG_EFL] &= ~(greg_t)(LAHF_FLAGS | 1 << OVERFLOW_BIT);
        registers[REG_EFL] |= (registers[REG_RAX] >> 8 & LAHF_FLAGS) | (registers[REG_RAX] & 1)
                                                                           << OVERFLOW_BIT;
    }
    if (block->flow == FLOW_SYSCALL && (uint64_t)registers[REG_RCX] - start <= offset + 2)
        registers[REG_RCX] = (greg_t)block->pc + block->size;
    thread->cut = (struct cut){ .pc = pc,
                                .fell = mark->flags & MARK_FELL,
                                .block = block->variant & VARIANT_LANDING ? NULL : block,
                                .done = done,
                                .counted = mark->flags & MARK_COUNTED,
                                .is_at_instruction = mark->flags & MARK_RUN,
                                .turns_left = (uint64_t)registers[REG_RCX] };
    return mark->spilled;
}

bool recover(struct guest_thread *thread, mcontext_t *context)
{
    const struct cache *cache = thread->cache;
    uint64_t host = (uint64_t)context->gregs[REG_RIP];
    unsigned spilled;
    if (within(host, glue_miss, glue_enter) || within(host, cache->code, cache->code + MISS_SIZE))
        spilled = recover_at_exit(thread, EXIT_INDIRECT, LOOKUP_REGISTERS);
    else if (within(host, glue_enter, glue_enter_saved) ||
             (thread->exit == EXIT_FAULTING && host == thread->pc))
        spilled = recover_at_exit(thread, thread->exit, 0);
    else if (within(host, glue_enter_saved, glue_resume_end))
        spilled = recover_at_exit(thread, thread->exit, SYSCALL_REGISTERS);
    else if (within(host, cache->stubs, cache->code))
        spilled =
            recover_at_exit(thread, (uint32_t)((host - (uint64_t)cache->stubs) / STUB_SIZE), 0);
    else if (within(host, cache->code, cache->code + cache->config.code_bytes))
        spilled = recover_in_block(thread, context);
    else
        return false;

    if (thread->exit == EXIT_FAULTING)
        command_expect_failure(thread, SOFT_OK);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (spilled >> number & 1)
            *context_register(context, number) = (greg_t)thread->registers[number];
    context->gregs[REG_RIP] = (greg_t)thread->cut.pc;
    return true;
}
