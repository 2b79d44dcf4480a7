/* The vendors' own events and metrics, from folders in the layout of Linux's pmu-events. */
#ifndef TALLY_CATALOG_VENDOR_H
#define TALLY_CATALOG_VENDOR_H

#include "catalog/tables.h"

struct vendor_choice {
    const char *id;   /* a processor's, as in struct processor */
    const char *name; /* or else a folder's, such as "graniterapids" */
    /* Where types of core have folders of their own, the PMU of the one with this id; or NULL. */
    const char *core;
};

struct vendor_found {
    const char *mapfile; /* the last one that was read, or NULL */
    const char *folder;  /* the first that was loaded, or NULL */
};

/* Adds the folder that each mapfile.csv in TALLY_PATH has for the choice. tables_finish must
 * follow. The strings of `found` belong to the tables. */
int vendor_load(struct tables *tables, const struct vendor_choice *choice,
                struct vendor_found *found, struct tally_error *why);
/* Whether a processor is what a mapfile's first column stands for: 1, 0 or an error. */
int vendor_id_matches(const char *pattern, const char *id, struct tally_error *why);

/* vendor_file.c. Adds one JSON file, whose text is changed. Entries that have "ArchStdEvent" are
 * completed from `standard`. */
int vendor_parse(struct tables *tables, const struct tables *standard, const char *file, char *text,
                 size_t size, const char *core, struct tally_error *why);

#endif
