/* The components. Their figures come from trial opens, so they are found on first demand. */
#include "papi/events/events.h"

#include "base/text.h"
#include "base/words.h"
#include "papi/core/library.h"

#include <string.h>
#include <sys/utsname.h>

enum {
    MOST_HARDWARE_COUNTERS = 32,
    /* The lowest raw codes often belong to events that only some counters take. */
    FIRST_TRIAL_CODE = 0x80,
    /* The soft PMU has no limit, and programs size arrays and loops by the answer. */
    SOFT_COUNTERS = 16,
};

static PAPI_component_info_t component;
static PAPI_component_info_t devices = { .name = "sysdetect",
                                         .short_name = "sysdetect",
                                         .description = "tally: what processors the machine has",
                                         .CmpIdx = COMPONENT_DEVICES };
static int counter_count = -1;
static bool has_counted_events;

void component_forget(void)
{
    memset(&component, 0, sizeof component);
    counter_count = -1;
    has_counted_events = false;
}

/* How many events fit into a set that may not multiplex. Equal ones would share a counter. */
static int count_counters(void)
{
    struct tally_set *set;
    event_try("instructions", &set, NULL);
    enum tally_source source = derivation_of(set, 0).source;
    int count = source == TALLY_SOURCE_SOFT ? SOFT_COUNTERS : simulated_processor()->counters;
    if (source == TALLY_SOURCE_HARDWARE && tally_set_remove(set, "instructions", NULL) == 0)
        while (count < MOST_HARDWARE_COUNTERS &&
               tally_set_add(set, words_of("r%x", (unsigned)(FIRST_TRIAL_CODE + count)).text,
                             NULL) == 0)
            count++;
    tally_set_close(set);
    return count;
}

int PAPI_num_cmp_hwctrs(int index)
{
    if (!is_component(index))
        return failed(PAPI_ECMP);
    if (!library.level || index != COMPONENT_COUNTERS)
        return 0;
    library_lock();
    if (counter_count < 0)
        counter_count = count_counters();
    int count = counter_count;
    library_unlock();
    return count;
}

int PAPI_num_hwctrs(void)
{
    return PAPI_num_cmp_hwctrs(0);
}

static void note_pmu(const char *name)
{
    size_t at = 0;
    while (component.pmu_names[at] && strcmp(component.pmu_names[at], name) != 0)
        at++;
    if (at < PAPI_PMU_MAX - 1)
        component.pmu_names[at] = (char *)name;
}

static void count_events(void)
{
    component.num_cntrs = PAPI_num_hwctrs();
    for (int i = 0; i < PRESET_COUNT; i++)
        component.num_preset_events += event_is_available(PAPI_PRESET_MASK | i);
    int code = PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_event(&code, step) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        component.num_native_events++;
        const char *pmu = event_record(code)->listed->pmu;
        if (pmu)
            note_pmu(pmu);
    }
}

static void describe_component(void)
{
    component = (PAPI_component_info_t){
        .name = COMPONENT_NAME,
        .short_name = "perf",
        .description = "tally: the kernel's counters and the soft PMU",
        .num_mpx_cntrs = MOST_EVENTS_IN_SET,
        .available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL,
        .available_granularities = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU,
        .hardware_intr_sig = SIGURG,
        .hardware_intr = 1,
        .posix1b_timers = 1,
        .kernel_multiplex = 1,
        .fast_real_timer = 1,
        .attach = 1,
        /* tally needs no ptrace, but programs stop and resume their target only if this is set. */
        .attach_must_ptrace = 1,
        .cntr_umasks = 1,
        .cpu = 1,
        .inherit = 1,
    };
    text_copy(component.version, sizeof component.version, tally_version());
    struct utsname system;
    if (uname(&system) == 0)
        text_copy(component.kernel_version, sizeof component.kernel_version, system.release);
}

const PAPI_component_info_t *PAPI_get_component_info(int index)
{
    if (!is_component(index))
        return NULL;
    library_lock();
    if (!*component.name)
        describe_component();
    component.default_domain = library.domain;
    component.default_granularity = library.granularity;
    PAPI_component_info_t *info = index == COMPONENT_COUNTERS ? &component : &devices;
    if (library.is_disabled[index]) {
        info->disabled = 1;
        text_copy(info->disabled_reason, sizeof info->disabled_reason,
                  "the program has disabled it");
    } else if (library.level) {
#if TALLY_PAPI_RELEASE >= 70
        info->initialized = 1;
#endif
        if (index == COMPONENT_COUNTERS && !has_counted_events) {
            has_counted_events = true;
            count_events();
        }
    }
    library_unlock();
    return info;
}

int PAPI_num_components(void)
{
    return COMPONENT_COUNT;
}

int PAPI_get_component_index(const char *name)
{
    if (name && strcmp(name, devices.name) == 0)
        return COMPONENT_DEVICES;
    return name && strcmp(name, COMPONENT_NAME) == 0 ? COMPONENT_COUNTERS : failed(PAPI_ENOCMP);
}

int PAPI_disable_component(int index)
{
    if (library.level)
        return failed(PAPI_ENOINIT);
    if (!is_component(index))
        return failed(PAPI_ENOCMP);
    library.is_disabled[index] = true;
    return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
    return PAPI_disable_component(PAPI_get_component_index(name));
}
