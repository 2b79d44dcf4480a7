/* The keys by which samples are grouped and filtered, such as the thread and the function. */
#ifndef TALLY_REPORT_MODEL_KEYS_H
#define TALLY_REPORT_MODEL_KEYS_H

#include "report/model/view.h"

enum key_trait {
    KEY_OF_FRAME = 1 << 0,  /* it needs only a site, and so tells the frames of a stack apart */
    KEY_OF_BRANCH = 1 << 1, /* it describes a branch's target */
    KEY_NEEDS_LINES = 1 << 2,
    KEY_IS_SCALE = 1 << 3,    /* as the last key, it orders the rows, which makes a histogram */
    KEY_IS_NAME = 1 << 4,     /* its values point to a struct symbol_name */
    KEY_IN_FUNCTION = 1 << 5, /* it tells places within a function apart */
};

struct report_key {
    struct column column;
    int kind;        /* how keys.c finds its value */
    unsigned traits; /* enum key_trait */
    uint64_t field;  /* the sample's field that it shows, if any */
};

/* These are for views to add; users cannot name them. */
extern const struct report_key key_inlined, key_site, key_symbol_or_dso, key_ibs_page_size,
    key_ibs_latency;

/* ABSENT, a number, or the address of a text or name, which is the same for equal ones. */
uint64_t key_value(struct report *report, const struct report_key *key,
                   const struct sample_point *point);
int key_find(const char *name, const struct report_key **key, struct tally_error *why);
/* From names with commas between them. */
int keys_parse(struct key_list *list, const char *names, struct tally_error *why);
/* The same for names that are known to be right. */
struct key_list keys_named(const char *names);
/* The keys that the user asked for, or else these. */
struct key_list keys_or(const struct report *report, const char *names);
/* With the event in front, if it is not among them. */
struct key_list keys_with_event(const struct key_list *list);
bool keys_have(const struct key_list *list, const char *name);
/* SIZE_MAX if it is not among them. */
size_t keys_position(const struct key_list *list, const char *name);
union cell key_cell(const struct report_key *key, uint64_t value);
/* For people; NULL if it is absent. */
const char *key_text(const struct report *report, const struct report_key *key, uint64_t value,
                     struct number *room);

#endif
