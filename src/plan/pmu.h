/* The descriptor of a PMU: its tables from data/pmu, and the family that gives them meaning. */
#ifndef TALLY_PLAN_PMU_H
#define TALLY_PLAN_PMU_H

#include "base/bits.h"
#include "base/tsv.h"
#include "plan/models.h"

#include <stdatomic.h>
#include <tally/plan.h>

enum {
    COUNTERS_MOST = 18,
    REGISTERS_MOST = 96,
    RESOURCES_MOST = 64,
    NO_RESOURCE = -1
};

struct register_field {
    const char *name;
    uint8_t low;
    uint8_t width;
};

struct register_layout {
    const char *name;
    struct register_field *fields;
    size_t field_count;
    uint64_t bits; /* of all fields; the others are reserved */
};

enum register_role {
    ROLE_COUNT,
    ROLE_CONTROL,  /* of the counters in `counters` */
    ROLE_SELECTOR, /* holds an event for any of the counters in `counters`: an ESCR */
    ROLE_SHARED,   /* holds a setting for all */
};

struct reg {
    const char *name;
    const struct register_layout *layout;
    uint32_t address;
    uint32_t counters;
    enum register_role role;
    int resource;    /* what cannot be used while someone else has it, or NO_RESOURCE */
    uint64_t reset;  /* its value at power-up */
    uint64_t fixed;  /* the bits that every value has set */
    const char *use; /* what a shared register is for, in the family's own words */
    size_t index;    /* in the PMU's list */
    size_t row;      /* in its table, for the family's own columns */
};

enum mask_kind {
    MASK_BIT,    /* several can be given, and are or-ed */
    MASK_CHOICE, /* at most one */
    MASK_TAG,    /* the rest are the Pentium 4's: see data/pmu/netburst/masks.tsv */
    MASK_METRIC, /* at most one */
    MASK_MARKER,
};

struct event_mask {
    const char *name;
    const char *other_name;
    const char *description;
    uint32_t value;
    enum mask_kind kind;
    bool is_default;
};

struct pmu_event {
    const char *name;
    const char *other_name;
    const char *description;
    const char *supports; /* comma-separated words, for tally_event_info and the family */
    const struct event_mask *masks;
    size_t mask_count;
    uint32_t code;
    uint32_t umask; /* the part that is fixed */
    uint32_t counters;
    uint32_t scale;   /* events for each count */
    size_t row;       /* in its table, which is also its index */
    bool unconfirmed; /* the sources leave it open whether every processor has it */
    bool absent;      /* only another model with the same tables has it */
};

enum pmu_table {
    TABLE_FIELDS,
    TABLE_REGISTERS,
    TABLE_EVENTS,
    TABLE_MASKS,
    TABLE_MODEL,
    TABLE_BANKS,
    TABLE_REPLAY,
    TABLE_ALIASES, /* of all models */
    TABLE_COUNT
};

/* What someone else is using. */
struct taken {
    uint32_t counters;
    uint64_t resources;
    bool registers[REGISTERS_MOST];
};

struct tally_pmu {
    const struct pmu_model *model;
    const char *variant; /* the one that the model's name or the settings chose, or NULL */
    struct tally_pmu_info info;
    struct arena arena;
    atomic_int users;
    const char *shared_as; /* the arguments of pmu_open_shared, in one string */

    struct tsv tables[TABLE_COUNT]; /* empty where the model has none */

    struct pmu_event *events;
    size_t event_count;

    struct reg registers[REGISTERS_MOST];
    size_t register_count;
    struct register_layout *layouts;
    size_t layout_count;
    const struct reg *count_of[COUNTERS_MOST];
    const struct reg *control_of[COUNTERS_MOST];
    const struct register_layout *control_layout;
    uint32_t last_resort; /* counters that are used only where nothing else fits */

    /*
     * A resource is anything besides a counter that holds one value at a time for all events of a
     * pass. The selectors come first, with the indexes that they have as registers, and without a
     * rule. For the others, the rule is the sentence that explains a conflict.
     */
    const char *resource_rules[RESOURCES_MOST];
    size_t resource_count;

    struct taken taken;
    uint32_t rings;
    uint64_t search_limit;
    bool as_given;
    bool within_linux;
    void *family_data; /* in the arena */
};

extern const struct embedded_file pmu_tables[];

/*
 * A backend needs its PMU for every event that it probes, and the tables take a millisecond to
 * load. So this returns the same PMU as its last call if the arguments are the same. Close it with
 * tally_pmu_close.
 */
int pmu_open_shared(struct tally_pmu **pmu, const char *model, const char *settings,
                    const char *taken, struct tally_error *why);

/* Fills in the events and registers of pmu->model. */
int pmu_load_tables(struct tally_pmu *pmu, struct tally_error *why);
/* A column of the one row in the model's model.tsv. */
#define model_text(pmu, column) tsv_text(&(pmu)->tables[TABLE_MODEL], 0, column)
#define model_number(pmu, column) tsv_number(&(pmu)->tables[TABLE_MODEL], 0, column)
/* Returns its index. */
int pmu_add_resource(struct tally_pmu *pmu, const char *rule);

/* These take any letter case, and return NULL if there is none. */
const struct pmu_event *pmu_event(const struct tally_pmu *pmu, const char *name);
const struct reg *pmu_register(const struct tally_pmu *pmu, const char *name);
const struct register_layout *pmu_layout(const struct tally_pmu *pmu, const char *name);
/* The event that a generic name such as "cycles" stands for. */
const char *pmu_alias(const struct tally_pmu *pmu, const char *name);

/* NULL if there is none, or several: an Itanium has a PMC4, a PMD4 and an IBR4. */
const struct reg *pmu_register_at(const struct tally_pmu *pmu, uint64_t address);
/* By name or MSR address; the error names the choices. */
int pmu_find_register(const struct tally_pmu *pmu, const char *name, const struct reg **reg,
                      struct tally_error *why);

int counter_check(const struct tally_pmu *pmu, uint64_t counter, struct tally_error *why);

void taken_add(struct taken *taken, const struct reg *reg);
/* Adds a list of registers and counter numbers, which may be NULL. */
int taken_parse(struct taken *taken, const struct tally_pmu *pmu, const char *list,
                struct tally_error *why);

/* A field that the layout lacks reads as 0 and is not written. So one encoder serves all models
 * of a family. */
uint64_t field_bits(const struct register_layout *layout, const char *name);
uint64_t field_put(const struct register_layout *layout, const char *name, uint64_t value);
uint64_t field_get(const struct register_layout *layout, const char *name, uint64_t word);

#endif
