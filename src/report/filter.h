/* Which samples a report is about. */
#ifndef TALLY_REPORT_FILTER_H
#define TALLY_REPORT_FILTER_H

#include "report/keys.h"

struct filter {
    const struct key *key;
    const char *typed;
    ARRAY(const char *) patterns; /* of texts, for fnmatch */
    ARRAY(struct number_range {
        uint64_t first;
        uint64_t last;
    })
    ranges;
    struct map verdicts; /* by a text's value */
    bool has_matched;
};

struct filters {
    ARRAY(struct filter) all;
    unsigned traits; /* of their keys */
};

/* Free the filter whether this fails or not. */
int filter_parse(struct filter *filter, struct report *report, const char *key,
                 const char *patterns, struct tally_error *why);
bool filter_passes(struct filter *filter, struct report *report, const struct hit *hit);
void filter_free(struct filter *filter);

#endif
