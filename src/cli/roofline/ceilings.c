/*
 * All threads run one kernel at a time, for a short trial. A ceiling is the best trial of any of
 * its kernels, since whatever else the machine does can only slow them.
 */
#include "cli/roofline/ceilings.h"

#include "backend/soft/settings.h"
#include "base/clock.h"
#include "base/cpus.h"
#include "base/processor.h"
#include "cli/roofline/kernels.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *const ceiling_names[CEILING_COUNT] = {
    "l1",        "l2",     "llc",       "memory",    "dp-scalar",
    "dp-vector", "dp-fma", "sp-scalar", "sp-vector", "sp-fma",
};

static struct cpus allowed_cpus(void)
{
    struct cpus cpus = { 0 };
    if (sched_getaffinity(0, sizeof cpus.bits, (cpu_set_t *)cpus.bits) < 0)
        cpus_add(&cpus, 0);
    return cpus;
}

unsigned ceilings_cpu_count(void)
{
    struct cpus cpus = allowed_cpus();
    return (unsigned)cpus_count(&cpus);
}

#if defined(__x86_64__) && !defined(__ILP32__)

enum {
    ROUNDS = 20,
    /* On a busy machine, the rounds end after this long. */
    MOST_SECONDS = 2,
    MEMORY_EVERY = 5, /* rounds, since its trials are long */
    PEAK_ITERATIONS = 200000,
    TRIAL_BYTES = 32 << 20,
    /* Keeps the arrays of a kernel from having the same offsets in their pages. */
    STAGGER = 1024,
    MOST_TRIALS = 2 * PEAK_FORMS + 2 * LEVEL_COUNT * SWEEP_FORMS,
};

static const struct {
    enum ceiling_kind kind;
    unsigned bits; /* 0 for one lane */
    unsigned flops_per_lane;
    const char *feature;
} peak_forms[PEAK_FORMS] = {
    { CEILING_DP_SCALAR, 0, 1, "sse2" },      { CEILING_DP_SCALAR, 0, 2, "fma" },
    { CEILING_DP_VECTOR, 128, 1, "sse2" },    { CEILING_DP_VECTOR, 256, 1, "avx" },
    { CEILING_DP_VECTOR, 512, 1, "avx512f" }, { CEILING_DP_FMA, 256, 2, "fma" },
    { CEILING_DP_FMA, 512, 2, "avx512f" },
};

/* Beyond L1, an array that is stored to is both fetched and written back, as the model counts. */
static const struct {
    unsigned arrays, accessed, moved;
} sweep_forms[SWEEP_FORMS] = { { 1, 1, 1 }, { 1, 2, 2 }, { 2, 2, 3 }, { 2, 3, 3 }, { 3, 3, 4 } };

struct trial {
    enum ceiling_kind kind;
    unsigned bits;
    double work; /* of each thread, in FLOPs or bytes */
    void (*peak)(size_t iterations);
    void (*sweep)(char *a, size_t distance, size_t size, size_t passes);
    size_t size;
    size_t passes;
};

struct measurement {
    struct trial trials[MOST_TRIALS];
    size_t trial_count;
    size_t memory_size; /* of each thread */
    unsigned threads;
    struct worker *workers;
    atomic_int start; /* 1 when all threads exist, and -1 if they cannot */
    atomic_uint arrivals;
    atomic_uint rounds;       /* the first thread lowers it, at least a round ahead */
    struct ceilings together; /* from the trials in which all threads ran all the time */
    struct ceilings apart;    /* from all, by each thread's CPU time */
};

struct worker {
    struct measurement *measurement;
    pthread_t thread;
    int cpu; /* -1 to leave that to the scheduler, which knows the CPUs that share a core */
    char *memory;
    unsigned barriers;
    uint64_t began, ended, cpu_ns;
};

static size_t bytes_of(struct soft_geometry cache)
{
    return (size_t)cache.sets * cache.ways << cache.line_bits;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
    return value < least ? least : value > most ? most : value;
}

