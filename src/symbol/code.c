#include "symbol/code.h"

#include "symbol/binary.h"
#include "symbol/image.h"

#include <dwarf.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

uint64_t symbols_code_address(struct tally_symbols *symbols, const struct site *site)
{
    uint64_t address = site->offset;
    binary_open(symbols, site->binary);
    if (site->binary->image)
        image_address(site->binary->image, site->offset, &address);
    return address;
}

/* The file's bytes from an offset to the end of its segment. */
static const uint8_t *loaded_bytes(const struct image *image, uint64_t offset, uint64_t *size)
{
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(image->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && offset < file_size && gelf_getphdr(image->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *size = segment.p_filesz - (offset - segment.p_offset);
            *size = *size < file_size - offset ? *size : file_size - offset;
            return file + offset;
        }
    }
    return NULL;
}

/* A stripped file still has .eh_frame_hdr, a sorted table of where its functions start. Linkers
 * write it in one way: pairs of 32-bit distances from the section, after three words. */
static bool find_unwound_function(const struct image *image, uint64_t address, struct symbol *found)
{
    static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                     DW_EH_PE_datarel | DW_EH_PE_sdata4 };
    const size_t head_size = 12, pair_size = 8;
    Elf_Scn *section = elf_section(image->elf, ".eh_frame_hdr");
    const Elf_Data *data = elf_rawdata(section, NULL);
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header) || data->d_size < head_size ||
        memcmp(data->d_buf, usual, sizeof usual) != 0)
        return false;
    *found = (struct symbol){ .end = UINT64_MAX };
    for (size_t low = 0, high = (data->d_size - head_size) / pair_size; low < high;) {
        size_t middle = low + (high - low) / 2;
        int32_t distance;
        memcpy(&distance, (char *)data->d_buf + head_size + middle * pair_size, sizeof distance);
        uint64_t start = header.sh_addr + (uint64_t)distance;
        if (start <= address) {
            found->start = start;
            low = middle + 1;
        } else {
            found->end = start;
            high = middle;
        }
    }
    return found->start;
}

bool symbols_code_extent(struct tally_symbols *symbols, const struct site *site,
                         struct code_extent *extent)
{
    struct binary *binary = site->binary;
    const struct symbol *symbol = binary_symbol(symbols, binary, site->offset);
    uint64_t address = symbols_code_address(symbols, site);
    struct symbol unnamed;
    if (!symbol && binary->image && find_unwound_function(binary->image, address, &unnamed))
        symbol = &unnamed;
    uint64_t slide = binary->kind == BINARY_KERNEL ? symbols->kernel.slide : 0;
    uint64_t start = symbol ? symbol->start - slide : address;
    *extent = (struct code_extent){ .offset = site->offset - (address - start),
                                    .address = start,
                                    .size = symbol ? symbol->end - symbol->start : UINT64_MAX };
    GElf_Ehdr header;
    uint64_t room = 0;
    if (binary->image && gelf_getehdr(binary->image->elf, &header) &&
        (extent->bytes = loaded_bytes(binary->image, extent->offset, &room))) {
        extent->machine = header.e_machine;
        extent->size = extent->size < room ? extent->size : room;
    }
    if (binary->dump && symbol) {
        extent->bytes = binary->bytes + extent->offset;
        extent->address = jitdump_address(binary->dump, extent->offset);
        extent->machine = jitdump_machine(binary->dump);
    }
    return symbol;
}

/* Rust, and C with -fno-plt, call through slots that the loader fills. */
static const char *name_in_slot(const struct binary *binary, uint64_t address)
{
    Elf *elf = binary->image->elf;
    GElf_Shdr header;
    if (!gelf_getshdr(elf_section(elf, ".got"), &header) ||
        address - header.sh_addr >= header.sh_size)
        return NULL;
    Elf_Data *relocations = elf_getdata(elf_section(elf, ".rela.dyn"), NULL);
    Elf_Scn *dynamic = elf_section(elf, ".dynsym");
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        if (relocation.r_offset != address)
            continue;
        GElf_Sym entry;
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (index && gelf_getshdr(dynamic, &header) &&
            gelf_getsym(elf_getdata(dynamic, NULL), index, &entry))
            return elf_strptr(elf, header.sh_link, entry.st_name);
        const struct symbol *own = symtab_find(&binary->symtab, (uint64_t)relocation.r_addend);
        return own ? own->name : NULL;
    }
    return NULL;
}

const char *symbols_code_label(struct tally_symbols *symbols, struct binary *binary,
                               uint64_t address)
{
    binary_load(symbols, binary);
    if (binary->dump && !jitdump_find(binary->dump, address, &address))
        return NULL;
    const struct symbol *symbol = symtab_find(&binary->symtab, address);
    if (!symbol && binary->image)
        symbol = symtab_find(&binary->image->stubs, address);
    const char *name = symbol && !(symbol->unsized && address > symbol->start) ? symbol->name
                       : binary->image ? name_in_slot(binary, address)
                                       : NULL;
    if (!name)
        return NULL;
    name = symbols_demangle(symbols, name, SPELLING_SHORT);
    if (!symbol || symbol->unsized || address == symbol->start)
        return name;
    return arena_printf(&symbols->arena, "%s+0x%" PRIx64, name, address - symbol->start);
}

const char *symbols_source_path(struct tally_symbols *symbols, const struct site *site,
                                const char *file)
{
    const struct image *image = site->binary->image;
    if (*file == '/' || !image)
        return file;
    const struct symbol *found = symtab_find(&image->units, symbols_code_address(symbols, site));
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *folder = found && dwarf_die_addr_die(image->dwarf, found->die, &unit)
                             ? dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute))
                             : NULL;
    if (!folder || *folder != '/')
        return file;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file + (strncmp(file, "./", 2) == 0 ? 2 : 0));
    return symbols_text(symbols, path);
}

int64_t symbols_built_ns(const struct tally_symbols *symbols, const struct binary *binary)
{
    int64_t recorded = symbols->opts.origin ? symbols->opts.origin->written_ns : 0;
    int64_t built = binary->image ? binary->image->built_ns : 0;
    return !recorded || (built && built < recorded) ? built : recorded;
}
