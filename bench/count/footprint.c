/* Prints the kilobytes of resident memory that a running set of generic events adds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

static long resident_kilobytes(void)
{
    char text[4096] = "";
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    if (!file || !fread(text, 1, sizeof text - 1, file) || !strstr(text, "Rss:"))
        exit(1);
    fclose(file);
    return strtol(strstr(text, "Rss:") + strlen("Rss:"), NULL, 10);
}

int main(void)
{
    struct tally_set_opts opts = {
        .size = sizeof opts,
        .events = "cycles,instructions,branches,L1-dcache-load-misses,page-faults,task-clock",
        .backend = TALLY_BACKEND_KERNEL,
        .flags = TALLY_SET_KEEP_REFUSED,
    };
    struct tally_set *set;
    resident_kilobytes();
    long before = resident_kilobytes();
    if (tally_set_open(&set, &opts, NULL) < 0 || tally_set_start(set, NULL) < 0)
        return 1;
    printf("%ld\n", resident_kilobytes() - before);
    tally_set_close(set);
    return 0;
}
