#include "translator/process/restarts.h"

#include "translator/core/watch.h"
#include "translator/process/interrupts.h"
#include "translator/tools/ring.h"

#include <sys/socket.h>
#include <sys/stat.h>

enum {
    EPOLL_PWAIT2 = 441, /* which older headers lack */
    MOST_SEGMENTS = 1024,
    MEMORY_DEVICES = 1, /* the major number of /dev/zero and /dev/urandom */
    MILLISECOND = 1000000,
    SECOND = 1000000000,
};

/* What the changed arguments of a call point at. */
struct rest_of_call {
    struct timespec timeout;
    struct msghdr message;
    struct iovec segments[MOST_SEGMENTS];
};

bool restart_is_the_kernels(const struct system_call *call)
{
    switch (call->number) {
    case SYS_clock_nanosleep:
        return !(call->arguments[1] & TIMER_ABSTIME);
    case SYS_futex:
        return call->arguments[3];
    default:
        return call->number == SYS_nanosleep || call->number == SYS_poll;
    }
}

static struct stat status_of(uint64_t fd)
{
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    return status;
}

/* A short message is whole. */
static bool waits_for_all(uint64_t fd, uint64_t flags)
{
    int type = 0;
    SYS(SYS_getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
    return type == SOCK_STREAM && (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
}

/* That of sendmsg or recvmsg, or one that stands for writev. The kernel has just read it. */
static struct msghdr message_of(const struct system_call *call)
{
    if (call->number != SYS_writev)
        return *(const struct msghdr *)call->arguments[1];
    return (struct msghdr){ .msg_iov = (struct iovec *)call->arguments[1],
                            .msg_iovlen = call->arguments[2] };
}

static bool has_segments(long number)
{
    return number == SYS_writev || number == SYS_sendmsg || number == SYS_recvmsg;
}

/* The argument that has the number of bytes. */
static size_t size_argument(long number)
{
    return number == SYS_getrandom ? 1 : number == SYS_sendfile ? 3 : number == SYS_splice ? 4 : 2;
}

static uint64_t size_of(const struct system_call *call)
{
    if (!has_segments(call->number))
        return call->arguments[size_argument(call->number)];
    struct msghdr message = message_of(call);
    uint64_t size = 0;
    for (size_t i = 0; i < message.msg_iovlen; i++)
        size += message.msg_iov[i].iov_len;
    return size;
}

static bool moves_all_bytes(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_getrandom:
        return true;
    case SYS_read:
        return status_of(arguments[0]).st_rdev >> 8 == MEMORY_DEVICES;
    case SYS_recvfrom:
        return waits_for_all(arguments[0], arguments[3]);
    case SYS_recvmsg:
        /* The size of a buffer for control messages has been overwritten, so later ones would be
         * lost. */
        return waits_for_all(arguments[0], arguments[2]) && !message_of(call).msg_control;
    case SYS_sendfile:
    case SYS_splice:
        return !S_ISFIFO(status_of(arguments[call->number == SYS_splice ? 2 : 0]).st_mode);
    default:
        return false;
    }
}

bool restart_has_bytes_left(const struct system_call *call, long result)
{
    return result > 0 && moves_all_bytes(call) && (uint64_t)result < size_of(call);
}

static bool has_milliseconds(long number)
{
    return number == SYS_epoll_wait || number == SYS_epoll_pwait;
}

/* 0 if there is none. */
static size_t timeout_argument(long number)
{
    if (has_milliseconds(number) || number == EPOLL_PWAIT2 || number == SYS_semtimedop)
        return 3;
    return number == SYS_rt_sigtimedwait ? 2 : number == SYS_io_getevents ? 4 : 0;
}

bool restart_has_timeout(const struct system_call *call)
{
    size_t index = timeout_argument(call->number);
    uint64_t timeout = call->arguments[index];
    return index && (has_milliseconds(call->number)
                         ? (int)timeout > 0
                         : timeout && sys_readable(timeout, sizeof(struct timespec)));
}

static void shorten_timeout(struct system_call *call, uint64_t waited_ns, struct timespec *left)
{
    uint64_t *timeout = &call->arguments[timeout_argument(call->number)];
    if (has_milliseconds(call->number)) {
        int64_t left_ms = (int)*timeout - (int64_t)(waited_ns / MILLISECOND);
        *timeout = left_ms > 0 ? (uint64_t)left_ms : 0;
        return;
    }
    *left = *(const struct timespec *)*timeout;
    left->tv_sec -= (time_t)(waited_ns / SECOND);
    left->tv_nsec -= (long)(waited_ns % SECOND);
    if (left->tv_nsec < 0)
        *left = (struct timespec){ left->tv_sec - 1, left->tv_nsec + SECOND };
    if (left->tv_sec < 0)
        *left = (struct timespec){ 0 };
    *timeout = (uint64_t)left;
}

/* The address and the control messages have gone with the first part. */
static void skip_segments(struct system_call *call, uint64_t moved, struct rest_of_call *rest)
{
    struct msghdr whole = message_of(call);
    size_t count = 0;
    for (size_t i = 0; i < whole.msg_iovlen && count < MOST_SEGMENTS; i++) {
        struct iovec segment = whole.msg_iov[i];
        size_t skipped = moved < segment.iov_len ? moved : segment.iov_len;
        moved -= skipped;
        rest->segments[count++] =
            (struct iovec){ (uint8_t *)segment.iov_base + skipped, segment.iov_len - skipped };
    }
    rest->message = (struct msghdr){ .msg_iov = rest->segments, .msg_iovlen = count };
    call->arguments[1] =
        call->number == SYS_writev ? (uint64_t)rest->segments : (uint64_t)&rest->message;
}

static void skip_bytes(struct system_call *call, uint64_t moved)
{
    size_t size = size_argument(call->number);
    call->arguments[size] -= moved;
    /* The kernel has advanced the offsets of these two. A splice that has moved something does not
     * wait for its pipe to fill again. */
    if (call->number == SYS_splice)
        call->arguments[5] |= SPLICE_F_NONBLOCK;
    else if (call->number != SYS_sendfile)
        call->arguments[size - 1] += moved;
}

static long add_first_part(struct guest_thread *thread, const struct system_call *call, long result)
{
    (void)call;
    uint64_t moved = thread->progress.moved;
    return moved ? (long)moved + (result > 0 ? result : 0) : result;
}

void restart_watch_rest(struct guest_thread *thread, const struct system_call *call)
{
    struct call_progress *progress = &thread->progress;
    if (progress->has_timeout && !progress->began_ns)
        progress->began_ns = interrupted_since(progress->asleep);
    struct system_call changed = *call;
    if (!thread->rest_of_call)
        thread->rest_of_call = sys_reserve(sizeof *thread->rest_of_call, PROT_READ | PROT_WRITE);
    if (!thread->rest_of_call)
        thread->failure = SOFT_NO_MEMORY;
    else if (!progress->moved)
        shorten_timeout(&changed, ring_now() - progress->began_ns, &thread->rest_of_call->timeout);
    else if (has_segments(call->number))
        skip_segments(&changed, progress->moved, thread->rest_of_call);
    else
        skip_bytes(&changed, progress->moved);
    watch_call(thread, &changed, add_first_part);
}
