#include "translator/process/retired_caches.h"

#include "translator/cache/cache.h"
#include "translator/process/interrupts.h"
#include "translator/process/signals.h"

enum {
    MOST_RETIRED_BYTES = 1 << 30,
    AMPLE_ROOM = 64 << 20,
    MOST_NAPS = 1000,
};

/* A thread that runs leaves a retired cache by itself. Returns whether any is still in one. */
static bool interrupt_blocked_threads(const struct guest_thread *own)
{
    bool is_any_left = false;
    for (const struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (thread == own || !thread->tid || !thread->cache || !thread->cache->is_retired)
            continue;
        if (!process.expects_interrupts)
            signals_expect_interrupts();
        struct task_status task = task_status_of(thread->tid);
        if (task.is_asleep && !task.blocks_interrupt)
            interrupt_send(&task);
        is_any_left |= task.is_alive;
    }
    return is_any_left;
}

void retired_caches_await(const struct guest_thread *own)
{
    /* The parent of a vfork child cannot move. */
    for (int naps = 0; naps < MOST_NAPS && !own->is_vfork_child; naps++) {
        lock_take(&process.lock);
        bool is_any_left = interrupt_blocked_threads(own);
        lock_release(&process.lock);
        if (!is_any_left)
            return;
        sys_nap();
    }
}

void retired_caches_bound(const struct guest_thread *own)
{
    size_t bytes = 0;
    for (const struct cache *cache = caches_first(); cache; cache = cache->next)
        bytes += cache->is_retired ? cache->mapped_size : 0;
    if (bytes > MOST_RETIRED_BYTES ||
        (bytes && process.is_memory_limited && !sys_has_room(AMPLE_ROOM, PROT_WRITE)))
        interrupt_blocked_threads(own);
}
