#include "translator/process/rseq.h"

#include "translator/cache/cache.h"
#include "translator/cache/restartable.h"

#include <linux/rseq.h>

enum {
    /* Sampling with a very short period can interrupt every attempt. */
    MOST_ABORTS_IN_A_ROW = 100000
};

void rseq_set_area(struct guest_thread *thread, guest_address area)
{
    /* In a command, a thread without an area has none, and the kernel aborts nothing. A single
     * thread may have one that was registered unseen, so there a zero sends it to the runtime. */
    thread->rseq_stand_in = process.command != NULL;
    thread->rseq_cs = area ? (uint64_t *)&((struct rseq *)area)->rseq_cs : &thread->rseq_stand_in;
}

long call_rseq(struct guest_thread *thread, const struct system_call *call)
{
    long result = sys_call_for_program(call);
    if (result == 0) {
        restartable_signature = (uint32_t)call->arguments[3];
        rseq_set_area(thread, call->arguments[2] & RSEQ_FLAG_UNREGISTER ? 0 : call->arguments[0]);
    }
    return result;
}

void rseq_leave_cache(struct guest_thread *thread)
{
    guest_address descriptor = *thread->rseq_cs;
    const struct cache *cache = thread->cache;
    if (!descriptor || !cache || thread->rseq_cs == &thread->rseq_stand_in)
        return;
    /* The kernel would still read one of ours after the cache has gone. */
    if (descriptor - (uint64_t)cache < cache->mapped_size) {
        *thread->rseq_cs = 0;
        return;
    }
    /* A descriptor that the program built as it ran was not there when its code was translated. */
    lock_take(&process.lock);
    const struct critical_section *section = restartable_discover(descriptor);
    if (section)
        caches_invalidate(section->range);
    lock_release(&process.lock);
}

guest_address rseq_restart_address(struct guest_thread *thread, guest_address pc)
{
    const struct critical_section *section = restartable_find(pc);
    if (!section)
        return pc;
    if (!restartable_has_signature(section)) {
        caches_invalidate(section->range);
        restartable_forget(section->range);
        return pc;
    }
    if (thread->rseq_cs == &thread->rseq_stand_in && process.command)
        return pc;
    if (++thread->rseq_aborts > MOST_ABORTS_IN_A_ROW || thread->rseq_cs == &thread->rseq_stand_in)
        thread->failure = SOFT_RESTARTABLE_SEQUENCE;
    return section->abort;
}

guest_address rseq_address_after_signal(struct guest_thread *thread, guest_address pc)
{
    if (!restartable_any())
        return pc;
    lock_take(&process.lock);
    pc = rseq_restart_address(thread, pc);
    lock_release(&process.lock);
    return pc;
}
