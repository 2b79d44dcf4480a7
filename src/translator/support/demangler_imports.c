/* The C library's functions that libiberty's demangler calls, with and without _FORTIFY_SOURCE. */
#include "translator/support/sys.h"

#include <stdarg.h>

/* Its only formats are %d, %lu and %lx. */
static int print_number(char *to, const char *format, va_list args)
{
    char *at = to;
    int64_t number = format[1] == 'd' ? va_arg(args, int) : va_arg(args, int64_t);
    if (format[1] == 'd' && number < 0) {
        *at++ = '-';
        number = -number;
    }
    if (format[2] != 'x')
        return (int)(text_put_number(at, (uint64_t)number) - to);
    for (int shift = (63 - __builtin_clzll((uint64_t)number | 1)) & ~3; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[number >> shift & 15];
    *at = '\0';
    return (int)(at - to);
}

// NOLINTBEGIN
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define PRINTER(name, ...)                                                                         \
    int name(char *to, __VA_ARGS__, ...)                                                           \
    {                                                                                              \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        int length = print_number(to, format, args);                                               \
        va_end(args);                                                                              \
        return length;                                                                             \
    }

PRINTER(sprintf, const char *format)
PRINTER(snprintf, size_t size, const char *format)
PRINTER(__sprintf_chk, int flag, size_t room, const char *format)
PRINTER(__snprintf_chk, size_t size, int flag, size_t room, const char *format)

int strncmp(const char *a, const char *b, size_t size)
{
    while (size && *a && *a == *b)
        a++, b++, size--;
    return size ? (uint8_t)*a - (uint8_t)*b : 0;
}

/* It allocates only for Rust names that are not ASCII, which then stay mangled. */
void *malloc(size_t size)
{
    return NULL;
}

void __stack_chk_fail(void)
{
    __builtin_trap();
}

/* These can only follow an allocation. */
void realloc(void) __attribute__((alias("__stack_chk_fail")));
void memmove_unreached(void) __asm__("memmove") __attribute__((alias("__stack_chk_fail")));

void free(void *memory)
{
}
// NOLINTEND
