/* Prints the nanoseconds of a read in a tight loop, of a start with its stop, and of a read after
 * other work, on the bare kernel, tally and PAPI. They take short turns, so that drift hits all
 * alike, and each gives its median turn. */
#include "base/array.h"
#include "base/clock.h"

#include <linux/perf_event.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <tally/tally.h>
#include <unistd.h>

enum {
    TURNS = 301,
    CALLS = 200
};

static int leader = -1;
static struct tally_set *set;
static int papi_set = PAPI_NULL;

static void check(bool worked, const char *what)
{
    if (!worked) {
        fprintf(stderr, "%s failed\n", what);
        exit(1);
    }
}

static void open_all(void)
{
    static const uint64_t configs[] = { PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_TASK_CLOCK };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_SOFTWARE,
            .config = configs[i],
            .disabled = i == 0,
            .exclude_kernel = 1,
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        check(fd >= 0, "perf_event_open");
        leader = i ? leader : fd;
    }
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = "page-faults,task-clock",
                                   .rings = TALLY_RING_USER };
    check(tally_set_open(&set, &opts, NULL) == 0, "tally_set_open");

    check(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
              PAPI_create_eventset(&papi_set) == PAPI_OK &&
              PAPI_add_named_event(papi_set, "perf::PAGE-FAULTS") == PAPI_OK &&
              PAPI_add_named_event(papi_set, "perf::TASK-CLOCK") == PAPI_OK,
          "PAPI");
}

static void bare_start(void)
{
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

static void bare_read(void)
{
    uint64_t words[5];
    check(read(leader, words, sizeof words) == sizeof words, "read");
}

static void bare_stop(void)
{
    ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
    bare_read();
}

static void own_start(void)
{
    check(tally_set_start(set, NULL) == 0, "tally_set_start");
}

static void own_read(void)
{
    int64_t counts[2];
    check(tally_set_read_counts(set, counts, NULL) == 0, "tally_set_read_counts");
}

static void own_stop(void)
{
    check(tally_set_stop(set, NULL) == 0, "tally_set_stop");
    own_read();
}

static void papi_start(void)
{
    check(PAPI_start(papi_set) == PAPI_OK, "PAPI_start");
}

static void papi_read(void)
{
    long long counts[2];
    check(PAPI_read(papi_set, counts) == PAPI_OK, "PAPI_read");
}

static void papi_stop(void)
{
    long long counts[2];
    check(PAPI_stop(papi_set, counts) == PAPI_OK, "PAPI_stop");
}

static struct contender {
    const char *name;
    void (*start)(void);
    void (*read)(void);
    void (*stop)(void); /* and get the counts */
    uint64_t read_ns[TURNS];
    uint64_t cycle_ns[TURNS];
    uint64_t later_read_ns[TURNS];
} contenders[] = {
    { .name = "bare", bare_start, bare_read, bare_stop },
    { .name = "tally", own_start, own_read, own_stop },
    { .name = "papi", papi_start, papi_read, papi_stop },
};

/* After this much time, tally checks that its descriptor is still its own before it reads. */
static uint64_t time_with_other_work(void (*read_counts)(void))
{
    uint64_t start = clock_now_ns();
    for (int i = 0; i < CALLS; i++) {
        getppid();
        getppid();
        if (read_counts)
            read_counts();
    }
    return clock_now_ns() - start;
}

static void take_turn(struct contender *contender, size_t turn)
{
    contender->start();
    uint64_t start = clock_now_ns();
    for (int i = 0; i < CALLS; i++)
        contender->read();
    contender->read_ns[turn] = clock_now_ns() - start;
    contender->later_read_ns[turn] =
        time_with_other_work(contender->read) - time_with_other_work(NULL);
    start = clock_now_ns();
    for (int i = 0; i < CALLS; i++) {
        contender->stop();
        contender->start();
    }
    contender->cycle_ns[turn] = clock_now_ns() - start;
    contender->stop();
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double median_call(uint64_t *turns)
{
    qsort(turns, TURNS, sizeof *turns, ascending);
    uint64_t median = turns[TURNS / 2];
    return (double)median / CALLS;
}

int main(void)
{
    open_all();
    for (size_t turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < COUNT_OF(contenders); i++)
            take_turn(&contenders[i], turn);
    for (size_t i = 0; i < COUNT_OF(contenders); i++)
        printf("%s %.1f %.1f %.1f\n", contenders[i].name, median_call(contenders[i].read_ns),
               median_call(contenders[i].cycle_ns), median_call(contenders[i].later_read_ns));
    return 0;
}
