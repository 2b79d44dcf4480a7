/* The common case: name events, start, work, stop, read. */
#include <stdio.h>
#include <stdlib.h>
#include <tally/tally.h>

int main(void)
{
    struct tally_set_opts opts = { .size = sizeof opts, .events = "page-faults,task-clock" };
    struct tally_reading readings[2];
    struct tally_error why;
    struct tally_set *set;

    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    volatile char *memory = malloc((size_t)1000 * 4096);
    for (size_t page = 0; memory && page < 1000; page++)
        memory[page * 4096] = 1;
    tally_set_stop(set, NULL);

    int count = tally_set_read(set, readings, 2, NULL);
    for (int i = 0; i < count; i++)
        printf("%-12s %.0f %s\n", readings[i].name, readings[i].value, readings[i].unit);
    tally_set_close(set);
    free((void *)memory);
    return 0;
}
