/* PAPI_set_opt, PAPI_get_opt and their shorthands. */
#include "papi/sets/eventset.h"

#include <sys/time.h>

/* A set without events would take anything, so an event that every kernel has stands in. */
static int check_permitted(const struct set_options *options)
{
    struct set_options plain = *options;
    plain.code = plain.data = (struct watched_range){ 0 };
    struct tally_set *trial;
    struct tally_error why;
    const char *name = plain.domain & PAPI_DOM_KERNEL ? "page-faults:k" : "page-faults";
    int status = options_open(&plain, name, &trial, &why);
    tally_set_close(trial);
    bool is_forbidden = status == TALLY_E_PERMISSION &&
                        (plain.domain & PAPI_DOM_KERNEL || plain.granularity != PAPI_GRN_THR ||
                         plain.attached || plain.cpu >= 0);
    return is_forbidden || status == TALLY_E_INVALID || status == TALLY_E_NOT_FOUND ? refused(&why)
                                                                                    : PAPI_OK;
}

static int check_domain_and_granularity(const struct set_options *options)
{
    int granularity = options->granularity;
    if (options->domain < PAPI_DOM_MIN || options->domain > PAPI_DOM_MAX ||
        granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX || granularity & (granularity - 1))
        return failed(PAPI_EINVAL);
    if (!(options->domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
        return failed(PAPI_ENOSUPP);
    return granularity == PAPI_GRN_PROCG ? failed(PAPI_ECMP) : check_permitted(options);
}

static int set_default(int domain, int granularity, int component)
{
    if (!library.level)
        return failed(PAPI_ENOINIT);
    if (component != 0)
        return failed(PAPI_ENOCMP);
    struct set_options wanted = { .domain = domain, .granularity = granularity, .cpu = -1 };
    int status = check_domain_and_granularity(&wanted);
    if (status == PAPI_OK) {
        library.domain = domain;
        library.granularity = granularity;
    }
    return status;
}

static bool is_of_eventset(int which)
{
    return which == PAPI_DOMAIN || which == PAPI_GRANUL || which == PAPI_INHERIT ||
           which == PAPI_MULTIPLEX || which == PAPI_ATTACH || which == PAPI_DETACH ||
           which == PAPI_CPU_ATTACH || which == PAPI_DATA_ADDRESS || which == PAPI_INSTR_ADDRESS;
}

/* Every option of a set starts with its handle, but for these two. */
static int handle_in(int which, const PAPI_option_t *option)
{
    return which == PAPI_DOMAIN || which == PAPI_GRANUL ? option->domain.eventset
                                                        : option->attach.eventset;
}

static int take_range(struct watched_range *range, const PAPI_addr_range_option_t *option)
{
    *range = (struct watched_range){ (uintptr_t)option->start, (uintptr_t)option->end };
    return range->start < range->end || (!range->start && !range->end) ? PAPI_OK
                                                                       : failed(PAPI_EINVAL);
}

static int take_option(struct set_options *options, int which, const PAPI_option_t *option)
{
    bool is_valid = true;
    switch (which) {
    case PAPI_DOMAIN:
        options->domain = option->domain.domain;
        break;
    case PAPI_GRANUL:
        options->granularity = option->granularity.granularity;
        break;
    case PAPI_INHERIT:
        options->inherits = option->inherit.inherit != PAPI_INHERIT_NONE;
        break;
    case PAPI_MULTIPLEX:
        is_valid = !options->multiplexes && option->multiplex.ns >= 0;
        options->multiplexes = true;
        break;
    case PAPI_ATTACH:
        is_valid = !options->attached && options->cpu < 0 && option->attach.tid - 1 < INT_MAX;
        options->attached = (pid_t)option->attach.tid;
        break;
    case PAPI_DETACH:
        is_valid = options->attached;
        options->attached = 0;
        break;
    case PAPI_CPU_ATTACH:
        is_valid = !options->attached && option->cpu.cpu_num <= INT_MAX;
        options->cpu = (int)option->cpu.cpu_num;
        break;
    default:
        return take_range(which == PAPI_DATA_ADDRESS ? &options->data : &options->code,
                          &option->addr);
    }
    return is_valid ? PAPI_OK : failed(PAPI_EINVAL);
}

static void give_offsets(const struct eventset *set, int which, PAPI_addr_range_option_t *range)
{
    /* A range is often set before any event, so one that every Itanium can limit stands in. */
    struct tally_set *trial = NULL;
    if (!set->members.count)
        options_open(&set->options, "PAPI_LD_INS", &trial, NULL);
    const struct tally_derivation how = derivation_of(trial ? trial : set->counters, 0);
    tally_set_close(trial);
    struct tally_slack slack = which == PAPI_DATA_ADDRESS ? how.drange_slack : how.irange_slack;
    range->start_off = slack.before < INT_MAX ? (int)slack.before : INT_MAX;
    range->end_off = slack.after < INT_MAX ? (int)slack.after : INT_MAX;
}

static int set_for_eventset(int which, PAPI_option_t *option)
{
    struct eventset *set;
    int status = eventset_find_stopped(handle_in(which, option), &set);
    if (status < 0)
        return status;
    if (!set->has_component)
        return failed(PAPI_ENOCMP);
    struct set_options before = set->options;
    status = take_option(&set->options, which, option);
    if (status == PAPI_OK)
        status = check_domain_and_granularity(&set->options);
    if (status == PAPI_OK)
        status = eventset_apply(set);
    if (status < 0)
        set->options = before;
    else if (which == PAPI_DATA_ADDRESS || which == PAPI_INSTR_ADDRESS)
        give_offsets(set, which, &option->addr);
    return status;
}

static int set_interval(int *interval, int ns)
{
    if (ns < 0)
        return failed(PAPI_EINVAL);
    if (ns)
        *interval = ns;
    return PAPI_OK;
}

static int set_timer(const PAPI_itimer_option_t *timer)
{
    if (timer->itimer_num < ITIMER_REAL || timer->itimer_num > ITIMER_PROF ||
        timer->itimer_sig < 0 || timer->itimer_sig >= NSIG || timer->ns < 0)
        return failed(PAPI_EINVAL);
    library.timer.itimer_num = timer->itimer_num;
    if (timer->itimer_sig)
        library.timer.itimer_sig = timer->itimer_sig;
    return set_interval(&library.timer.ns, timer->ns);
}

int PAPI_set_opt(int which, PAPI_option_t *option)
{
    if (which != PAPI_DEBUG && !library.level)
        return failed(PAPI_ENOINIT);
    if (!option)
        return failed(PAPI_EINVAL);
    if (is_of_eventset(which))
        return set_for_eventset(which, option);
    switch (which) {
    case PAPI_DEFDOM:
        return PAPI_set_cmp_domain(option->defdomain.domain, option->defdomain.def_cidx);
    case PAPI_DEFGRN:
        return PAPI_set_cmp_granularity(option->defgranularity.granularity,
                                        option->defgranularity.def_cidx);
    case PAPI_DEBUG:
        library.debug.handler = option->debug.handler;
        return PAPI_set_debug(option->debug.level);
    case PAPI_DEF_MPX_NS:
        return set_interval(&library.multiplex_ns, option->multiplex.ns);
    case PAPI_DEF_ITIMER_NS:
        return set_interval(&library.timer.ns, option->itimer.ns);
    case PAPI_DEF_ITIMER:
        return set_timer(&option->itimer);
    case PAPI_USER_EVENTS_FILE:
        return failed(PAPI_ENOSUPP);
    default:
        return failed(PAPI_EINVAL);
    }
}

/* The options that say whether something is on return that. */
static int get_for_eventset(int which, PAPI_option_t *option)
{
    const struct eventset *set = eventset_find(handle_in(which, option));
    if (!set)
        return failed(PAPI_ENOEVST);
    const struct set_options *options = &set->options;
    switch (which) {
    case PAPI_DOMAIN:
        option->domain.domain = options->domain;
        return PAPI_OK;
    case PAPI_GRANUL:
        option->granularity.granularity = options->granularity;
        return PAPI_OK;
    case PAPI_INHERIT:
        option->inherit.inherit = options->inherits ? PAPI_INHERIT_ALL : PAPI_INHERIT_NONE;
        return PAPI_OK;
    case PAPI_MULTIPLEX:
        option->multiplex.ns = options->multiplexes ? library.multiplex_ns : 0;
        option->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
        return options->multiplexes;
    case PAPI_ATTACH:
    case PAPI_DETACH:
        option->attach.tid = (unsigned long)options->attached;
        return (options->attached != 0) == (which == PAPI_ATTACH);
    case PAPI_CPU_ATTACH:
        option->cpu.cpu_num = options->cpu < 0 ? 0 : (unsigned)options->cpu;
        return options->cpu >= 0;
    default: {
        struct watched_range range = which == PAPI_DATA_ADDRESS ? options->data : options->code;
        option->addr.start = (vptr_t)range.start;
        option->addr.end = (vptr_t)range.end;
        give_offsets(set, which, &option->addr);
        return PAPI_OK;
    }
    }
}

static int get_into(int which, PAPI_option_t *option)
{
    if (is_of_eventset(which))
        return get_for_eventset(which, option);
    switch (which) {
    case PAPI_DEBUG:
        option->debug = library.debug;
        return PAPI_OK;
    case PAPI_DEF_MPX_NS:
        option->multiplex.ns = library.multiplex_ns;
        return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
        option->itimer = library.timer;
        return PAPI_OK;
    case PAPI_PRELOAD:
        option->preload = (PAPI_preload_info_t){ "LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':' };
        return PAPI_OK;
    case PAPI_HWINFO:
        option->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
        return PAPI_OK;
    case PAPI_EXEINFO:
        option->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
        return PAPI_OK;
    case PAPI_SHLIBINFO:
        option->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
        return option->shlib_info ? PAPI_OK : failed(PAPI_ENOMEM);
    case PAPI_COMPONENTINFO:
        option->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(0);
        return PAPI_OK;
    default:
        return failed(PAPI_EINVAL);
    }
}

int PAPI_get_opt(int which, PAPI_option_t *option)
{
    if (which != PAPI_DEBUG && which != PAPI_LIB_VERSION && !library.level)
        return failed(PAPI_ENOINIT);
    switch (which) {
    case PAPI_LIB_VERSION:
        return library_version;
    case PAPI_DEFDOM:
        return library.domain;
    case PAPI_DEFGRN:
        return library.granularity;
    case PAPI_MAX_MPX_CTRS:
        return MOST_EVENTS_IN_SET;
    case PAPI_MAX_HWCTRS:
        return PAPI_num_hwctrs();
    case PAPI_MAX_CPUS:
        return PAPI_get_hardware_info()->ncpu;
    case PAPI_CLOCKRATE:
        return PAPI_get_hardware_info()->cpu_max_mhz;
    default:
        return option ? get_into(which, option) : failed(PAPI_EINVAL);
    }
}

int PAPI_get_cmp_opt(int which, PAPI_option_t *option, int component)
{
    if (!is_component(component))
        return failed(PAPI_ECMP);
    if (which == PAPI_COMPONENTINFO && option) {
        option->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(component);
        return PAPI_OK;
    }
    return component == COMPONENT_COUNTERS ? PAPI_get_opt(which, option) : 0;
}

int PAPI_set_cmp_domain(int domain, int component)
{
    return set_default(domain, library.granularity, component);
}

int PAPI_set_domain(int domain)
{
    return PAPI_set_cmp_domain(domain, 0);
}

int PAPI_set_cmp_granularity(int granularity, int component)
{
    return set_default(library.domain, granularity, component);
}

int PAPI_set_granularity(int granularity)
{
    return PAPI_set_cmp_granularity(granularity, 0);
}

int PAPI_attach(int handle, unsigned long thread)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){ .attach = { handle, thread } });
}

int PAPI_detach(int handle)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){ .attach = { handle, 0 } });
}

/* The kernel multiplexes, and needs no preparing. */
int PAPI_multiplex_init(void)
{
    return PAPI_OK;
}

int PAPI_set_multiplex(int handle)
{
    return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){ .multiplex = { .eventset = handle } });
}

int PAPI_get_multiplex(int handle)
{
    const struct eventset *set = eventset_find(handle);
    return set && set->options.multiplexes;
}
