/* The inside of resolving a name. Private to resolve.c and the files that it calls. */
#ifndef TALLY_RESOLVE_REQUEST_H
#define TALLY_RESOLVE_REQUEST_H

#include "resolve/resolver.h"

enum {
    MOST_COUNTERS_IN_ITEM = 1024
};

/* One name on its way down through the definitions. */
struct request {
    struct resolver *resolver;
    struct item *item;
    const char *spelling;         /* as the user or the formula wrote it */
    struct event_name name;       /* ... and without perf's terms */
    struct event_options options; /* its own, and those of the names above it */
    uint32_t rings;               /* apply unless it has its own */
    size_t depth;
    const struct definition *within; /* the one that has this name as a term, or NULL */
    const struct core_type *core;    /* the one type of a hybrid's cores that it is for, or NULL */
    unsigned how;                    /* RESOLVE_ bits */
};

/* request.c */
int request_set_name(struct request *request, const char *spelling, struct tally_error *why);
/* Fills in the request for one term of a definition's formula. */
int request_start_term(struct request *term, const struct request *request,
                       const struct definition *definition, const char *spelling,
                       struct tally_error *why);
/* `formula` may be NULL. The terms of these nodes are still to be filled in. */
struct node *new_node(const struct request *request, const struct formula *formula);
/* ... for the text of a formula that is in no table. */
int new_formula_node(const struct request *request, const char *text, struct node **node,
                     struct tally_error *why);
/* Gives a refused name a node all the same, and returns the refusal. */
int keep_refusal(const struct request *request, bool is_metric, struct node **node,
                 struct tally_error *why);

/* facts.c. A node with the definition's formula as it holds on this machine. */
int new_defined_node(const struct request *request, const struct definition *definition,
                     struct node **node, struct tally_error *why);

/* leaves.c. One counter for the name as it stands. */
int probe_counter(const struct request *request, const struct backend *backend, struct node **node,
                  struct tally_error *why);
/* ... or for `name`, which is what it comes to for the backend. */
int probe_as(const struct request *request, const struct backend *backend, const char *name,
             struct node **node, struct tally_error *why);
/* The same on the kernel, with the native events of the tables and of the vendors' files. `is_ours`
 * says that our tables have the name, so that nothing else need be searched for it. */
int probe_kernel(const struct request *request, bool is_ours, struct node **node,
                 struct tally_error *why);

/* hybrid.c. The sum over a hybrid processor's types of core. If a type cannot count its part, there
 * is a value only as long as nothing has run there. */
int sum_core_types(const struct request *request, const struct definition *definition,
                   struct node **node, struct tally_error *why);

/* resolve.c */
int resolve_on(const struct request *request, const struct backend *backend, struct node **node,
               struct tally_error *why);
int resolve_term(const struct request *request, struct node **node, struct tally_error *why);
/* An unknown term in a user's table is a mistake, and is reported with its line. Our own tables may
 * name events that this processor lacks. */
int blame_term(const struct request *term, int status, struct tally_error *why);

#endif
