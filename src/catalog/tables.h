/* Presets, portable names and metrics, from data/tables and TALLY_PATH; see docs/manual/metrics.md
 */
#ifndef TALLY_CATALOG_TABLES_H
#define TALLY_CATALOG_TABLES_H

#include "base/array.h"
#include "base/map.h"
#include "catalog/formula.h"

#include <tally/list.h>

enum {
    TABLE_MOST_BYTES = 1 << 20
};

/* One `event` or `metric` line. Without a formula it only declares and describes the name. */
struct definition {
    const char *name;
    const char *group;             /* a metric's; may be NULL */
    const char *unit;              /* may be NULL */
    const char *description;       /* may be NULL */
    struct formula formula;        /* its text is NULL if there is none */
    const char **pmus;             /* patterns up to a NULL; NULL itself for any PMU */
    const struct definition *next; /* the next whose name has the same hash */
    const char *file;
    unsigned line;
    bool is_metric;
    bool from_user;
};

/* In order of preference: the users' tables, then ours for named PMUs, then ours for any. */
struct tables {
    ARRAY(struct definition) definitions;
    struct map first_by_hash;
    struct arena arena;
};

/* Free the tables whether or not this succeeds. */
int tables_load(struct tables *tables, struct tally_error *why);
/* Adds one table. Errors start with "FILE:LINE: ". */
int tables_parse(struct tables *tables, const char *file, const char *text, size_t size,
                 bool from_user, struct tally_error *why);
/* Orders and indexes what was added, so that it can be searched. */
int tables_finish(struct tables *tables, struct tally_error *why);
void tables_free(struct tables *tables);

/* The next definition of a name, in any letter case. Start with `after` NULL. */
const struct definition *tables_find(const struct tables *tables, const char *name,
                                     const struct definition *after);
/* Steps through all definitions in the order for listing: first ours for any PMU, which declare the
 * names. Start with *cursor 0; NULL at the end. */
const struct definition *tables_next_in_order(const struct tables *tables, size_t *cursor);
/* A definition as it is listed. A missing unit or description comes from others of its name. */
struct tally_event_info tables_describe(const struct tables *tables,
                                        const struct definition *definition);

#endif
