#include "symbol/symtab.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NESTED = 8 /* how many symbols inside a larger one are looked past */
};

bool symtab_add(struct symtab *table, struct symbol symbol)
{
    symbol.order = (uint32_t)table->symbols.count;
    return array_push(&table->symbols, symbol);
}

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Among aliases, the public name is usually the strong, global one with the fewest underscores. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
    if ((a->end > a->start) != (b->end > b->start))
        return a->end > a->start;
    if (a->binding != b->binding)
        return a->binding > b->binding;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return strlen(a->name) > strlen(b->name);
}

void symtab_finish(struct symtab *table, bool latest_wins)
{
    struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    if (!count)
        return;
    qsort(symbols, count, sizeof *symbols, by_address);
    for (size_t i = 0; i + 1 < count; i++)
        if (symbols[i].unsized && symbols[i + 1].start < symbols[i].end)
            symbols[i].end = symbols[i + 1].start;

    size_t last = 0;
    for (size_t i = 1; i < count; i++) {
        if (symbols[i].start != symbols[last].start)
            symbols[++last] = symbols[i];
        else if (latest_wins || is_better(&symbols[i], &symbols[last]))
            symbols[last] = symbols[i];
    }
    table->symbols.count = last + 1;
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= MOST_NESTED; back++)
        if (address < table->symbols.items[low - back].end)
            return &table->symbols.items[low - back];
    return NULL;
}

void symtab_free(struct symtab *table)
{
    free(table->symbols.items);
    *table = (struct symtab){ 0 };
}
