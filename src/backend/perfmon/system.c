#include "backend/perfmon/system.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __ia64__

unsigned perfmon_family(void)
{
    uint64_t version;
    __asm__("mov %0 = cpuid[%1]" : "=r"(version) : "r"(3UL));
    return version >> 24 & 0xff;
}

int perfmon_control(int fd, enum perfmon_command command, void *requests, int count)
{
    return (int)syscall(SYS_perfmonctl, fd, command, requests, count);
}

#else

unsigned perfmon_family(void)
{
    return 0;
}

int perfmon_control(int fd, enum perfmon_command command, void *requests, int count)
{
    (void)fd, (void)command, (void)requests, (void)count;
    errno = ENOSYS;
    return -1;
}

#endif
