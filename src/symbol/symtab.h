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
    union {
        const char *name;
        void *die; /* in a table of debug information, where libdw has its entry */
    };
    union {
        const char *module; /* of a kernel symbol, as "[name]" */
        uint32_t line;      /* in a table of lines */
    };
    const struct symbol_name *chosen; /* the best of its aliases, once someone has asked */
    uint32_t order;
    uint8_t binding;
    bool is_variable;
    bool has_alias; /* the next symbol in the table has the same address */
    bool unsized;   /* it reaches to the next symbol, and `end` is only a bound */
};

struct symtab {
    ARRAY(struct symbol) symbols;
};

bool symtab_add(struct symtab *table, struct symbol symbol);
/* Sorts. Of several symbols that start at one address, it keeps the latest, or else those with
 * a size and the strongest binding. */
void symtab_finish(struct symtab *table, bool latest_wins);
/* The symbol that holds the address, the first one if it has aliases, or NULL. */
struct symbol *symtab_find(const struct symtab *table, uint64_t address);
void symtab_free(struct symtab *table);

#endif
