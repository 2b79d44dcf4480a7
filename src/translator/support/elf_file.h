/* Mapping ELF files and finding symbols in them, where there is no C library to do it. */
#ifndef TALLY_TRANSLATOR_SUPPORT_ELF_FILE_H
#define TALLY_TRANSLATOR_SUPPORT_ELF_FILE_H

#include "translator/support/sys.h"

#include <elf.h>

enum {
    MOST_SEGMENTS = 64
};

struct elf_file {
    long fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    struct soft_range extent; /* of the loadable segments, as linked */
    uint64_t bias;            /* once it is mapped */
};

/* False unless it is an x86-64 program or shared object. */
bool elf_read(struct elf_file *file, long fd);
const Elf64_Phdr *elf_segment(const struct elf_file *file, uint32_t type);
/* The path of its dynamic linker, or "". False if that is damaged. */
bool elf_interpreter(const struct elf_file *file, char path[SOFT_PATH_SIZE]);
bool elf_map(struct elf_file *file);
int elf_protection(const Elf64_Phdr *segment);

/* Works before the translator's own relocation. `import` is asked about undefined symbols. */
void elf_relocate(uint64_t bias, const Elf64_Dyn *dynamic, uint64_t (*import)(const char *name));

/* Calls `found` with the linked extent of each function, or else variable, of this name. A function
 * takes along the pieces that compilers split off it, such as NAME.cold. */
void elf_find_symbol(const struct elf_file *file, const char *name, bool function,
                     void (*found)(struct soft_range range, void *context), void *context);

#endif
