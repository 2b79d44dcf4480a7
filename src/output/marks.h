/* A reading in a table: its value, the words that qualify it, and its reason as a footnote. */
#ifndef TALLY_OUTPUT_MARKS_H
#define TALLY_OUTPUT_MARKS_H

#include "output/grid.h"
#include "output/number.h"

#include <tally/tally.h>

/* A value for people: whole counts in full, and nanoseconds in the unit that suits them. */
struct number number_in_unit(double value, const char **unit);

/* Adds a cell with the value and its unit; an empty one for NaN. */
void grid_amount(struct grid *grid, enum style style, double value, const char *unit);

/* Reasons that stand once below a table, however many rows have them. All zero is empty. */
struct footnotes {
    ARRAY(const char *) texts;
    struct arena arena;
};

/* Adds a cell of the words that qualify a number, and a reference to its reason, if it has one. */
void grid_marks(struct grid *grid, const struct tally_reading *reading, struct footnotes *notes);
/* Prints those from number `first` on, counting from 0. */
int footnotes_print(const struct footnotes *notes, size_t first, const struct output *out,
                    struct tally_error *why);
void footnotes_free(struct footnotes *notes);

#endif
