/* What samples can be told apart by, and the numbering of the distinct combinations. */
#ifndef TALLY_REPORT_KEYS_H
#define TALLY_REPORT_KEYS_H

#include "report/sheet.h"
#include "symbol/symbols.h"

struct report;

/* A sample, one of its branches, or one frame of its stack. */
struct hit {
    const struct tally_sample *sample; /* this one and the thread are NULL for a frame */
    const struct thread *thread;
    struct site *site; /* of the sample, or of the branch's source */
    const struct frame *frame;
    const struct tally_branch *branch;
};

enum key_trait {
    KEY_OF_FRAME = 1 << 0, /* it needs only a site, and so tells the frames of a stack apart */
    KEY_OF_BRANCH = 1 << 1,
    KEY_NEEDS_LINES = 1 << 2,
    KEY_IS_SCALE = 1 << 3, /* as the last key, it orders the rows, which makes a histogram */
};

struct key {
    struct column column;
    unsigned traits; /* enum key_trait */
    uint64_t field;  /* the sample's field that it shows, if any */
    /* ABSENT, a number, or a text's address, which is the same for equal texts. */
    uint64_t (*value)(struct report *report, const struct hit *hit);
};

enum {
    MOST_KEYS = 32
};

struct key_list {
    size_t count;
    const struct key *keys[MOST_KEYS];
};

/* These three cannot be asked for. */
extern const struct key key_inlined;
extern const struct key key_site;
extern const struct key key_symbol_or_dso;

int key_find(const char *name, const struct key **key, struct tally_error *why);
/* From names with commas between them. */
int keys_parse(struct key_list *list, const char *names, struct tally_error *why);
/* The keys that the user asked for, or else these. */
struct key_list keys_or(const struct report *report, const char *names);
/* SIZE_MAX if it is not among them. */
size_t keys_position(const struct key_list *list, const char *name);
unsigned keys_traits(const struct key_list *list);
union cell key_cell(const struct key *key, uint64_t value);
/* For people; NULL if it is absent. */
const char *key_text(const struct report *report, const struct key *key, uint64_t value,
                     struct number *room);

/* key_groups.c: numbers the groups 0, 1, 2... Set the keys and zero the rest. */
struct key_groups {
    struct key_list keys;
    struct interner groups;
};

/* Equal to the former key_groups_count for a new group; INTERN_FAILED without memory. */
size_t key_groups_find(struct key_groups *grouping, struct report *report, const struct hit *hit);
size_t key_groups_count(const struct key_groups *grouping);
/* One for each key. */
const uint64_t *key_groups_values(const struct key_groups *grouping, size_t group);
/* ABSENT if the event is not among the keys. */
uint64_t key_groups_event(const struct key_groups *grouping, size_t group);
/* By their values, for a stable order among equals. */
int key_groups_compare(const struct key_groups *grouping, size_t a, size_t b);
void key_groups_add_columns(const struct key_groups *grouping, struct sheet *sheet);
void key_groups_add_cells(const struct key_groups *grouping, size_t group, struct sheet *sheet);
void key_groups_free(struct key_groups *grouping);

#endif
