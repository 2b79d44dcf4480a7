/*
 * AMD Instruction-Based Sampling: from the registers of one tagged fetch or op to what they mean.
 * It works on any host and does no I/O. An open decoder never changes, so threads may share it.
 */
#ifndef TALLY_IBS_H
#define TALLY_IBS_H

#include <tally/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_ibs;

enum tally_ibs_kind {
    TALLY_IBS_FETCH,
    TALLY_IBS_OP,
};

/* In the order of the kernel's raw samples. */
enum tally_ibs_register {
    TALLY_IBS_FETCH_CTL,
    TALLY_IBS_FETCH_LINADDR,
    TALLY_IBS_FETCH_PHYSADDR,
    TALLY_IBS_FETCH_EXTD_CTL,
    TALLY_IBS_OP_CTL,
    TALLY_IBS_OP_RIP,
    TALLY_IBS_DATA,
    TALLY_IBS_DATA2,
    TALLY_IBS_DATA3,
    TALLY_IBS_DC_LINADDR,
    TALLY_IBS_DC_PHYSADDR,
    TALLY_IBS_BR_TARGET,
    TALLY_IBS_DATA4,
    TALLY_IBS_REGISTERS_MOST = 16
};

struct tally_ibs_registers {
    uint32_t given; /* bit n says that values[n] is there */
    uint64_t values[TALLY_IBS_REGISTERS_MOST];
};

/* The processor that took the samples. */
struct tally_ibs_opts {
    size_t size;     /* sizeof(struct tally_ibs_opts) */
    uint32_t family; /* as /proc/cpuinfo has it, such as 0x19; 0 guesses it from `caps` */
    uint32_t model;
    uint32_t caps; /* EAX of CPUID 0x8000001B; 0 takes what is usual for the model */
};

/* Later releases may add fields at the end of this struct, and of struct tally_ibs_event. */
struct tally_ibs_processor {
    const char *name;  /* such as "zen4" */
    const char *title; /* such as "Zen 4" */
    uint32_t family;
    uint32_t model;
    uint32_t caps;
    bool guessed;
    uint64_t reserved_bits[TALLY_IBS_REGISTERS_MOST];
};

/* Which members of a sample hold data. The others are zero. */
enum tally_ibs_member {
    TALLY_IBS_HAS_ADDRESS = 1 << 0,
    TALLY_IBS_HAS_DATA_ADDRESS = 1 << 1,
    TALLY_IBS_HAS_PHYSICAL_ADDRESS = 1 << 2,
    TALLY_IBS_HAS_BRANCH_TARGET = 1 << 3,
    TALLY_IBS_HAS_PERIOD = 1 << 4,
    TALLY_IBS_HAS_LATENCY = 1 << 5,
    TALLY_IBS_HAS_PAGE_SIZE = 1 << 6,
    TALLY_IBS_HAS_DATA_SOURCE = 1 << 7,
    TALLY_IBS_HAS_BRANCH = 1 << 8,
    TALLY_IBS_HAS_WIDTH = 1 << 9,
};

/* What most programs want of a sample; tally_ibs_field has the rest. Its size will not change. */
struct tally_ibs_sample {
    const struct tally_ibs *decoder;
    const char *void_reason; /* NULL, or why the sample counts towards no derived event */
    const char *source;      /* who answered a load from beyond L2, in words; else NULL */
    uint32_t kind;           /* enum tally_ibs_kind */
    uint32_t has;            /* enum tally_ibs_member */
    uint64_t address;        /* of the instruction */
    uint64_t data_address;
    uint64_t physical_address; /* of an op's data, or of the fetched code */
    uint64_t branch_target;
    uint64_t period;  /* as programmed; the kernel splits a longer one */
    uint64_t latency; /* in cycles: of a completed fetch, or of a load that missed L1 */
    uint64_t width;   /* of the access, in bytes */
    uint32_t page_size;
    uint32_t branch; /* enum tally_branch_flags */
    struct tally_data_source data_source;
    struct tally_ibs_registers registers;
    uint64_t inner[8];
};

