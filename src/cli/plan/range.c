#include "cli/plan/range.h"

#include "base/suggest.h"
#include "symbol/image.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool range_is_numeric(const char *range)
{
    return strchr("0123456789", range[strspn(range, " ")]) || strchr(range, '-');
}

static int search(char range[RANGE_SIZE], Elf *elf, Elf_Scn *table, const char *name,
                  struct tally_error *why)
{
    struct suggestions nearest = { .typed = name };
    GElf_Shdr header;
    GElf_Sym symbol;
    GElf_Sym found = { 0 };
    Elf_Data *data = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *own = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!own || symbol.st_shndx == SHN_UNDEF || !symbol.st_size)
            continue;
        if (strcmp(own, name) != 0)
            suggest_offer(&nearest, own);
        else if (found.st_size && found.st_value != symbol.st_value)
            return fail(why, TALLY_E_INVALID, "has several symbols '%.200s'; give START-END", name);
        else
            found = symbol;
    }
    if (!found.st_size) {
        error_set(why, TALLY_E_NOT_FOUND, "has no function or variable '%.200s'", name);
        suggest_append(&nearest, why);
        return TALLY_E_NOT_FOUND;
    }
    snprintf(range, RANGE_SIZE, "0x%" PRIx64 "-0x%" PRIx64, found.st_value,
             found.st_value + found.st_size);
    return 0;
}

int range_of_symbol(char range[RANGE_SIZE], const char *name, const char *program,
                    struct tally_error *why)
{
    if (!program)
        return fail(why, TALLY_E_INVALID,
                    "'%.200s' is not START-END; for a symbol, name its program after the options",
                    name);
    elf_version(EV_CURRENT);
    Elf *elf = elf_open(program);
    if (!elf)
        return fail(why, TALLY_E_INVALID, "%.500s is no ELF file that can be read", program);
    Elf_Scn *table = elf_section(elf, ".symtab");
    int status = search(range, elf, table ? table : elf_section(elf, ".dynsym"), name, why);
    if (status < 0)
        error_prefix(why, "%.500s ", program);
    elf_end(elf);
    return status;
}
