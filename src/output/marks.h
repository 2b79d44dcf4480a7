/* A reading in a table: its value, the words that qualify it, and its reason as a footnote. */
#ifndef TALLY_OUTPUT_MARKS_H
#define TALLY_OUTPUT_MARKS_H

#include "base/intern.h"
#include "output/grid.h"
#include "output/number.h"

#include <tally/tally.h>

/* A value for people: whole counts in full, and nanoseconds in the unit that suits them. */
struct number number_in_unit(double value, const char **unit);
/* The same with that unit behind it: "12.5 ms". */
struct number number_with_unit(double value, const char *unit);

/* Adds a cell with the value and its unit; an empty one for NaN. */
void grid_amount(struct grid *grid, enum style style, double value, const char *unit);

/* The same in a reading's unit, or "not counted" if that reading was not. */
void grid_count(struct grid *grid, enum style style, const struct tally_reading *reading,
                double value);

/* Adds a cell of the words that qualify a number. Its reason, if it has one, is numbered among the
 * notes, which stand once below the table however many rows refer to them. */
void grid_marks(struct grid *grid, const struct tally_reading *reading, struct interner *notes);
/* Prints those from number `first` on, counting from 0. */
int footnotes_print(const struct interner *notes, size_t first, const struct output *out,
                    struct tally_error *why);

#endif
