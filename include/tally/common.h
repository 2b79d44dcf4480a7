/* What every part of the library shares: errors, rings, and the marks that a number carries. */
#ifndef TALLY_COMMON_H
#define TALLY_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lazy binding would count the dynamic linker as part of the first region or reading. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define TALLY_BOUND_EARLY __attribute__((noplt))
#else
#define TALLY_BOUND_EARLY
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A call that fails returns one of these. All are negative. */
enum tally_status {
    TALLY_E_INVALID = -1,     /* a malformed argument, name, option or table */
    TALLY_E_NOT_FOUND = -2,   /* no such event, metric, model, process or file */
    TALLY_E_UNSUPPORTED = -3, /* it exists, but this machine or backend cannot do it */
    TALLY_E_PERMISSION = -4,  /* a privilege is missing */
    TALLY_E_CONFLICT = -5,    /* the counters or registers are taken, or too few */
    TALLY_E_STATE = -6,       /* the call does not fit the handle's state */
    TALLY_E_LIMIT = -7,       /* past a stated limit, ours or the system's */
    TALLY_E_DAMAGED = -8,     /* a file or buffer is cut short or inconsistent */
    TALLY_E_NO_MEMORY = -9,
    TALLY_E_SYSTEM = -10, /* any other failed system call; see system_errno */
};

/* Filled by a call that fails. Every `why` parameter may be NULL. */
struct tally_error {
    int code;           /* enum tally_status */
    int system_errno;   /* 0 unless a system call caused it */
    char message[1016]; /* what failed, why, and what to try */
};

/* Privilege levels, as bits. */
enum tally_rings {
    TALLY_RING_USER = 1,
    TALLY_RING_KERNEL = 2,
    TALLY_RING_BOTH = 3,
};

/* Who counted. */
enum tally_source {
    TALLY_SOURCE_NONE,      /* nobody: the event was refused */
    TALLY_SOURCE_KERNEL,    /* the kernel's software events and tracepoints */
    TALLY_SOURCE_HARDWARE,  /* the processor */
    TALLY_SOURCE_SOFT,      /* the soft PMU */
    TALLY_SOURCE_SIMULATED, /* a simulated processor's registers, which the soft PMU feeds */
};

/* How far a number can be trusted, from best to worst. */
enum tally_quality {
    TALLY_QUALITY_EXACT,
    TALLY_QUALITY_SCALED,   /* counted part of the time and extrapolated */
    TALLY_QUALITY_MODELLED, /* from a simulated cache or predictor */
    TALLY_QUALITY_NONE,     /* there is no number, only a reason */
};

/* The library's release, such as "1.0.0". */
const char *tally_version(void);

/* The words that tally's own output uses; NULL for no ring and for no source. */
const char *tally_rings_name(uint32_t rings);
const char *tally_source_name(enum tally_source source);
const char *tally_quality_name(enum tally_quality quality);

#ifdef __cplusplus
}
#endif

#endif
