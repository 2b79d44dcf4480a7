/* The device calls: the same facts as PAPI_get_hardware_info, one at a time, and no GPUs. */
#include "papi/machine/hardware.h"

#include "base/system_files.h"
#include "papi/core/library.h"

#include <stdlib.h>
#include <string.h>

/* A handle points to one of these. */
static const char *const kinds[PAPI_DEV_TYPE_ID__MAX_NUM] = { "CPU", "NVIDIA", "AMD/ATI" };

void *device_kind(int id)
{
    return id >= 0 && id < PAPI_DEV_TYPE_ID__MAX_NUM ? (void *)&kinds[id] : NULL;
}

static int kind_of(const void *handle)
{
    for (int id = 0; id < PAPI_DEV_TYPE_ID__MAX_NUM; id++)
        if (handle == &kinds[id])
            return id;
    return -1;
}

int PAPI_enum_dev_type(int wanted, void **kind)
{
    static _Thread_local int next;
    if (!kind)
        return failed(PAPI_EINVAL);
    if (wanted == PAPI_DEV_TYPE_ENUM__FIRST) {
        next = 0;
        *kind = device_kind(0);
        return PAPI_OK;
    }
    while (next < PAPI_DEV_TYPE_ID__MAX_NUM && !(wanted >> next & 1))
        next++;
    *kind = device_kind(next);
    next = *kind ? next + 1 : 0;
    return *kind ? PAPI_OK : failed(PAPI_EINVAL);
}

int PAPI_get_dev_type_attr(void *kind, PAPI_dev_type_attr_e attribute, void *value)
{
    int id = kind_of(kind);
    if (id < 0 || !value)
        return failed(PAPI_EINVAL);
    bool is_cpu = id == PAPI_DEV_TYPE_ID__CPU;
    switch (attribute) {
    case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        *(int *)value = id;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        *(int *)value = is_cpu ? hardware()->vendor : PAPI_VENDOR_UNKNOWN;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        *(int *)value = is_cpu;
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        *(const char **)value = is_cpu ? hardware()->vendor_string : kinds[id];
        return PAPI_OK;
    case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        *(const char **)value = is_cpu ? "present" : "tally does not look for GPUs";
        return PAPI_OK;
    default:
        return failed(PAPI_ENOSUPP);
    }
}

/* The attributes go through four caches for each of four fields. */
static int cache_attribute(int attribute)
{
    static const struct {
        int level, type;
    } wanted[] = { { 0, PAPI_MH_TYPE_INST },
                   { 0, PAPI_MH_TYPE_DATA },
                   { 1, PAPI_MH_TYPE_DATA },
                   { 2, PAPI_MH_TYPE_DATA } };
    int place = attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE;
    const PAPI_mh_level_t *level = &hardware()->mem_hierarchy.level[wanted[place % 4].level];
    for (const PAPI_mh_cache_info_t *cache = level->cache;
         cache < level->cache + PAPI_MH_MAX_LEVELS; cache++) {
        int fields[] = { cache->size, cache->line_size, cache->num_lines, cache->associativity };
        if (cache->type & wanted[place % 4].type)
            return fields[place / 4];
    }
    return 0;
}

static int node_megabytes(int node)
{
    char text[256];
    sysfile_text(NULL, text, sizeof text, "/sys/devices/system/node/node%d/meminfo", node);
    const char *total = strstr(text, "MemTotal:");
    return total ? (int)(strtoll(strchr(total, ':') + 1, NULL, 10) / 1024) : 0;
}

static int node_of(int cpu)
{
    for (int node = 0; cpu >= 0 && cpu < CPUS_MOST && node < hardware()->nnodes; node++) {
        struct cpus cpus;
        node_cpus(node, &cpus);
        if (cpus_has(&cpus, cpu))
            return node;
    }
    return PAPI_EINVAL;
}

static int cpu_attribute(int attribute, int id)
{
    const PAPI_hw_info_t *machine = hardware();
    struct cpus cpus;
    switch (attribute) {
    case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
        return machine->sockets;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
        return machine->nnodes;
    case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
        return machine->cores;
    case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
        return machine->totalcpus;
    case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
        return machine->cpuid_family;
    case PAPI_DEV_ATTR__CPU_UINT_MODEL:
        return machine->cpuid_model;
    case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
        return machine->cpuid_stepping;
    case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
        return node_megabytes(id);
    case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
        return node_of(id);
    case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
        node_cpus(id, &cpus);
        return (int)cpus_count(&cpus);
    default:
        return cache_attribute(attribute);
    }
}

int PAPI_get_dev_attr(void *kind, int id, PAPI_dev_attr_e attribute, void *value)
{
    if (kind_of(kind) < 0 || !value)
        return failed(PAPI_EINVAL);
    if (kind_of(kind) != PAPI_DEV_TYPE_ID__CPU ||
        (unsigned)attribute > PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA)
        return failed(PAPI_ENOSUPP);
    if (attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME) {
        *(const char **)value = hardware()->model_string;
        return PAPI_OK;
    }
    int number = cpu_attribute((int)attribute, id);
    if (number < 0)
        return failed(number);
    *(int *)value = number;
    return PAPI_OK;
}