/* For each thread, and well inside the level: some caches are shared, or evict at random. */
static void choose_sizes(size_t sizes[LEVEL_COUNT], unsigned threads)
{
    struct soft_geometry caches[CACHE_COUNT] = { 0 };
    soft_geometry_complete(caches);
    size_t l1 = bytes_of(caches[CACHE_L1D]), l2 = bytes_of(caches[CACHE_L2]);
    size_t last = bytes_of(caches[CACHE_LLC]);
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    sizes[CEILING_L1] = l1 / 2;
    sizes[CEILING_L2] = clamp(l2 / 4, 3 * l1, 8 * l1);
    sizes[CEILING_LLC] = clamp(last / 2 / threads, 2 * l2, 6 * l2);
    /* A large machine has a last level for every few cores. */
    sizes[CEILING_MEMORY] = clamp(8 * last / clamp(threads, 1, 16), 0, installed / 8 / threads);
    sizes[CEILING_MEMORY] = clamp(sizes[CEILING_MEMORY], 4 * sizes[CEILING_LLC], SIZE_MAX);
}

static void plan_trials(struct measurement *plan, const struct processor *processor)
{
    for (unsigned single = 0; single < 2; single++) {
        for (size_t i = 0; i < PEAK_FORMS; i++) {
            unsigned lane = single ? 32 : 64, bits = peak_forms[i].bits ? peak_forms[i].bits : lane;
            unsigned flops = PEAK_INSTRUCTIONS * peak_forms[i].flops_per_lane * bits / lane;
            if (processor_has(processor, peak_forms[i].feature))
                plan->trials[plan->trial_count++] =
                    (struct trial){ peak_forms[i].kind + single * PEAKS_PER_PRECISION, bits,
                                    (double)flops * PEAK_ITERATIONS,
                                    .peak = peak_kernels[single][i] };
        }
    }
    size_t sizes[LEVEL_COUNT];
    choose_sizes(sizes, plan->threads);
    plan->memory_size = sizes[CEILING_MEMORY] + (size_t)3 * STAGGER;
    /* Some processors slow down for 512 bits, so 256 are tried too. */
    unsigned narrowest = processor_has(processor, "avx");
    unsigned widest = narrowest + processor_has(processor, "avx512f");
    for (enum ceiling_kind level = 0; level < LEVEL_COUNT; level++) {
        for (size_t i = 0; i < SWEEP_FORMS; i++) {
            size_t size = sizes[level] / sweep_forms[i].arrays / SWEEP_STEP * SWEEP_STEP;
            size_t passes = clamp(((size_t)TRIAL_BYTES << !level) / sizes[level], 1, SIZE_MAX);
            size_t work = size * passes * (level ? sweep_forms[i].moved : sweep_forms[i].accessed);
            for (unsigned width = narrowest; width <= widest; width++)
                plan->trials[plan->trial_count++] = (struct trial){
                    level, 128U << width, (double)work, NULL, sweep_kernels[i][width], size, passes
                };
        }
    }
}

/* Sleeping instead would let the scheduler wake the threads on one CPU. */
static void wait_at_barrier(struct worker *worker)
{
    struct measurement *measurement = worker->measurement;
    unsigned all = ++worker->barriers * measurement->threads;
    measurement->arrivals++;
    for (uint64_t since = clock_now_ns(); measurement->arrivals < all;)
        if (clock_now_ns() - since > 1000000)
            sched_yield();
}

static void run_trial(struct worker *worker, const struct trial *trial)
{
    size_t distance = trial->size + STAGGER;
    if (trial->sweep && trial->kind != CEILING_MEMORY)
        trial->sweep(worker->memory, distance, trial->size, 3);
    wait_at_barrier(worker);
    uint64_t before = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    worker->began = clock_now_ns();
    if (trial->peak)
        trial->peak(PEAK_ITERATIONS);
    else if (trial->sweep)
        trial->sweep(worker->memory, distance, trial->size, trial->passes);
    worker->ended = clock_now_ns();
    worker->cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    wait_at_barrier(worker);
}

static void offer(struct ceilings *ceilings, const struct trial *trial, double value)
{
    if (value > ceilings->of[trial->kind].value)
        ceilings->of[trial->kind] = (struct ceiling){ value, trial->bits };
}

