/* usage: timed TURNS MILLISECONDS. Repeats some work for that much CPU time, as a benchmark does.
 */
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long turns = strtol(argv[1], NULL, 10);
    clock_t end = clock() + strtol(argv[2], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    static volatile long sums[64];
    while (clock() < end)
        for (long i = 0; i < 10 * turns; i++)
            sums[i % 64] += i;
    return 0;
}
