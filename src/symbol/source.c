/*
 * Source lines and inlined functions, from DWARF. libdw's own search for scopes walks a whole unit
 * for each address and needs .debug_aranges, which clang leaves out; so units and their functions
 * are indexed here, each when it is first needed.
 */
#include "symbol/image.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    DEEPEST_NESTING = 128
};

static bool add_ranges(struct die_ranges *index, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    /* Code that the linker dropped is left at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end &&
            !array_push(&index->ranges, (struct die_range){ start, end, *die }))
            return false;
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct die_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort_ranges(struct die_ranges *index)
{
    if (index->ranges.count)
        qsort(index->ranges.items, index->ranges.count, sizeof *index->ranges.items, by_start);
}

static int against_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct die_range *range = item;
    return (address >= range->end) - (address < range->start);
}

static Dwarf_Die *find_die(const struct die_ranges *index, uint64_t address)
{
    if (!index || !index->ranges.count)
        return NULL;
    struct die_range *range =
        bsearch(&address, index->ranges.items, index->ranges.count, sizeof *range, against_range);
    return range ? &range->die : NULL;
}

static bool index_units(struct image *image)
{
    Dwarf *dwarf = dwfl_module_getdwarf(image->module, &(Dwarf_Addr){ 0 });
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    bool whole = true;
    while (whole && dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        whole = add_ranges(&image->units, &die);
    sort_ranges(&image->units);
    image->has_units_loaded = true;
    return whole;
}

/* Functions can be inside namespaces, and a lambda's inside a type inside another function. */
static bool index_functions(struct die_ranges *index, Dwarf_Die *parent, unsigned depth)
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

static const struct die_ranges *functions_of(struct image *image, Dwarf_Die *unit, bool *exhausted)
{
    uint64_t key = (uintptr_t)unit->addr;
    struct die_ranges *index = map_get_pointer(&image->functions_of_unit, key);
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
    *exhausted |= !index_functions(index, type == DW_UT_skeleton && split.addr ? &split : unit, 0);
    sort_ranges(index);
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
    Dwarf_Die *unit = find_die(&image->units, address);
    if (!unit)
        return 1;
    if (lines)
        find_line(unit, address, &frames[0]);
    Dwarf_Die *function = find_die(functions_of(image, unit, exhausted), address);
    if (!function)
        return 1;

    Dwarf_Die calls[MOST_INLINED];
    size_t count = 0;
    for (Dwarf_Die scope = *function; count < MOST_INLINED && descend(&scope, address);)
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
