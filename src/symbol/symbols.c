#include "symbol/symbols.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_DEMANGLED = 32 << 10
};

struct build_id_text build_id_text(const struct tally_build_id *id)
{
    struct build_id_text hex = { "" };
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}

const char *symbols_text(struct tally_symbols *symbols, const char *text)
{
    const char *copy = intern_text(&symbols->texts, text);
    symbols->arena.exhausted |= !copy;
    return copy ? copy : UNKNOWN_NAME;
}

void symbols_note_shortage(struct tally_symbols *symbols, const char *path)
{
    if (error_is_shortage(errno))
        warnings_add(&symbols->notes, "cannot read %s: %s", path, strerror(errno));
}

const char *symbols_demangle(struct tally_symbols *symbols, const char *linker_name,
                             enum spelling spelling)
{
    char text[LONGEST_DEMANGLED];
    bool demangled = !(symbols->opts.flags & TALLY_SYMBOLS_MANGLED) &&
                     demangle(linker_name, spelling, text, sizeof text);
    return symbols_text(symbols, demangled ? text : linker_name);
}

const struct symbol_name *symbols_name(struct tally_symbols *symbols, const char *linker_name)
{
    if (!linker_name)
        return NULL;
    const char *full = symbols_demangle(symbols, linker_name, SPELLING_PARAMETERS);
    struct symbol_name *name = map_get_pointer(&symbols->names, (uintptr_t)full);
    if (name || !(name = arena_alloc(&symbols->arena, 1, sizeof *name)))
        return name;
    const char *brief = symbols_demangle(symbols, linker_name, SPELLING_SHORT);
    *name = (struct symbol_name){ symbols_text(symbols, linker_name), brief, full, brief };

    struct symbol_name *overload = map_get_pointer(&symbols->first_names, (uintptr_t)brief);
    if (overload) {
        overload->shown = overload->full;
        name->shown = full;
    }
    symbols->arena.exhausted |= !map_put_pointer(&symbols->names, (uintptr_t)full, name) ||
                                !map_put_pointer(&symbols->first_names, (uintptr_t)brief, name);
    return name;
}
