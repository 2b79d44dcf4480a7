#include "translator/support/sys.h"

#include <linux/futex.h>
#include <signal.h>

void *sys_reserve(size_t size, int protection)
{
    long address =
        SYS(SYS_mmap, 0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sys_failed(address))
        return NULL;
    /* Most of it is touched sparsely, and none of it belongs in the program's core dump. */
    SYS(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    SYS(SYS_madvise, address, size, MADV_DONTDUMP);
    return (void *)address;
}

uint64_t sys_set_signal_mask(uint64_t mask)
{
    uint64_t old = 0;
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

bool sys_readable(guest_address address, size_t size)
{
    /* The kernel reads the mask before it objects to the operation. */
    for (uint64_t page = page_down(address); page < address + size; page += PAGE)
        if (SYS(SYS_rt_sigprocmask, -1, page + 8, 0, 8) == -EFAULT)
            return false;
    return address + size >= address;
}

long sys_string_length(guest_address address, size_t longest)
{
    for (uint64_t at = address; at - address <= longest; at++) {
        if ((at == address || at % PAGE == 0) && !sys_readable(at, 1))
            break;
        if (!*(const char *)at)
            return (long)(at - address);
    }
    return -1;
}

struct soft_range translator_image(void)
{
    /* From the linker. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _end[] __attribute__((visibility("hidden")));
    return (struct soft_range){ (uint64_t)__ehdr_start, page_up((uint64_t)_end) };
}

long sys_open(const char *path)
{
    return SYS(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

void sys_path_of(long fd, char *path, size_t size)
{
    char link[48] = "/proc/self/fd/";
    text_put_number(link + strlen(link), (uint64_t)fd);
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, path, size - 1);
    path[length < 0 ? 0 : length] = '\0';
}

bool sys_each_line(const char *path, bool (*visit)(const char *line, void *context), void *context)
{
    long fd = sys_open(path);
    if (fd < 0)
        return false;
    char chunk[PAGE] = "";
    char line[SOFT_PATH_SIZE]; /* the rest of a longer one is dropped */
    size_t length = 0;
    bool more = true;
    for (long got; more && (got = SYS(SYS_read, fd, chunk, sizeof chunk)) > 0;) {
        for (long i = 0; more && i < got; i++) {
            if (chunk[i] == '\n') {
                line[length] = '\0';
                more = visit(line, context);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = chunk[i];
            }
        }
    }
    SYS(SYS_close, fd);
    return true;
}

enum {
    FREE,
    HELD,
    CONTENDED
};

void lock_take(atomic_int *lock)
{
    int expected = FREE;
    if (atomic_compare_exchange_strong(lock, &expected, HELD))
        return;
    while (atomic_exchange(lock, CONTENDED) != FREE)
        SYS(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void lock_release(atomic_int *lock)
{
    if (atomic_exchange(lock, FREE) == CONTENDED)
        SYS(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1);
}
