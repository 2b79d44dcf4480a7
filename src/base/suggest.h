/* The known names that are nearest to a misspelt one. */
#ifndef TALLY_BASE_SUGGEST_H
#define TALLY_BASE_SUGGEST_H

#include <tally/common.h>

enum {
    SUGGEST_MOST = 3,
    SUGGEST_LONGEST = 128
};

/* Set `typed`, zero the rest, and offer every known name. */
struct suggestions {
    const char *typed;
    size_t count;
    struct {
        size_t distance;
        char name[SUGGEST_LONGEST];
    } best[SUGGEST_MOST];
};

void suggest_offer(struct suggestions *suggestions, const char *name);
/* Appends "; did you mean A, B or C?" to the message. False if nothing came near. */
bool suggest_append(const struct suggestions *suggestions, struct tally_error *why);

#endif
