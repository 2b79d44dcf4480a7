#include "report/model/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void sheet_column(struct sheet *sheet, const char *name, enum column_type type, unsigned roles)
{
    sheet->exhausted |= !array_push(&sheet->columns, (struct column){ name, type, roles });
}

void sheet_cell(struct sheet *sheet, union cell cell)
{
    sheet->exhausted |= !array_push(&sheet->cells, cell);
}

void sheet_text(struct sheet *sheet, const char *text)
{
    sheet_cell(sheet, (union cell){ .text = text });
}

void sheet_count(struct sheet *sheet, uint64_t count)
{
    sheet_cell(sheet, (union cell){ .count = count });
}

void sheet_real(struct sheet *sheet, double real)
{
    sheet_cell(sheet, (union cell){ .real = real });
}

void sheet_ratio(struct sheet *sheet, uint64_t part, uint64_t whole)
{
    sheet_real(sheet, whole ? (double)part / (double)whole : NAN);
}

void sheet_percent(struct sheet *sheet, uint64_t part, uint64_t whole)
{
    sheet_real(sheet, whole ? 100 * (double)part / (double)whole : NAN);
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->columns.items);
    free(sheet->cells.items);
}

size_t sheet_row_count(const struct sheet *sheet)
{
    return sheet->columns.count ? sheet->cells.count / sheet->columns.count : 0;
}

const union cell *sheet_row(const struct sheet *sheet, size_t row)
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
