/*
 * The tables of data/ibs, compiled for one processor.
 *
 * Every flag and small field of a sample is packed into one word, `flags`. A second word says which
 * of those bits are valid. Each condition in the tables is compiled to a few mask-and-compare tests
 * of the two words.
 */
#ifndef TALLY_SAMPLE_IBS_DECODER_H
#define TALLY_SAMPLE_IBS_DECODER_H

#include "base/array.h"
#include "base/bits.h"
#include "base/tsv.h"
#include "sample/ibs/ibs.h"

enum {
    IBS_FIELDS_MOST = 64,               /* of one kind */
    IBS_NO_FIELD = IBS_FIELDS_MOST - 1, /* an index that no field ever has */
    IBS_SOURCE_CODES = 32,
};

/* Where a sample keeps its state in `inner`. */
enum {
    INNER_FLAGS,
    INNER_VALID_FLAGS,
    INNER_VALID_FIELDS,
};

/* The bits of each register that are copied to the flags word, and where they go. */
struct ibs_window {
    uint8_t low;
    uint8_t width;
    uint8_t at;
};

static const struct ibs_window ibs_windows[IBS_REGISTERS] = {
    [TALLY_IBS_FETCH_CTL] = { 48, 16, 0 }, [TALLY_IBS_DATA3] = { 0, 32, 0 },
    [TALLY_IBS_DATA] = { 32, 9, 32 },      [TALLY_IBS_DATA2] = { 0, 10, 41 },
    [TALLY_IBS_OP_CTL] = { 63, 1, 51 },    [TALLY_IBS_DATA4] = { 0, 1, 52 },
};

static inline uint64_t ibs_flags_in(size_t which, uint64_t bits)
{
    struct ibs_window window = ibs_windows[which];
    return (bits >> window.low & bits_below(window.width)) << window.at;
}

/* Flags that are in no register: the decoder derives them from the others. */
#define FLAG_NEVER (UINT64_C(1) << 55)
#define FLAG_NO_ADDRESS (UINT64_C(1) << 56)
#define FLAG_ACCESS (UINT64_C(1) << 57)
#define FLAG_LOCAL (UINT64_C(1) << 58)
#define FLAG_REMOTE (UINT64_C(1) << 59)
#define FLAG_PAGE_4K (UINT64_C(1) << 60)
#define FLAG_PAGE_16K (UINT64_C(1) << 61)
#define FLAG_PAGE_2M (UINT64_C(1) << 62)
#define FLAG_PAGE_1G (UINT64_C(1) << 63)

/* True if the flags under `mask` equal `value`, and those under `needs` are valid. */
struct ibs_test {
    uint64_t mask;
    uint64_t value;
    uint64_t needs;
};

static inline bool ibs_holds(const struct ibs_test *test, uint64_t flags, uint64_t known)
{
    return !(((flags ^ test->value) & test->mask) | (test->needs & ~known));
}

/* A test, and a result that applies if it is true. See struct ibs_layout for the results. */
struct ibs_rule {
    struct ibs_test test;
    uint64_t result[2];
    const char *reason;
};

typedef ARRAY(struct ibs_rule) ibs_rules;

enum ibs_scale {
    SCALE_NONE,
    SCALE_TIMES_16,
    SCALE_STEPS_OF_128,
    SCALE_POWER_OF_2,
};

struct ibs_field {
    const char *name;
    const char *description;
    const char *valid_when;
    const char *never_valid; /* the erratum that makes it always invalid, or NULL */
    uint64_t low_mask;       /* the value is (register >> low_shift & low_mask) | ... */
    uint64_t high_mask;      /* ... (register >> high_shift & high_mask) */
    uint64_t flags;          /* its bits in the flags word; 0 if it is too wide */
    uint8_t low_shift;
    uint8_t high_shift;
    uint8_t in;    /* enum tally_ibs_register */
    uint8_t form;  /* enum tally_ibs_form */
    uint8_t scale; /* enum ibs_scale */
    bool zero_is_none;
};

/* The fields from which the members of struct tally_ibs_sample are made. */
#define IBS_ROLE_NAMES                                                                             \
    "address,data_address,physical_address,branch_target,period,latency,completed,width,l1_miss,"  \
    "l2_miss,l1_tlb_miss,l2_tlb_miss,load,store,prefetch,locked,uncached,in_flight,source,remote," \
    "owned,branch,taken,mispredicted"
