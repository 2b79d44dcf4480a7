#include "translator/process/perf_descriptors.h"

#include "translator/process/perf_counts.h"

enum {
    UNKNOWN = 0,
    NO_EVENT = UINT16_MAX,
    USUAL_DESCRIPTORS = 1024,
    MOST_KEPT = 256, /* for the case that an exec fails */
};

/* What has been found out about each descriptor since it was opened. A vfork child shares this
 * memory but not the descriptors, and so asks the kernel each time. */
static uint16_t known[1 << 16];
static atomic_uint known_end;
static bool has_known_event;

/* Returns whether someone else has the lock, or else the error. */
static long lock_call(long fd, int operation, uint32_t event)
{
    /* Other jobs lock other parts of the same inode. */
    struct flock lock = { .l_type = F_WRLCK,
                          .l_start = (off_t)(process.job->nonce >> 16 << 14) + event,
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
    struct stat status = { 0 };
    if (SYS(SYS_fstat, fd, &status) < 0 || lock_call(fd, F_OFD_SETLK, event) < 0)
        return false;
    scope_table()->anonymous_device = status.st_dev;
    scope_table()->anonymous_inode = status.st_ino;
    remember(thread, (uint64_t)fd, event);
    return true;
}

bool perf_descriptor_survives(long probe, uint32_t event)
{
    /* To a lock of the older kind, even the probe's own counts as someone else's. */
    return lock_call(probe, F_GETLK, event) != 0;
}

/* No other description has the event's lock, and yet some description has. */
static bool holds_lock(long fd, uint32_t event)
{
    return !lock_call(fd, F_OFD_GETLK, event) && lock_call(fd, F_GETLK, event) == 1;
}

static bool is_event(long fd, uint32_t event)
{
    if (!served_at(event)->state || !holds_lock(fd, event))
        return false;
    /* It may have been opened between the two questions, which cannot be while this is held. */
    scopes_lock();
    bool is_confirmed = holds_lock(fd, event);
    scopes_unlock();
    return is_confirmed;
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
    bool is_anonymous =
        status.st_dev == table->anonymous_device && status.st_ino == table->anonymous_inode;
    uint32_t event = is_anonymous ? table->events_used % MOST_SERVED_EVENTS : 0;
    while (event && !is_event((long)fd, event))
        event--;
    remember(thread, fd, event);
    return event;
}

static bool is_in_served_group(uint32_t event)
{
    FOR_GROUP(member, event ? served_at(event)->leader : 0)
    if (served_at(member)->offer)
        return true;
    return false;
}

void perf_descriptor_revoke(const struct guest_thread *thread, uint32_t fd,
                            enum soft_failure failure)
{
    int ends[2] = { -1, -1 };
    if (!is_in_served_group(perf_descriptor_event(thread, fd)))
        return;
    if (SYS(SYS_pipe2, ends, O_CLOEXEC) == 0) {
        SYS(SYS_dup3, ends[0], fd, SYS(SYS_fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
        SYS(SYS_close, ends[0]);
        SYS(SYS_close, ends[1]);
    } else {
        SYS(SYS_close, fd);
    }
    perf_descriptors_forget(thread, fd, fd);
    scope_table()->service.failure = failure;
}

/* One that came through an exec may not be known yet. */
static uint32_t descriptor_limit(void)
{
    if (!process.command || !scope_table()->events_used)
        return 0;
    return known_end > USUAL_DESCRIPTORS ? known_end : USUAL_DESCRIPTORS;
}

void perf_descriptors_revoke(const struct guest_thread *thread, enum soft_failure failure)
{
    for (uint32_t fd = descriptor_limit(); fd--;)
        perf_descriptor_revoke(thread, fd, failure);
}

long perf_descriptors_exec(const struct guest_thread *thread, struct system_call exec,
                           uint64_t mask, enum soft_failure failure)
{
    struct {
        uint32_t fd;
        int copy;
    } kept[MOST_KEPT];
    size_t count = 0;
    uint32_t limit = thread ? descriptor_limit() : 0;
    enum soft_failure before = limit ? scope_table()->service.failure : SOFT_OK;
    for (uint32_t fd = 0; fd < limit; fd++) {
        if (SYS(SYS_fcntl, fd, F_GETFD) || !is_in_served_group(perf_descriptor_event(thread, fd)))
            continue;
        if (count < MOST_KEPT) {
            kept[count].fd = fd;
            kept[count++].copy = (int)SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 0);
        }
        perf_descriptor_revoke(thread, fd, failure);
    }
    sys_set_signal_mask(mask);
    long result = sys_call_signed(exec);
    sys_set_signal_mask(UINT64_MAX);
    if (count && count < MOST_KEPT)
        scope_table()->service.failure = before;
    while (count--) {
        SYS(SYS_dup3, kept[count].copy, kept[count].fd, 0);
        SYS(SYS_close, kept[count].copy);
        perf_descriptors_forget(thread, kept[count].fd, kept[count].fd);
    }
    return result;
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
