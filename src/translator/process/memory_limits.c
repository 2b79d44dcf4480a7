#include "translator/process/memory_limits.h"

#include "translator/cache/cache.h"
#include "translator/core/arch.h"
#include "translator/process/mappings.h"
#include "translator/process/retired_caches.h"
#include "translator/process/sessions.h"
#include "translator/process/threads.h"
#include "translator/support/maps.h"

#include <sys/resource.h>

enum {
    MARGIN = 6 << 20
};

struct memory_walk {
    struct maps_entry entry;
    int lock_flags; /* those of mlock2, with which to lock the program's memory; or -1 */
    uint64_t translator_bytes;
    uint64_t program_bytes;
};

static bool has_flag(const char *line, const char *flag)
{
    while (*line && !text_has_prefix(line, flag))
        line++;
    return *line;
}

/* The translator's memory is left out of core dumps, and is unreserved or shared. */
static bool visit_mapping(const char *line, void *context)
{
    struct memory_walk *walk = context;
    struct maps_entry entry;
    if (maps_parse(line, &entry))
        walk->entry = entry;
    struct soft_range range = walk->entry.range;
    if (!text_has_prefix(line, "VmFlags:"))
        return true;
    if (ranges_overlap(range, translator_image()) ||
        (has_flag(line, " dd") && (has_flag(line, " nr") || has_flag(line, " sh")))) {
        walk->translator_bytes += range.end - range.start;
        return true;
    }
    walk->program_bytes += range.end - range.start;
    if (walk->lock_flags >= 0)
        SYS(SYS_mlock2, range.start, range.end - range.start, walk->lock_flags);
    return true;
}

/* Without /proc both sums are 0. */
static struct memory_walk walk_memory(int lock_flags)
{
    struct memory_walk walk = { .lock_flags = lock_flags };
    sys_each_line("/proc/thread-self/smaps", visit_mapping, &walk);
    return walk;
}

uint64_t memory_limit(void)
{
    uint64_t space = sys_limit(RLIMIT_AS);
    uint64_t data = sys_limit(RLIMIT_DATA);
    process.is_memory_limited = space != RLIM_INFINITY || data != RLIM_INFINITY;
    return space < data ? space : data;
}

/* Moves the process to a smaller code cache, or else has it go native. False in that case. */
static bool give_back(struct guest_thread *thread)
{
    lock_take(&process.lock);
    bool is_translated = sessions_shrink_cache();
    caches_retire();
    threads_trim();
    is_translated = is_translated && !sessions_equip(thread);
    for (struct guest_thread *each = process.threads; each && !is_translated; each = each->next)
        if (each->tid && each->is_vfork_child == thread->is_vfork_child)
            each->failure = SOFT_ADDRESS_LIMIT;
    lock_release(&process.lock);
    retired_caches_await(thread);
    return is_translated;
}

void memory_keep_margin(struct guest_thread *thread)
{
    while (process.is_memory_limited && !sys_has_room(MARGIN, PROT_WRITE) && give_back(thread)) {
    }
}

/* A request that would fail in a plain run too is left to fail. */
static bool is_translators_fault(const struct system_call *call, long result)
{
    const uint64_t *arguments = call->arguments;
    bool is_brk = call->number == SYS_brk;
    if (!is_brk && result != -ENOMEM)
        return false;
    int64_t size = (int64_t)(is_brk                       ? arguments[0] - (uint64_t)result
                             : call->number == SYS_mremap ? arguments[2] - arguments[1]
                                                          : arguments[1]);
    int protection = call->number != SYS_mmap    ? PROT_WRITE
                     : arguments[3] & MAP_SHARED ? 0
                                                 : (int)arguments[2] & PROT_WRITE;
    if (size <= 0 || call->number == SYS_shmat || sys_has_room((uint64_t)size, protection))
        return false;
    size -= (int64_t)walk_memory(-1).translator_bytes;
    return size <= 0 || sys_has_room((uint64_t)size, protection);
}

long call_mapping_within_limit(struct guest_thread *thread, const struct system_call *call)
{
    long result;
    while (is_translators_fault(call, result = call_mapping(thread, call)))
        if (!give_back(thread))
            return CALL_AGAIN_NATIVELY;
    if (call->number != SYS_munmap)
        memory_keep_margin(thread);
    return result;
}

/* Infinite if the call does not limit this process's memory. */
static uint64_t new_limit(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    bool has_pid = call->number == SYS_prlimit64;
    if (has_pid ? arguments[0] && (int)arguments[0] != process.pid : call->number != SYS_setrlimit)
        return RLIM_INFINITY;
    uint32_t resource = (uint32_t)arguments[has_pid];
    guest_address given = arguments[has_pid + 1];
    return (resource == RLIMIT_AS || resource == RLIMIT_DATA) && given &&
                   sys_readable(given, sizeof(struct rlimit))
               ? ((const struct rlimit *)given)->rlim_cur
               : RLIM_INFINITY;
}

bool memory_limit_is_set_by(const struct system_call *call)
{
    return new_limit(call) != RLIM_INFINITY;
}

/* The code cache is made small first, since afterwards there may be no room for another. */
long call_set_memory_limit(struct guest_thread *thread, const struct system_call *call)
{
    if (!process.is_memory_limited && !give_back(thread))
        return CALL_AGAIN_NATIVELY;
    process.is_memory_limited = true;
    long result = sys_call_for_program(call);
    memory_keep_margin(thread);
    return result;
}

enum soft_failure memory_objection(const struct system_call *call)
{
    return new_limit(call) < LEAST_MEMORY_LIMIT ? SOFT_ADDRESS_LIMIT : SOFT_OK;
}

/* As the kernel decides it: privilege lifts the limit. */
static bool may_lock(uint64_t size)
{
    void *trial = sys_reserve(size, PROT_NONE);
    bool may = trial && SYS(SYS_mlock2, trial, size, MLOCK_ONFAULT) == 0;
    if (trial)
        SYS(SYS_munmap, trial, size);
    return may;
}

long call_lock_all(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    int flags = call->number == SYS_mlockall ? (int)call->arguments[0] : 0;
    bool wants_current =
        flags & MCL_CURRENT && !(flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT));
    uint64_t size = wants_current ? walk_memory(-1).program_bytes : 0;
    long result = 0;
    if (size && (size <= sys_limit(RLIMIT_MEMLOCK) || may_lock(size))) {
        result = flags & MCL_FUTURE ? SYS(SYS_mlockall, flags & ~MCL_CURRENT) : SYS(SYS_munlockall);
        walk_memory(flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
    } else {
        result = sys_call_for_program(call);
    }
    if (result == 0)
        sys_new_memory_is_locked = flags & MCL_FUTURE;
    return result;
}
