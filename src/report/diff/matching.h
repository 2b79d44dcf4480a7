/*
 * Gives the keys' values of two recordings one spelling, so that the same function, file or line is
 * the same value although the program was rebuilt, moved or renamed. Where the two differ, the
 * spelling is B's.
 */
#ifndef TALLY_REPORT_DIFF_MATCHING_H
#define TALLY_REPORT_DIFF_MATCHING_H

#include "report/model/groups.h"

enum {
    BEFORE, /* A */
    AFTER,  /* B */
    RECORDINGS
};

struct place_pair {
    const char *names[RECORDINGS];
    const struct site *sites[RECORDINGS]; /* one in each, with its file if the place is one */
    const char *files[RECORDINGS];
};

/* Set the reports, which have been read, and the pool; zero the rest. */
struct matching {
    struct report *reports[RECORDINGS];
    struct pool *pool;
    struct interner texts;
    struct map functions;           /* the spelling of each struct symbol_name */
    struct map overloaded;          /* the brief names that stand for several functions */
    struct map pair_of_name;        /* by A's name, plus one */
    ARRAY(struct place_pair) pairs; /* first of binaries, and then of source files */
    size_t binary_pairs;
};

void matching_build(struct matching *matching, bool with_files);

/* The one copy of a text. */
const char *matching_text(struct matching *matching, const char *text);
/* These take NULL for what is not known. */
const char *matching_function(struct matching *matching, const struct symbol_name *name);
const char *matching_command(struct matching *matching, int side, const char *name);
/* For a binary's name or a file's path. */
const char *matching_place(struct matching *matching, int side, const char *name);
/* NULL if B has nothing like it. */
const struct place_pair *matching_pair(struct matching *matching, const char *name_in_a);

#endif
