/* A function's machine code, and where its source is. Like symbols.h, nothing here fails. */
#ifndef TALLY_SYMBOL_CODE_H
#define TALLY_SYMBOL_CODE_H

#include "symbol/symbols.h"

struct code_extent {
    uint64_t offset;  /* of its first byte, as a site has it */
    uint64_t address; /* of that byte */
    uint64_t size;
    const uint8_t *bytes; /* NULL if they are not known */
    unsigned machine;     /* of the bytes, as ELF numbers them */
};

/* The function that holds a site, by the symbols or else by the table for unwinding. If neither
 * knows, the result is false and the extent starts at the site. */
bool symbols_code_extent(struct tally_symbols *symbols, const struct site *site,
                         struct code_extent *extent);
/* The address that the linker gave to a site, as objdump shows it; without a file, its offset. */
uint64_t symbols_code_address(struct tally_symbols *symbols, const struct site *site);
/* What an instruction of the binary means by such an address, as in "table+0x10", or NULL. */
const char *symbols_code_label(struct tally_symbols *symbols, struct binary *binary,
                               uint64_t address);

/* The file of one of a site's frames, below the folder in which it was compiled. */
const char *symbols_source_path(struct tally_symbols *symbols, const struct site *site,
                                const char *file);
/* A time since 1970 at which the binary had already been built; 0 if none is known. */
int64_t symbols_built_ns(const struct tally_symbols *symbols, const struct binary *binary);

#endif
