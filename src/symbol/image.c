#include "symbol/image.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PLT_ENTRY_SIZE = 16
};

Elf *elf_open(const char *path)
{
    /* Paths come from recordings, and merely opening a device or a pipe can have effects. */
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

struct tally_build_id elf_build_id(Elf *elf)
{
    struct tally_build_id id = { 0 };
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size > 0) {
        id.size = (uint8_t)(size < TALLY_BUILD_ID_MOST ? size : TALLY_BUILD_ID_MOST);
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

Elf_Scn *elf_section(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *found = elf_strptr(elf, names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool image_address(const struct image *image, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

bool image_code_address(const struct image *image, uint64_t offset, uint64_t size,
                        uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
        bool overlaps =
            offset - segment.p_offset < segment.p_filesz || segment.p_offset - offset < size;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && overlaps) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

/* Functions, variables, and the labels of assembly code but for Arm's $x and $d marks. */
static bool is_wanted(const GElf_Sym *symbol, const char *name, const GElf_Shdr *home)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    int visibility = GELF_ST_VISIBILITY(symbol->st_other);
    if (!name || !*name || !(home->sh_flags & SHF_ALLOC))
        return false;
    if (type == STT_NOTYPE)
        return home->sh_flags & SHF_EXECINSTR && *name != '$' && visibility != STV_HIDDEN &&
               visibility != STV_INTERNAL;
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT;
}

static uint8_t binding_of(const GElf_Sym *symbol)
{
    int binding = GELF_ST_BIND(symbol->st_info);
    if (binding == STB_WEAK)
        return BINDING_WEAK;
    return binding == STB_GLOBAL ? BINDING_GLOBAL : BINDING_LOCAL;
}

static bool read_table(Elf *elf, Elf_Scn *section, struct symtab *table)
{
    GElf_Ehdr file;
    GElf_Shdr header, home;
    GElf_Sym entry;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getshdr(section, &header) || !gelf_getehdr(elf, &file))
        return true;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (entry.st_shndx >= SHN_LORESERVE ||
            !gelf_getshdr(elf_getscn(elf, entry.st_shndx), &home) ||
            !is_wanted(&entry, name, &home))
            continue;
        bool thumb = file.e_machine == EM_ARM && GELF_ST_TYPE(entry.st_info) == STT_FUNC;
        struct symbol symbol = { .start = entry.st_value & ~(uint64_t)thumb,
                                 .name = name,
                                 .binding = binding_of(&entry),
                                 .unsized = !entry.st_size };
        symbol.end = symbol.unsized ? home.sh_addr + home.sh_size : symbol.start + entry.st_size;
        if (!symtab_add(table, symbol))
            return false;
    }
    return true;
}

/* Where the first stub of the procedure linkage table is; 0 where its layout is not known. */
static uint64_t first_stub(Elf *elf)
{
    GElf_Ehdr file;
    GElf_Shdr stubs;
    if (!gelf_getehdr(elf, &file) || (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return 0;
    if (gelf_getshdr(elf_section(elf, ".plt.sec"), &stubs))
        return stubs.sh_addr;
    if (!gelf_getshdr(elf_section(elf, ".plt"), &stubs))
        return 0;
    return stubs.sh_addr + (file.e_machine == EM_X86_64 ? 1U : 2U) * PLT_ENTRY_SIZE;
}

/* A stub leads to a function of another file, or to one of its own that is chosen at load time. */
static const char *target_of(Elf *elf, Elf_Scn *dynamic, const GElf_Rela *relocation,
                             const struct symtab *table)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE) {
        const struct symbol *chooser = symtab_find(table, (uint64_t)relocation->r_addend);
        return chooser ? chooser->name : NULL;
    }
    GElf_Shdr header;
    GElf_Sym target;
    if ((type != R_X86_64_JUMP_SLOT && type != R_AARCH64_JUMP_SLOT) ||
        !gelf_getshdr(dynamic, &header) ||
        !gelf_getsym(elf_getdata(dynamic, NULL), (int)GELF_R_SYM(relocation->r_info), &target))
        return NULL;
    return elf_strptr(elf, header.sh_link, target.st_name);
}

/* Stubs have no symbols. They are in the order of the slots that their relocations fill. */
static bool name_stubs(Elf *elf, const struct symtab *table, struct symtab *stubs,
                       struct arena *arena)
{
    Elf_Data *relocations = elf_getdata(elf_section(elf, ".rela.plt"), NULL);
    Elf_Scn *dynamic = elf_section(elf, ".dynsym");
    uint64_t first = first_stub(elf), first_slot = UINT64_MAX;
    GElf_Rela relocation;
    if (!relocations || !first || !dynamic)
        return true;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        first_slot = relocation.r_offset < first_slot ? relocation.r_offset : first_slot;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const char *name = target_of(elf, dynamic, &relocation, table);
        if (!name)
            continue;
        uint64_t start = first + (relocation.r_offset - first_slot) / 8 * PLT_ENTRY_SIZE;
        struct symbol stub = { .start = start,
                               .end = start + PLT_ENTRY_SIZE,
                               .name = arena_printf(arena, "%s@plt", name) };
        if (!stub.name || !symtab_add(stubs, stub))
            return false;
    }
    return true;
}

bool image_read_symbols(struct image *image, struct symtab *table, struct arena *arena)
{
    Elf *full = elf_section(image->debug, ".symtab") ? image->debug : image->elf;
    bool whole = read_table(full, elf_section(full, ".symtab"), table) &&
                 read_table(image->elf, elf_section(image->elf, ".dynsym"), table);
    symtab_finish(table, false);
    whole = whole && name_stubs(image->elf, table, &image->stubs, arena);
    symtab_finish(&image->stubs, false);
    return whole;
}

Dwarf *image_dwarf(struct image *image)
{
    if (!image->has_dwarf_loaded)
        image->dwarf =
            dwarf_begin_elf(image->debug ? image->debug : image->elf, DWARF_C_READ, NULL);
    image->has_dwarf_loaded = true;
    return image->dwarf;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    for (size_t i = 0; i < image->functions_of_unit.capacity; i++) {
        struct die_ranges *functions = (void *)(uintptr_t)image->functions_of_unit.slots[i].value;
        if (functions)
            free(functions->ranges.items);
        free(functions);
    }
    map_free(&image->functions_of_unit);
    symtab_free(&image->stubs);
    free(image->units.ranges.items);
    if (image->cfi)
        dwarf_cfi_end(image->cfi);
    dwarf_end(image->dwarf);
    elf_end(image->debug);
    elf_end(image->elf);
    free(image->memory);
    free(image);
}
