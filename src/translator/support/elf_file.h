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
    uint64_t place;           /* where to map it, or 0 */
    uint64_t bias;            /* once it is mapped */
};

/* Defined under arch/. */
extern const uint16_t elf_machine __attribute__((visibility("hidden")));

/* False unless it is a program or shared object for this processor. */
bool elf_read(struct elf_file *file, long fd);
const Elf64_Phdr *elf_segment(const struct elf_file *file, uint32_t type);
/* The path of its dynamic linker, or "". False if that is damaged. */
bool elf_interpreter(const struct elf_file *file, char path[SOFT_PATH_SIZE]);
/* The addresses that elf_map takes. */
uint64_t elf_room(const struct elf_file *file);
bool elf_map(struct elf_file *file);
int elf_protection(const Elf64_Phdr *segment);

/* Works before the translator's own relocation. `import` is asked about undefined symbols. */
void elf_relocate(uint64_t bias, const Elf64_Dyn *dynamic, uint64_t (*import)(const char *name));

/* The address of a symbol that a mapped library exports, or 0. */
uint64_t elf_find_export(const struct elf_file *file, const char *name);

/* Returns the size of the file's build id, or 0 without one. */
size_t elf_build_id(const struct elf_file *file, uint8_t id[SOFT_BUILD_ID_SIZE]);

/* Visits each defined symbol of a type, STT_FUNC or STT_OBJECT, with its extent as linked. */
typedef void elf_symbol_visitor(const char *name, struct soft_range extent, void *context);
void elf_each_symbol(const struct elf_file *file, unsigned type, elf_symbol_visitor *visit,
                     void *context);

/* Visits where functions begin, as linked: those of the unwinding table in order, and then the
 * entries of the procedure linkage table and the symbols. Some come more than once. */
typedef void elf_start_visitor(uint64_t start, bool is_stub, void *context);
void elf_each_function_start(const struct elf_file *file, elf_start_visitor *visit, void *context);

#endif
