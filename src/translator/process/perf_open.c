#include "translator/process/perf_open.h"

#include "translator/process/job.h"
#include "translator/process/perf_descriptors.h"
#include "translator/process/perf_events.h"

#include <sys/eventfd.h>

enum {
    KNOWN_FLAGS =
        PERF_FLAG_FD_NO_GROUP | PERF_FLAG_FD_OUTPUT | PERF_FLAG_PID_CGROUP | PERF_FLAG_FD_CLOEXEC,
    KNOWN_FORMATS = 2 * FORMAT_LOST - 1,
    CPU_WORDS = 128,
};

struct open_request {
    /* It may be longer than this build knows. */
    union {
        struct perf_event_attr attr;
        uint8_t bytes[PAGE];
    };
    struct system_call call;
    int pid;
    int group_fd;
    uint64_t flags;
    struct served_event draft;
};

/* False if the kernel would object, in which case it is left to do so. */
static bool copy_attr(struct open_request *request, guest_address given)
{
    if (!sys_readable(given, PERF_ATTR_SIZE_VER0))
        return false;
    uint32_t size = ((const struct perf_event_attr *)given)->size;
    size = size ? size : PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > PAGE || !sys_readable(given, size))
        return false;
    memcpy(request->bytes, (const void *)given, size);
    return true;
}

static bool is_the_processors(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
           attr->type == PERF_TYPE_RAW;
}

/* One that only leads a group, and asks for no records. */
static bool is_plain_dummy(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY &&
           !attr->sample_period && !attr->mmap && !attr->mmap_data && !attr->comm && !attr->task &&
           !attr->context_switch;
}

static uint8_t find_offer(const struct perf_event_attr *attr)
{
    const struct soft_service *service = &scope_table()->service;
    /* The upper half may name a PMU. On a hybrid processor perf asks each kind of core, and the
     * first kind, whose type is that of raw events, answers for all. */
    uint64_t config = attr->config >> 32 == PERF_TYPE_RAW ? (uint32_t)attr->config : attr->config;
    for (size_t i = 0; i < service->count && i < COUNT_OF(service->offers); i++)
        if (service->offers[i].type == attr->type && service->offers[i].config == config)
            return (uint8_t)(i + 1);
    return 0;
}

/* The soft PMU does not know where a thread runs, unless it can run nowhere else. */
static bool is_bound_to(int tid, int cpu)
{
    uint64_t allowed[CPU_WORDS] = { 0 };
    if (cpu < 0 || cpu >= 64 * CPU_WORDS ||
        SYS(SYS_sched_getaffinity, tid, sizeof allowed, allowed) < 0)
        return false;
    allowed[cpu / 64] ^= (uint64_t)1 << cpu % 64;
    for (size_t i = 0; i < CPU_WORDS; i++)
        if (allowed[i])
            return false;
    return true;
}

/* What the kernel checks whatever the event is. */
static long check_request(const struct open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    const struct served_event *draft = &request->draft;
    const struct served_event *leader = served_at(draft->leader);
    if (attr->__reserved_1 || attr->read_format & ~(uint64_t)KNOWN_FORMATS || draft->cpu < -1 ||
        (attr->inherit_thread && !attr->inherit) || (attr->remove_on_exec && attr->enable_on_exec))
        return -EINVAL;
    if (request->group_fd == -1 || request->flags & PERF_FLAG_FD_NO_GROUP)
        return 0;
    if (!draft->leader)
        return -EBADF;
    return leader->leader != draft->leader || leader->target != draft->target ||
                   leader->cpu != draft->cpu || attr->pinned || attr->exclusive
               ? -EINVAL
               : 0;
}

/* What the driver checks, of a PMU that has no codes of its own and cannot interrupt. */
static long check_event(const struct open_request *request)
{
    const struct perf_event_attr *attr = &request->attr;
    if (!request->draft.offer) {
        bool is_malformed =
            attr->type == PERF_TYPE_HARDWARE
                ? (uint32_t)attr->config >= PERF_COUNT_HW_MAX
                : attr->type == PERF_TYPE_HW_CACHE &&
                      ((attr->config & 0xff) >= PERF_COUNT_HW_CACHE_MAX ||
                       (attr->config >> 8 & 0xff) >= PERF_COUNT_HW_CACHE_OP_MAX ||
                       (attr->config >> 16 & 0xff) >= PERF_COUNT_HW_CACHE_RESULT_MAX);
        return is_malformed ? -EINVAL : -ENOENT;
    }
    bool wants_kernel_alone = attr->exclude_user && !attr->exclude_kernel;
    if (attr->sample_period || attr->precise_ip || attr->sample_type & PERF_SAMPLE_BRANCH_STACK ||
        wants_kernel_alone ||
        (request->draft.cpu != -1 && !is_bound_to(request->draft.target, request->draft.cpu)))
        return -EOPNOTSUPP;
    return 0;
}

