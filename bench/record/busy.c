/* usage: busy ROUNDS   A fixed amount of arithmetic, twenty calls deep. */
#include <stdint.h>
#include <stdlib.h>

static __attribute__((noinline)) uint64_t descend(unsigned levels, uint64_t value)
{
    volatile uint64_t frame[16];
    frame[0] = levels;
    if (levels)
        return descend(levels - 1, value) + frame[0];
    for (int i = 0; i < 100000; i++)
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    return value;
}

int main(int argc, char **argv)
{
    volatile uint64_t value = 1;
    for (unsigned long rounds = argc == 2 ? strtoul(argv[1], NULL, 10) : 0; rounds; rounds--)
        value = descend(20, value);
    return 0;
}