enum tally_ibs_validity {
    TALLY_IBS_VALID,
    TALLY_IBS_STALE,   /* this sample did not set it, or set it to "none" */
    TALLY_IBS_ERRATUM, /* the processor is known to get it wrong */
    TALLY_IBS_MISSING, /* its register was not given */
};

enum tally_ibs_form {
    TALLY_IBS_NUMBER,
    TALLY_IBS_ADDRESS,
    TALLY_IBS_PAGE_SIZE, /* in bytes */
};

/* Its size will not change. The strings last as long as the decoder. */
struct tally_ibs_field {
    const char *name; /* perf's, where it has one */
    const char *description;
    const char *erratum; /* which one, with TALLY_IBS_ERRATUM; else NULL */
    uint64_t value;      /* periods and widths are scaled; 0 unless it is valid */
    uint64_t bits;       /* as they stand in the register, valid or not */
    uint16_t in;         /* enum tally_ibs_register */
    uint8_t validity;    /* enum tally_ibs_validity */
    uint8_t form;        /* enum tally_ibs_form */
};

struct tally_ibs_event {
    const char *name;
    const char *description;
    const char *rule;   /* in terms of fields; NULL if every sample counts */
    const char *amount; /* the field whose cycles it adds up; NULL if it counts samples */
    const char *absent; /* NULL, or why this processor cannot tell */
    uint32_t code;      /* OProfile's; 0 for events that it lacked */
    uint32_t kind;      /* enum tally_ibs_kind */
};

int tally_ibs_open(struct tally_ibs **ibs, const struct tally_ibs_opts *opts,
                   struct tally_error *why);
/* Accepts NULL. */
void tally_ibs_close(struct tally_ibs *ibs);
const struct tally_ibs_processor *tally_ibs_processor(const struct tally_ibs *ibs);

/* Registers of the other kind are ignored. */
void tally_ibs_decode(const struct tally_ibs *ibs, enum tally_ibs_kind kind,
                      const struct tally_ibs_registers *registers, struct tally_ibs_sample *sample);
/* Takes PERF_SAMPLE_RAW without its size: the capability word, then the registers. Fails with
 * TALLY_E_DAMAGED unless the word is the decoder's and the size is what the word implies. */
int tally_ibs_decode_raw(const struct tally_ibs *ibs, enum tally_ibs_kind kind, const void *raw,
                         size_t size, struct tally_ibs_sample *sample, struct tally_error *why);

/* The fields that this processor has in samples of this kind. False past the last. */
bool tally_ibs_field(const struct tally_ibs_sample *sample, size_t index,
                     struct tally_ibs_field *field);
/* The same by name, in any letter case. False if there is no such field. */
bool tally_ibs_field_named(const struct tally_ibs_sample *sample, const char *name,
                           struct tally_ibs_field *field);

/* Derived events have the same indexes in every decoder. NULL past the last. */
size_t tally_ibs_event_count(const struct tally_ibs *ibs);
const struct tally_ibs_event *tally_ibs_event(const struct tally_ibs *ibs, size_t index);
/* By name in any letter case, or by code, such as "0xf201". */
int tally_ibs_event_find(const struct tally_ibs *ibs, const char *name, size_t *index,
                         struct tally_error *why);
/* Whether the sample counts towards the event, and with how much. */
bool tally_ibs_counts(const struct tally_ibs_sample *sample, size_t index, uint64_t *amount);
/* Adds the sample to `totals`, which has an item for every event. */
void tally_ibs_add(const struct tally_ibs_sample *sample, uint64_t *totals);

/* Such as "data3"; NULL past the last. */
const char *tally_ibs_register_name(enum tally_ibs_register which);

#ifdef __cplusplus
}
#endif

#endif
