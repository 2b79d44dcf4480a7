/* The IBS decoder: what the rest of tally needs besides <tally/ibs.h>. */
#ifndef TALLY_SAMPLE_IBS_IBS_H
#define TALLY_SAMPLE_IBS_IBS_H

#include <tally/ibs.h>

enum {
    IBS_KINDS = 2,
    IBS_REGISTERS = TALLY_IBS_DATA4 + 1,
    IBS_EVENTS_MOST = 128,
};

/* Bits of the capability word. */
enum {
    IBS_CAP_BASICS = 7, /* present, with both kinds of sample */
    IBS_CAP_BRANCH_TARGET = 1 << 5,
    IBS_CAP_LONG_PERIOD = 1 << 6,
    IBS_CAP_RIP_CHECK = 1 << 7,
    IBS_CAP_FUSED_BRANCH = 1 << 8,
    IBS_CAP_FETCH_EXTENSION = 1 << 9,
    IBS_CAP_DATA4 = 1 << 10,
};

/* Bit n stands for the event at index n. */
struct ibs_event_set {
    uint64_t words[IBS_EVENTS_MOST / 64];
};

static inline bool ibs_event_set_has(const struct ibs_event_set *set, size_t index)
{
    return set->words[index / 64] >> index % 64 & 1;
}

static inline void ibs_event_set_add(struct ibs_event_set *set, size_t index)
{
    set->words[index / 64] |= UINT64_C(1) << index % 64;
}

static inline bool ibs_event_sets_meet(const struct ibs_event_set *a, const struct ibs_event_set *b)
{
    return (a->words[0] & b->words[0]) | (a->words[1] & b->words[1]);
}

static inline enum tally_ibs_kind ibs_kind_of(enum tally_ibs_register which)
{
    return which < TALLY_IBS_OP_CTL ? TALLY_IBS_FETCH : TALLY_IBS_OP;
}

/* For a kind that comes from the user's program. */
static inline enum tally_ibs_kind ibs_either_kind(enum tally_ibs_kind kind)
{
    return kind == TALLY_IBS_FETCH ? TALLY_IBS_FETCH : TALLY_IBS_OP;
}

extern const char *const ibs_kind_names[IBS_KINDS];
extern const char *const ibs_register_names[IBS_REGISTERS];

/* Whether the text starts with the CPUID vendor of AMD or Hygon. Accepts NULL. */
bool ibs_is_vendor(const char *cpu_id);

struct ibs_identity {
    uint32_t family, model, caps; /* a family of 0 is guessed from `caps` */
    bool has_model;               /* the settings named it */
    bool is_simulated;            /* so it lacks the fields that nothing feeds */
};

/* Takes one of the settings family, model and caps. Returns 1 for any other key. */
int ibs_take_setting(struct ibs_identity *identity, const char *key, const char *value,
                     struct tally_error *why);
/* Reads a number, also as AMD writes it: "19h". */
bool ibs_read_number(const char *text, uint64_t *number);

int ibs_open_as(struct tally_ibs **ibs, struct ibs_identity identity, struct tally_error *why);
/* The same for a real processor. */
int ibs_open(struct tally_ibs **ibs, uint32_t family, uint32_t model, uint32_t caps,
             struct tally_error *why);
/* Opens the first model of the generation at `index`. Returns 1, or 0 past the last. */
int ibs_open_generation(struct tally_ibs **ibs, size_t index, struct tally_error *why);
/* For looking events up: their names and indexes are the same in every decoder. */
int ibs_open_any(struct tally_ibs **ibs, struct tally_error *why);

/* The registers that the kernel puts in a raw sample, as bits, and the size that they take. */
uint32_t ibs_raw_registers(enum tally_ibs_kind kind, uint32_t caps);
size_t ibs_raw_size(uint32_t registers);
/* 0 if the sample is too short to have one. */
uint32_t ibs_raw_caps(const void *raw, size_t size);
/* Whether the size is what the capability word implies. */
int ibs_check_raw(enum tally_ibs_kind kind, const void *raw, size_t size, struct tally_error *why);
int ibs_check_caps(const struct tally_ibs *ibs, uint32_t caps, struct tally_error *why);
/* False for a release that is NULL or no version. */
bool ibs_kernel_is_before(const char *release, unsigned major, unsigned minor);
/* `raw` must be long enough for the registers in `given`. */
void ibs_unpack(const void *raw, uint32_t given, struct tally_ibs_registers *registers);

/* Completes a sample whose `registers` are filled in. */
void ibs_decode(const struct tally_ibs *ibs, enum tally_ibs_kind kind,
                struct tally_ibs_sample *sample);

/* NULL past the last. */
const char *ibs_field_name(const struct tally_ibs *ibs, enum tally_ibs_kind kind, size_t index);
/* An index past the last if there is no such field. */
size_t ibs_field_index(const struct tally_ibs *ibs, enum tally_ibs_kind kind, const char *name);

/* "35040", "0x4018e7" or "2MB". Returned by value, so that its text can be an argument. */
struct ibs_text {
    char text[24];
};

struct ibs_text ibs_value_text(enum tally_ibs_form form, uint64_t value);

/* The derived events that the user chose. */
struct ibs_choice {
    size_t count;
    uint8_t order[IBS_EVENTS_MOST]; /* their indexes, as they were named */
    struct ibs_event_set set;
    unsigned kinds; /* bits by enum tally_ibs_kind */
};

/* From names or codes with commas or plus signs between them. */
int ibs_choose_events(struct ibs_choice *choice, const char *names, struct tally_error *why);

struct ibs_event_set ibs_events_of(const struct tally_ibs_sample *sample);
/* Takes only events that ibs_events_of() gave for the sample. */
void ibs_add(const struct tally_ibs_sample *sample, const struct ibs_event_set *events,
             uint64_t *totals);

#endif
