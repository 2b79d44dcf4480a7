/* Tab-separated tables with a header row. Lines that are empty or start with # are skipped. */
#ifndef TALLY_BASE_TSV_H
#define TALLY_BASE_TSV_H

#include "base/arena.h"
#include "base/embedded.h"

struct tsv {
    const char *name;
    size_t row_count; /* without the header */
    size_t column_count;
    const char **cells; /* row by row, the header first */
};

/* The table and its strings live in the arena. A row of the wrong length is an error. */
int tsv_parse(struct tsv *table, const char *name, const char *text, struct arena *arena,
              struct tally_error *why);
/* Parses the one of `files` whose path ends in `name`. */
int tsv_load(struct tsv *table, const struct embedded_file *files, const char *name,
             struct arena *arena, struct tally_error *why);

/* A cell by its column's title. "" if it holds "-", or if there is no such column. */
const char *tsv_text(const struct tsv *table, size_t row, const char *column);
/* Decimal or 0x; 0 for an empty cell. */
uint64_t tsv_number(const struct tsv *table, size_t row, const char *column);
/* A list of numbers below 64, such as "4,5,7", as a bit mask. */
uint64_t tsv_bits(const struct tsv *table, size_t row, const char *column);

#endif
