/* From an event that can be counted to one that interrupts: its period, precision and fields. */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/diagnosis/diagnosis.h"
#include "base/system_files.h"
#include "sample/perf_fields.h"

#include <errno.h>
#include <time.h>

enum {
    SHORTEST_CLOCK_PERIOD = 10000, /* the kernel's timer fires no faster, whatever is asked */
    MOST_PRECISE = 3,
};

static const struct event_options *options_of(const struct kernel_sampler *sampler,
                                              const struct open_event *stream)
{
    return &sampler->session.counters[stream->counter]->options;
}

bool stream_is_clock(const struct open_event *stream)
{
    return stream->attr.type == PERF_TYPE_SOFTWARE &&
           (stream->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            stream->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool samples_every_hit(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
}

static int choose_rate(struct open_event *stream, const struct tally_sampling_opts *opts,
                       struct tally_error *why)
{
    struct perf_event_attr *attr = &stream->attr;
    uint64_t period =
        !opts->period && !opts->frequency && samples_every_hit(attr) ? 1 : opts->period;
    if (period) {
        bool too_short = stream_is_clock(stream) && period < SHORTEST_CLOCK_PERIOD;
        attr->sample_period = too_short ? SHORTEST_CLOCK_PERIOD : period;
        return 0;
    }
    attr->freq = 1;
    attr->sample_freq = opts->frequency ? opts->frequency : DEFAULT_FREQUENCY;
    long long most = 0;
    int status = sysfile_number(why, &most, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (most > 0 && attr->sample_freq > (uint64_t)most)
        attr->sample_freq = (uint64_t)most;
    return status;
}

/* The limit is stored even where it is the kernel's own, so that a reader knows a cut chain. */
static int limit_call_chain(struct perf_event_attr *attr, uint16_t asked, struct tally_error *why)
{
    long long most = asked;
    int status = sysfile_number(why, &most, "/proc/sys/kernel/perf_event_max_stack");
    long long wanted = asked ? asked : UINT16_MAX;
    attr->sample_max_stack = (uint16_t)(wanted < most ? wanted : most);
    return status;
}

/* Before Linux 6.12, an event that follows new threads cannot put counts into its samples. */
static bool can_sample_counts(const struct perf_event_attr *attr)
{
    struct perf_event_attr trial = DUMMY_ATTR;
    trial.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    trial.inherit = 1;
    return !attr->inherit || place_accepts(trial, (struct place){ .cpu = -1 });
}

/* In a group with :S only the leader interrupts, and its samples hold every member's count. */
static void shape_for_group(const struct kernel_sampler *sampler, struct open_event *stream)
{
    struct perf_event_attr *attr = &stream->attr;
    const struct counter *counter = sampler->session.counters[stream->counter];
    if (!stream->leader && counter->inseparable && counter->options.reads_group &&
        can_sample_counts(attr)) {
        attr->sample_type |= PERF_SAMPLE_READ;
    } else if (stream->leader && stream->leader->attr.sample_type & PERF_SAMPLE_READ) {
        attr->sample_period = 0;
        attr->freq = 0;
        attr->precise_ip = 0;
    }
}

static int shape_for_buffer(const struct kernel_sampler *sampler, struct open_event *stream,
                            struct tally_error *why)
{
    const struct event_options *options = options_of(sampler, stream);
    const struct tally_sampling_opts opts =
        event_sampling(options, sampler->session.target->sampling);
    struct perf_event_attr *attr = &stream->attr;
    int status = choose_rate(stream, &opts, why);

    /* A software event that has a fixed period and is asked to store it is sampled at every hit. */
    uint64_t fields = opts.fields & ~(uint64_t)TALLY_SAMPLE_PERIOD;
    if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        fields |= TALLY_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        fields |= TALLY_SAMPLE_RAW;
    attr->context_switch =
        opts.flags & SAMPLING_WAITS && stream->counter + 1 == sampler->session.counter_count;
    if (attr->context_switch)
        fields &= TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE;
    perf_ask_for_fields(attr, fields, opts.stack_size ? opts.stack_size : sampler->stack_size);
    attr->exclude_callchain_kernel |= attr->context_switch;
    if (options->branch_types)
        attr->branch_sample_type = options->branch_types;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    if (status >= 0 && fields & TALLY_SAMPLE_CALL_CHAIN)
        status = limit_call_chain(attr, options->max_stack, why);
    if (status >= 0)
        status = ibs_shape_attr(stream, opts.period || opts.frequency, why);
    if (status >= 0)
        shape_for_group(sampler, stream);
    return status;
}

static int shape_for_alarm(const struct kernel_sampler *sampler, struct open_event *stream,
                           struct tally_error *why)
{
    struct perf_event_attr *attr = &stream->attr;
    attr->sample_period = sampler->session.counters[stream->counter]->trigger->period;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
    if (stream_is_clock(stream) && attr->sample_period < SHORTEST_CLOCK_PERIOD)
        return fail(why, TALLY_E_UNSUPPORTED, "a clock interrupts at most every %d ns",
                    SHORTEST_CLOCK_PERIOD);
    if (!attr->inherit)
        return 0;
    /* A descriptor's signal goes to one thread; only this one goes to whichever overflowed. */
    attr->sigtrap = attr->remove_on_exec = 1;
    attr->sig_data = (uintptr_t)stream;
    return 0;
}

int sampler_shape_attr(const struct kernel_sampler *sampler, struct open_event *stream,
                       struct tally_error *why)
{
    const struct variant *variant = stream->variant;
    const struct event_options *options = options_of(sampler, stream);
    stream->attr = variant->attr;
    unsigned precision = options->most_precise ? MOST_PRECISE : options->precision;
    stream->attr.precise_ip = precision & MOST_PRECISE;
    /* As in perf: Intel's precise sampling writes to a host address, so it must stop in guests. */
    if (options->precision && !options->most_precise && !options->guest &&
        variant->pmu.class != PMU_OTHER)
        stream->attr.exclude_guest = 1;
    if (variant->pmu.class == PMU_UNCORE || variant->needs_slots)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it can be counted, but its counter cannot interrupt");
    const struct kernel_event *event = sampler->session.counters[stream->counter]->encoding;
    if (event->needs_company)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it counts only beside an event that marks for it, so it cannot be sampled");
    if (!sampler->session.target->sampling)
        return shape_for_alarm(sampler, stream, why);
    return shape_for_buffer(sampler, stream, why);
}

bool sampler_relax_attr(const struct kernel_sampler *sampler, struct open_event *stream)
{
    /* AMD's precise events are IBS, which cannot exclude guests. */
    if (stream->attr.exclude_guest && !stream->variant->attr.exclude_guest) {
        stream->attr.exclude_guest = 0;
        return true;
    }
    if (!stream->attr.precise_ip || !options_of(sampler, stream)->most_precise)
        return false;
    stream->attr.precise_ip--;
    return true;
}

/* The kernel gives one errno for every cause, so drop one feature after another until it opens. */
static const char *find_culprit(const struct open_event *stream, struct place place)
{
    struct perf_event_attr attr = stream->attr;
    if (stream->leader && place_accepts(attr, place))
        return "the kernel does not take it in that {group}; drop the braces";
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = 0;
    if (stream->attr.branch_sample_type && place_accepts(attr, place))
        return "it has no history of branches here; that takes an event of a processor which "
               "records branches, or of the soft PMU";
    attr.precise_ip = 0;
    if (stream->attr.precise_ip && place_accepts(attr, place))
        return "it cannot be that precise; drop a 'p', or write :P for the most there is";
    attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE);
    if (place_accepts(attr, place))
        return "physical addresses need kernel.perf_event_paranoid=1, and page sizes Linux 5.11";
    attr.sigtrap = attr.remove_on_exec = 0;
    attr.sig_data = 0;
    if (stream->attr.sigtrap && place_accepts(attr, place))
        return "this kernel is too old to interrupt each thread of a process; use a set a thread";
    return place_accepts(stream->variant->attr, place)
               ? "it can be counted, but its counter cannot interrupt"
               : NULL;
}

int sampler_explain(int errno_value, const struct open_event *stream, struct place place,
                    struct tally_error *why)
{
    int status = ibs_explain(errno_value, stream, place, why);
    if (status < 0)
        return status;
    bool vague = errno_value == EINVAL || errno_value == EOPNOTSUPP || errno_value == ENOENT ||
                 (errno_value == EACCES && stream->attr.sample_type & PERF_SAMPLE_PHYS_ADDR);
    const char *culprit = vague ? find_culprit(stream, place) : NULL;
    if (culprit)
        return fail(why, TALLY_E_UNSUPPORTED, "%s", culprit);
    struct variant asked = *stream->variant;
    asked.attr = stream->attr;
    return explain_refusal(errno_value, &asked, place, why);
}
