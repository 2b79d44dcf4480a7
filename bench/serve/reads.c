/* usage: served_reads kernel|exact|model COUNT   Prints the nanoseconds of one read of a group. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    READS = 2000,
    ROUNDS = 25,
    MOST_EVENTS = 4,
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    static const uint64_t kernels[] = { PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                        PERF_COUNT_SW_PAGE_FAULTS_MAJ,
                                        PERF_COUNT_SW_ALIGNMENT_FAULTS };
    static const uint64_t exact[] = { PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                                      PERF_COUNT_HW_INSTRUCTIONS,
                                      PERF_COUNT_HW_BRANCH_INSTRUCTIONS };
    static const uint64_t model[] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                      PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_CACHE_MISSES };
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    int leader = -1;
    for (long i = 0; i < count && i < MOST_EVENTS; i++) {
        struct perf_event_attr attr = {
            .type = *argv[1] == 'k' ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
            .config = (*argv[1] == 'k'   ? kernels
                       : *argv[1] == 'e' ? exact
                                         : model)[i],
            .size = sizeof attr,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (count > 1 ? PERF_FORMAT_GROUP : 0),
            .exclude_kernel = 1,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        if (fd < 0)
            return 1;
        leader = i ? leader : fd;
    }
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t words[3 + MOST_EVENTS];
        double start = now_ns();
        for (int i = 0; i < READS; i++)
            if (read(leader, words, sizeof words) <= 0)
                return 1;
        double each = (now_ns() - start) / READS;
        least = each < least ? each : least;
    }
    printf("%.1f\n", least);
    return 0;
}
