/* Where the lines of A's source files are in B's, after an edit has moved them. */
#ifndef TALLY_REPORT_DIFF_MOVED_LINES_H
#define TALLY_REPORT_DIFF_MOVED_LINES_H

#include "report/diff/matching.h"

/* Set the first two fields and zero the rest. */
struct moved_lines {
    struct matching *matching;
    struct warnings *notes;
    struct map by_pair;              /* a struct line_moves for each file that was asked about */
    struct map openings[RECORDINGS]; /* by function: the frame of its first instruction */
};

/* For a line of A's; 0 if it was deleted. */
uint32_t moved_line(struct moved_lines *lines, const char *file, uint32_t line);

#endif
