#include "cli/range.h"

#include "base/suggest.h"
#include "demangle/demangle.h"
#include "symbol/image.h"

#include <gelf.h>
#include <inttypes.h>

#include <string.h>

static int search(struct words *range, Elf *elf, Elf_Scn *table, const char *name,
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
        /* A name with a dot, such as f.cold, is only a part of the function. */
        if (strcmp(own, name) != 0 && (strchr(own, '.') || !symbol_has_name(own, name)))
            suggest_offer(&nearest, own);
        else if (found.st_size && found.st_value != symbol.st_value)
            return fail(why, TALLY_E_INVALID,
                        "has several symbols '%.200s'; give its parameter list, or START-END",
                        name);
        else
            found = symbol;
    }
    if (!found.st_size) {
        error_set(why, TALLY_E_NOT_FOUND, "has no function or variable '%.200s'", name);
        suggest_append(&nearest, why);
        return TALLY_E_NOT_FOUND;
    }
    *range = words_of("0x%" PRIx64 "-0x%" PRIx64, found.st_value, found.st_value + found.st_size);
    return 0;
}

int range_resolve(struct words *range, const char *name, const char *program,
                  struct tally_error *why)
{
    *range = words_of("%s", name);
    if (strchr("0123456789", name[strspn(name, " ")]) ||
        (strchr(name, '-') && !strstr(name, "operator")))
        return 0;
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
