/* An ELF file with its symbols, debug information and unwind tables, wherever libdwfl finds them.
 */
#ifndef TALLY_SYMBOL_IMAGE_H
#define TALLY_SYMBOL_IMAGE_H

#include "base/arena.h"
#include "base/map.h"
#include "symbol/symtab.h"

#include <elfutils/libdwfl.h>
#include <tally/sample.h>

/* Where a file's debug information may be. Its strings must last as long as the image. */
struct image_places {
    const char *path;              /* as it was recorded */
    const char *package;           /* the file that was read, if a .dwp lies beside that; or NULL */
    const char *const *debug_path; /* libdwfl's list of folders */
    /* For a debug file that is in none of them: gives a descriptor, or -1. */
    int (*find)(void *context, const struct tally_build_id *id);
    void *context;
};

struct image {
    Elf *elf;
    struct image_places places;
    int64_t built_ns;   /* when the file was written; 0 if not known */
    const char *defect; /* why debug information that exists cannot be used, until that is noted */
    Dwfl_Callbacks callbacks;
    Dwfl *dwfl;
    Dwfl_Module *module;
    Dwfl_Module *module_without_id;
    struct symtab stubs; /* of the procedure linkage table */

    bool has_units_loaded;
    Dwarf *dwarf;
    struct symtab units;          /* of the debug information */
    struct map functions_of_unit; /* a struct symtab for each unit that has been needed */
};

/* Takes `elf`, also when it fails. */
struct image *image_open(Elf *elf, struct image_places places);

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
/* Whether the offset lies in the first few instructions that the file runs as a program. */
bool image_is_entry(const struct image *image, uint64_t offset);
/* The unwind rules at an address, from malloc, or NULL. */
Dwarf_Frame *image_unwind_frame(const struct image *image, uint64_t address);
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
