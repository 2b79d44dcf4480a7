#include "translator/machine/description.h"

#include "translator/virtual_machine.h"

#include <stddef.h>

#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)
#define CPUS "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"

// clang-format off
#define CACHE(index, level, type, LEVEL) \
    { CPUS "/cpu0/cache/index" #index "/coherency_line_size", "64\n" }, \
    { CPUS "/cpu0/cache/index" #index "/id", "0\n" }, \
    { CPUS "/cpu0/cache/index" #index "/level", #level "\n" }, \
    { CPUS "/cpu0/cache/index" #index "/number_of_sets", TEXT(VIRTUAL_##LEVEL##_SETS) "\n" }, \
    { CPUS "/cpu0/cache/index" #index "/physical_line_partition", "1\n" }, \
    { CPUS "/cpu0/cache/index" #index "/shared_cpu_list", "0\n" }, \
    { CPUS "/cpu0/cache/index" #index "/shared_cpu_map", "1\n" }, \
    { CPUS "/cpu0/cache/index" #index "/size", TEXT(VIRTUAL_##LEVEL##_KB) "K\n" }, \
    { CPUS "/cpu0/cache/index" #index "/type", type "\n" }, \
    { CPUS "/cpu0/cache/index" #index "/ways_of_associativity", TEXT(VIRTUAL_##LEVEL##_WAYS) "\n" }
#define SIBLINGS(name) \
    { CPUS "/cpu0/topology/" name, "1\n" }, { CPUS "/cpu0/topology/" name "_list", "0\n" }

const struct virtual_file virtual_files[] = {
    { "/proc/cpuinfo",
      "processor\t: 0\n"
      "vendor_id\t: GenuineIntel\n"
      "cpu family\t: 6\n"
      "model\t\t: 60\n"
      "model name\t: " VIRTUAL_PROCESSOR_NAME "\n"
      "stepping\t: 3\n"
      "cpu MHz\t\t: 1000.000\n"
      "cache size\t: " TEXT(VIRTUAL_L3_KB) " KB\n"
      "physical id\t: 0\n"
      "siblings\t: 1\n"
      "core id\t\t: 0\n"
      "cpu cores\t: 1\n"
      "apicid\t\t: 0\n"
      "fpu\t\t: yes\n"
      "cpuid level\t: 13\n"
      "flags\t\t: " VIRTUAL_PROCESSOR_FLAGS "\n"
      "bogomips\t: 2000.00\n"
      "clflush size\t: 64\n"
      "cache_alignment\t: 64\n"
      "address sizes\t: 46 bits physical, 48 bits virtual\n\n" },
    { "/proc/meminfo",
      "MemTotal:       " TEXT(VIRTUAL_MEMORY_KB) " kB\n"
      "MemFree:        " TEXT(VIRTUAL_MEMORY_KB) " kB\n"
      "MemAvailable:   " TEXT(VIRTUAL_MEMORY_KB) " kB\n"
      "Buffers:               0 kB\n"
      "Cached:                0 kB\n"
      "Active:                0 kB\n"
      "Inactive:              0 kB\n"
      "SwapTotal:             0 kB\n"
      "SwapFree:              0 kB\n"
      "Shmem:                 0 kB\n"
      "Hugepagesize:       2048 kB\n" },
    { "/proc/stat",
      "cpu  0 0 0 100000 0 0 0 0 0 0\ncpu0 0 0 0 100000 0 0 0 0 0 0\nintr 0\nctxt 0\n"
      "btime 1699999000\nprocesses 1\nprocs_running 1\nprocs_blocked 0\nsoftirq 0\n" },
    { "/proc/loadavg", "0.00 0.00 0.00 1/1 1\n" },
    { "/proc/uptime", "1000.00 1000.00\n" },
    { "/proc/version", "Linux version " VIRTUAL_KERNEL " #1\n" },
    { "/proc/filesystems", "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\n\text4\n" },
    { "/proc/sys/kernel/hostname", "localhost\n" },
    { "/proc/sys/kernel/osrelease", VIRTUAL_KERNEL "\n" },
    { "/proc/sys/kernel/random/boot_id", "7a117000-0000-4000-8000-000000000001\n" },
    { "/proc/sys/vm/overcommit_memory", "0\n" },
    CACHE(0, 1, "Data", L1),
    CACHE(1, 1, "Instruction", L1),
    CACHE(2, 2, "Unified", L2),
    CACHE(3, 3, "Unified", L3),
    SIBLINGS("core_cpus"),
    { CPUS "/cpu0/topology/core_id", "0\n" },
    SIBLINGS("core_siblings"),
    SIBLINGS("package_cpus"),
    { CPUS "/cpu0/topology/physical_package_id", "0\n" },
    SIBLINGS("thread_siblings"),
    { CPUS "/kernel_max", "63\n" },
    { CPUS "/offline", "\n" },
    { CPUS "/online", "0\n" },
    { CPUS "/possible", "0\n" },
    { CPUS "/present", "0\n" },
    { NODES "/node0/cpulist", "0\n" },
    { NODES "/node0/cpumap", "1\n" },
    { NODES "/node0/distance", "10\n" },
    { NODES "/node0/meminfo",
      "Node 0 MemTotal:       " TEXT(VIRTUAL_MEMORY_KB) " kB\n"
      "Node 0 MemFree:        " TEXT(VIRTUAL_MEMORY_KB) " kB\n" },
    { NODES "/online", "0\n" },
    { NODES "/possible", "0\n" },
    { NULL, NULL },
};

const char *const virtual_folders[] = {
    CPUS, NODES, "/sys/bus/cpu", "/sys/bus/node", "/sys/fs/cgroup", "/sys/kernel/mm",
    "/proc/cgroups", "/proc/self/cgroup", "/proc/self/cpuset", "/proc/sys/crypto", NULL,
};

const char *const neutral_files[] = {
    "/proc/self/auxv", "/proc/self/cmdline", "/proc/self/comm", "/proc/self/cwd",
    "/proc/self/environ", "/proc/self/exe", "/proc/self/fd", "/proc/self/mem", "/proc/self/root",
    "/proc/sys/kernel/ngroups_max", NULL,
};
// clang-format on
