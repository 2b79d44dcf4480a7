/* The IBS registers of one AMD processor. data/simulated/ibs.tsv says what fills their fields. */
#ifndef TALLY_BACKEND_SIMULATED_CHIPS_IBS_H
#define TALLY_BACKEND_SIMULATED_CHIPS_IBS_H

#include "base/array.h"
#include "base/tsv.h"
#include "sample/ibs/ibs.h"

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

/* Bits of the two control registers. */
#define IBS_FETCH_ENABLE BIT(48)
#define IBS_FETCH_RANDOM BIT(57)
#define IBS_FETCH_L3_ONLY BIT(59)
#define IBS_OP_L3_ONLY BIT(16)
#define IBS_OP_ENABLE BIT(17)
#define IBS_OP_COUNTS_OPS BIT(19)
#define IBS_OP_SLOW_ONLY BIT(63)

struct ibs_chip {
    const struct tally_ibs *processor; /* for the places of its fields */
    uint64_t registers[IBS_REGISTERS];
    ARRAY(struct ibs_field_feed) fields;
};

/* What a control register asks for. */
struct ibs_countdown {
    uint64_t period; /* 0 if sampling is off */
    uint8_t dither;  /* the counter's bits that start at random */
    bool counts_cycles;
};

static inline enum tally_ibs_register ibs_control_of(enum tally_ibs_kind kind)
{
    return kind == TALLY_IBS_FETCH ? TALLY_IBS_FETCH_CTL : TALLY_IBS_OP_CTL;
}

/* The decoder must outlast the chip. Free `fields.items` whatever the result. */
int ibs_chip_power_up(struct ibs_chip *chip, const struct tally_ibs *processor,
                      const struct tsv *feeds, struct tally_error *why);
struct ibs_countdown ibs_chip_countdown(const struct ibs_chip *chip, enum tally_ibs_kind kind);
/* The countdown has run out at this fetch or op. Returns whether it raised an interrupt. */
bool ibs_chip_tag(struct ibs_chip *chip, enum tally_ibs_kind kind, const uint64_t *facts);

#endif
