#include "faults/calls.h"

#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct fault *fault;

static __attribute__((noinline)) bool strikes(bool of_memory, const char *name, int error)
{
    if (!fault || fault->of_memory != of_memory || fault->pid != getpid())
        return false;
    size_t number = ++fault->count;
    if (fault->chosen ? number != fault->chosen : number > FAULT_MOST_CALLS)
        return false;
    void *callers[2 + FAULT_PATH_DEPTH] = { 0 };
    backtrace(callers, 2 + FAULT_PATH_DEPTH);
    if (!fault->chosen) {
        size_t hash = 0;
        for (size_t i = 0; i < 2 + FAULT_PATH_DEPTH; i++)
            hash = hash * 1000003 + (size_t)callers[i];
        fault->paths[number - 1] = hash;
        return false;
    }
    memcpy(fault->callers, callers + 2, sizeof fault->callers);
    fault->name = name;
    errno = fault->error = error;
    return true;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(of_memory, name, error, type, failed, parameters, arguments)                          \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type failing_##name parameters __asm__("__wrap_" #name);                                       \
    type failing_##name parameters                                                                 \
    {                                                                                              \
        return strikes(of_memory, #name, error) ? (failed) : real_##name arguments;                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define MEMORY(name, ...) WRAP(true, name, ENOMEM, __VA_ARGS__)
#define SYSTEM(name, ...) WRAP(false, name, __VA_ARGS__)

/* The build reads the names from these lines. Of a variadic call we pass the most that it takes. */
/* clang-format off */
MEMORY(malloc, void *, NULL, (size_t a), (a))
MEMORY(calloc, void *, NULL, (size_t a, size_t b), (a, b))
MEMORY(realloc, void *, NULL, (void *a, size_t b), (a, b))
MEMORY(reallocarray, void *, NULL, (void *a, size_t b, size_t c), (a, b, c))
MEMORY(aligned_alloc, void *, NULL, (size_t a, size_t b), (a, b))
MEMORY(strdup, char *, NULL, (const char *a), (a))
MEMORY(strndup, char *, NULL, (const char *a, size_t b), (a, b))
MEMORY(vasprintf, int, -1, (char **a, const char *b, va_list c), (a, b, c))
MEMORY(getdelim, ssize_t, -1, (char **a, size_t *b, int c, FILE *d), (a, b, c, d))
MEMORY(open_memstream, FILE *, NULL, (char **a, size_t *b), (a, b))
MEMORY(mmap64, void *, MAP_FAILED, (void *a, size_t b, int c, int d, int e, off_t f),
       (a, b, c, d, e, f))

SYSTEM(open64, EMFILE, int, -1, (const char *a, int b, mode_t c), (a, b, c))
SYSTEM(openat64, EMFILE, int, -1, (int a, const char *b, int c, mode_t d), (a, b, c, d))
SYSTEM(fopen64, EMFILE, FILE *, NULL, (const char *a, const char *b), (a, b))
SYSTEM(tmpfile64, EMFILE, FILE *, NULL, (void), ())
SYSTEM(opendir, EMFILE, DIR *, NULL, (const char *a), (a))
SYSTEM(scandir64, EMFILE, int, -1, (const char *a, void *b, void *c, void *d), (a, b, c, d))
SYSTEM(pipe2, EMFILE, int, -1, (int *a, int b), (a, b))
SYSTEM(socketpair, EMFILE, int, -1, (int a, int b, int c, int *d), (a, b, c, d))
SYSTEM(signalfd, EMFILE, int, -1, (int a, const void *b, int c), (a, b, c))
SYSTEM(memfd_create, EMFILE, int, -1, (const char *a, unsigned b), (a, b))
SYSTEM(epoll_create1, EMFILE, int, -1, (int a), (a))
SYSTEM(syscall, EMFILE, long, -1, (long a, long b, long c, long d, long e, long f, long g),
       (a, b, c, d, e, f, g))
SYSTEM(fdopen, ENOMEM, FILE *, NULL, (int a, const char *b), (a, b))
SYSTEM(fdopendir, ENOMEM, DIR *, NULL, (int a), (a))
SYSTEM(epoll_ctl, ENOMEM, int, -1, (int a, int b, int c, void *d), (a, b, c, d))
SYSTEM(fork, EAGAIN, pid_t, -1, (void), ())
SYSTEM(timer_create, EAGAIN, int, -1, (clockid_t a, void *b, void *c), (a, b, c))
SYSTEM(pthread_create, EAGAIN, int, EAGAIN, (void *a, const void *b, void *c, void *d),
       (a, b, c, d))
SYSTEM(read, ENOMEM, ssize_t, -1, (int a, void *b, size_t c), (a, b, c))
SYSTEM(pread64, EIO, ssize_t, -1, (int a, void *b, size_t c, off_t d), (a, b, c, d))
SYSTEM(ioctl, EIO, int, -1, (int a, unsigned long b, void *c), (a, b, c))
SYSTEM(write, ENOSPC, ssize_t, -1, (int a, const void *b, size_t c), (a, b, c))
SYSTEM(pwrite64, ENOSPC, ssize_t, -1, (int a, const void *b, size_t c, off_t d), (a, b, c, d))
SYSTEM(ftruncate64, ENOSPC, int, -1, (int a, off_t b), (a, b))
SYSTEM(rename, ENOSPC, int, -1, (const char *a, const char *b), (a, b))
/* clang-format on */

int failing_asprintf(char **text, const char *format, ...) __asm__("__wrap_asprintf");
int failing_asprintf(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = failing_vasprintf(text, format, args);
    va_end(args);
    return length;
}
