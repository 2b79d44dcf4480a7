/* The callback through which catalogues and backends list their events. */
#ifndef TALLY_CATALOG_LISTING_H
#define TALLY_CATALOG_LISTING_H

#include <tally/list.h>

struct listing {
    uint32_t kinds; /* the enum tally_event_kind bits that are wanted; others may be left out */
    /* Copies what it keeps, and fills in availability, source and reason itself. */
    int (*add)(struct listing *listing, const struct tally_event_info *info,
               struct tally_error *why);
};

/* Events of processors that are chosen by name, on any host. */
struct model_catalog {
    /* The name of its model at `index`, or NULL past the last. */
    const char *(*model)(size_t index);
    int (*list)(const char *model, struct listing *listing, struct tally_error *why);
};

#endif
