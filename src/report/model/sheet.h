/* A table of typed cells. Views fill it, and it is printed as text, JSON, CSV or part of the page.
 */
#ifndef TALLY_REPORT_MODEL_SHEET_H
#define TALLY_REPORT_MODEL_SHEET_H

#include "base/array.h"
#include "output/data_writer.h"
#include "output/number.h"

#define ABSENT UINT64_MAX

enum column_type {
    COLUMN_TEXT,    /* .text, or NULL */
    COLUMN_COUNT,   /* this one and the next three: .count, or ABSENT */
    COLUMN_ID,      /* a number without separators */
    COLUMN_HEX,     /* a string in JSON */
    COLUMN_FLAG,    /* 0 or 1; a table shows the column's name after the row's last key */
    COLUMN_REAL,    /* this one and the next: .real, or NaN */
    COLUMN_PERCENT, /* 0 to 100; the page draws a bar */
};

enum column_role {
    COLUMN_KEY = 1 << 0,     /* a table shows keys to the right of the numbers */
    COLUMN_SECTION = 1 << 1, /* the event, as its index; its rows stay together under a heading */
    COLUMN_DEPTH = 1 << 2,   /* indents the last key */
    COLUMN_DETAIL = 1 << 3,  /* in JSON and CSV only */
};

struct column {
    const char *name; /* a table shows spaces for its underscores */
    enum column_type type;
    unsigned roles; /* enum column_role */
};

union cell {
    const char *text; /* must last as long as the report */
    uint64_t count;
    double real;
};

/* Add all columns, and then cells from left to right. */
struct sheet {
    const char *name;  /* its key in JSON; the first sheet's is "rows" */
    const char *title; /* NULL for none */
    ARRAY(struct column) columns;
    ARRAY(union cell) cells;
    bool exhausted;
};

void sheet_column(struct sheet *sheet, const char *name, enum column_type type, unsigned roles);
void sheet_cell(struct sheet *sheet, union cell cell);
void sheet_text(struct sheet *sheet, const char *text);
void sheet_count(struct sheet *sheet, uint64_t count);
void sheet_real(struct sheet *sheet, double real);
/* Absent if the whole is 0. */
void sheet_ratio(struct sheet *sheet, uint64_t part, uint64_t whole);
void sheet_percent(struct sheet *sheet, uint64_t part, uint64_t whole);
void sheet_free(struct sheet *sheet);

size_t sheet_row_count(const struct sheet *sheet);
const union cell *sheet_row(const struct sheet *sheet, size_t row);
/* The row's value in the column that has this role, or 0 if none has. */
uint64_t sheet_value_of(const struct sheet *sheet, size_t row, enum column_role role);
/* The first row after the section that starts at `row`. */
size_t sheet_section_end(const struct sheet *sheet, size_t row);

/* For people; NULL if it is absent. Numbers are written into `room`. */
const char *cell_text(enum column_type type, union cell cell, struct number *room);
void cell_write(struct data_writer *json, const char *key, enum column_type type, union cell cell);

#endif
