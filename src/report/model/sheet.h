/* A table of typed cells. Views fill it, and it is printed as text, JSON, CSV or part of the page.
 * A column of numbers may have a rule, by which both we and the page's script compute its cells. */
#ifndef TALLY_REPORT_MODEL_SHEET_H
#define TALLY_REPORT_MODEL_SHEET_H

#include "output/data_writer.h"
#include "output/number.h"
#include "report/model/pool.h"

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

/* How a cell follows from its row's amounts. */
enum column_rule {
    RULE_NONE,
    RULE_SUM,   /* this one and the next two are absent if there is a `per`, and that is 0 */
    RULE_MOST,  /* of an amount that is a maximum */
    RULE_FIXED, /* the same, but the page shows it whatever samples are chosen */
    RULE_SHARE, /* of the sum over all rows */
    RULE_RATE,  /* `of` over `per`, in percent */
    RULE_MEAN,
    /* The view fills in the cells of these two. */
    RULE_PERCENTILE, /* of the latencies, each counted `of` times; `per` is the percentage */
    RULE_OTHER,      /* the page shows it only while all samples of its row are chosen */
};

struct column {
    const char *name; /* a table shows spaces for its underscores */
    enum column_type type;
    unsigned roles; /* enum column_role */
    enum column_rule rule;
    uint32_t of; /* these two have a bit for each amount that they add; with no `of` it is absent */
    uint32_t per;
    const char *whole; /* what a share is of, such as "cycles waited"; NULL for the event */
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
    struct pool *pool;
    struct series *series;   /* from which the page adds the rows up again; or NULL */
    ARRAY(uint64_t) row_ids; /* as the series knows the rows */
};

struct column *sheet_column(struct sheet *sheet, const char *name, enum column_type type,
                            unsigned roles);
struct column *sheet_rule(struct sheet *sheet, const char *name, unsigned roles,
                          enum column_rule rule, uint32_t of, uint32_t per);

void sheet_name_row(struct sheet *sheet, uint64_t id);
void sheet_cell(struct sheet *sheet, union cell cell);
void sheet_text(struct sheet *sheet, const char *text);
void sheet_count(struct sheet *sheet, uint64_t count);
/* Adds the next cells, as far as their columns have rules. `wholes` are the amounts of all rows. */
void sheet_apply_rules(struct sheet *sheet, const uint64_t *amounts, const uint64_t *wholes);

size_t sheet_row_count(const struct sheet *sheet);
union cell *sheet_row(const struct sheet *sheet, size_t row);
/* The row's value in the column that has this role, or 0 if none has. */
uint64_t sheet_value_of(const struct sheet *sheet, size_t row, enum column_role role);
/* The first row after the section that starts at `row`. */
size_t sheet_section_end(const struct sheet *sheet, size_t row);

/* Keeps the first `limit` rows of each section. */
void sheet_cut(struct sheet *sheet, size_t limit);

/* For people; NULL if it is absent. Numbers are written into `room`. */
const char *cell_text(enum column_type type, union cell cell, struct number *room);
void cell_write(struct data_writer *json, const char *key, enum column_type type, union cell cell);

#endif
