/* The constants of formulas, with the meanings that perf gives them. */
#include "resolve/cores.h"

#include "backend/kernel/naming/pmu.h"
#include "base/clock.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "base/words.h"

#include <string.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define CONSTANT_NAMES                                                                             \
    "smt_on,core_wide,num_cpus,num_cpus_online,num_cores,num_dies,num_packages,slots,has_pmem,"    \
    "system_tsc_freq"

enum machine_constant {
    SMT_ON,
    CORE_WIDE,
    NUM_CPUS,
    NUM_CPUS_ONLINE,
    NUM_CORES,
    NUM_DIES,
    NUM_PACKAGES,
    SLOTS,
    HAS_PMEM,
    SYSTEM_TSC_FREQ,
};

/* These give their number, 0 if the machine does not tell, or an error. */

static int read_cpus(struct cpus *cpus, const char *file, struct tally_error *why)
{
    int found = cpus_read(cpus, words_of(CPU_FOLDER "/%s", file).text, why);
    return found < 0 ? found : (int)cpus_count(cpus);
}

/* How many different lists the CPUs have in that file of their topology. */
static int count_sets(const char *file, struct tally_error *why)
{
    struct cpus online, seen = { 0 }, set;
    int found = read_cpus(&online, "online", why), count = 0;
    for (int cpu = -1; found > 0 && (cpu = cpus_next(&online, cpu)) >= 0;) {
        if (cpus_has(&seen, cpu))
            continue;
        found = read_cpus(&set, words_of("cpu%d/topology/%s", cpu, file).text, why);
        for (int member = -1; found > 0 && (member = cpus_next(&set, member)) >= 0;)
            cpus_add(&seen, member);
        count++;
    }
    return found > 0 ? count : found;
}

static int read_number(const char *path, struct tally_error *why)
{
    char text[32];
    uint64_t number = 0;
    int found = sysfile_text(why, text, sizeof text, "%s", path);
    return found < 0 ? found : text_to_u64(text, &number) ? (int)(number & 0x7fffffff) : 0;
}

#if defined(__x86_64__) || defined(__i386__)
/* The time-stamp counter and the clock at one instant: of several tries, the least interrupted. */
static uint64_t read_tsc(uint64_t *time_ns)
{
    uint64_t shortest = UINT64_MAX, ticks = 0;
    for (int tries = 0; tries < 8; tries++) {
        uint64_t before = clock_now_ns(), now = __builtin_ia32_rdtsc(), after = clock_now_ns();
        if (after - before < shortest) {
            shortest = after - before;
            ticks = now;
            *time_ns = before + shortest / 2;
        }
    }
    return ticks;
}

static int measure_tsc(void)
{
    uint64_t start_ns = 0, end_ns = 0, start = read_tsc(&start_ns), end;
    do
        end = read_tsc(&end_ns);
    while (end_ns - start_ns < 250000);
    return (int)(1e6 * (double)(end - start) / (double)(end_ns - start_ns));
}
#else
static int measure_tsc(void)
{
    return 0;
}
#endif

/* In kHz. Intel's name for a processor may end in it. */
static int tsc_frequency(struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    const char *stated = strstr(processor.name, "@ ");
    double ghz = stated && strstr(stated, "GHz") ? text_to_double(stated + 2, NULL) : 0;
    return status < 0 ? status : ghz > 0 && ghz < 100 ? (int)(1e6 * ghz + 0.5) : measure_tsc();
}

static int read_constant(const struct cores *cores, enum machine_constant constant,
                         bool counts_whole_cores, struct tally_error *why)
{
    struct cpus cpus;
    int found;
    switch (constant) {
    case SMT_ON:
        return read_number(CPU_FOLDER "/smt/active", why);
    case CORE_WIDE:
        found = read_number(CPU_FOLDER "/smt/active", why);
        return found < 0 ? found : !found || counts_whole_cores;
    case NUM_CPUS:
        return read_cpus(&cpus, "present", why);
    case NUM_CPUS_ONLINE:
        return read_cpus(&cpus, "online", why);
    case NUM_CORES:
        return count_sets("thread_siblings_list", why);
    case NUM_DIES:
        found = count_sets("die_cpus_list", why);
        return found ? found : count_sets("core_siblings_list", why);
    case NUM_PACKAGES:
        return count_sets("core_siblings_list", why);
    case SLOTS:
        return read_number(words_of(PMU_FOLDER "/%s/caps/slots", cores->types[0].pmu).text, why);
    case HAS_PMEM:
        /* Only root can read the table, so its name has to do. */
        return sysdir_find(why, (char[SYSFILE_NAME_SIZE]){ 0 }, "NFIT",
                           "/sys/firmware/acpi/tables");
    default:
        return tsc_frequency(why);
    }
}

int cores_constant(struct cores *cores, const char *name, bool counts_whole_cores, double *value,
                   struct tally_error *why)
{
    int constant = list_find(CONSTANT_NAMES, name);
    if (constant < 0)
        return fail(why, TALLY_E_INVALID, "there is no constant #%.40s; there are " CONSTANT_NAMES,
                    name);
    int number = cores_read(cores, why);
    if (number == 0)
        number = cores->are_named ? 1
                                  : read_constant(cores, (enum machine_constant)constant,
                                                  counts_whole_cores, why);
    *value = constant == SYSTEM_TSC_FREQ ? 1e3 * number : number;
    if (number || constant == SMT_ON || constant == CORE_WIDE || constant == HAS_PMEM)
        return number < 0 ? number : 0;
    return fail(why, TALLY_E_UNSUPPORTED, "it needs #%s, which this machine does not tell", name);
}
