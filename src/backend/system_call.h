/* System calls for the paths where each nanosecond counts. */
#ifndef TALLY_BACKEND_SYSTEM_CALL_H
#define TALLY_BACKEND_SYSTEM_CALL_H

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Returns a failure as a negative errno, and leaves errno alone. It is inline because the first
 * return after a system call is mispredicted, which can cost a fifth of a read. Unlike the C
 * library's wrappers it is no cancellation point, which would cost time in threaded programs.
 */
static inline long system_call(long number, int fd, uintptr_t second, uintptr_t third)
{
#if defined(__x86_64__)
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(fd), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = fd;
    register uintptr_t x1 __asm__("x1") = second;
    register uintptr_t x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#else
    int saved_errno = errno;
    long answer = syscall(number, fd, second, third);
    answer = answer < 0 ? -errno : answer;
    errno = saved_errno;
    return answer;
#endif
}

#endif
