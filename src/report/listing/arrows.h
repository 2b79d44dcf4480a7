/* The arrows that lead from jumps to their targets, beside a listing. */
#ifndef TALLY_REPORT_LISTING_ARROWS_H
#define TALLY_REPORT_LISTING_ARROWS_H

#include "base/words.h"
#include "report/annotate/annotation.h"

enum {
    MOST_LANES = 8
};

struct jump_arrows {
    size_t lane_count;
    struct arrow_row {
        uint8_t lanes[MOST_LANES]; /* from the one nearest to the text */
        bool is_target;
    } * rows;
};

/* Lays out the jumps that have both ends on rows that are shown, as far as there is room. */
struct jump_arrows arrows_lay_out(const struct annotation *annotation, const bool *shown);
/* Beside a row, or else beside a line that is put in above it. */
struct words arrows_draw(const struct jump_arrows *arrows, size_t row, bool above);

#endif
