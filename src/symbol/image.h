/* An ELF file, with its separate debug file if it has one. */
#ifndef TALLY_SYMBOL_IMAGE_H
#define TALLY_SYMBOL_IMAGE_H

#include "base/arena.h"
#include "base/map.h"
#include "symbol/symtab.h"

#include <elfutils/libdw.h>
#include <tally/sample.h>

struct die_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

struct die_ranges {
    ARRAY(struct die_range) ranges;
};

struct image {
    Elf *elf;
    Elf *debug;
    void *memory;        /* behind `elf`, if that is not a file */
    struct symtab stubs; /* of the procedure linkage table */

    /* Each is loaded when it is first needed. */
    bool has_dwarf_loaded;
    Dwarf *dwarf;
    bool has_units_loaded;
    struct die_ranges units;
    struct map functions_of_unit;
    bool has_cfi_loaded;
    Dwarf_CFI *cfi;
};

/* NULL unless the path is a regular file in ELF format. */
Elf *elf_open(const char *path);
/* Its size is 0 if the file has none. */
struct tally_build_id elf_build_id(Elf *elf);
Elf_Scn *elf_section(Elf *elf, const char *name);

/* The address that the linker gave to a byte of the file. False if that byte is not loaded. */
bool image_address(const struct image *image, uint64_t offset, uint64_t *address);
/* The same for the start of a mapping of code, which may lie before the code's first byte. */
bool image_code_address(const struct image *image, uint64_t offset, uint64_t size,
                        uint64_t *address);
/* False without memory. */
bool image_read_symbols(struct image *image, struct symtab *table, struct arena *arena);
/* NULL if it has no debug information. */
Dwarf *image_dwarf(struct image *image);
void image_close(struct image *image);

/* source.c */
struct source_frame {
    const char *function; /* perhaps mangled; NULL in the outermost frame */
    const char *file;
    uint32_t line;
};

enum {
    MOST_INLINED = 64
};

/* The functions that are inlined at an address, innermost first, and last the one that holds them:
 * at least one frame. Without `lines` there are only names. */
size_t image_source_frames(struct image *image, uint64_t address, bool lines,
                           struct source_frame frames[MOST_INLINED + 1], bool *exhausted);

#endif
