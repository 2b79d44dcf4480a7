/* usage: read_cost EVENTS   Prints the instructions, user and kernel, of one fast read of a set
 * whose first event is `instructions`. Timer interrupts only add, so the least of many is it. */
#include <stdio.h>
#include <tally/tally.h>

int main(int argc, char **argv)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = argc == 2 ? argv[1] : NULL,
                                   .rings = TALLY_RING_BOTH };
    struct tally_error why;
    struct tally_set *set;
    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    if (argc != 2 || tally_set_event_count(set) > 8)
        return 2;
    int64_t least = INT64_MAX;
    for (int round = 0; round < 100; round++) {
        int64_t before[8];
        int64_t after[8];
        tally_set_read_counts(set, before, NULL);
        if (tally_set_read_counts(set, after, NULL) != TALLY_QUALITY_EXACT)
            return 1;
        least = after[0] - before[0] < least ? after[0] - before[0] : least;
    }
    printf("cost %lld\n", (long long)least);
    tally_set_close(set);
    return 0;
}
