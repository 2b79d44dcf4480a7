/* Prints what a run of right and wrong calls returns. PAPI and tally must print the same. */
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define SHOW(call) printf("%d: %s = %d\n", __LINE__, #call, (int)(call))

static int set = PAPI_NULL;
static int clock_event, faults;
static int number, list[4];
static long long values[4];
static char name[PAPI_MAX_STR_LEN];
static PAPI_event_info_t info;

static void on_overflow(int handle, void *address, long long vector, void *context)
{
    (void)handle, (void)address, (void)vector, (void)context;
}

static int state(void)
{
    int bits = 0;
    PAPI_state(set, &bits);
    return bits;
}

static void before_init(void)
{
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_event_name_to_code("PAPI_TOT_INS", &number));
    SHOW(PAPI_get_opt(PAPI_DEFDOM, NULL));
    SHOW(PAPI_get_hardware_info() != NULL);
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_set_domain(PAPI_DOM_USER));
    SHOW(PAPI_set_debug(9));
    SHOW(PAPI_library_init(PAPI_VERSION_NUMBER(6, 0, 0, 0)));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT));
    SHOW(PAPI_library_init(PAPI_VER_CURRENT));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_disable_component(0));
    SHOW(PAPI_disable_component_by_name("perf_event"));
}

static void events(void)
{
    SHOW(PAPI_event_name_to_code("perf::TASK-CLOCK", &clock_event));
    SHOW(PAPI_event_name_to_code("perf::PAGE-FAULTS", &faults));
    SHOW(PAPI_event_name_to_code("PAPI_L1_DCM", &number) + number);
    SHOW(PAPI_event_name_to_code("perf_event:::nothing", &number));
    SHOW(PAPI_event_name_to_code("cuda:::anything", &number));
    SHOW(PAPI_event_name_to_code(NULL, &number));
    SHOW(PAPI_event_code_to_name(PAPI_PRESET_MASK | 120, name));
    SHOW(PAPI_event_code_to_name(PAPI_NATIVE_MASK | 999999, name));
    SHOW(PAPI_event_code_to_name(PAPI_TOT_INS, NULL));
    SHOW(PAPI_event_code_to_name(7, name));
    SHOW(PAPI_get_event_info(0, &info));
    SHOW(PAPI_get_event_info(PAPI_TOT_INS, NULL));
    SHOW(PAPI_get_event_info(PAPI_PRESET_MASK | 120, &info));
    SHOW(PAPI_query_event(PAPI_CA_SNP));
    SHOW(PAPI_query_event(PAPI_PRESET_MASK | 200));
    SHOW(PAPI_query_event(faults));
    SHOW(PAPI_query_named_event("perf_event:::nothing"));
    SHOW(PAPI_get_event_component(faults));
    SHOW(PAPI_get_component_index("perf_event"));
    SHOW(PAPI_get_component_index("cuda"));
    SHOW(PAPI_get_component_info(99) != NULL);
    SHOW(PAPI_num_cmp_hwctrs(99));
    number = PAPI_REF_CYC;
    SHOW(PAPI_enum_event(&number, PAPI_ENUM_EVENTS));
    SHOW(PAPI_enum_cmp_event(&number, PAPI_ENUM_FIRST, 99));
    for (int code = PAPI_L1_DCM; code != PAPI_END; code++) {
        PAPI_get_event_info(code, &info);
        printf("%s %x %x\n", info.symbol, info.event_code, info.event_type);
    }
}

static void without_component(void)
{
    SHOW(PAPI_create_eventset(NULL));
    SHOW(PAPI_create_eventset(&set) + set);
    SHOW(PAPI_create_eventset(&set));
    SHOW(state());
    SHOW(PAPI_start(set));
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_read(set, values));
    SHOW(PAPI_accum(set, values));
    SHOW(PAPI_reset(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_attach(set, (unsigned long)getpid()));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_overflow(set, faults, 10, 0, on_overflow));
    SHOW(PAPI_num_events(set));
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_assign_eventset_component(set, 99));
    SHOW(PAPI_assign_eventset_component(set, 0));
    SHOW(PAPI_assign_eventset_component(set, 0));
    SHOW(PAPI_get_eventset_component(set));
}

static void no_such_set(int handle)
{
    SHOW(PAPI_add_event(handle, faults));
    SHOW(PAPI_remove_event(handle, faults));
    SHOW(PAPI_start(handle));
    SHOW(PAPI_read(handle, values));
    SHOW(PAPI_stop(handle, values));
    SHOW(PAPI_state(handle, &number));
    SHOW(PAPI_num_events(handle));
    SHOW(PAPI_get_multiplex(handle));
    SHOW(PAPI_cleanup_eventset(handle));
    SHOW(PAPI_destroy_eventset(&handle));
}

static void members(void)
{
    SHOW(PAPI_add_event(set, PAPI_CA_SNP));
    SHOW(PAPI_add_event(set, 7));
    SHOW(PAPI_add_event(set, PAPI_PRESET_MASK | 200));
    SHOW(PAPI_add_events(set, (int[]){ clock_event, PAPI_CA_SNP }, 2));
    SHOW(PAPI_add_events(set, list, 0));
    SHOW(PAPI_add_event(set, clock_event));
    SHOW(PAPI_remove_event(set, faults));
    SHOW(PAPI_remove_named_event(set, "perf_event:::nothing"));
    SHOW(PAPI_add_event(set, faults));
    number = 1;
    SHOW(PAPI_list_events(set, list, &number));
    SHOW(number);
    SHOW(list[0] == clock_event && !list[1]);
    SHOW(PAPI_destroy_eventset(&set));
}