enum ibs_role {
    ROLE_ADDRESS,
    ROLE_DATA_ADDRESS,
    ROLE_PHYSICAL_ADDRESS,
    ROLE_BRANCH_TARGET,
    ROLE_PERIOD,
    ROLE_LATENCY,
    ROLE_COMPLETED,
    ROLE_WIDTH,
    ROLE_L1_MISS,
    ROLE_L2_MISS,
    ROLE_L1_TLB_MISS,
    ROLE_L2_TLB_MISS,
    ROLE_LOAD,
    ROLE_STORE,
    ROLE_PREFETCH,
    ROLE_LOCKED,
    ROLE_UNCACHED,
    ROLE_IN_FLIGHT,
    ROLE_SOURCE,
    ROLE_REMOTE,
    ROLE_OWNED,
    ROLE_BRANCH,
    ROLE_TAKEN,
    ROLE_MISPREDICTED,
    ROLE_COUNT
};

/* All that concerns one kind of sample. */
struct ibs_layout {
    /* Unused items are all zero and never valid, so they stand in for absent fields. */
    struct ibs_field fields[IBS_FIELDS_MOST];
    size_t field_count;
    uint8_t roles[ROLE_COUNT];         /* indexes of fields */
    uint64_t fields_in[IBS_REGISTERS]; /* as bits by index */
    uint64_t derived_flags;            /* the derived flags that this processor can set */

    /* The result of these two is a set of fields, as bits by index, and their flags. */
    ibs_rules valid_if;
    ibs_rules invalid_if; /* with a reason where an erratum is the cause */
    ibs_rules void_if;    /* the whole sample is invalid, for the rule's reason */
    ibs_rules page_sizes; /* a FLAG_PAGE_ bit, and bytes */
    ibs_rules events;     /* a struct ibs_event_set */
};

enum ibs_node {
    NODE_BY_FIELD,
    NODE_LOCAL,
    NODE_REMOTE,
};

struct ibs_source {
    const char *name; /* NULL for a reserved code */
    const char *title;
    uint8_t level; /* enum tally_level */
    uint8_t node;  /* enum ibs_node */
};

struct tally_ibs {
    struct tally_ibs_processor processor;
    bool is_simulated;
    const char *real_title; /* without "simulated" */
    struct ibs_layout layouts[IBS_KINDS];
    struct ibs_source sources[IBS_SOURCE_CODES];
    struct tally_ibs_event events[IBS_EVENTS_MOST];
    uint8_t amounts[IBS_EVENTS_MOST]; /* indexes of fields, for events that have an amount */
    struct ibs_event_set summed;      /* those events */
    size_t event_count;
    struct tsv processors;
    struct tsv all_fields; /* of every processor */
    struct tsv all_sources;
    struct arena arena;
};

extern const struct embedded_file ibs_tables[];

/* A field's bits in the value of its register. */
static inline uint64_t ibs_field_get(const struct ibs_field *field, uint64_t word)
{
    return (word >> field->low_shift & field->low_mask) |
           (word >> field->high_shift & field->high_mask);
}

/* The reverse. A value that is too large gives the largest. */
static inline uint64_t ibs_field_put(const struct ibs_field *field, uint64_t value)
{
    value = value & ~(field->low_mask | field->high_mask) ? UINT64_MAX : value;
    return (value & field->low_mask) << field->low_shift | (value & field->high_mask)
                                                               << field->high_shift;
}

/* All zero if the processor lacks it. */
static inline const struct ibs_field *ibs_field_named(const struct tally_ibs *ibs,
                                                      enum tally_ibs_kind kind, const char *name)
{
    return &ibs->layouts[kind].fields[ibs_field_index(ibs, kind, name)];
}

/* processor.c. Fills in ibs->processors, and ibs->processor but for its reserved bits. */
int ibs_identify(struct tally_ibs *ibs, struct ibs_identity identity, struct tally_error *why);
/* Whether the processor is in a list such as "10h,15h:00-0f,zen3". An empty list means all. */
bool ibs_is_among(const struct tally_ibs *ibs, const char *cpus);
/* Whether a row's `cpus` and `cap` columns include the processor. */
bool ibs_row_applies(const struct tally_ibs *ibs, const struct tsv *table, size_t row);

/* condition.c */
struct ibs_condition {
    enum tally_ibs_kind kind;
    const char *text;
    bool needs_validity; /* otherwise it looks at the bits as they stand */
    struct ibs_rule rule;
    const char *never_true; /* set by ibs_compile: why it is never true here, or NULL */
};

/* Adds the rules that make up a condition, sharing tests that are there already. */
int ibs_compile(struct tally_ibs *ibs, struct ibs_condition *condition, ibs_rules *rules,
                struct tally_error *why);
/* Says why the decoder lacks a field. */
const char *ibs_explain_missing(struct tally_ibs *ibs, const char *field);
/* The derived flag for a word such as "Page4K"; 0 if there is none. */
uint64_t ibs_derived_flag_named(const char *name);
/* Reads "7:6" or "7" into a mask; returns where it ended. */
const char *ibs_parse_bits(const char *text, uint64_t *mask);
/* IBS_REGISTERS if there is no such register. */
size_t ibs_register_named(const char *name, size_t length);

#endif
