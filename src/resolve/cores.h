/* This machine's types of core, their tables, and which definitions hold for each type. */
#ifndef TALLY_RESOLVE_CORES_H
#define TALLY_RESOLVE_CORES_H

#include "catalog/core_models.h"
#include "catalog/event_options.h"
#include "catalog/vendor.h"

enum {
    MOST_CORE_TYPES = 4
};

/* All zero has not looked at the machine yet. */
struct cores {
    struct core_type types[MOST_CORE_TYPES];
    size_t count;   /* at least 1 once read: without a core PMU, one called "cpu" stands in */
    bool have_pmus; /* the kernel lists them */
    bool are_named; /* they are a model that was chosen by name, and not this machine's */
    bool are_identified;
    const char *folder_name; /* of the vendor's folder that was chosen in a model's place */

    /* Both are loaded when the first name needs them. */
    struct tables tables;
    const struct tables *vendor; /* NULL until then */
    struct arena arena;
};

int cores_read(struct cores *cores, struct tally_error *why);
/* Finds their models too. For a processor that tally does not know, that asks libpfm4. */
int cores_identify(struct cores *cores, struct tally_error *why);
/* Becomes a model, a family or a vendor's folder. Returns 1, or 0 if nothing has that name. */
int cores_choose(struct cores *cores, const char *name, struct tally_error *why);
int cores_load_tables(struct cores *cores, struct tally_error *why);
int cores_load_vendor(struct cores *cores, struct tally_error *why);
void cores_free(struct cores *cores);

/* The type that a PMU's name stands for, or NULL. */
const struct core_type *cores_find(const struct cores *cores, const char *pmu);
/* How a definition holds for the type `only`, or for any if that is NULL. Returns an enum
 * core_match or an error. */
int cores_match(struct cores *cores, const struct definition *definition,
                const struct core_type *only, struct tally_error *why);
/* Whether this is a hybrid processor, and a name's own definitions are by type of core: 1, 0 or an
 * error. A user's table says for itself what is counted where. */
int cores_differ_in(struct cores *cores, const struct definition *first, struct tally_error *why);

/* constants.c. The value of a formula's #name. */
int cores_constant(struct cores *cores, const char *name, bool counts_whole_cores, double *value,
                   struct tally_error *why);

/* native.c */
struct native_spelling {
    char text[EVENT_NAME_LONGEST + 1]; /* as the kernel backend takes it */
    const struct definition *definition;
    bool has_own_terms; /* the name added some to those of the definition */
};

/* Spells out a native event of the tables. It may be written EVENT.MASK, EVENT:MASK:MASK:c=1,
 * EVENT/TERMS/ or PMU/EVENT,TERMS/, with modifiers. Returns 1, 0 if it is none, or an error. */
int native_spell(struct cores *cores, const struct tables *tables, const char *name,
                 const struct core_type *only, struct native_spelling *spelling,
                 struct tally_error *why);

#endif
