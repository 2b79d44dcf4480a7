#include "papi/machine/hardware.h"

#include "base/array.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "papi/core/library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#define FIRST_CPU "/sys/devices/system/cpu/cpu0"

static const struct {
    const char *id; /* /proc/cpuinfo's vendor_id or CPU implementer */
    int vendor;
    const char *name;
} vendors[] = {
    { "GenuineIntel", PAPI_VENDOR_INTEL, "GenuineIntel" },
    { "AuthenticAMD", PAPI_VENDOR_AMD, "AuthenticAMD" },
    { "0x41", PAPI_VENDOR_ARM_ARM, "ARM_ARM" },
    { "0x42", PAPI_VENDOR_ARM_BROADCOM, "ARM_BROADCOM" },
    { "0x43", PAPI_VENDOR_ARM_CAVIUM, "ARM_CAVIUM" },
    { "0x46", PAPI_VENDOR_ARM_FUJITSU, "ARM_FUJITSU" },
    { "0x48", PAPI_VENDOR_ARM_HISILICON, "ARM_HISILICON" },
    { "0x50", PAPI_VENDOR_ARM_APM, "ARM_APM" },
    { "0x51", PAPI_VENDOR_ARM_QUALCOMM, "ARM_QUALCOMM" },
};

static PAPI_hw_info_t machine;

static int frequency_mhz(const char *which, int otherwise)
{
    long long khz;
    return sysfile_number(NULL, &khz, FIRST_CPU "/cpufreq/cpuinfo_%s_freq", which) > 0
               ? (int)(khz / 1000)
               : otherwise;
}

static void find_processor(void)
{
    struct processor processor;
    processor_read(&processor, NULL);
    const struct simulated_processor *simulated = simulated_processor();
    if (*simulated->name) {
        text_copy(processor.vendor, sizeof processor.vendor, simulated->vendor);
        text_copy(processor.name, sizeof processor.name, simulated->name);
        processor.family = simulated->family;
        processor.model = simulated->model;
        processor.stepping = simulated->stepping;
    }
    text_copy(machine.vendor_string, sizeof machine.vendor_string, processor.vendor);
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (strcmp(machine.vendor_string, vendors[i].id) == 0) {
            machine.vendor = vendors[i].vendor;
            text_copy(machine.vendor_string, sizeof machine.vendor_string, vendors[i].name);
        }
    }
    text_copy(machine.model_string, sizeof machine.model_string, processor.name);
    if (!*processor.name)
        snprintf(machine.model_string, sizeof machine.model_string, "%#x",
                 (unsigned)processor.model);
    machine.cpuid_family = processor.family;
    machine.model = machine.cpuid_model = processor.model;
    machine.cpuid_stepping = processor.stepping;
    machine.revision = (float)processor.stepping;
    machine.clock_mhz = machine.cpu_max_mhz = frequency_mhz("max", processor.mhz);
    machine.cpu_min_mhz = frequency_mhz("min", processor.mhz);
    machine.mhz = (float)machine.cpu_max_mhz;
}

/* At least 1, so that it can divide. */
static int count_listed(const char *path)
{
    struct cpus cpus;
    cpus_read(&cpus, path, NULL);
    size_t count = cpus_count(&cpus);
    return count ? (int)count : 1;
}

void node_cpus(int node, struct cpus *cpus)
{
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/node/node%d/cpulist", node);
    if (cpus_read(cpus, path, NULL) == 0 && node == 0)
        cpus_read(cpus, "/sys/devices/system/cpu/online", NULL);
}

static void find_topology(void)
{
    int per_socket = count_listed(FIRST_CPU "/topology/core_siblings_list");
    machine.totalcpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    machine.threads = count_listed(FIRST_CPU "/topology/thread_siblings_list");
    machine.cores = (per_socket + machine.threads - 1) / machine.threads;
    machine.sockets = (machine.totalcpus + per_socket - 1) / per_socket;
    machine.nnodes = count_listed("/sys/devices/system/node/has_cpu");
    machine.ncpu = (machine.totalcpus + machine.nnodes - 1) / machine.nnodes;
}

static int cache_number(int index, const char *name)
{
    char text[32];
    sysfile_text(NULL, text, sizeof text, FIRST_CPU "/cache/index%d/%s", index, name);
    char *suffix;
    long long number = strtoll(text, &suffix, 10) * (*suffix == 'K' ? 1024 : 1);
    return number > INT_MAX ? INT_MAX : (int)number;
}

static void add_cache(int index, int level)
{
    char type[32];
    sysfile_text(NULL, type, sizeof type, FIRST_CPU "/cache/index%d/type", index);
    PAPI_mh_cache_info_t cache = {
        .type = text_equal(type, "Data")          ? PAPI_MH_TYPE_DATA
                : text_equal(type, "Instruction") ? PAPI_MH_TYPE_INST
                                                  : PAPI_MH_TYPE_UNIFIED,
        .size = cache_number(index, "size"),
        .line_size = cache_number(index, "coherency_line_size"),
        .associativity = cache_number(index, "ways_of_associativity"),
    };
    cache.num_lines = cache.line_size ? cache.size / cache.line_size : 0;

    PAPI_mh_cache_info_t *caches = machine.mem_hierarchy.level[level - 1].cache;
    size_t at = 0;
    while (at < PAPI_MH_MAX_LEVELS - 1 && caches[at].type)
        at++;
    caches[at] = cache;
    if (level > machine.mem_hierarchy.levels)
        machine.mem_hierarchy.levels = level;
}

static void find_hypervisor(void)
{
#if defined(__x86_64__) || defined(__i386__)
    unsigned leaves, name[3], unused;
    __cpuid(1, leaves, name[0], name[1], unused);
    machine.virtualized = name[1] >> 31 != 0;
    __cpuid(0x40000000, leaves, name[0], name[1], name[2]);
    if (machine.virtualized)
        memcpy(machine.virtual_vendor_string, name, sizeof name);
#endif
}

static void find_all(void)
{
    find_processor();
    find_topology();
    find_hypervisor();
    for (int index = 0, level; (level = cache_number(index, "level")) > 0; index++)
        if (level <= PAPI_MAX_MEM_HIERARCHY_LEVELS)
            add_cache(index, level);
}

const PAPI_hw_info_t *hardware(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_all);
    return &machine;
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    return library.level ? hardware() : NULL;
}
