/*
 * Every way in which this backend reaches the machine. Tests link a machine of simulated chips in
 * place of device.c. A failure is a negative errno.
 */
#ifndef TALLY_BACKEND_REGISTERS_DEVICE_H
#define TALLY_BACKEND_REGISTERS_DEVICE_H

#include "base/cpus.h"

/* A processor with one CPU that stands in for this machine. Its owner reads the counters in time
 * for every wrap, and passes its interrupts on to registers_interrupt. */
struct msr_device {
    const char *vendor;
    uint32_t signature;
    int (*read)(struct msr_device *device, uint32_t address, uint64_t *value);
    int (*write)(struct msr_device *device, uint32_t address, uint64_t value);
};

/* CPUID's vendor and signature; "" and 0 on other architectures. */
uint32_t device_identify(char vendor[13]);
int device_online_cpus(struct cpus *cpus, struct tally_error *why);
/* The hyper-threads of one core, `cpu` among them. */
void device_siblings(struct cpus *siblings, int cpu);

/* Returns a descriptor, which the caller closes. */
int device_open(int cpu);
int device_read(int fd, uint32_t address, uint64_t *value);
int device_write(int fd, uint32_t address, uint64_t value);

uint64_t device_now_ns(void);

/* Calls `tick` at intervals, on a thread that takes no signals. */
struct ticker;
int ticker_start(struct ticker **ticker, uint64_t interval_ns, void (*tick)(void *context),
                 void *context);
/* Waits for a tick that is under way. A forked child has no such thread, and says `inherited`. */
void ticker_stop(struct ticker *ticker, bool inherited);

#endif
