/* Presets, portable names, native events and metrics, from data/tables and TALLY_PATH; see
 * docs/manual/metrics.md */
#ifndef TALLY_CATALOG_TABLES_H
#define TALLY_CATALOG_TABLES_H

#include "base/array.h"
#include "base/map.h"
#include "catalog/formula.h"

#include <tally/list.h>

enum {
    TABLE_MOST_BYTES = 1 << 20
};

/* One line of a table, or one entry of a vendor's file. With neither a formula nor an encoding, it
 * only declares and describes the name. */
struct definition {
    const char *name;
    const char *group;       /* a metric's, or NULL; a vendor's are many, with ';' between */
    const char *unit;        /* may be NULL */
    const char *description; /* may be NULL */
    struct formula formula;  /* its text is NULL if there is none */
    const char *encoding;    /* a native event's terms, as in "event=0x3c,umask=1"; or NULL */
    const char **pmus;       /* patterns up to a NULL; NULL itself for any PMU */

    /* A metric's place in a tree. Each may be NULL. */
    const char *parent;
    const struct formula *threshold; /* true where the metric deserves attention */
    const char *meaning;             /* of that */

    /* Only vendors' entries have these. */
    const char *pmu;   /* the uncore or type of core that it belongs to; NULL for all cores */
    const char *fault; /* why its formula cannot be read, with the place; or NULL */
    double scale;      /* from the value that formulas use to the one in `unit`; 0 for none */
    double latency;    /* an event's typical cycles at retirement; 0 if the file has none */

    const struct definition *next; /* the next whose name has the same hash */
    const char *file;
    unsigned line;
    bool is_metric;
    bool from_user;
    bool from_vendor;
};

/* The users' tables in front of tally's own, or the files of a vendor. */
struct tables {
    ARRAY(struct definition) definitions;
    struct map first_by_hash;
    const struct tables *built_in; /* shared by the whole process; or NULL */
    const char *mapfile;           /* of a vendor: the last that was read, or NULL */
    const char *folder;            /* ... and the first folder that was loaded, or NULL */
    struct arena arena;
};

/* Loads the users' tables, and those of ours that hold on any host. */
int tables_load(struct tables *tables, struct tally_error *why);
/* The same, and those of data/cores whose name, without ".tbl", matches the pattern `maker`. */
int tables_load_with(struct tables *tables, const char *maker, struct tally_error *why);
/* Whether TALLY_PATH has a table, or anything that tables_load would complain about. */
bool tables_have_users(void);
/* Adds one table. Errors start with "FILE:LINE: ". */
int tables_parse(struct tables *tables, const char *file, const char *text, size_t size,
                 bool from_user, struct tally_error *why);
/* Indexes what was added, so that it can be searched. */
int tables_finish(struct tables *tables, struct tally_error *why);
void tables_free(struct tables *tables);

/* Gives the tables that the process keeps under the key. The first call for a key loads them. */
typedef int tables_loader(struct tables *tables, const void *context, struct tally_error *why);
int tables_share(const struct tables **tables, const char *key, tables_loader *load,
                 const void *context, struct tally_error *why);

/* The next definition of a name, in any letter case. Start with `after` NULL. The users' come
 * before ours, and those for named PMUs before those for any. */
const struct definition *tables_find(const struct tables *tables, const char *name,
                                     const struct definition *after);
/* The first definition if that is a metric. A vendor may have an event of the same name too. */
const struct definition *tables_find_metric(const struct tables *tables, const char *name);
/* Steps through all definitions in the order for listing: first ours for any PMU, which declare the
 * names. Start with *cursor 0; NULL at the end. */
const struct definition *tables_next_in_order(const struct tables *tables, size_t *cursor);
/* A definition, with what it leaves unsaid taken from the others of its name. */
struct definition tables_complete(const struct tables *tables, const struct definition *definition);
/* ... and as it is listed. */
struct tally_event_info tables_describe(const struct tables *tables,
                                        const struct definition *definition);
bool definition_is_in_group(const struct definition *definition, const char *group);

#endif
