#include "backend/kernel/system/os.h"

#include "translator/interface.h"

#include <errno.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

const bool os_is_real = true;

static int result(long returned)
{
    return returned < 0 ? -errno : (int)returned;
}

/* The last argument keeps the soft PMU from passing its own counts off as the processor's. */
int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
    return result(syscall(SYS_perf_event_open, attr, pid, cpu, leader, flags | PERF_FLAG_FD_CLOEXEC,
                          (uintptr_t)attr ^ SOFT_ASK_FOR_TRANSLATOR));
}

int os_perf_ioctl(int fd, unsigned long request, uintptr_t argument)
{
    return (int)system_call(SYS_ioctl, fd, request, argument);
}

ssize_t os_perf_read(int fd, void *buffer, size_t size)
{
    return system_call(SYS_read, fd, (uintptr_t)buffer, size);
}

void *os_perf_map(int fd, size_t size, bool writable)
{
    void *address = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, 0);
    return address == MAP_FAILED ? NULL : address;
}

void os_perf_unmap(void *address, size_t size)
{
    munmap(address, size);
}

void os_perf_close(int fd)
{
    close(fd);
}

int os_mount_tracefs(void)
{
    int context = result(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC));
    if (context < 0)
        return context;
    int mount = result(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
    if (mount == 0)
        mount = result(syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
    close(context);
    return mount;
}

int os_get_affinity(struct cpus *cpus)
{
    return result(sched_getaffinity(0, sizeof cpus->bits, (cpu_set_t *)cpus->bits));
}

int os_set_affinity(const struct cpus *cpus)
{
    return result(sched_setaffinity(0, sizeof cpus->bits, (const cpu_set_t *)cpus->bits));
}

#if defined(__x86_64__) || defined(__i386__)
uint64_t os_rdpmc(uint32_t counter)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(counter));
    return (uint64_t)high << 32 | low;
}
#endif
