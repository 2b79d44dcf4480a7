/* The scripted kernel's /proc and /sys. */
#include "support/scripted_kernel.h"

#include "backend/kernel/naming/pmu.h"
#include "base/system_files.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void script_file(const char *text, const char *path, ...)
{
    char own[PATH_MAX];
    size_t start = (size_t)snprintf(own, sizeof own, "%s", script.root);
    va_list args;
    va_start(args, path);
    vsnprintf(own + start, sizeof own - start, path, args);
    va_end(args);
    for (char *slash = own + start; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(own, 0755);
    }
    FILE *file = fopen(own, "w");
    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0)
        abort();
}

static void write_number(long number, const char *folder, const char *file)
{
    char text[24];
    snprintf(text, sizeof text, "%ld", number);
    script_file(text, "%s/%s", folder, file);
}

void script_privileges(int paranoid, bool privileged)
{
    script.paranoid = paranoid;
    script.privileged = privileged;
    write_number(paranoid, "/proc/sys/kernel", "perf_event_paranoid");
    script_file(privileged ? "CapEff:\t000001ffffffffff" : "CapEff:\t0", "/proc/self/status");
}

void script_watchdog(bool enabled)
{
    script.watchdog = enabled;
    write_number(enabled, "/proc/sys/kernel", "nmi_watchdog");
}

struct scripted_pmu *script_pmu(const char *name, uint32_t type, const char *mask_file,
                                const char *cpus)
{
    struct cpus parsed;
    if (script.pmu_count == SCRIPT_MOST_PMUS || cpus_parse(&parsed, cpus, NULL) < 0)
        abort();
    char folder[128];
    snprintf(folder, sizeof folder, PMU_FOLDER "/%s", name);
    write_number(type, folder, "type");
    if (mask_file)
        script_file(cpus, "%s/%s", folder, mask_file);
    bool is_core = mask_file ? strcmp(mask_file, "cpus") == 0 : strcmp(name, "cpu") == 0;
    script.pmus[script.pmu_count] =
        (struct scripted_pmu){ .type = type, .cpus = parsed.bits[0], .is_core = is_core };
    return &script.pmus[script.pmu_count++];
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    if (*script.root)
        nftw(script.root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void script_without_pmu(void)
{
    if (!*script.root)
        atexit(remove_root);
    remove_root();
    /* libpfm4 would recognise the host's processor, and bring in its tables. */
    setenv("LIBPFM_FORCE_PMU", "perf", 1);
    memset(&script, 0, sizeof script);
    snprintf(script.root, sizeof script.root, "/tmp/tally-script-XXXXXX");
    if (!mkdtemp(script.root))
        abort();
    script_privileges(2, true);
    script_file("0-3", "/sys/devices/system/cpu/online");
    script_file("1", PMU_FOLDER "/software/type");
    script_file("0 0 4294967295", "/proc/self/uid_map");
    script_file("model name\t: Scripted", "/proc/cpuinfo");
}

static struct scripted_pmu *add_core(const char *name, uint32_t type, const char *mask_file,
                                     const char *cpus)
{
    static const char *const formats[][2] = {
        { "event", "config:0-7" }, { "umask", "config:8-15" },  { "edge", "config:18" },
        { "inv", "config:23" },    { "cmask", "config:24-31" }, { "ldlat", "config1:0-15" },
        { "any", "config:21" },
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        script_file(formats[i][1], PMU_FOLDER "/%s/format/%s", name, formats[i][0]);
    struct scripted_pmu *pmu = script_pmu(name, type, mask_file, cpus);
    pmu->counters = 4;
    return pmu;
}

struct scripted_pmu *script_x86(void)
{
    script_without_pmu();
    return add_core("cpu", PERF_TYPE_RAW, NULL, "0-3");
}

void script_x86_model(const char *vendor, int family, int model)
{
    char text[128];
    snprintf(text, sizeof text, "vendor_id\t: %s\ncpu family\t: %d\nmodel\t: %d\nstepping\t: 1",
             vendor, family, model);
    script_file(text, "/proc/cpuinfo");
}

struct scripted_pmu *script_arm_core(const char *name, uint32_t type, const char *cpus)
{
    static const char *const events[][2] = {
        { "cpu_cycles", "event=0x11" },
        { "inst_retired", "event=0x08" },
        { "br_retired", "event=0x21" },
        { "br_mis_pred", "event=0x10" },
        { "l1d_cache_refill", "event=0x03" },
        { "op_retired", "event=0x3a" },
        { "op_spec", "event=0x3b" },
        { "stall_slot_backend", "event=0x3d" },
        { "stall_slot_frontend", "event=0x3e" },
        { "stall_slot", "event=0x3f" },
    };
    script_file("config:0-15", PMU_FOLDER "/%s/format/event", name);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        script_file(events[i][1], PMU_FOLDER "/%s/events/%s", name, events[i][0]);
    return script_pmu(name, type, "cpus", cpus);
}

void script_hybrid(void)
{
    script_without_pmu();
    add_core("cpu_core", PERF_TYPE_RAW, "cpus", "0-1");
    add_core("cpu_atom", 10, "cpus", "2-3");
}
