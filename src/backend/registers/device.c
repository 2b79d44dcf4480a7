#include "backend/registers/device.h"

#include "backend/kernel/system/machine.h"
#include "base/clock.h"
#include "base/system_files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

uint32_t device_identify(char vendor[13])
{
    unsigned words[3] = { 0 };
    unsigned signature = 0;
#if defined(__x86_64__) || defined(__i386__)
    unsigned unused;
    __get_cpuid(0, &unused, &words[0], &words[2], &words[1]);
    __get_cpuid(1, &signature, &unused, &unused, &unused);
#endif
    memcpy(vendor, words, sizeof words);
    vendor[sizeof words] = '\0';
    return signature;
}

int device_online_cpus(struct cpus *cpus, struct tally_error *why)
{
    return machine_online_cpus(cpus, why);
}

void device_siblings(struct cpus *siblings, int cpu)
{
    char list[64];
    if (sysfile_text(NULL, list, sizeof list,
                     "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu) <= 0)
        snprintf(list, sizeof list, "%d", cpu);
    cpus_parse(siblings, list, NULL);
}

int device_open(int cpu)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/cpu/%d/msr", cpu);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int outcome_of(ssize_t bytes)
{
    if (bytes < 0)
        return -errno;
    return bytes == sizeof(uint64_t) ? 0 : -EIO;
}

int device_read(int fd, uint32_t address, uint64_t *value)
{
    return outcome_of(pread(fd, value, sizeof *value, address));
}

int device_write(int fd, uint32_t address, uint64_t value)
{
    return outcome_of(pwrite(fd, &value, sizeof value, address));
}

uint64_t device_now_ns(void)
{
    return clock_now_ns();
}

struct ticker {
    pthread_t thread;
    sem_t stop;
    uint64_t interval_ns;
    void (*tick)(void *context);
    void *context;
};

static void *keep_ticking(void *argument)
{
    struct ticker *ticker = argument;
    for (;;) {
        uint64_t due = clock_now_ns() + ticker->interval_ns;
        const struct timespec until = { (time_t)(due / 1000000000), (long)(due % 1000000000) };
        if (sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &until) == 0)
            return NULL;
        ticker->tick(ticker->context);
    }
}

int ticker_start(struct ticker **ticker, uint64_t interval_ns, void (*tick)(void *context),
                 void *context)
{
    struct ticker *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct ticker){ .interval_ns = interval_ns, .tick = tick, .context = context };
    sem_init(&made->stop, 0, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&made->thread, NULL, keep_ticking, made);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        free(made);
    else
        *ticker = made;
    return -error;
}

void ticker_stop(struct ticker *ticker, bool inherited)
{
    if (!inherited) {
        sem_post(&ticker->stop);
        pthread_join(ticker->thread, NULL);
        sem_destroy(&ticker->stop);
    }
    free(ticker);
}
