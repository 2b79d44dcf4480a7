/* The IBS registers of one AMD processor. data/simulated/ibs.tsv says what fills their fields. */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_IBS_H
#define TALLY_BACKEND_SIMULATED_CHIPS_IBS_H

#include "sample/ibs/decoder.h"

/* What is known of a tagged fetch or op. A fact that does not hold is 0. */
#define IBS_FACT_NAMES                                                                             \
    "always,address,latency,lifetime,load,store,data-address,width,crosses-line,l1-miss,l2-miss,"  \
    "llc-miss,from-llc,from-peer,from-dram,tlb-miss,tlb-latency,branch,taken,mispredicted,"        \
    "return,target"
enum ibs_fact {
    FACT_ALWAYS,
    FACT_ADDRESS,
    FACT_LATENCY,
    FACT_LIFETIME,
    FACT_LOAD,
    FACT_STORE,
    FACT_DATA_ADDRESS,
    FACT_WIDTH, /* 1 + log2 of the bytes */
    FACT_CROSSES_LINE,
    FACT_L1_MISS,
    FACT_L2_MISS,
    FACT_LLC_MISS,
    FACT_FROM_LLC,
    FACT_FROM_PEER,
    FACT_FROM_DRAM,
    FACT_TLB_MISS,
    FACT_TLB_LATENCY,
    FACT_BRANCH,
    FACT_TAKEN,
    FACT_MISPREDICTED,
    FACT_RETURN,
    FACT_TARGET,
    FACT_COUNT
};

enum {
    IBS_PERIOD_STEP = 16,
    IBS_LATENCY_STEP = 128
};

/* What a control register asks for. */
struct ibs_control {
    uint64_t written;
    uint64_t period; /* 0 if sampling is off */
    uint8_t dither;  /* the counter's bits that start at random */
    bool counts_cycles;
    bool only_l3_misses;
    uint64_t least_latency; /* of a load; 0 keeps every op */
};

struct ibs_chip {
    const struct tally_ibs *processor; /* for the places of its fields */
    const char *traced_as;             /* see chip_trace */
    uint64_t registers[IBS_REGISTERS];
    struct ibs_control controls[IBS_KINDS];
    ARRAY(struct ibs_field_feed) fields;
};

/* Fill in the first two members, and zero the rest. Free `fields.items` whatever the result. */
int ibs_chip_power_up(struct ibs_chip *chip, const struct tsv *feeds, struct tally_error *why);
uint64_t ibs_chip_read(const struct ibs_chip *chip, enum tally_ibs_register which);
void ibs_chip_write_control(struct ibs_chip *chip, enum tally_ibs_kind kind, uint64_t value);
/* The period has run out at this fetch or op. Returns whether that raised an interrupt. */
bool ibs_chip_tag(struct ibs_chip *chip, enum tally_ibs_kind kind, const uint64_t *facts);

#endif
