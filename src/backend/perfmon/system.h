/* perfmon 2.0, the counter interface of Linux on ia64. Tests replace system.c. */
#ifndef TALLY_BACKEND_PERFMON_SYSTEM_H
#define TALLY_BACKEND_PERFMON_SYSTEM_H

#include <stdint.h>

enum perfmon_command {
    PERFMON_WRITE_PMCS = 0x01,
    PERFMON_WRITE_PMDS = 0x02,
    PERFMON_READ_PMDS = 0x03,
    PERFMON_STOP = 0x04,
    PERFMON_START = 0x05,
    PERFMON_CREATE_CONTEXT = 0x08,
    PERFMON_RESTART = 0x0a,
    PERFMON_LOAD_CONTEXT = 0x10,
    PERFMON_UNLOAD_CONTEXT = 0x11,
    PERFMON_WRITE_IBRS = 0x20,
    PERFMON_WRITE_DBRS = 0x21,
};

enum {
    PERFMON_NOTIFY = 1,           /* a register's flag: send a message when it overflows */
    PERFMON_MESSAGE_OVERFLOW = 1, /* a message's type */
};

struct perfmon_context_request {
    uint8_t format[16]; /* a UUID; all zero for no buffer */
    uint64_t flags;
    uint32_t reserved;
    int32_t fd;
    uint64_t buffer;
    uint64_t more_reserved[11];
    /* The default format's own. */
    uint64_t buffer_size;
    uint64_t format_reserved[3];
};

struct perfmon_load_request {
    int32_t thread;
    uint32_t reserved[7];
};

struct perfmon_debug_register {
    uint32_t number;
    uint32_t set;
    uint64_t value;
    uint64_t flags;
    uint64_t reserved;
};

struct perfmon_register {
    uint32_t number;
    uint32_t set;
    uint64_t value;
    uint64_t flags;
    uint64_t long_reset;  /* loaded at a restart */
    uint64_t short_reset; /* loaded after an overflow that leaves room in the buffer */
    uint64_t reset_pmds[4];
    uint64_t randomness[2];
    uint64_t last_reset;
    uint64_t sampled_pmds[4];
    uint64_t reserved[4];
};

struct perfmon_message {
    int32_t type;
    int32_t fd;
    uint64_t overflowed[4];
    uint64_t set;
    uint64_t time;
};

/* An Itanium and its kernel that stand in for this machine's. */
struct perfmon_device {
    unsigned family;
    int (*control)(struct perfmon_device *device, int fd, enum perfmon_command command,
                   void *requests, int count);
};

/* The family from CPUID register 3, or 0 where there is no perfmon. */
unsigned perfmon_family(void);
/* The perfmonctl system call: -1 and errno on failure. */
int perfmon_control(int fd, enum perfmon_command command, void *requests, int count);

#endif
