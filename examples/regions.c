/* Regions need no set-up. Try: TALLY_EVENTS=page-faults,instructions build/examples/regions */
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

enum {
    COUNT = 200000
};

static int by_value(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

int main(void)
{
    static int numbers[COUNT];
    unsigned seed = 1;
    for (int round = 0; round < 3; round++) {
        tally_region_begin("round");

        tally_region_begin("fill");
        for (int i = 0; i < COUNT; i++)
            numbers[i] = rand_r(&seed);
        tally_region_end("fill");

        tally_region_begin("sort");
        qsort(numbers, COUNT, sizeof *numbers, by_value);
        tally_region_end("sort");

        printf("median %d\n", numbers[COUNT / 2]);
        tally_region_end("round");
    }
    return 0;
}
