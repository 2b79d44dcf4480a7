/* Enumeration: what can be counted here, or on a processor chosen by name. */
#ifndef TALLY_LIST_H
#define TALLY_LIST_H

#include <tally/tally.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_list;

enum tally_event_kind {
    TALLY_KIND_GENERIC = 1 << 0, /* perf's hardware names, and tally's portable ones */
    TALLY_KIND_SOFTWARE = 1 << 1,
    TALLY_KIND_CACHE = 1 << 2,
    TALLY_KIND_SYSFS = 1 << 3,
    TALLY_KIND_TRACEPOINT = 1 << 4,
    TALLY_KIND_NATIVE = 1 << 5, /* a processor's own names */
    TALLY_KIND_PRESET = 1 << 6,
    TALLY_KIND_METRIC = 1 << 7,
};

enum tally_availability {
    TALLY_AVAILABLE,   /* a trial open worked */
    TALLY_UNAVAILABLE, /* see `reason` */
    TALLY_UNTRIED,     /* it belongs to a processor that was chosen by name */
};

struct tally_mask_info {
    const char *name;
    const char *description;
};

/* Strings that do not apply are NULL. Later releases may add fields at the end. */
struct tally_event_info {
    const char *name;
    const char *description;
    enum tally_event_kind kind;
    const char *pmu;
    const char *group;   /* a metric's */
    const char *formula; /* a preset's or a metric's */
    const char *unit;
    const char *code;     /* the processor's own number for it, in hex */
    const char *supports; /* what it can be combined with, as comma-separated words */
    const struct tally_mask_info *masks;
    size_t mask_count;
    enum tally_availability availability;
    enum tally_source source; /* who would count it */
    const char *reason;
};

struct tally_list_opts {
    size_t size;          /* sizeof(struct tally_list_opts) */
    const char *pmu;      /* a model by name; NULL is this machine */
    const char *search;   /* words or glob patterns, all of which must occur; any letter case */
    const char *supports; /* comma-separated words that `supports` must all hold */
    uint32_t kinds;       /* enum tally_event_kind; 0 is all */
    enum tally_backend backend;
};

int tally_list_open(struct tally_list **list, const struct tally_list_opts *opts,
                    struct tally_error *why);
size_t tally_list_count(const struct tally_list *list);
/* NULL past the end. The entry lasts until the list is closed. */
const struct tally_event_info *tally_list_get(const struct tally_list *list, size_t index);
/* Accepts NULL. */
void tally_list_close(struct tally_list *list);

const char *tally_event_kind_name(enum tally_event_kind kind);

#ifdef __cplusplus
}
#endif

#endif