static bool is_forbidden(long result)
{
    return result == -EACCES || result == -EPERM || result == -ENOSYS;
}

/* The kernel's dummy event gives the times, the id, the control page and a place in its groups. */
static long open_descriptor(struct open_request *request)
{
    struct perf_event_attr *attr = &request->attr;
    struct served_event *draft = &request->draft;
    long fd = -ENOSYS;
    if (!draft->leader || served_at(draft->leader)->is_backed) {
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = PERF_COUNT_SW_DUMMY;
        attr->exclude_kernel = attr->exclude_hv = true;
        struct system_call dummy = request->call;
        dummy.arguments[0] = (uint64_t)attr;
        fd = sys_call_signed(dummy);
    }
    if (!is_forbidden(fd) || (draft->leader && served_at(draft->leader)->is_backed))
        return fd;
    draft->is_backed = false;
    return SYS(SYS_eventfd2, 0,
               EFD_NONBLOCK | (request->flags & PERF_FLAG_FD_CLOEXEC ? EFD_CLOEXEC : 0));
}

static long open_event(struct open_request *request)
{
    struct served_event *draft = &request->draft;
    long error = check_request(request);
    if (is_the_processors(&request->attr)) {
        draft->offer = find_offer(&request->attr);
        error = error ? error : check_event(request);
        /* With both modes left out, or all but a guest's, there is nothing to count. */
        if (request->attr.exclude_user || request->attr.exclude_host)
            draft->offer = DUMMY_OFFER;
        return error ? error : open_descriptor(request);
    }
    long fd = sys_call_for_program(&request->call);
    if (!is_plain_dummy(&request->attr) || !is_forbidden(fd))
        return fd;
    draft->offer = DUMMY_OFFER;
    return error ? error : open_descriptor(request);
}

static bool is_in_job(const struct guest_thread *thread, int tid)
{
    if (tid == thread->tid)
        return true;
    lock_take(&process.lock);
    scopes_lock();
    bool is_member = job_has_thread(tid);
    scopes_unlock();
    lock_release(&process.lock);
    return is_member;
}

long call_perf_event_open(struct guest_thread *thread, const struct system_call *call)
{
    struct open_request request = { .call = *call,
                                    .pid = (int)call->arguments[1],
                                    .group_fd = (int)call->arguments[3],
                                    .flags = call->arguments[4] };
    int target = request.pid ? request.pid : thread->tid;
    if (target < 0 || request.flags & PERF_FLAG_PID_CGROUP || !is_in_job(thread, target)) {
        long result = sys_call_for_program(call);
        return is_forbidden(result) && target > 0 && SYS(SYS_tkill, target, 0) == -ESRCH ? -ESRCH
                                                                                         : result;
    }
    if (request.flags & ~(uint64_t)KNOWN_FLAGS)
        return -EINVAL;
    if (!copy_attr(&request, call->arguments[0])) {
        long result = sys_call_for_program(call);
        return !is_forbidden(result)                                   ? result
               : sys_readable(call->arguments[0], PERF_ATTR_SIZE_VER0) ? -E2BIG
                                                                       : -EFAULT;
    }
    bool has_leader = request.group_fd != -1 && !(request.flags & PERF_FLAG_FD_NO_GROUP);
    struct served_event *draft = &request.draft;
    *draft = (struct served_event){
        .read_format = request.attr.read_format,
        .is_backed = true,
        .inherits = request.attr.inherit,
        .opener = thread->tid,
        .target = target,
        .cpu = (int)call->arguments[2],
        .leader = has_leader ? (uint16_t)perf_descriptor_event(thread, call->arguments[3]) : 0,
    };
    long fd = open_event(&request);
    if (fd == -E2BIG && !draft->leader)
        return sys_call_for_program(call); /* which tells the program the size that it knows */
    if (fd < 0 || (has_leader && !draft->leader))
        return fd;
    if (draft->is_backed)
        SYS(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &draft->id);

    lock_take(&process.lock);
    scopes_lock();
    long error = served_add(thread, fd, &request.attr, draft);
    scopes_unlock();
    lock_release(&process.lock);
    /* An event of the kernel's has to be listed only for the sake of its group. */
    if (!error || (!draft->offer && !has_leader))
        return fd;
    SYS(SYS_close, fd);
    return error;
}
