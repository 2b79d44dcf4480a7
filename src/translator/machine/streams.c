#include "translator/machine/streams.h"

#include "translator/core/watch.h"
#include "translator/machine/clock.h"
#include "translator/machine/directories.h"
#include "translator/machine/files.h"
#include "translator/machine/process_ids.h"
#include "translator/machine/random.h"
#include "translator/machine/waits.h"
#include "translator/tools/conditions.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    /* Device numbers, as st_rdev has them. */
    MEMORY_DEVICES = 1 << 8,
    NULL_DEVICE = MEMORY_DEVICES | 3,
    RANDOM_DEVICE = MEMORY_DEVICES | 8,
    URANDOM_DEVICE = MEMORY_DEVICES | 9,
    BLOCK_SIZE = 4096, /* of every file, since it decides the size of buffers */
    PLAIN_MODE = S_IFCHR | 0666,
};

/* Once a program has moved in a standard stream, it is told where it is. */
static bool has_sought[STANDARD_STREAMS];

void streams_start(bool is_first)
{
    static const uint16_t numbers[] = {
        SYS_read,     SYS_readv,  SYS_preadv2, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
        SYS_sendfile, SYS_splice, SYS_fstat,   SYS_ioctl,    SYS_lseek,   SYS_getdents64,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    for (int fd = 0; is_first && fd < STANDARD_STREAMS; fd++) {
        struct stat status = { 0 };
        /* A file as input is the program's data, with a size that it may need. */
        if (SYS(SYS_fstat, fd, &status) == 0 && (fd != STDIN_FILENO || !S_ISREG(status.st_mode)))
            process.command->shared->streams[fd] =
                (struct file_identity){ status.st_dev, status.st_ino };
    }
}

static bool is_device(const struct stat *status, uint64_t device)
{
    return S_ISCHR(status->st_mode) && status->st_rdev == device;
}

static bool is_random(const struct stat *status)
{
    return is_device(status, RANDOM_DEVICE) || is_device(status, URANDOM_DEVICE);
}

static bool is_standard_stream(const struct stat *status)
{
    const struct file_identity *streams = process.command->shared->streams;
    for (size_t i = 0; i < STANDARD_STREAMS; i++)
        if (streams[i].device == status->st_dev && streams[i].inode == status->st_ino)
            return true;
    return false;
}

/* Whether it is to look like a plain device, of which programs assume the least. */
static bool is_disguised(uint64_t descriptor)
{
    struct stat status = { 0 };
    return (uint32_t)descriptor < STANDARD_STREAMS && SYS(SYS_fstat, descriptor, &status) == 0 &&
           (is_standard_stream(&status) || is_device(&status, NULL_DEVICE));
}

static long call_for_status(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    uint32_t fd = (uint32_t)call->arguments[0];
    long result = sys_call_for_program(call);
    if (result < 0)
        return result;
    files_adjust_status(call);
    if (!is_disguised(fd))
        return result;
    if (call->number == SYS_statx)
        *(struct statx *)call->arguments[4] = (struct statx){ .stx_mask = STATX_BASIC_STATS,
                                                              .stx_blksize = BLOCK_SIZE,
                                                              .stx_nlink = 1,
                                                              .stx_mode = PLAIN_MODE,
                                                              .stx_ino = fd + 1 };
    else
        *(struct stat *)call->arguments[call->number == SYS_fstat ? 1 : 2] = (struct stat){
            .st_ino = fd + 1, .st_nlink = 1, .st_mode = PLAIN_MODE, .st_blksize = BLOCK_SIZE
        };
    return result;
}

static long call_on_plain_device(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    return call->number == SYS_ioctl ? -ENOTTY : call->number == SYS_lseek ? -ESPIPE : -EINVAL;
}

static syscall_handler *seek_handler(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (!is_disguised(arguments[0]))
        return directories_handler(call);
    bool *has_moved = &has_sought[(uint32_t)arguments[0]];
    struct stat status = { 0 };
    SYS(SYS_fstat, arguments[0], &status);
    *has_moved |= S_ISREG(status.st_mode) && (arguments[1] || (uint32_t)arguments[2] != SEEK_CUR);
    return *has_moved ? NULL : call_on_plain_device;
}

static bool is_vectored(const struct system_call *call)
{
    return call->number == SYS_readv || call->number == SYS_preadv || call->number == SYS_preadv2;
}

static long call_for_random_bytes(struct guest_thread *thread, const struct system_call *call)
{
    long result = sys_call_for_program(call);
    struct iovec whole = { (void *)call->arguments[1], (size_t)result };
    const struct iovec *part = is_vectored(call) ? whole.iov_base : &whole;
    for (size_t left = result > 0 ? (size_t)result : 0; left; part++) {
        size_t size = part->iov_len < left ? part->iov_len : left;
        random_fill(&thread->machine.random, part->iov_base, size);
        left -= size;
    }
    return result;
}

/* Whether a read has got all that will ever come, as it would have from a file. */
static bool has_ended(uint64_t fd)
{
    struct pollfd stream = { (int)fd, POLLRDHUP, 0 };
    int waiting = 0;
    SYS(SYS_ppoll, &stream, 1, &(struct timespec){ 0 });
    return stream.revents & (POLLHUP | POLLRDHUP) && SYS(SYS_ioctl, fd, FIONREAD, &waiting) == 0 &&
           !waiting;
}

static long scan_input(struct guest_thread *thread, const struct system_call *call, long result)
{
    (void)thread;
    if (call->number == SYS_read && result > 0)
        process_ids_scan((const char *)call->arguments[1], (size_t)result);
    return result;
}

static long end_read(struct guest_thread *thread, const struct system_call *call, long result)
{
    bool is_full = (call->number == SYS_read || call->number == SYS_recvfrom) &&
                   (uint64_t)result == call->arguments[2];
    uint64_t fd = call->arguments[call->number == SYS_sendfile];
    if (result == -EAGAIN || (result > 0 && !is_full && !has_ended(fd)))
        conditions_disturb(DISTURBED_BY_READS);
    wait_end_early(thread);
    return scan_input(thread, call, result);
}

static long call_at_end_of_file(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return 0;
}

/*
 * grep and cat refuse to read the file that their output goes to, but cannot tell it behind its
 * disguise. So that they do not fill the disk, it ends where it did when they began to read.
 */
static syscall_handler *own_output_handler(uint64_t fd, const struct stat *status)
{
    static off_t end;
    conditions_disturb(DISTURBED_BY_READS);
    off_t position = SYS(SYS_lseek, fd, 0, SEEK_CUR);
    if (!position || !end)
        end = status->st_size;
    if (position < end)
        return NULL;
    end = 0;
    return call_at_end_of_file;
}

static syscall_handler *read_handler(struct guest_thread *thread, const struct system_call *call)
{
    struct stat status = { 0 };
    uint64_t fd = call->arguments[call->number == SYS_sendfile];
    if (SYS(SYS_fstat, fd, &status) < 0)
        return NULL;
    bool is_at_offset =
        call->number == SYS_pread64 || call->number == SYS_preadv || call->number == SYS_preadv2;
    if (S_ISREG(status.st_mode) && is_standard_stream(&status) && !is_at_offset)
        return own_output_handler(fd, &status);
    /* A program that cannot have the bytes moved for it reads them. */
    if (is_random(&status))
        return call->number == SYS_sendfile || call->number == SYS_splice ? call_on_plain_device
                                                                          : call_for_random_bytes;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
        return process_ids_are_unused() ? watch_call(thread, call, scan_input) : NULL;
    wait_begin(thread, NEVER);
    return watch_call(thread, call, end_read);
}

static bool names_descriptor(guest_address path, uint64_t flags)
{
    return flags & AT_EMPTY_PATH && (!path || sys_string_length(path, 0) == 0);
}

syscall_handler *streams_handler(struct guest_thread *thread, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    uint32_t request = (uint32_t)arguments[1];
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_splice:
        return read_handler(thread, call);
    case SYS_fstat:
        return call_for_status;
    case SYS_newfstatat:
    case SYS_statx:
        return names_descriptor(arguments[1], arguments[call->number == SYS_statx ? 2 : 3])
                   ? call_for_status
                   : NULL;
    case SYS_ioctl:
        /* The requests for terminals, apart from the few in their range that any file takes. */
        return _IOC_TYPE(request) == 'T' && request != FIONREAD && request != FIONBIO &&
                       request != FIOCLEX && request != FIONCLEX && request != FIOASYNC &&
                       is_disguised(arguments[0])
                   ? call_on_plain_device
                   : NULL;
    case SYS_lseek:
        return seek_handler(call);
    default:
        return directories_handler(call);
    }
}
