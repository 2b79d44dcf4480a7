#include "translator/process/perf_calls.h"

#include "translator/process/mappings.h"
#include "translator/process/perf_descriptors.h"
#include "translator/process/perf_open.h"
#include "translator/process/perf_read.h"

#include <linux/io_uring.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>

enum {
    MOST_SEGMENTS = 1024, /* of a readv */
    IOCTL_TYPE = '$',
};

/* Goes up with each call that may take memory away from the program. */
static atomic_uint mapping_changes;

struct soft_service *perf_begin_service(struct soft_command *command)
{
    struct scope_table *table = &command->shared->scopes;
    struct timespec now = { 0 };
    command->is_idle = command->serves_events = true;
    if (arch_may_read_ticks() && SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &now) == 0) {
        table->first_ticks = arch_read_ticks();
        table->first_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    }
    return &table->service;
}

void perf_intercept(void)
{
    static const uint16_t numbers[] = {
        SYS_perf_event_open, SYS_readv,          SYS_preadv2,
        SYS_close_range,     SYS_dup3,           SYS_kill,
        SYS_tgkill,          SYS_io_uring_enter, SYS_io_uring_register
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    intercepted_calls[SYS_read] = intercepted_calls[SYS_ioctl] = intercepted_calls[SYS_close] =
        CALL_IS_QUICK;
}

static void lock(void)
{
    lock_take(&process.lock);
    scopes_lock();
}

static void unlock(void)
{
    scopes_unlock();
    lock_release(&process.lock);
}

/* Lets the kernel try each page that has not been written to since the mappings last changed. */
static long copy_out(struct guest_thread *thread, guest_address to, const uint64_t *words,
                     size_t size)
{
    struct soft_range range = { to, to + size };
    if (range.end < to)
        return -EFAULT;
    if (thread->writable_as_of != mapping_changes || to < thread->writable.start ||
        range.end > thread->writable.end) {
        thread->writable = (struct soft_range){ 0 };
        thread->writable_as_of = mapping_changes;
        for (guest_address at = to; at < range.end; at = page_down(at) + PAGE) {
            guest_address last = range.end - sizeof(unsigned);
            if (!at || SYS(SYS_getcpu, at < last ? at : last) == -EFAULT)
                return -EFAULT;
        }
        thread->writable = (struct soft_range){ page_down(to), page_up(range.end) };
    }
    for (size_t i = 0; i < size / sizeof *words; i++)
        __builtin_memcpy((uint64_t *)to + i, &words[i], sizeof *words);
    return (long)size;
}

static long read_event(struct guest_thread *thread, uint64_t fd, guest_address to, uint64_t room)
{
    uint64_t words[LARGEST_READ / sizeof(uint64_t)];
    uint32_t event = perf_descriptor_event(thread, fd);
    lock();
    long size = event ? served_read(thread, event, (int)fd, words) : -EBADF;
    unlock();
    if (size <= 0)
        return size;
    return room < (uint64_t)size ? -ENOSPC : copy_out(thread, to, words, (size_t)size);
}

static long call_read(struct guest_thread *thread, const struct system_call *call)
{
    return read_event(thread, call->arguments[0], call->arguments[1], call->arguments[2]);
}

/* The kernel makes one read for each segment, until one is not filled. */
static long call_readv(struct guest_thread *thread, const struct system_call *call)
{
    const struct iovec *segments = (const struct iovec *)call->arguments[1];
    uint64_t count = call->arguments[2];
    if (count > MOST_SEGMENTS ||
        (count && !sys_readable(call->arguments[1], count * sizeof *segments)))
        return count > MOST_SEGMENTS ? -EINVAL : -EFAULT;
    long total = 0;
    for (const struct iovec *at = segments; at < segments + count; at++) {
        size_t room = at->iov_len;
        long size =
            room ? read_event(thread, call->arguments[0], (guest_address)at->iov_base, room) : 0;
        if (size < 0)
            return total ? total : size;
        total += size;
        if ((size_t)size != room)
            break;
    }
    return total;
}

static bool is_control(uint32_t request)
{
    return request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE ||
           request == PERF_EVENT_IOC_RESET;
}

static long ioctl_without_kernel(struct guest_thread *thread, const struct system_call *call,
                                 uint64_t id)
{
    uint32_t request = (uint32_t)call->arguments[1];
    if (request == PERF_EVENT_IOC_ID)
        return copy_out(thread, call->arguments[2], &id, sizeof id) < 0 ? -EFAULT : 0;
    if (is_control(request))
        return 0;
    return _IOC_NR(request) <= _IOC_NR(PERF_EVENT_IOC_MODIFY_ATTRIBUTES) ? -EINVAL : -ENOTTY;
}

static long call_ioctl(struct guest_thread *thread, const struct system_call *call)
{
    uint32_t event = perf_descriptor_event(thread, call->arguments[0]);
    uint32_t request = (uint32_t)call->arguments[1];
    long result = served_at(event)->is_backed
                      ? sys_call_for_program(call)
                      : ioctl_without_kernel(thread, call, served_at(event)->id);
    if (result == 0 && is_control(request)) {
        lock();
        served_control(thread, event, request, call->arguments[2] & PERF_IOC_FLAG_GROUP);
        unlock();
    }
    return result;
}

static long call_control_all(struct guest_thread *thread, const struct system_call *call)
{
    long result = sys_call_for_program(call);
    uint32_t request = (uint32_t)call->arguments[0] == PR_TASK_PERF_EVENTS_ENABLE
                           ? PERF_EVENT_IOC_ENABLE
                           : PERF_EVENT_IOC_DISABLE;
    lock();
    for (uint32_t event = scope_table()->events_used % MOST_SERVED_EVENTS; event; event--)
        if (served_at(event)->state && served_at(event)->opener == thread->tid)
            served_control(thread, event, request, false);
    unlock();
    return result;
}

static void sweep(struct guest_thread *thread, uint32_t only)
{
    long probe = SYS(SYS_eventfd2, 0, EFD_CLOEXEC);
    if (probe < 0)
        return;
    lock();
    served_sweep(thread, probe, only);
    unlock();
    SYS(SYS_close, probe);
}

static long call_close(struct guest_thread *thread, const struct system_call *call)
{
    uint32_t fd = (uint32_t)call->arguments[call->number == SYS_dup3];
    uint32_t event = perf_descriptor_event(thread, fd);
    struct system_call original = arch_read_call(thread);
    /* Another thread may be given the number before this one is back from the call. */
    perf_descriptors_forget(thread, fd, fd);
    long result = sys_call_for_program(&original);
    /* ... or have used it just before it was replaced. */
    if (call->number == SYS_dup3)
        perf_descriptors_forget(thread, fd, fd);
    sweep(thread, event);
    return result;
}

/* A control page that has no counter to read, as the kernel's has for its dummy event. */
static long call_map_page(struct guest_thread *thread, const struct system_call *call)
{
    uint64_t size = page_up(call->arguments[1]);
    uint64_t data_size = size - PAGE;
    if (!size || data_size & (data_size - 1) || call->arguments[5] ||
        !(call->arguments[3] & MAP_SHARED) ||
        served_at(perf_descriptor_event(thread, call->arguments[4]))->inherits)
        return -EINVAL;
    struct system_call anonymous = { SYS_mmap,
                                     { call->arguments[0], size, PROT_READ | PROT_WRITE,
                                       call->arguments[3] | MAP_ANONYMOUS, (uint64_t)-1 } };
    long address = call_mapping(thread, &anonymous);
    if (sys_failed(address))
        return address;
    struct perf_event_mmap_page *page = (struct perf_event_mmap_page *)address;
    page->cap_bit0_is_deprecated = true;
    page->size = offsetof(struct perf_event_mmap_page, __reserved);
    page->data_offset = PAGE;
    page->data_size = data_size;
    SYS(SYS_mprotect, address, size, call->arguments[2]);
    return address;
}

/* A tracee cannot be interrupted, so it looks for new events when it goes on. */
static long call_stop(struct guest_thread *thread, const struct system_call *call)
{
    thread->config_changed = true;
    return sys_call_for_program(call);
}

/* "INDEX: opcode:READ, fd:3, flags:0, ..." for each request that is yet to be submitted. */
static bool revoke_if_read(const char *line, void *thread)
{
    const char *fields[] = { "opcode:READ", ", fd:", ", flags:" };
    uint64_t values[COUNT_OF(fields)];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        while (*line && !text_has_prefix(line, fields[i]))
            line++;
        if (!*line)
            return true;
        const char *value = line + strlen(fields[i]);
        values[i] = i == 1 ? text_take_number(&value) : text_take_hex(&value);
    }
    if (!(values[2] & IOSQE_FIXED_FILE))
        perf_descriptor_revoke(thread, (uint32_t)values[1], SOFT_UNSEEN_READ);
    return true;
}

