/*
 * Source lines and inlined functions, from DWARF. libdw's own search for scopes walks a whole unit
 * for each address and needs .debug_aranges, which clang leaves out; so units and their functions
 * are indexed here, each when it is first needed.
 */
#include "symbol/image.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_NESTING = 128,
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

static bool add_ranges(struct symtab *index, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    /* Code that the linker dropped is left at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end &&
            !symtab_add(index, (struct symbol){ start, end, .die = die->addr }))
            return false;
    return true;
}

static bool find_die(const struct image *image, const struct symtab *index, uint64_t address,
                     Dwarf_Die *die)
{
    const struct symbol *found = index ? symtab_find(index, address) : NULL;
    return found && dwarf_die_addr_die(image->dwarf, found->die, die);
}

/* libdw unpacks in place each section that it can. */
static bool is_still_packed(const struct image *image)
{
    Elf *with_symbols = NULL;
    dwfl_module_getsym_info(image->module, 0, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 }, NULL,
                            &with_symbols, NULL);
    Elf_Scn *section = elf_section(image->elf, ".debug_info");
    GElf_Chdr header;
    return gelf_getchdr(section ? section : elf_section(with_symbols, ".debug_info"), &header) &&
           header.ch_type == COMPRESSED_WITH_ZSTD;
}

static bool index_units(struct image *image)
{
    Dwarf *dwarf = image->dwarf = dwfl_module_getdwarf(image->module, &(Dwarf_Addr){ 0 });
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    bool whole = true;
    while (whole && dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        whole = add_ranges(&image->units, &die);
    symtab_finish(&image->units, false);
    image->has_units_loaded = true;
    if (!image->units.symbols.count && is_still_packed(image))
        image->defect = "no source lines or inlined functions, because its debug sections are "
                        "compressed with zstd, which the installed elfutils cannot read; build "
                        "tally with elfutils 0.189 or later, or compress them with zlib";
    return whole;
}

/* Functions can be inside namespaces, and a lambda's inside a type inside another function. */
static bool index_functions(struct symtab *index, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return true;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && !add_ranges(index, &die))
            return false;
        bool may_hold_more = tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
                             tag == DW_TAG_module || tag == DW_TAG_structure_type ||
                             tag == DW_TAG_class_type || tag == DW_TAG_lexical_block;
        if (may_hold_more && !index_functions(index, &die, depth + 1))
            return false;
    } while (dwarf_siblingof(&die, &die) == 0);
    return true;
}

static const struct symtab *functions_of(struct image *image, Dwarf_Die *unit, bool *exhausted)
{
    uint64_t key = (uintptr_t)unit->addr;
    struct symtab *index = map_get_pointer(&image->functions_of_unit, key);
    if (index)
        return index;
    index = calloc(1, sizeof *index);
    if (!index || !map_put_pointer(&image->functions_of_unit, key, index)) {
        free(index);
        *exhausted = true;
        return NULL;
    }
    /* With -gsplit-dwarf, the functions are in a file of their own. */
    uint8_t type = 0;
    Dwarf_Die split = { 0 };
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (type == DW_UT_skeleton && !split.addr)
        image->defect = !image->places.package
                            ? "no inlined functions, because its .dwo files are missing or changed"
                        : strverscmp(dwfl_version(NULL), "0.191") < 0
                            ? "no inlined functions, because they are in a .dwp file, which the "
                              "installed elfutils cannot read; build tally with elfutils 0.191 or "
                              "later, or keep the .dwo files"
                            : "no inlined functions, because its .dwp file does not match it";
    *exhausted |= !index_functions(index, type == DW_UT_skeleton && split.addr ? &split : unit, 0);
    symtab_finish(index, false);
    return index;
}

/* Steps from a scope into the block or inlined call inside it that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    do {
        int tag = dwarf_tag(scope);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(scope, address) == 1)
            return true;
    } while (dwarf_siblingof(scope, scope) == 0);
    return false;
}

/* A linkage name has the namespaces and classes that the plain one lacks. */
static const char *name_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return name && name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') ? name : dwarf_diename(die);
}

static void find_call(Dwarf_Die *call, struct source_frame *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(dwarf_diecu(call, &unit, NULL, NULL), &files, NULL) != 0)
        return;
    caller->file = dwarf_filesrc(files, file, NULL, NULL);
    caller->line = (uint32_t)line;
}

static void find_line(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        frame->file = dwarf_linesrc(row, NULL, NULL);
        frame->line = (uint32_t)line;
    }
}

size_t image_source_frames(struct image *image, uint64_t address, bool lines,
                           struct source_frame frames[MOST_INLINED + 1], bool *exhausted)
{
    if (!image->has_units_loaded)
        *exhausted |= !index_units(image);
    frames[0] = (struct source_frame){ 0 };
    Dwarf_Die unit, scope;
    if (!find_die(image, &image->units, address, &unit))
        return 1;
    if (lines)
        find_line(&unit, address, &frames[0]);
    if (!find_die(image, functions_of(image, &unit, exhausted), address, &scope))
        return 1;

    Dwarf_Die calls[MOST_INLINED];
    size_t count = 0;
    while (count < MOST_INLINED && descend(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *call = &calls[count - 1 - i];
        frames[i].function = name_of(call);
        frames[i + 1] = (struct source_frame){ 0 };
        if (lines)
            find_call(call, &frames[i + 1]);
    }
    return count + 1;
}
