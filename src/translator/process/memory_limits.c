#include "translator/process/memory_limits.h"

#include "translator/cache/cache.h"
#include "translator/support/maps.h"

#include <sys/resource.h>

static bool is_limited;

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
    is_limited = space != RLIM_INFINITY || data != RLIM_INFINITY;
    return space < data ? space : data;
}

static bool has_room(uint64_t size, int protection)
{
    long address =
        SYS(SYS_mmap, 0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!sys_failed(address))
        SYS(SYS_munmap, address, size);
    return address != -ENOMEM;
}

/* A request that would fail in a plain run too is left to fail. */
static enum soft_failure check_growth(int64_t size, int protection)
{
    if (size <= 0 || has_room((uint64_t)size, protection))
        return SOFT_OK;
    int64_t native_size = size - (int64_t)walk_memory(-1).translator_bytes;
    return native_size <= 0 || has_room((uint64_t)native_size, protection) ? SOFT_ADDRESS_LIMIT
                                                                           : SOFT_OK;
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

/* A code cache that is made under a limit is a small one. */
long call_set_memory_limit(struct guest_thread *thread, const struct system_call *call)
{
    long result = sys_call_for_program(call);
    if (result == 0 && !is_limited) {
        is_limited = true;
        lock_take(&process.lock);
        caches_retire();
        cache_release(thread);
        lock_release(&process.lock);
    }
    return result;
}

enum soft_failure memory_objection(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (new_limit(call) < LEAST_MEMORY_LIMIT)
        return SOFT_ADDRESS_LIMIT;
    if (!is_limited)
        return SOFT_OK;
    if (call->number == SYS_mmap && !(arguments[3] & MAP_FIXED))
        return check_growth((int64_t)arguments[1],
                            arguments[3] & MAP_SHARED ? 0 : (int)arguments[2] & PROT_WRITE);
    if (call->number == SYS_mremap)
        return check_growth((int64_t)(arguments[2] - arguments[1]), PROT_WRITE);
    if (call->number == SYS_brk)
        return check_growth((int64_t)arguments[0] - SYS(SYS_brk, 0), PROT_WRITE);
    return SOFT_OK;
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
