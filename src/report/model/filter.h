/* A list of patterns or ranges that a key's value must match. */
#ifndef TALLY_REPORT_MODEL_FILTER_H
#define TALLY_REPORT_MODEL_FILTER_H

#include "report/model/keys.h"

struct filter {
    const struct report_key *key;
    const char *typed;
    ARRAY(const char *) patterns; /* of texts, for fnmatch */
    ARRAY(struct number_range {
        uint64_t first;
        uint64_t last;
    })
    ranges;
    struct map verdicts; /* on the texts that have been matched so far */
    bool has_matched;
};

int filter_parse(struct filter *filter, struct report *report, const char *key,
                 const char *patterns, struct tally_error *why);
bool filter_passes(struct filter *filter, struct report *report, const struct sample_point *point);

#endif
