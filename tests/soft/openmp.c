/* Does 80,000 FLOPs on four threads, and prints a result. */
#include "kernels.h"

#include <stdio.h>

int main(void)
{
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(4)
    for (int i = 0; i < 8; i++)
        sum += kernel_branches(10000);
    printf("%lu\n", sum);
    return 0;
}
