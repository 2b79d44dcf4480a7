/* Counts known loops on a real PMU. Each line is a name and numbers that no library should change,
 * but for the one that starts with "own": the instructions that the library itself adds. */
#include "pmu/spin.h"

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TURNS = 1000000
};

static int overflows;

static void require(int status)
{
    if (status < 0) {
        printf("failed: %s\n", PAPI_strerror(status));
        exit(1);
    }
}

static void count(int set, uint64_t turns, long long *values)
{
    require(PAPI_start(set));
    spin(turns);
    require(PAPI_stop(set, values));
}

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)context;
    overflows += vector != 0;
}

static void plain(int set)
{
    long long short_run[2], long_run[2];
    count(set, 1, short_run);
    count(set, TURNS, short_run);
    count(set, 3 * (uint64_t)TURNS, long_run);
    printf("instructions %lld\n", long_run[0] - short_run[0]);
    printf("cycles %lld\n", long_run[1] - short_run[1]);
    printf("own %lld\n", short_run[0] - 2LL * TURNS);

    long long reads[3][2];
    require(PAPI_start(set));
    require(PAPI_read(set, reads[0]));
    for (uint64_t i = 0; i < 3; i++) {
        spin(i * TURNS + 1);
        require(PAPI_read(set, reads[i]));
    }
    require(PAPI_stop(set, NULL));
    printf("reads %lld\n", (reads[2][0] - 2 * reads[1][0] + reads[0][0]) / 100);
}

static void interrupted(int set)
{
    long long values[2];
    require(PAPI_overflow(set, PAPI_TOT_CYC, TURNS, 0, on_overflow));
    count(set, 10 * TURNS + TURNS / 8, values);
    require(PAPI_overflow(set, PAPI_TOT_CYC, 0, 0, NULL));
    printf("overflows %d\n", overflows);
}

static void inherited(int set)
{
    long long values[2];
    require(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){ .inherit = { set, PAPI_INHERIT_ALL } }));
    require(PAPI_start(set));
    if (fork() == 0) {
        spin(10 * (uint64_t)TURNS);
        _exit(0);
    }
    wait(NULL);
    require(PAPI_stop(set, values));
    printf("inherited %lld\n", values[0] / TURNS);
}

int main(void)
{
    int set = PAPI_NULL;
    require(PAPI_library_init(PAPI_VER_CURRENT));
    require(PAPI_create_eventset(&set));
    require(PAPI_add_events(set, (int[]){ PAPI_TOT_INS, PAPI_TOT_CYC }, 2));
    printf("counters %d\n", PAPI_num_hwctrs());
    plain(set);
    interrupted(set);
    inherited(set);
    return 0;
}
