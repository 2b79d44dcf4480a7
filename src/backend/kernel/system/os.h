/*
 * The system calls of this backend; its files come through base/system_files.h. Tests link a
 * scripted kernel in place of os.c. A failure is a negative errno.
 */
#ifndef TALLY_BACKEND_KERNEL_OS_H
#define TALLY_BACKEND_KERNEL_OS_H

#include "backend/system_call.h"
#include "base/cpus.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Descriptors are close-on-exec. */
int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags);
int os_perf_ioctl(int fd, unsigned long request, uintptr_t argument);
ssize_t os_perf_read(int fd, void *buffer, size_t size);
/* NULL on failure, with errno set. */
void *os_perf_map(int fd, size_t size, bool writable);
void os_perf_unmap(void *address, size_t size);
void os_perf_close(int fd);

/* Mounts tracefs where nobody else sees it, until the descriptor is closed. */
int os_mount_tracefs(void);

int os_get_affinity(struct cpus *cpus);
int os_set_affinity(const struct cpus *cpus);

/* x86's rdpmc instruction. */
uint64_t os_rdpmc(uint32_t counter);

/* False for a scripted kernel. */
extern const bool os_is_real;

static inline ssize_t os_perf_read_inline(int fd, void *buffer, size_t size)
{
    return os_is_real ? system_call(SYS_read, fd, (uintptr_t)buffer, size)
                      : os_perf_read(fd, buffer, size);
}

#endif
