#include "translator/support/sys.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <time.h>

enum {
    RESERVING = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
    CODE_PLACES = 4,
};

uint64_t sys_key;
uint64_t sys_setmask = SIG_SETMASK;
bool sys_new_memory_is_locked;
uint64_t sys_code_home;

void sys_set_key(uint64_t key)
{
    sys_key = key;
    sys_setmask = key >> 32 << 32 | SIG_SETMASK;
}

/* Only mmap takes six arguments, and its fifth is an int. */
void sys_sign(struct system_call *call)
{
    if (call->number == SYS_mmap)
        call->arguments[4] = sys_key >> 32 << 32 | (uint32_t)call->arguments[4];
    else
        call->arguments[5] = sys_key;
}

long sys_call_signed(struct system_call call)
{
    sys_sign(&call);
    return sys_call_for_program(&call);
}

long sys_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f)
{
    return sys_call_signed((struct system_call){ number, { a, b, c, d, e, f } });
}

uint64_t clone_flags(const struct system_call *call)
{
    if (call->number == SYS_clone3 && sys_readable(call->arguments[0], sizeof(uint64_t)))
        return *(const uint64_t *)call->arguments[0];
    return call->number == SYS_clone ? call->arguments[0] : 0;
}

void sys_populate(const void *start, size_t size)
{
    enum {
        POPULATE_WRITE = 23 /* from Linux 5.14 */
    };
    if (size > PAGE)
        SYS(SYS_madvise, page_down((uint64_t)start), (uint64_t)start % PAGE + size, POPULATE_WRITE);
}

bool sys_has_room(uint64_t size, int protection)
{
    long address = SYS(SYS_mmap, 0, size, protection, RESERVING, -1, 0);
    if (!sys_failed(address))
        SYS(SYS_munmap, address, size);
    return address != -ENOMEM;
}

uint64_t sys_limit(int resource)
{
    struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
    SYS(SYS_prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

uint64_t sys_random(void)
{
    uint64_t bits = (uint64_t)&bits << 16;
    SYS(SYS_getrandom, &bits, sizeof bits, GRND_NONBLOCK);
    return bits >> 2 | (uint64_t)1 << 62;
}

void *sys_map(size_t size, int protection, int flags, long fd)
{
    /* A mapping that has been unlocked stays so as it grows. */
    size_t first = sys_new_memory_is_locked ? PAGE : size;
    long address = SYS(SYS_mmap, 0, first, protection, flags, fd, 0);
    if (sys_failed(address) || !sys_new_memory_is_locked)
        return sys_failed(address) ? NULL : (void *)address;
    SYS(SYS_munlock, address, first);
    long grown = SYS(SYS_mremap, address, first, size, MREMAP_MAYMOVE);
    if (sys_failed(grown))
        SYS(SYS_munmap, address, first);
    return sys_failed(grown) ? NULL : (void *)grown;
}

/* Most of it is touched sparsely, and none of it belongs in the program's core dump. */
static void *advise_reserved(void *address, size_t size)
{
    SYS(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    SYS(SYS_madvise, address, size, MADV_DONTDUMP);
    return address;
}

void *sys_reserve(size_t size, int protection)
{
    void *address = sys_map(size, protection, RESERVING, -1);
    return address ? advise_reserved(address, size) : NULL;
}

void *sys_reserve_for_code(size_t size)
{
    for (size_t i = 0; i < CODE_PLACES && sys_code_home && !sys_new_memory_is_locked; i++) {
        long address = SYS(SYS_mmap, sys_code_home + i * page_up(size), size,
                           PROT_READ | PROT_WRITE, RESERVING | MAP_FIXED_NOREPLACE, -1);
        if (!sys_failed(address))
            return advise_reserved((void *)address, size);
    }
    return sys_reserve(size, PROT_READ | PROT_WRITE);
}

void sys_nap(void)
{
    SYS(SYS_ppoll, 0, 0, &(struct timespec){ .tv_nsec = 1000000 });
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
    return sys_each_line_at(AT_FDCWD, path, visit, context);
}

bool sys_each_line_at(int folder, const char *path, bool (*visit)(const char *line, void *context),
                      void *context)
{
    long fd = SYS(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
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

bool lock_try(atomic_int *lock)
{
    int expected = FREE;
    return atomic_compare_exchange_strong(lock, &expected, HELD);
}

void lock_take(atomic_int *lock)
{
    if (lock_try(lock))
        return;
    while (atomic_exchange(lock, CONTENDED) != FREE)
        SYS(SYS_futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void lock_release(atomic_int *lock)
{
    if (atomic_exchange(lock, FREE) == CONTENDED)
        SYS(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1);
}
