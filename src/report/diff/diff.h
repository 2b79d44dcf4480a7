/* What changed from one recording, A, to another, B. */
#ifndef TALLY_REPORT_DIFF_DIFF_H
#define TALLY_REPORT_DIFF_DIFF_H

#include "report/diff/moved_lines.h"
#include "report/report.h"

struct diff_amount {
    uint64_t amount;
    double squares; /* the sum of those of the samples' amounts */
};

struct diff_row {
    size_t event;
    const union cell *keys; /* one for each of the diff's; NULL in an event's total */
    struct diff_amount sides[RECORDINGS];
    double margin; /* how large a change the sampling could cause by chance; 0 for counts */
};

/* An event that both recordings have. */
struct diff_event {
    const char *name;
    const char *unit; /* "ns" or "" */
    size_t numbers[RECORDINGS];
    bool is_counted[RECORDINGS];
    struct diff_row total;
    const struct diff_row *rows; /* largest change first */
    size_t row_count;
};

struct diff {
    struct report_opts opts[RECORDINGS];
    struct report *reports[RECORDINGS];
    struct key_list keys; /* without the event */
    ARRAY(struct diff_event) events;
    ARRAY(struct diff_row) rows;
    double critical_value; /* a margin, in standard deviations */
    struct warnings notes;

    struct pool pool;
    struct diff_view *views[RECORDINGS];
    struct matching matching;
    struct moved_lines lines;
    struct interner row_keys;
};

/* `opts` are for both recordings; their view is VIEW_FLAT, or VIEW_INCLUSIVE to have stacks. Read
 * both reports next, and then match them. Close the diff whatever the results. */
int diff_open(struct diff *diff, const struct report_opts *opts,
              const char *const paths[RECORDINGS], struct tally_error *why);
int diff_match(struct diff *diff, struct tally_error *why);
void diff_close(struct diff *diff);

/* events.c */
int diff_pair_events(struct diff *diff, struct tally_error *why);
/* SIZE_MAX if the other recording lacks the event. */
size_t diff_event_of(const struct diff *diff, int side, uint64_t number);

static inline double diff_change(const struct diff_row *row)
{
    uint64_t a = row->sides[BEFORE].amount, b = row->sides[AFTER].amount;
    return b >= a ? (double)(b - a) : -(double)(a - b);
}

/* noise.c */
void diff_set_margins(struct diff *diff);
/* What one of the row's samples stands for; 0 if the event was counted. */
double diff_period(const struct diff_event *event, const struct diff_row *row, int side);
bool diff_is_noise(const struct diff_row *row);

#endif
