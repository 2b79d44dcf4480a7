/*
 * usage: papi_calls EVENTS LIBRARY...
 * Times PAPI's calls in each library on that many software events, and a bare grouped read of the
 * same. Prints a line a round, in nanoseconds a call: the bare read, then for each library its
 * read, and its start plus stop.
 */
#include "base/array.h"
#include "base/clock.h"

#include <dlfcn.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ROUNDS = 401,
    CALLS = 200,
    MOST_LIBRARIES = 2
};

static const struct {
    const char *name;
    uint64_t config;
} events[] = {
    { "perf::PAGE-FAULTS", PERF_COUNT_SW_PAGE_FAULTS },
    { "perf::TASK-CLOCK", PERF_COUNT_SW_TASK_CLOCK },
    { "perf::MINOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MIN },
    { "perf::MAJOR-FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
};

struct library {
    int set;
    int (*start)(int);
    int (*read)(int, long long *);
    int (*stop)(int, long long *);
};

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "failed: %s\n", #condition);                                           \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

#define TIME(...)                                                                                  \
    do {                                                                                           \
        uint64_t began = clock_now_ns();                                                           \
        for (int call = 0; call < CALLS; call++)                                                   \
            REQUIRE(__VA_ARGS__);                                                                  \
        printf("%.1f ", (double)(clock_now_ns() - began) / CALLS);                                 \
    } while (0)

#define FUNCTION(file, name) (__extension__(__typeof__(name) *) dlsym(file, #name))

static struct library load(const char *path, size_t count)
{
    void *file = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(file);
    struct library library = { PAPI_NULL, FUNCTION(file, PAPI_start), FUNCTION(file, PAPI_read),
                               FUNCTION(file, PAPI_stop) };
    REQUIRE(FUNCTION(file, PAPI_library_init)(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    REQUIRE(FUNCTION(file, PAPI_create_eventset)(&library.set) == PAPI_OK);
    for (size_t i = 0; i < count; i++)
        REQUIRE(FUNCTION(file, PAPI_add_named_event)(library.set, events[i].name) == PAPI_OK);
    return library;
}

static int open_group(size_t count)
{
    int leader = -1;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr attr = { .size = sizeof attr, .type = PERF_TYPE_SOFTWARE };
        attr.config = events[i].config;
        attr.disabled = leader < 0;
        attr.exclude_kernel = 1;
        attr.read_format = PERF_FORMAT_GROUP;
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
        REQUIRE(fd >= 0);
        leader = leader < 0 ? fd : leader;
    }
    return leader;
}

static void time_library(const struct library *library)
{
    long long values[COUNT_OF(events)];
    REQUIRE(library->start(library->set) == PAPI_OK);
    TIME(library->read(library->set, values) == PAPI_OK);
    REQUIRE(library->stop(library->set, values) == PAPI_OK);
    TIME(library->start(library->set) == PAPI_OK && library->stop(library->set, values) == PAPI_OK);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 2 && argc - 2 <= MOST_LIBRARIES);
    size_t count = strtoul(argv[1], NULL, 10);
    REQUIRE(count >= 1 && count <= COUNT_OF(events));
    int group = open_group(count);
    struct library libraries[MOST_LIBRARIES];
    for (int i = 2; i < argc; i++)
        libraries[i - 2] = load(argv[i], count);

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t words[1 + COUNT_OF(events)];
        ioctl(group, PERF_EVENT_IOC_ENABLE, 0);
        TIME(read(group, words, sizeof words) > 0);
        ioctl(group, PERF_EVENT_IOC_DISABLE, 0);
        for (int i = 2; i < argc; i++)
            time_library(&libraries[i - 2]);
        putchar('\n');
    }
    return 0;
}
