#include "symbol/image.h"

#include "symbol/copies.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PLT_ENTRY_SIZE = 16,
    ENTRY_CODE_SIZE = 128,
};

Elf *elf_open(const char *path)
{
    int fd = open_regular(path, &(struct stat){ 0 });
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        elf_end(elf);
        elf = NULL;
    }
    close(fd);
    return elf;
}

static struct tally_build_id id_of_bytes(const void *bytes, ssize_t size)
{
    struct tally_build_id id = { 0 };
    if (size > 0) {
        id.size = (uint8_t)(size < TALLY_BUILD_ID_MOST ? size : TALLY_BUILD_ID_MOST);
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

struct tally_build_id elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return id_of_bytes(bytes, size);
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

static int give_elf(Dwfl_Module *module __attribute__((unused)), void **context,
                    const char *name __attribute__((unused)),
                    Dwarf_Addr base __attribute__((unused)), char **path, Elf **elf)
{
    const struct image *image = *context;
    *path = strdup(image->places.path);
    /* libdw looks for a .dwp beside the file that an open descriptor leads to. */
    int fd = image->places.package ? open(image->places.package, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        *elf = elf_begin(-1, ELF_C_READ_MMAP, image->elf); /* one more reference */
    return fd;
}

/* The id of the file in which dwz put what several debug files share. */
static struct tally_build_id shared_file_id(Dwfl_Module *module)
{
    const char *name;
    const void *bytes = NULL;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &(Dwarf_Addr){ 0 });
    ssize_t size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes) : 0;
    return id_of_bytes(bytes, size);
}

/* libdwfl's search by .gnu_debuglink ends by asking debuginfod servers for the module's build id,
 * before any cache. So it gets a module that has none, and goes by the link's checksum. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word checksum, char **found)
{
    const struct image *image = *context;
    int fd = dwfl_build_id_find_debuginfo(module, context, name, base, path, link, checksum, found);
    if (fd < 0 && checksum)
        fd = dwfl_standard_find_debuginfo(image->module_without_id, context, name, base, path, link,
                                          checksum, found);
    if (fd < 0) {
        bool is_shared = link && !checksum;
        struct tally_build_id id = is_shared ? shared_file_id(module) : elf_build_id(image->elf);
        fd = image->places.find(image->places.context, &id);
    }
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

struct image *image_open(Elf *elf, struct image_places places)
{
    GElf_Ehdr header;
    bool is_linked =
        gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    struct image *image = is_linked ? calloc(1, sizeof *image) : NULL;
    if (!image) {
        elf_end(elf);
        return NULL;
    }
    *image = (struct image){ .elf = elf, .places = places };
    image->callbacks =
        (Dwfl_Callbacks){ give_elf, find_debug_file, NULL, (char **)places.debug_path };
    image->dwfl = dwfl_begin(&image->callbacks);
    void **context;
    if (image->dwfl && (image->module = dwfl_report_module(image->dwfl, "file", 0, 1)) &&
        (image->module_without_id = dwfl_report_module(image->dwfl, "no file", 1, 2))) {
        dwfl_module_info(image->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = image;
        return image;
    }
    image_close(image);
    return NULL;
}

bool image_is_entry(const struct image *image, uint64_t offset)
{
    GElf_Ehdr header;
    uint64_t address;
    return gelf_getehdr(image->elf, &header) && header.e_entry &&
           image_address(image, offset, &address) && address - header.e_entry < ENTRY_CODE_SIZE;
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

static bool add_symbol(struct symtab *table, Elf *elf, const GElf_Sym *entry, const char *name)
{
    GElf_Ehdr file;
    GElf_Shdr home;
    if (entry->st_shndx >= SHN_LORESERVE || !gelf_getehdr(elf, &file) ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &home) || !is_wanted(entry, name, &home))
        return true;
    bool thumb = file.e_machine == EM_ARM && GELF_ST_TYPE(entry->st_info) == STT_FUNC;
    struct symbol symbol = { .start = entry->st_value & ~(uint64_t)thumb,
                             .name = name,
                             .binding = binding_of(entry),
                             .is_variable = GELF_ST_TYPE(entry->st_info) == STT_OBJECT,
                             .unsized = !entry->st_size };
    symbol.end = symbol.unsized ? home.sh_addr + home.sh_size : symbol.start + entry->st_size;
    return symtab_add(table, symbol);
}

/* A symbol of the best table that libdwfl finds, and the file that holds it. */
static const char *best_symbol(const struct image *image, int index, GElf_Sym *entry, Elf **elf)
{
    return dwfl_module_getsym_info(image->module, index, entry, &(GElf_Addr){ 0 }, NULL, elf, NULL);
}

static const char *dynamic_symbol(Elf *elf, Elf_Scn *table, int index, GElf_Sym *entry)
{
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, entry))
        return NULL;
    return elf_strptr(elf, header.sh_link, entry->st_name);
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
    if (type != R_X86_64_JUMP_SLOT && type != R_AARCH64_JUMP_SLOT)
        return NULL;
    return dynamic_symbol(elf, dynamic, (int)GELF_R_SYM(relocation->r_info), &(GElf_Sym){ 0 });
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
    bool whole = true;
    GElf_Sym entry;
    const char *name;
    Elf *elf;
    for (int i = 0, count = dwfl_module_getsymtab(image->module); whole && i < count; i++)
        if ((name = best_symbol(image, i, &entry, &elf)))
            whole = add_symbol(table, elf, &entry, name);
    /* A table that was partly stripped may lack the exported symbols. */
    Elf_Scn *dynamic = elf_section(image->elf, ".dynsym");
    for (int i = 0; whole && (name = dynamic_symbol(image->elf, dynamic, i, &entry)); i++)
        whole = add_symbol(table, image->elf, &entry, name);
    symtab_finish(table, false);
    whole = whole && name_stubs(image->elf, table, &image->stubs, arena);
    symtab_finish(&image->stubs, false);
    return whole;
}

Dwarf_Frame *image_unwind_frame(const struct image *image, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(dwfl_module_eh_cfi(image->module, &bias), address, &frame) == 0)
        return frame;
    /* Go, and C built without .eh_frame, keep the table among the debug information. That can be
     * slow to load, so first look for the table in the file that has the symbols. */
    Elf *full = NULL;
    best_symbol(image, 0, &(GElf_Sym){ 0 }, &full);
    if (elf_section(full, ".debug_frame") &&
        dwarf_cfi_addrframe(dwfl_module_dwarf_cfi(image->module, &bias), address, &frame) == 0)
        return frame;
    return NULL;
}

void image_close(struct image *image)
{
    if (!image)
        return;
    for (size_t i = 0; i < image->functions_of_unit.capacity; i++) {
        struct symtab *functions = (void *)(uintptr_t)image->functions_of_unit.slots[i].value;
        if (functions)
            symtab_free(functions);
        free(functions);
    }
    map_free(&image->functions_of_unit);
    symtab_free(&image->stubs);
    symtab_free(&image->units);
    dwfl_end(image->dwfl);
    elf_end(image->elf);
    free(image);
}
