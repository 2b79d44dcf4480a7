/* Which processor this is, as /proc/cpuinfo describes the first CPU. */
#ifndef TALLY_BASE_PROCESSOR_H
#define TALLY_BASE_PROCESSOR_H

#include <tally/common.h>

/* What the kernel does not report is "" or 0. */
struct processor {
    /* As perf's event tables write it: "GenuineIntel-6-8F-8" is vendor, family, model and stepping,
     * and "0x410fd493" is Arm's MIDR register. */
    char id[64];
    char name[128];
    char vendor[32]; /* "AuthenticAMD"; on Arm the implementer, such as "0x41" */
    int family;      /* on Arm, the architecture's version */
    int model;       /* on Arm, the part number */
    int stepping;    /* on Arm, the revision */
    int mhz;         /* on Arm, BogoMIPS */
    bool is_x86;
    char features[4096]; /* the kernel's flags, with spaces between them */
};

/* Fails only when descriptors or memory have run out. */
int processor_read(struct processor *processor, struct tally_error *why);
/* Whether `features` has this flag, such as "avx2" or "hypervisor". */
bool processor_has(const struct processor *processor, const char *feature);

#endif
