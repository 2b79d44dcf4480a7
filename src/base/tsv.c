#include "base/tsv.h"

#include <stdlib.h>
#include <string.h>

static size_t count_of(const char *text, char wanted)
{
    size_t count = 0;
    for (; (text = strchr(text, wanted)); text++)
        count++;
    return count;
}

int tsv_parse(struct tsv *table, const char *name, const char *text, struct arena *arena,
              struct tally_error *why)
{
    *table = (struct tsv){ .name = name };
    char *rest = arena_strdup(arena, text);
    table->cells =
        arena_alloc(arena, count_of(text, '\t') + count_of(text, '\n') + 1, sizeof(char *));
    if (!rest || !table->cells)
        return fail_memory(why);

    size_t used = 0;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        if (!*line || *line == '#')
            continue;
        size_t first = used;
        while (line)
            table->cells[used++] = strsep(&line, "\t");
        if (!first)
            table->column_count = used;
        else if (used - first == table->column_count)
            table->row_count++;
        else
            return fail(why, TALLY_E_INVALID, "%s:%zu: %zu cells, where the header has %zu", name,
                        number, used - first, table->column_count);
    }
    return 0;
}

int tsv_load(struct tsv *table, const struct embedded_file *files, const char *name,
             struct arena *arena, struct tally_error *why)
{
    size_t length = strlen(name);
    for (; files->name; files++) {
        size_t whole = strlen(files->name);
        if (whole >= length && strcmp(files->name + whole - length, name) == 0)
            return tsv_parse(table, files->name, files->text, arena, why);
    }
    return fail(why, TALLY_E_NOT_FOUND, "the table %s is not compiled in", name);
}

const char *tsv_text(const struct tsv *table, size_t row, const char *column)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (*table->cells[i] != *column || strcmp(table->cells[i], column) != 0)
            continue;
        const char *cell = table->cells[(row + 1) * table->column_count + i];
        return strcmp(cell, "-") == 0 ? "" : cell;
    }
    return "";
}

uint64_t tsv_number(const struct tsv *table, size_t row, const char *column)
{
    const char *text = tsv_text(table, row, column);
    return strtoull(text, NULL, strncmp(text, "0x", 2) == 0 ? 16 : 10);
}

uint64_t tsv_bits(const struct tsv *table, size_t row, const char *column)
{
    uint64_t bits = 0;
    const char *text = tsv_text(table, row, column);
    while (*text) {
        char *end;
        bits |= UINT64_C(1) << (strtoul(text, &end, 10) & 63);
        text = *end == ',' ? end + 1 : "";
    }
    return bits;
}
