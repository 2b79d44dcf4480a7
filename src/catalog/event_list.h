/* Splitting "cycles:u, {a,b}, cpu/event=1,umask=2/" into its events. A line end separates
 * events as a comma does, and # starts a comment. */
#ifndef TALLY_CATALOG_EVENT_LIST_H
#define TALLY_CATALOG_EVENT_LIST_H

#include "base/arena.h"
#include "base/array.h"
#include "catalog/event_options.h"

enum {
    EVENT_LIST_MOST = 1024
};

struct listed_event {
    const char *name;      /* as spelled, without the spaces around it */
    const char *label;     /* what results call it: the value of its name= term, or else `name` */
    const char *modifiers; /* those behind its {group}, without the colon; "" if none */
    uint32_t group;        /* the same for the events of one {group}; 0 outside of any */
};

struct event_list {
    ARRAY(struct listed_event) events;
    struct arena arena;
};

/* Free the list whether or not this succeeds. */
int event_list_parse(struct event_list *list, const char *text, struct tally_error *why);
void event_list_free(struct event_list *list);

#endif
