/* The vendors' own events and metrics, from folders in the layout of Linux's pmu-events. */
#ifndef TALLY_CATALOG_VENDOR_H
#define TALLY_CATALOG_VENDOR_H

#include "catalog/core_models.h"
#include "catalog/tables.h"

struct vendor_choice {
    const struct core_type *types; /* whose ids choose the folders */
    size_t type_count;
    const char *name; /* or else a folder's name, such as "graniterapids" */
};

/* Gives the folders that the mapfiles in TALLY_PATH have for the choice. A process reads them once.
 */
int vendor_load(const struct tables **tables, const struct vendor_choice *choice,
                struct tally_error *why);
/* Whether a processor is what a mapfile's first column stands for: 1, 0 or an error. */
int vendor_id_matches(const char *pattern, const char *id, struct tally_error *why);

/* vendor_file.c. Adds one JSON file, whose text is changed. Entries that have "ArchStdEvent" are
 * completed from `standard`. */
int vendor_parse(struct tables *tables, const struct tables *standard, const char *file, char *text,
                 size_t size, const char *core, struct tally_error *why);

#endif
