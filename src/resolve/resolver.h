/* From a name to a tree of counters: which definition applies, and which backend counts it. */
#ifndef TALLY_RESOLVE_RESOLVER_H
#define TALLY_RESOLVE_RESOLVER_H

#include "catalog/listing.h"
#include "resolve/cores.h"
#include "resolve/node.h"

enum {
    MOST_BACKENDS = 3
};

struct resolver {
    struct target target;
    struct tally_error no_pmu;
    uint32_t rings;
    const struct backend *backends[MOST_BACKENDS + 1]; /* in order of preference, up to a NULL */
    struct cores cores;
    struct map pmu_answers; /* of each backend's has_pmu, by pattern: 1 for no, 2 for yes */
    struct map probes;      /* the kernel's answers about the terms of one call's formulas */
    struct arena probe_memory;
    size_t lookups; /* for the name that is being resolved */
    struct arena arena;
};

/* A resolved name. It owns its nodes and slots. */
struct item {
    struct node *node;
    const char *group;           /* the metric group through which it was named, or NULL */
    uint32_t bundle;             /* the same for the items of one {group} */
    bool is_leaving;             /* it is being removed, and stays if the others do not open */
    ARRAY(struct slot *) slots;  /* those below `node`, in order */
    ARRAY(struct slot *) probed; /* all that were made, also for definitions that were dropped */
    struct map shares;           /* the metrics in percent among its terms, each resolved once */
    struct arena arena;
};

/* What TALLY_BACKEND_DEFAULT stands for; itself, if TALLY_BACKEND holds an unknown name. */
enum tally_backend backend_in_effect(enum tally_backend asked);

/* Checks the options and copies them. Free the resolver whether or not this succeeds. */
int resolver_init(struct resolver *resolver, const struct tally_set_opts *opts,
                  struct tally_error *why);
void resolver_free(struct resolver *resolver);
/* What can be counted may change between two calls. */
void resolver_forget_probes(struct resolver *resolver);
/* Refuses a misspelt setting even if no event comes from the backend that would read it. */
int resolver_check_settings(const struct target *target, struct tally_error *why);

/* Whether the kernel lists a PMU for the processor's cores: 1, 0 or an error. */
int resolver_has_cores(struct resolver *resolver, struct tally_error *why);
/* Whether a definition has a formula, and one for a PMU that this backend has: positive, 0 or an
 * error. `core` narrows the kernel's PMUs to one, unless it is NULL. */
int resolver_applies(struct resolver *resolver, const struct definition *definition,
                     const struct backend *backend, const struct core_type *core,
                     struct tally_error *why);

enum {
    RESOLVE_METRIC = 1 << 0, /* the name may be a metric's */
    RESOLVE_VENDOR = 1 << 1, /* the vendor's definition comes before ours */
    RESOLVE_MEMBER = 1 << 2, /* of a group, which a vendor's misspelt term should not fail */
};

/*
 * Fills in a zeroed item, which must be freed whatever the result. After a refusal (see is_refusal)
 * item->node is set all the same, and reads as that reason. The message does not repeat the name.
 */
int resolve_name(struct resolver *resolver, struct item *item, const char *name,
                 const char *group_modifiers, unsigned how, struct tally_error *why);
/* One of a definition's formulas, as it holds on this machine. */
int resolver_bind(struct resolver *resolver, const struct definition *definition,
                  const struct formula *formula, struct formula *bound, struct arena *arena,
                  struct tally_error *why);
void item_free(struct item *item);

/* list.c. Offers every name that the backends and tables know, some more than once. */
int resolver_list(struct resolver *resolver, struct listing *listing, struct tally_error *why);

/* advice.c. These add to the message about a name, and tell whether they had anything to add. */
/* The nearest known names of those kinds. */
bool advise_nearest(struct resolver *resolver, const char *name, uint32_t kinds,
                    struct tally_error *why);
/* For another processor's event: its simulator, or the soft PMU's event for the same thing. */
bool advise_elsewhere(struct resolver *resolver, const char *name, struct tally_error *why);
/* The best of those for an event that nothing knows. */
void advise_on_unknown(struct resolver *resolver, const char *spelling, struct tally_error *why);

/* Whether a status says that a name is fine but cannot be counted here. */
static inline bool is_refusal(int status)
{
    return status == TALLY_E_UNSUPPORTED || status == TALLY_E_PERMISSION ||
           status == TALLY_E_CONFLICT;
}

#endif