static void revoke_if_registered(const struct guest_thread *thread, const uint64_t *arguments)
{
    uint32_t operation = (uint32_t)arguments[1];
    guest_address fds = arguments[2];
    uint32_t count = (uint32_t)arguments[3];
    const struct io_uring_rsrc_register *table = (const void *)fds;
    const struct io_uring_rsrc_update2 *update = (const void *)fds;
    if (operation == IORING_REGISTER_FILES2 && sys_readable(fds, sizeof *table)) {
        fds = table->data;
        count = table->nr;
    } else if (operation == IORING_REGISTER_FILES_UPDATE2 && sys_readable(fds, sizeof *update)) {
        fds = update->data;
        count = update->nr;
    } else if (operation == IORING_REGISTER_FILES_UPDATE &&
               sys_readable(fds, sizeof(struct io_uring_rsrc_update))) {
        fds = update->data;
    } else if (operation != IORING_REGISTER_FILES) {
        return;
    }
    if (sys_readable(fds, count * sizeof(uint32_t)))
        for (uint32_t i = 0; i < count; i++)
            perf_descriptor_revoke(thread, ((const uint32_t *)fds)[i], SOFT_UNSEEN_READ);
}

/* The kernel would make such a read by itself. */
static void keep_from_io_uring(struct guest_thread *thread, const struct system_call *call)
{
    char path[48] = "/proc/thread-self/fdinfo/";
    text_put_number(path + strlen(path), (uint32_t)call->arguments[0]);
    if (call->number == SYS_io_uring_register)
        revoke_if_registered(thread, call->arguments);
    else if ((uint32_t)call->arguments[1])
        sys_each_line(path, revoke_if_read, thread);
}