static void running(void)
{
    int other = PAPI_NULL;
    PAPI_create_eventset(&other);
    PAPI_add_event(other, faults);
    SHOW(PAPI_read(set, values) + values[0]);
    SHOW(PAPI_stop(set, values));
    SHOW(PAPI_start(set));
    SHOW(state());
    SHOW(PAPI_start(set));
    SHOW(PAPI_start(other));
    SHOW(PAPI_add_event(set, faults));
    SHOW(PAPI_remove_event(set, faults));
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_overflow(set, faults, 10, 0, on_overflow));
    SHOW(PAPI_read(set, NULL));
    SHOW(PAPI_accum(set, NULL));
    SHOW(PAPI_stop(set, NULL));
    SHOW(PAPI_reset(set));
    SHOW(PAPI_read(set, values) + values[0]);
    SHOW(PAPI_start(other));
    SHOW(PAPI_stop(other, values));
}

static void sampling(void)
{
    static unsigned short buckets[64];
    SHOW(PAPI_overflow(set, PAPI_CA_SNP, 10, 0, on_overflow));
    SHOW(PAPI_overflow(set, faults, -1, 0, on_overflow));
    SHOW(PAPI_overflow(set, faults, 10, 0, NULL));
    SHOW(PAPI_overflow(set, faults, 0, 0, on_overflow));
    SHOW(PAPI_overflow(set, faults, 10, 0, on_overflow));
    SHOW(state());
    number = 4;
    SHOW(PAPI_get_overflow_event_index(set, 0, list, &number));
    SHOW(PAPI_get_overflow_event_index(set, 2, list, &number));
    SHOW(number * 10 + list[0]);
    SHOW(PAPI_overflow(set, faults, 0, 0, NULL));
    SHOW(state());
    SHOW(PAPI_profil(buckets, sizeof buckets, name, 65536, set, PAPI_CA_SNP, 10, 0));
    SHOW(PAPI_profil(buckets, sizeof buckets, name, 65536, set, faults, -1, 0));
    SHOW(PAPI_profil(buckets, sizeof buckets, name, 65536, set, faults, 10, 0x4000));
    SHOW(PAPI_profil(buckets, sizeof buckets, name, 65536, set, faults, 10, 0));
    SHOW(state());
    SHOW(PAPI_profil(buckets, sizeof buckets, name, 65536, set, faults, 0, 0));
    SHOW(state());
}

static void options(void)
{
    PAPI_option_t option = { .domain.eventset = set };
    SHOW(PAPI_get_opt(PAPI_DOMAIN, &option) + option.domain.domain);
    SHOW(PAPI_get_opt(PAPI_GRANUL, &option) + option.granularity.granularity);
    SHOW(PAPI_get_opt(PAPI_DEFDOM, NULL));
    SHOW(PAPI_get_opt(PAPI_DEFGRN, NULL));
    SHOW(PAPI_get_opt(PAPI_LIB_VERSION, NULL));
    SHOW(PAPI_get_opt(PAPI_MAX_MPX_CTRS, NULL));
    SHOW(PAPI_get_opt(PAPI_HWINFO, NULL));
    SHOW(PAPI_get_opt(99, &option));
    SHOW(PAPI_set_opt(99, &option));
    SHOW(PAPI_set_opt(PAPI_DOMAIN, NULL));
    SHOW(PAPI_set_domain(0));
    SHOW(PAPI_set_domain(64));
    SHOW(PAPI_set_granularity(64));
    SHOW(PAPI_set_cmp_domain(PAPI_DOM_USER, 99));
    SHOW(PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, NULL, 99));
    SHOW(PAPI_detach(set));
    SHOW(PAPI_attach(set, (unsigned long)getpid()));
    SHOW(state());
    SHOW(PAPI_attach(set, (unsigned long)getpid()));
    SHOW(PAPI_overflow(set, faults, 10, 0, on_overflow));
    SHOW(PAPI_detach(set));
    SHOW(PAPI_multiplex_init());
    SHOW(PAPI_get_multiplex(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_set_multiplex(set));
    SHOW(PAPI_get_multiplex(set));
    SHOW(state());
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_get_eventset_component(set));
    SHOW(PAPI_destroy_eventset(&set) + set);
}

static void the_rest(void)
{
    void *pointer;
    float real;
    SHOW(PAPI_thread_id());
    SHOW(PAPI_thread_init(pthread_self));
    SHOW(PAPI_is_initialized());
    SHOW(PAPI_list_threads(NULL, &number) + number);
    SHOW(PAPI_list_threads(NULL, NULL));
    SHOW(PAPI_get_thr_specific(9, &pointer));
    SHOW(PAPI_unlock(-1));
    SHOW(PAPI_get_dmem_info(NULL));
    SHOW(PAPI_flops_rate(PAPI_TOT_INS, &real, &real, values, &real));
    SHOW(PAPI_flips_rate(PAPI_FP_INS, NULL, &real, values, &real));
    SHOW(PAPI_rate_stop());
    SHOW(PAPI_hl_stop());
    PAPI_shutdown();
    SHOW(PAPI_is_initialized());
}

int main(void)
{
    before_init();
    events();
    without_component();
    no_such_set(PAPI_NULL);
    no_such_set(40);
    members();
    running();
    sampling();
    options();
    the_rest();
    return 0;
}
