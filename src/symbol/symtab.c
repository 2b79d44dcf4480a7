#include "symbol/symtab.h"

#include <stdlib.h>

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

static int rank_of(const struct symbol *symbol)
{
    if (symbol->end <= symbol->start)
        return 0;
    return 1 + symbol->binding + (symbol->unsized ? 0 : BINDING_GLOBAL + 1);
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

    size_t first = 0, kept = 1; /* the aliases of the latest address start at `first` */
    for (size_t i = 1; i < count; i++) {
        int order = rank_of(&symbols[i]) - rank_of(&symbols[first]);
        if (symbols[i].start != symbols[first].start)
            first = kept;
        else if (latest_wins || order > 0)
            kept = first;
        else if (order < 0)
            continue;
        else
            symbols[kept - 1].has_alias = true;
        symbols[kept] = symbols[i];
        symbols[kept++].has_alias = false;
    }
    table->symbols.count = kept;
}

static size_t count_up_to(const struct symtab *table, uint64_t address)
{
    size_t low = 0, high = table->symbols.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    size_t at = count_up_to(table, address);
    for (int tries = 0; at && tries < MOST_NESTED; tries++) {
        const struct symbol *last = &table->symbols.items[--at];
        if (at && last[-1].has_alias)
            at = last->start ? count_up_to(table, last->start - 1) : 0;
        if (address < last->end || address < table->symbols.items[at].end)
            return &table->symbols.items[at];
    }
    return NULL;
}

void symtab_free(struct symtab *table)
{
    free(table->symbols.items);
    *table = (struct symtab){ 0 };
}
