/* Today's types of core, from data/naming/core_models.tsv, and which `pmu` lines are for them. */
#ifndef TALLY_CATALOG_CORE_MODELS_H
#define TALLY_CATALOG_CORE_MODELS_H

#include "base/tsv.h"

/* One type of core: this machine's, or one that was chosen by name. */
struct core_type {
    const char *pmu;         /* as sysfs names it */
    const char *id;          /* its processor's, as in struct processor */
    const char *model;       /* NULL if tally has no row for it */
    const char *families;    /* comma-separated; "unknown" without a row */
    const char *description; /* NULL without a row */
    const char *lacks;       /* the generic events that Linux has no code for there; or NULL */
};

enum core_match {
    CORE_DIFFERS,
    CORE_MATCHES_ID,   /* which holds for the processor's other types of core too */
    CORE_MATCHES_TYPE, /* by its PMU, its model or one of its families */
};

int core_models_load(struct tsv *models, struct arena *arena, struct tally_error *why);
/* Finds the model of a type of core whose `pmu` and `id` are set. */
void core_identify(struct core_type *core, const struct tsv *models);
/* The model of that name, or else the first of that family, with an example for its id. */
bool core_named(struct core_type *core, const struct tsv *models, const char *name);

enum core_match core_matches(const struct core_type *core, const char *pattern);
/* Whether a vendor's files or a user mean this type of core by the PMU's name. */
bool core_is_called(const struct core_type *core, const char *pmu);
/* For tables_load_with: the table of the maker whose processor has this id. */
const char *core_table_for(const char *id);

#endif
