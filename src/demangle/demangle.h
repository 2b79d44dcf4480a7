/*
 * The spellings of C++ and Rust names. The translator compiles this file too, so it allocates
 * nothing and calls only libiberty and a few string functions. A call can take DEMANGLE_STACK_SIZE
 * bytes of stack.
 */
#ifndef TALLY_DEMANGLE_DEMANGLE_H
#define TALLY_DEMANGLE_DEMANGLE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    DEMANGLE_STACK_SIZE = 1 << 20
};

enum spelling {
    SPELLING_SHORT,      /* app::sum<int> */
    SPELLING_PARAMETERS, /* app::sum<int>(int const*, int) */
    SPELLING_RETURN,     /* long app::sum<int>(int const*, int), as c++filt has templates */
};

/* False if the name is not mangled, or the result does not fit. A compiler's suffix such as ".cold"
 * is dropped; a version or "@plt" stays. */
bool demangle(const char *mangled, enum spelling spelling, char *text, size_t size);

/* Whether `typed` names the symbol, in the linker's spelling or in any of those above, whatever the
 * spaces. A function's name also covers its parts and versions, such as "f.cold" and "f@@V1". */
bool symbol_has_name(const char *symbol, const char *typed);

#endif
