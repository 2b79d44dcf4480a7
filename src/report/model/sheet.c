#include "report/model/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct column *sheet_column(struct sheet *sheet, const char *name, enum column_type type,
                            unsigned roles)
{
    pool_push(sheet->pool, &sheet->columns, (struct column){ name, type, .roles = roles });
    return &sheet->columns.items[sheet->columns.count - 1];
}

struct column *sheet_rule(struct sheet *sheet, const char *name, unsigned roles,
                          enum column_rule rule, uint32_t of, uint32_t per)
{
    enum column_type type = rule == RULE_SHARE || rule == RULE_RATE ? COLUMN_PERCENT
                            : rule == RULE_MEAN                     ? COLUMN_REAL
                                                                    : COLUMN_COUNT;
    struct column *column = sheet_column(sheet, name, type, roles);
    *column = (struct column){ name, type, roles, rule, of, per, NULL };
    return column;
}

void sheet_name_row(struct sheet *sheet, uint64_t id)
{
    pool_push(sheet->pool, &sheet->row_ids, id);
}

void sheet_cell(struct sheet *sheet, union cell cell)
{
    pool_push(sheet->pool, &sheet->cells, cell);
}

void sheet_text(struct sheet *sheet, const char *text)
{
    sheet_cell(sheet, (union cell){ .text = text });
}

void sheet_count(struct sheet *sheet, uint64_t count)
{
    sheet_cell(sheet, (union cell){ .count = count });
}

static uint64_t sum_of(const uint64_t *amounts, uint32_t bits)
{
    uint64_t sum = 0;
    for (; bits; bits &= bits - 1)
        sum += amounts[__builtin_ctz(bits)];
    return sum;
}

static union cell apply_rule(const struct column *column, const uint64_t *amounts,
                             const uint64_t *wholes)
{
    /* An event without periods has shares of its samples, which are amount 0. */
    bool is_of_samples =
        column->rule == RULE_SHARE && !column->whole && !sum_of(wholes, column->of);
    uint32_t of = column->rule >= RULE_PERCENTILE ? 0 : is_of_samples ? 1 : column->of;
    uint64_t part = sum_of(amounts, of);
    uint64_t per = !of                          ? 0
                   : column->rule == RULE_SHARE ? sum_of(wholes, of)
                                                : sum_of(amounts, column->per);
    if (column->type < COLUMN_REAL)
        return (union cell){ .count = of && (per || !column->per) ? part : ABSENT };
    double factor = column->type == COLUMN_PERCENT ? 100 : 1;
    return (union cell){ .real = per ? factor * (double)part / (double)per : NAN };
}

void sheet_apply_rules(struct sheet *sheet, const uint64_t *amounts, const uint64_t *wholes)
{
    for (size_t i = sheet->cells.count % sheet->columns.count;
         i < sheet->columns.count && sheet->columns.items[i].rule; i++)
        sheet_cell(sheet, apply_rule(&sheet->columns.items[i], amounts, wholes));
}

size_t sheet_row_count(const struct sheet *sheet)
{
    return sheet->columns.count ? sheet->cells.count / sheet->columns.count : 0;
}

union cell *sheet_row(const struct sheet *sheet, size_t row)
{
    return &sheet->cells.items[row * sheet->columns.count];
}

uint64_t sheet_value_of(const struct sheet *sheet, size_t row, enum column_role role)
{
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (sheet->columns.items[i].roles & role)
            return sheet_row(sheet, row)[i].count;
    return 0;
}

size_t sheet_section_end(const struct sheet *sheet, size_t row)
{
    uint64_t section = sheet_value_of(sheet, row, COLUMN_SECTION);
    size_t count = sheet_row_count(sheet);
    while (row < count && sheet_value_of(sheet, row, COLUMN_SECTION) == section)
        row++;
    return row;
}

void sheet_cut(struct sheet *sheet, size_t limit)
{
    size_t kept = 0, width = sheet->columns.count;
    for (size_t first = 0, end; first < sheet_row_count(sheet); first = end) {
        end = sheet_section_end(sheet, first);
        for (size_t row = first; row < end && row - first < limit; row++, kept++) {
            memmove(sheet_row(sheet, kept), sheet_row(sheet, row), width * sizeof(union cell));
            if (sheet->row_ids.count)
                sheet->row_ids.items[kept] = sheet->row_ids.items[row];
        }
    }
    sheet->cells.count = kept * width;
    sheet->row_ids.count = sheet->row_ids.count ? kept : 0;
}

static bool cell_is_absent(enum column_type type, union cell cell)
{
    if (type == COLUMN_TEXT)
        return !cell.text;
    return type >= COLUMN_REAL ? isnan(cell.real) : cell.count == ABSENT;
}

const char *cell_text(enum column_type type, union cell cell, struct number *room)
{
    if (cell_is_absent(type, cell))
        return NULL;
    switch (type) {
    case COLUMN_TEXT:
        return cell.text;
    case COLUMN_FLAG:
        return cell.count ? "true" : "false";
    case COLUMN_COUNT:
        *room = number_count(cell.count);
        break;
    case COLUMN_ID:
        snprintf(room->text, sizeof room->text, "%" PRIu64, cell.count);
        break;
    case COLUMN_HEX:
        snprintf(room->text, sizeof room->text, "0x%" PRIx64, cell.count);
        break;
    case COLUMN_REAL:
        *room = number_real(cell.real);
        break;
    case COLUMN_PERCENT:
        snprintf(room->text, sizeof room->text, "%.2f%%", cell.real);
        break;
    }
    return room->text;
}

void cell_write(struct data_writer *json, const char *key, enum column_type type, union cell cell)
{
    struct number room;
    if (cell_is_absent(type, cell) || type == COLUMN_TEXT || type == COLUMN_HEX)
        data_text(json, key, cell_text(type, cell, &room));
    else if (type == COLUMN_FLAG)
        data_flag(json, key, cell.count);
    else if (type >= COLUMN_REAL)
        data_real(json, key, cell.real);
    else
        data_count(json, key, cell.count);
}
