/* The string functions that gain from this processor's own instructions. */
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

/* Most copies are a few bytes, for which `rep` is slow to start. */
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    char *at = to;
    const char *source = from;
    if (size > 64)
        __asm__ volatile("rep movsb" : "+D"(at), "+S"(source), "+c"(size) : : "memory");
    for (; size >= 8; size -= 8, at += 8, source += 8)
        __builtin_memcpy(at, source, 8);
    while (size--)
        *at++ = *source++;
    return to;
}

void *memset(void *to, int value, size_t size)
{
    char *at = to;
    uint64_t word = (uint8_t)value * 0x0101010101010101U;
    if (size > 256)
        __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(value) : "memory");
    for (; size >= 8; size -= 8, at += 8)
        __builtin_memcpy(at, &word, 8);
    while (size--)
        *at++ = (char)value;
    return to;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