static void judge_trial(struct measurement *measurement, const struct trial *trial)
{
    uint64_t first = UINT64_MAX, last = 0, cpu_ns = 1;
    for (unsigned i = 0; i < measurement->threads; i++) {
        const struct worker *worker = &measurement->workers[i];
        first = worker->began < first ? worker->began : first;
        last = worker->ended > last ? worker->ended : last;
        cpu_ns += worker->cpu_ns;
    }
    double work = trial->work * measurement->threads;
    double mean_ns = (double)cpu_ns / measurement->threads;
    offer(&measurement->apart, trial, work / mean_ns);
    if (mean_ns > 0.7 * (double)(last - first))
        offer(&measurement->together, trial, work / mean_ns);
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct measurement *measurement = worker->measurement;
    while (!measurement->start)
        sched_yield();
    if (measurement->start < 0)
        return NULL;
    if (worker->cpu >= 0) {
        struct cpus own = { 0 };
        cpus_add(&own, worker->cpu);
        sched_setaffinity(0, sizeof own.bits, (cpu_set_t *)own.bits);
    }
    madvise(worker->memory, measurement->memory_size, MADV_HUGEPAGE);
    /* Its own thread touches it first, which puts it on that thread's node. */
    memset(worker->memory, 1, measurement->memory_size);
    uint64_t deadline = clock_now_ns() + MOST_SECONDS * UINT64_C(1000000000);
    for (unsigned round = 0; round < measurement->rounds; round++) {
        if (worker == measurement->workers && clock_now_ns() > deadline)
            measurement->rounds = round + 1;
        for (size_t i = 0; i < measurement->trial_count; i++) {
            const struct trial *trial = &measurement->trials[i];
            if (trial->kind == CEILING_MEMORY && round % MEMORY_EVERY)
                continue;
            run_trial(worker, trial);
            if (worker == measurement->workers)
                judge_trial(measurement, trial);
        }
    }
    return NULL;
}

/* Returns an errno. */
static int run_workers(struct measurement *measurement)
{
    struct cpus cpus = allowed_cpus();
    int error = 0, cpu = -1;
    unsigned started = 0;
    while (!error && started < measurement->threads) {
        struct worker *worker = &measurement->workers[started];
        cpu = measurement->threads == cpus_count(&cpus) ? cpus_next(&cpus, cpu) : -1;
        *worker = (struct worker){ measurement, .cpu = cpu };
        worker->memory = mmap(NULL, measurement->memory_size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (worker->memory == MAP_FAILED)
            error = ENOMEM;
        else if ((error = pthread_create(&worker->thread, NULL, work, worker)))
            munmap(worker->memory, measurement->memory_size);
        started += !error;
    }
    measurement->start = error ? -1 : 1;
    for (unsigned i = 0; i < started; i++) {
        pthread_join(measurement->workers[i].thread, NULL);
        munmap(measurement->workers[i].memory, measurement->memory_size);
    }
    return error;
}

int ceilings_measure(struct ceilings *ceilings, unsigned threads, struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    if (status < 0)
        return status;
    if (!processor_has(&processor, "sse2"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "cannot measure the ceilings: /proc/cpuinfo lists no vector instructions");
    struct measurement measurement = { .threads = threads,
                                       .rounds = ROUNDS,
                                       .workers = calloc(threads, sizeof(struct worker)) };
    plan_trials(&measurement, &processor);
    errno = measurement.workers ? run_workers(&measurement) : ENOMEM;
    status = errno ? fail_errno(why, "cannot measure the ceilings of %u threads", threads) : 0;
    free(measurement.workers);

    *ceilings = (struct ceilings){ .threads = threads };
    for (size_t i = 0; i < CEILING_COUNT; i++) {
        struct ceiling together = measurement.together.of[i], apart = measurement.apart.of[i];
        /* Threads that take turns each have all of what they would otherwise share. */
        bool is_shared = i == CEILING_LLC || i == CEILING_MEMORY;
        bool is_clean = together.value > (is_shared ? 0 : 0.9 * apart.value);
        ceilings->of[i] = is_clean ? together : apart;
        ceilings->is_disturbed |= !is_clean && apart.value > 0;
    }
    return status;
}

#else

int ceilings_measure(struct ceilings *ceilings, unsigned threads, struct tally_error *why)
{
    (void)ceilings;
    (void)threads;
    return fail(why, TALLY_E_UNSUPPORTED,
                "a roofline needs the soft PMU, which runs only on x86-64");
}

#endif