static syscall_handler *read_handler(struct guest_thread *thread, const struct system_call *call)
{
    /* At any offset but the current one, the kernel refuses. */
    if (call->number == SYS_preadv2 && call->arguments[3] != UINT64_MAX)
        return NULL;
    uint32_t event = perf_descriptor_event(thread, call->arguments[0]);
    if (!event || !served_is_read_here(event))
        return NULL;
    return call->number == SYS_read ? call_read : call_readv;
}

syscall_handler *perf_handler(struct guest_thread *thread, const struct system_call *call)
{
    if (!process.command || !process.command->serves_events)
        return NULL;
    const uint64_t *arguments = call->arguments;
    uint32_t event;
    uint32_t fd;
    switch (call->number) {
    case SYS_perf_event_open:
        /* libtally means the kernel, and would take a served event for the processor's. */
        return (arguments[5] ^ arguments[0]) == SOFT_ASK_FOR_TRANSLATOR ? NULL
                                                                        : call_perf_event_open;
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
        return read_handler(thread, call);
    case SYS_ioctl:
        return _IOC_TYPE(arguments[1]) == IOCTL_TYPE && perf_descriptor_event(thread, arguments[0])
                   ? call_ioctl
                   : NULL;
    case SYS_close:
    case SYS_dup3:
        fd = (uint32_t)arguments[call->number == SYS_dup3];
        if (perf_descriptors_are_in_use() && perf_descriptor_event(thread, fd))
            return call_close;
        perf_descriptors_forget(thread, fd, fd);
        return NULL;
    case SYS_io_uring_enter:
    case SYS_io_uring_register:
        if (scope_table()->events_used)
            keep_from_io_uring(thread, call);
        return NULL;
    case SYS_close_range:
        scope_table()->has_unseen_closes |= perf_descriptors_are_in_use();
        perf_descriptors_forget(thread, (uint32_t)arguments[0], (uint32_t)arguments[1]);
        return NULL;
    case SYS_prctl:
        served_recheck_ticks();
        return (uint32_t)arguments[0] == PR_TASK_PERF_EVENTS_ENABLE ||
                       (uint32_t)arguments[0] == PR_TASK_PERF_EVENTS_DISABLE
                   ? call_control_all
                   : NULL;
    case SYS_kill:
    case SYS_tgkill:
        return (uint32_t)arguments[call->number == SYS_kill ? 1 : 2] == SIGSTOP ? call_stop : NULL;
    case SYS_mmap:
        mapping_changes += !!(arguments[3] & MAP_FIXED);
        event = arguments[3] & MAP_ANONYMOUS ? 0 : perf_descriptor_event(thread, arguments[4]);
        return event && !served_at(event)->is_backed ? call_map_page : NULL;
    case SYS_brk:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        mapping_changes++;
        return NULL;
    default:
        return NULL;
    }
}

bool perf_handler_is_quick(syscall_handler *handler)
{
    return handler == call_read || handler == call_ioctl;
}
