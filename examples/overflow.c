/* A callback every 100 page faults. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/overflow.h>

struct notes {
    volatile uint64_t periods;
    volatile uint64_t address;
};

/* This runs in a signal handler, so it only takes notes. */
static void on_overflow(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    (void)set;
    struct notes *notes = context;
    notes->periods += overflow->periods;
    notes->address = overflow->address;
}

int main(void)
{
    struct notes notes = { 0 };
    struct tally_set_opts opts = { .size = sizeof opts, .events = "page-faults" };
    struct tally_overflow_opts every = {
        .size = sizeof every, .period = 100, .callback = on_overflow, .context = &notes
    };
    struct tally_error why;
    struct tally_set *set;

    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_overflow(set, 0, &every, &why) < 0 ||
        tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    volatile char *memory = malloc(450 * 4096);
    for (int page = 0; memory && page < 450; page++)
        memory[page * 4096] = 1;
    tally_set_stop(set, NULL);

    printf("%" PRIu64 " overflows, the last at %#" PRIx64 "\n", notes.periods, notes.address);
    tally_set_close(set);
    free((void *)memory);
    return 0;
}
