#include "translator/process/perf_descriptors.h"

#include "translator/tools/scopes.h"

enum {
    UNKNOWN = 0,
    NO_EVENT = UINT16_MAX,
};

/* What has been found out about each descriptor since it was opened. A vfork child shares this
 * memory but not the descriptors, and so asks the kernel each time. */
static uint16_t known[1 << 16];
static atomic_uint known_end;
static bool has_known_event;

/* Returns whether someone else has the lock, or else the error. */
static long lock_call(long fd, int operation, uint32_t event)
{
    /* Other families lock other parts of the same inode. */
    struct flock lock = { .l_type = F_WRLCK,
                          .l_start = (off_t)(process.family->nonce >> 16 << 14) + event,
                          .l_len = 1 };
    long result = SYS(SYS_fcntl, fd, operation, &lock);
    return result < 0 ? result : lock.l_type != F_UNLCK;
}

static void remember(const struct guest_thread *thread, uint64_t fd, uint32_t event)
{
    if (fd >= COUNT_OF(known) || thread->is_vfork_child)
        return;
    has_known_event |= event != 0;
    known[fd] = event ? (uint16_t)event : NO_EVENT;
    for (unsigned end; (end = known_end) <= fd;)
        atomic_compare_exchange_strong(&known_end, &end, (unsigned)fd + 1);
}

bool perf_descriptor_mark(const struct guest_thread *thread, long fd, uint32_t event)
{
    if (lock_call(fd, F_OFD_SETLK, event) < 0)
        return false;
    remember(thread, (uint64_t)fd, event);
    return true;
}

bool perf_descriptor_survives(long probe, uint32_t event)
{
    /* To a lock of the older kind, even the probe's own counts as someone else's. */
    return lock_call(probe, F_GETLK, event) != 0;
}

/* The type of an anonymous inode is none, or on some kernels a regular file of no size. */
static bool may_be_anonymous(const struct stat *status)
{
    return !(status->st_mode & S_IFMT) ||
           (S_ISREG(status->st_mode) && !status->st_size && status->st_dev < 1 << 8);
}

uint32_t perf_descriptor_event(const struct guest_thread *thread, uint64_t fd)
{
    fd = (uint32_t)fd;
    if (fd < COUNT_OF(known) && known[fd] != UNKNOWN && !thread->is_vfork_child)
        return known[fd] == NO_EVENT ? 0 : known[fd];
    const struct scope_table *table = scope_table();
    struct stat status = { 0 };
    if (!table->events_used || SYS(SYS_fstat, fd, &status) < 0)
        return 0;
    uint32_t event = may_be_anonymous(&status) ? table->events_used % MOST_SERVED_EVENTS : 0;
    while (event && (!table->events[event].state || lock_call((long)fd, F_OFD_GETLK, event) ||
                     lock_call((long)fd, F_GETLK, event) != 1))
        event--;
    remember(thread, fd, event);
    return event;
}

bool perf_descriptors_are_in_use(void)
{
    return has_known_event;
}

void perf_descriptors_forget(const struct guest_thread *thread, uint32_t first, uint32_t last)
{
    for (uint32_t fd = first; fd <= last && fd < known_end && !thread->is_vfork_child; fd++)
        known[fd] = UNKNOWN;
}
