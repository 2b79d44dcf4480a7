/*
 * usage: region_cost cost EVENTS   nanoseconds of a bare grouped read, and begin plus end in those
 *        region_cost memory        kilobytes that a million passes add
 * TALLY_EVENTS names the same number of the events below.
 */
#include "base/clock.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tally/tally.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 4,
    ROUNDS = 1001,
    CALLS = 500
};

static int open_group(long count)
{
    static const uint64_t configs[MOST_EVENTS] = { PERF_COUNT_SW_PAGE_FAULTS,
                                                   PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                                   PERF_COUNT_SW_PAGE_FAULTS_MAJ,
                                                   PERF_COUNT_SW_TASK_CLOCK };
    int leader = -1;
    for (long i = 0; i < count && i < MOST_EVENTS; i++) {
        struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                        .size = sizeof attr,
                                        .config = configs[i],
                                        .exclude_kernel = 1,
                                        .read_format = PERF_FORMAT_GROUP |
                                                       PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                       PERF_FORMAT_TOTAL_TIME_RUNNING };
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (fd < 0)
            exit(1);
        leader = i ? leader : fd;
    }
    return leader;
}

static void pass_through(long times)
{
    while (times--)
        if (tally_region_begin("inner_loop") < 0 || tally_region_end("inner_loop") < 0)
            exit(1);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof *values, by_value);
    return values[ROUNDS / 2];
}

/* In short turns, so that whatever else the machine does hits both alike. */
static void measure_cost(long events)
{
    static double bare[ROUNDS];
    static double ratios[ROUNDS];
    uint64_t buffer[3 + MOST_EVENTS];
    int group = open_group(events);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now_ns();
        for (int i = 0; i < CALLS; i++)
            if (read(group, buffer, sizeof buffer) < 0)
                exit(1);
        uint64_t middle = clock_now_ns();
        pass_through(CALLS);
        ratios[round] = (double)(clock_now_ns() - middle) / (double)(middle - start);
        bare[round] = (double)(middle - start) / CALLS;
    }
    printf("%f %f\n", median(bare), median(ratios));
}

static long resident_kilobytes(void)
{
    char line[256];
    long kilobytes = -1;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Anonymous:", 10) == 0)
            kilobytes = strtol(line + 10, NULL, 10);
    if (!file || fclose(file) != 0 || kilobytes < 0)
        exit(1);
    return kilobytes;
}

static void measure_memory(void)
{
    pass_through(1);
    resident_kilobytes();
    long before = resident_kilobytes();
    pass_through(1000000);
    printf("%ld\n", resident_kilobytes() - before);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "cost") == 0)
        measure_cost(strtol(argv[2], NULL, 10));
    else if (argc == 2 && strcmp(argv[1], "memory") == 0)
        measure_memory();
    else
        return 2;
    return 0;
}
