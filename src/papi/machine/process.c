/* The process: where its files are loaded, how much memory it has, and its clocks. */
#include "papi/core/library.h"
#include "papi/machine/hardware.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/loader.h"
#include "base/system_files.h"
#include "base/text.h"

#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static PAPI_exe_info_t executable;
static ARRAY(PAPI_address_map_t) libraries;

static void widen(vptr_t *start, vptr_t *end, uintptr_t from, uintptr_t to)
{
    if (from == to)
        return;
    if (!*start)
        *start = (vptr_t)from;
    *end = (vptr_t)to;
}

/* The loader lists segments in the order of their addresses. */
static void map_object(const struct dl_phdr_info *object, PAPI_address_map_t *map)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t file_end = start + segment->p_filesz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            widen(&map->text_start, &map->text_end, start, file_end);
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            widen(&map->data_start, &map->data_end, start, file_end);
            widen(&map->bss_start, &map->bss_end, file_end, start + segment->p_memsz);
        }
    }
}

static int take_first(struct dl_phdr_info *object, size_t size, void *map)
{
    (void)size;
    map_object(object, map);
    return 1;
}

static void find_executable(void)
{
    if (readlink("/proc/self/exe", executable.fullname, sizeof executable.fullname - 1) < 0)
        executable.fullname[0] = '\0';
    PAPI_address_map_t *map = &executable.address_info;
    text_copy(map->name, sizeof map->name, basename(executable.fullname));
    loader_walk(take_first, map);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_executable);
    return library.level ? &executable : NULL;
}

static int take_library(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    PAPI_address_map_t map = { 0 };
    text_copy(map.name, sizeof map.name, object->dlpi_name);
    map_object(object, &map);
    /* The program itself and the vDSO come without a path. */
    return strchr(map.name, '/') && map.text_start && !array_push(&libraries, map);
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    static PAPI_shlib_info_t info;
    library_lock();
    libraries.count = 0;
    bool is_whole = library.level && loader_walk(take_library, NULL) == 0;
    info = (PAPI_shlib_info_t){ libraries.items, (int)libraries.count };
    library_unlock();
    return is_whole ? &info : NULL;
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *info)
{
    if (!info)
        return failed(PAPI_EINVAL);
    char status[8192];
    if (sysfile_text(NULL, status, sizeof status, "/proc/self/status") <= 0)
        return failed(PAPI_ESYS);
    *info = (PAPI_dmem_info_t){
        .peak = sysfile_field_number(status, "VmPeak"),
        .size = sysfile_field_number(status, "VmSize"),
        .resident = sysfile_field_number(status, "VmRSS"),
        .high_water_mark = sysfile_field_number(status, "VmHWM"),
        .shared =
            sysfile_field_number(status, "RssFile") + sysfile_field_number(status, "RssShmem"),
        .text = sysfile_field_number(status, "VmExe"),
        .library = sysfile_field_number(status, "VmLib"),
        .heap = sysfile_field_number(status, "VmData"),
        .locked = sysfile_field_number(status, "VmLck"),
        .stack = sysfile_field_number(status, "VmStk"),
        .pagesize = sysconf(_SC_PAGESIZE),
        .pte = sysfile_field_number(status, "VmPTE"),
    };
    return PAPI_OK;
}

/* At the processor's top frequency. */
static long long cycles_in(clockid_t clock)
{
    long long mhz = hardware()->cpu_max_mhz;
    long long ns = (long long)clock_read_ns(clock);
    return ns / 1000 * mhz + ns % 1000 * mhz / 1000;
}

long long PAPI_get_real_nsec(void)
{
    return (long long)clock_read_ns(CLOCK_REALTIME);
}

long long PAPI_get_real_usec(void)
{
    return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_real_cyc(void)
{
#if defined(__x86_64__) || defined(__i386__)
    return (long long)__builtin_ia32_rdtsc();
#else
    return cycles_in(CLOCK_MONOTONIC);
#endif
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec(void)
{
    return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles_in(CLOCK_THREAD_CPUTIME_ID);
}
