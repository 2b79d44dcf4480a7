/* The descriptor of a PMU: its tables from data/pmu, and the family that gives them meaning. */
#ifndef TALLY_PLAN_PMU_H
#define TALLY_PLAN_PMU_H

#include "base/bits.h"
#include "base/tsv.h"
#include "plan/models.h"

#include <tally/plan.h>

enum {
    COUNTERS_MOST = 18,
    REGISTERS_MOST = 96,
    KEYS_MOST = 64,
    NO_KEY = -1
};

struct field {
    const char *name;
    uint8_t low;
    uint8_t width;
};

struct layout {
    const char *name;
    struct field *fields;
    size_t field_count;
};

enum register_role {
    ROLE_COUNT,
    ROLE_CONTROL,  /* of the counters in `counters` */
    ROLE_SELECTOR, /* holds an event for any of the counters in `counters`: an ESCR */
    ROLE_SHARED,   /* holds a setting for all */
};

struct reg {
    const char *name;
    const struct layout *layout;
    uint32_t address;
    uint32_t counters;
    enum register_role role;
    int key;      /* what is lost when the register is in other hands, or NO_KEY */
    size_t index; /* in the PMU's list */
    size_t row;   /* in its table, for the family's own columns */
};

enum mask_kind {
    MASK_BIT,    /* any number of them are added up */
    MASK_CHOICE, /* at most one */
    MASK_TAG,
    MASK_METRIC, /* at most one */
    MASK_MARKER,
};

struct mask {
    const char *name;
    const char *other_name;
    const char *description;
    uint32_t value;
    enum mask_kind kind;
    bool is_default;
};

struct event {
    const char *name;
    const char *other_name;
    const char *description;
    const struct mask *masks;
    size_t mask_count;
    uint32_t code;
    uint32_t umask; /* the part that is fixed */
    uint32_t counters;
    uint32_t scale; /* events for each count */
    size_t row;     /* in its table, which is also its index */
    bool absent;    /* only another model with the same tables has it */
};

struct event_name {
    const char *name;
    const struct event *event;
};

/* Something that holds one value at a time, for every event of a pass. */
struct key {
    const char *name;
    const char *rule; /* a sentence for conflicts; NULL for a selector */
};

/* What is in other hands. */
struct taken {
    uint32_t counters;
    uint64_t keys;
    bool registers[REGISTERS_MOST];
};

struct tally_pmu {
    const struct pmu_model *model;
    const char *variant; /* the one that the model's name or the settings chose, or NULL */
    struct tally_pmu_info info;
    struct arena arena;

    struct tsv event_table;
    struct event *events;
    size_t event_count;
    struct event_name *names; /* sorted */
    size_t name_count;
    struct tsv aliases;

    struct tsv register_table;
    struct reg registers[REGISTERS_MOST];
    size_t register_count;
    struct layout *layouts;
    size_t layout_count;
    const struct reg *count_of[COUNTERS_MOST];
    const struct reg *control_of[COUNTERS_MOST];
    const struct layout *control_layout;
    uint32_t last_resort; /* counters that are used only where nothing else fits */

    struct key keys[KEYS_MOST]; /* a selector's key is its index among the registers */
    size_t key_count;

    struct taken taken;
    uint32_t rings;
    uint64_t search_limit;
    bool as_given;
    bool within_linux;
    void *own; /* the family's, in the arena */
};

/* All of data/pmu. */
extern const struct embedded_file pmu_tables[];

/* Fills in the events and registers of pmu->model. */
int pmu_load_tables(struct tally_pmu *pmu, struct tally_error *why);
/* A further table of the model's folder. */
int pmu_load_table(struct tally_pmu *pmu, struct tsv *table, const char *file,
                   struct tally_error *why);
int pmu_add_key(struct tally_pmu *pmu, const char *name, const char *rule);

/* These take any letter case, and return NULL if there is none. */
const struct event *pmu_event(const struct tally_pmu *pmu, const char *name);
const struct reg *pmu_register(const struct tally_pmu *pmu, const char *name);
const struct layout *pmu_layout(const struct tally_pmu *pmu, const char *name);
/* The event that a generic name such as "cycles" stands for. */
const char *pmu_alias(const struct tally_pmu *pmu, const char *name);

/* By name or MSR address; the error names the choices. */
int pmu_find_register(const struct tally_pmu *pmu, const char *name, const struct reg **reg,
                      struct tally_error *why);

int counter_check(const struct tally_pmu *pmu, uint64_t counter, struct tally_error *why);

void taken_add(struct taken *taken, const struct reg *reg);
/* Adds a list of registers and counter numbers, which may be NULL. */
int taken_parse(struct taken *taken, const struct tally_pmu *pmu, const char *list,
                struct tally_error *why);

/* A field that the layout lacks has no bits, which is how models of one family differ. */
uint64_t field_bits(const struct layout *layout, const char *name);
uint64_t field_put(const struct layout *layout, const char *name, uint64_t value);
uint64_t field_get(const struct layout *layout, const char *name, uint64_t word);

#endif
