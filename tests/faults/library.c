/* usage: library SCENE. The library's main paths; a failure is printed, and exits 2. */
#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/overflow.h>
#include <tally/plan.h>
#include <tally/sampling.h>

static struct tally_error why;

static struct tally_set_opts options(const char *events, enum tally_scope scope)
{
    return (struct tally_set_opts){ .size = sizeof(struct tally_set_opts),
                                    .events = events,
                                    .scope = scope,
                                    .backend = TALLY_BACKEND_KERNEL };
}

static int count(struct tally_set *set)
{
    struct tally_reading readings[16];
    int status = tally_set_start(set, &why);
    if (status >= 0)
        status = tally_set_stop(set, &why);
    if (status >= 0)
        status = tally_set_read(set, readings, COUNT_OF(readings), &why);
    for (int i = 0; i < status; i++)
        printf("%s %s\n", readings[i].name, tally_quality_name(readings[i].quality));
    return status;
}

/* A change that fails must leave a set that counts as it did. */
static int change(struct tally_set *set,
                  int (*call)(struct tally_set *, const char *, struct tally_error *),
                  const char *argument)
{
    size_t before = tally_set_event_count(set);
    int status = call(set, argument, &why);
    if (status < 0 && (tally_set_event_count(set) != before || count(set) != (int)before))
        abort();
    return status;
}

static int sets(void)
{
    struct tally_set_opts opts = options("{task-clock,page-faults}", TALLY_SCOPE_THREAD);
    struct tally_set *set;
    int status = tally_set_open(&set, &opts, &why);
    if (status >= 0)
        status = change(set, tally_set_add, "minor-faults,duration_time");
    if (status >= 0)
        status = change(set, tally_set_remove, "minor-faults");
    if (status >= 0)
        status = change(set, tally_set_configure, NULL);
    if (status >= 0)
        status = count(set);
    tally_set_close(set);
    return status;
}

static int threads(void)
{
    struct tally_set_opts opts = options("task-clock,page-faults", TALLY_SCOPE_PROCESS);
    opts.flags = TALLY_SET_PER_THREAD;
    struct tally_set *set;
    const struct tally_thread *list;
    int status = tally_set_open(&set, &opts, &why);
    if (status >= 0)
        status = count(set);
    if (status >= 0)
        status = tally_set_threads(set, &list, &why);
    tally_set_close(set);
    return status;
}

static int overflow(void)
{
    static uint16_t buckets[16];
    const struct tally_histogram_range range = { 0, buckets, COUNT_OF(buckets), 2 };
    const struct tally_histogram histogram = { sizeof histogram, &range, 1, NULL, 16 };
    struct tally_set_opts opts = options("page-faults,task-clock", TALLY_SCOPE_THREAD);
    struct tally_set *set;
    int status = tally_set_open(&set, &opts, &why);
    for (size_t event = 0; status >= 0 && event < 2; event++) {
        const struct tally_overflow_opts arming = {
            .size = sizeof arming,
            .period = 1000000,
            .histogram = &histogram,
            .flags = event ? TALLY_OVERFLOW_TIMER : TALLY_OVERFLOW_INTERRUPT,
        };
        status = tally_set_overflow(set, event, &arming, &why);
    }
    if (status >= 0)
        status = count(set);
    tally_set_close(set);
    return status;
}

static int sampling(void)
{
    struct tally_set_opts opts = options("page-faults", TALLY_SCOPE_THREAD);
    const struct tally_sampling_opts wanted = { .size = sizeof wanted, .period = 1000000 };
    struct tally_set *set;
    struct tally_samples *samples;
    int status = tally_set_open_sampling(&set, &samples, &opts, &wanted, &why);
    if (status < 0)
        return status;
    status = count(set);
    for (const struct tally_sample *sample; status > 0;)
        status = tally_samples_next(samples, &sample, &why);
    tally_samples_close(samples);
    tally_set_close(set);
    return status;
}

static int schedule(void)
{
    const struct tally_pmu_opts opts = { .size = sizeof opts, .model = "netburst_p" };
    struct tally_pmu *pmu;
    struct tally_schedule *running = NULL;
    int status = tally_pmu_open(&pmu, &opts, &why);
    if (status >= 0)
        status = tally_schedule_open(&running, pmu, &why);
    if (status >= 0)
        status = tally_schedule_start(running, "cycles", NULL, &why);
    int ticket = status;
    if (status >= 0)
        status = tally_schedule_start(running, "PAPI_LD_INS", NULL, &why);
    if (status >= 0)
        status = tally_schedule_stop(running, ticket, &why);
    if (status >= 0)
        printf("%zu events\n", tally_schedule_pass(running)->event_count);
    tally_schedule_close(running);
    tally_pmu_close(pmu);
    return status;
}

static int regions(void)
{
    tally_region_begin("outer");
    tally_region_begin("inner");
    tally_region_end("inner");
    tally_region_end("outer");
    return tally_region_report("regions.json", &why);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(void);
    } scenes[] = { { "sets", sets },         { "threads", threads },   { "overflow", overflow },
                   { "sampling", sampling }, { "schedule", schedule }, { "regions", regions } };
    for (size_t i = 0; argc > 1 && i < COUNT_OF(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) != 0)
            continue;
        if (scenes[i].play() >= 0)
            return 0;
        fprintf(stderr, "tally: %s\n", why.message);
        return 2;
    }
    return 1;
}
