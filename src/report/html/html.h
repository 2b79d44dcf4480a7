/* Writes the HTML page: its data is made here, and ../page holds the script that draws it. */
#ifndef TALLY_REPORT_HTML_HTML_H
#define TALLY_REPORT_HTML_HTML_H

#include "report/model/view.h"

int html_write(struct report *report, struct tally_error *why);

/* Two profiles, A and B, whose functions have been matched. */
struct compared_profiles {
    const char *a; /* their paths */
    const char *b;
    const struct compared_event {
        const char *name;
        bool counts_time;
        double period[2]; /* the mean of A's samples and of B's; 0 if every event was counted */
    } * events;
    size_t event_count;
    const struct compared_frame {
        const char *dso; /* either may be NULL */
        const char *symbol;
    } * frames;
    size_t frame_count;
    /* Equal stacks need not be joined. */
    const struct compared_stack {
        uint32_t event;
        uint32_t depth;
        const uint32_t *frames; /* innermost first */
        uint64_t a;
        uint64_t b;
    } * stacks;
    size_t stack_count;
    const char *const *notes;
    size_t note_count;
    double z; /* a difference within so many standard deviations is noise */
};

/* The same page, with its graph in red and blue. */
int html_write_diff(const struct output *out, const struct compared_profiles *profiles,
                    struct tally_error *why);

#endif
