/* A table of named address ranges. All zero is empty. */
#ifndef TALLY_SYMBOL_SYMTAB_H
#define TALLY_SYMBOL_SYMTAB_H

#include "base/array.h"

#include <stdint.h>

enum binding {
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_GLOBAL
};

struct symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
    const char *module; /* of a kernel symbol, as "[name]" */
    const char *shown;  /* the demangled name, once someone has asked */
    uint32_t order;
    uint8_t binding;
    bool unsized; /* it reaches to the next symbol, and `end` is only a bound */
};

struct symtab {
    ARRAY(struct symbol) symbols;
};

bool symtab_add(struct symtab *table, struct symbol symbol);
/* Sorts, and keeps one name for each address: the latest, or else the one that perf would show. */
void symtab_finish(struct symtab *table, bool latest_wins);
struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

#endif
