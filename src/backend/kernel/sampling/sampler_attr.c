/* From an event that can be counted to one that interrupts: its period, precision and fields. */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/diagnosis/probe.h"
#include "backend/kernel/diagnosis/refusal.h"
#include "backend/kernel/sampling/ibs.h"
#include "backend/kernel/system/files.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "sample/perf_fields.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum {
    SHORTEST_CLOCK_PERIOD = 10000, /* the kernel's timer fires no faster, whatever is asked */
    MOST_PRECISE = 3,
};

/* What an event's name says about sampling, and the name without what only sampling allows. */
struct wishes {
    char countable[EVENT_NAME_LONGEST + 1];
    uint64_t period;
    uint64_t frequency;
    unsigned precision;
    bool most_precise; /* :P, as precise as this processor can be */
};

/* The kernel refuses precision to an event that only counts, as the probe's does. */
static void take_precision(struct wishes *wishes)
{
    char *name = wishes->countable;
    size_t from = strlen(name);
    while (from && strchr("ukhIGHpPDe:", name[from - 1]))
        from--;
    if (!from || name[from - 1] != '/')
        from += strcspn(name + from, ":");
    char *kept = name + from;
    for (const char *letter = kept; *letter; letter++) {
        wishes->precision += *letter == 'p';
        wishes->most_precise |= *letter == 'P';
        if (text_lower(*letter) != 'p')
            *kept++ = *letter;
    }
    while (kept > name + from && kept[-1] == ':')
        kept--;
    *kept = '\0';
    if (wishes->most_precise || wishes->precision > MOST_PRECISE)
        wishes->precision = MOST_PRECISE;
}

/* PMU/TERMS,period=N/ keeps its terms; EVENT/period=N/ has no others, and loses its slashes. */
static int take_rate(struct wishes *wishes, struct tally_error *why)
{
    char *first = strchr(wishes->countable, '/');
    char *last = strrchr(wishes->countable, '/');
    if (first == last)
        return 0;
    char terms[sizeof wishes->countable];
    text_copy(terms, (size_t)(last - first), first + 1);
    bool has_others = false;
    for (char *rest = terms, *value; (value = strsep(&rest, ","));) {
        const char *term = text_trim(strsep(&value, "="));
        uint64_t *number = text_equal(term, "period") ? &wishes->period
                           : text_equal(term, "freq") ? &wishes->frequency
                                                      : NULL;
        has_others |= !number;
        if (number &&
            (!value || !text_to_u64(text_trim(value), number) || *number - 1 >= INT64_MAX))
            return fail(why, TALLY_E_INVALID, "%s takes a number from 1 to 2^63 - 1", term);
    }
    if (!has_others) {
        const char *modifiers = last + 1 + (last[1] == ':');
        *first = *modifiers ? ':' : '\0';
        memmove(first + 1, modifiers, strlen(modifiers) + 1);
    }
    return 0;
}

static int read_wishes(struct wishes *wishes, const char *name, struct tally_error *why)
{
    *wishes = (struct wishes){ 0 };
    text_copy(wishes->countable, sizeof wishes->countable, name);
    take_precision(wishes);
    return take_rate(wishes, why);
}

int sampler_probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct wishes wishes;
    int status = read_wishes(&wishes, counter->name, why);
    if (status < 0)
        return status;
    char *name = counter->name;
    counter->name = wishes.countable;
    status = (ibs_is_named(name) ? ibs_probe : kernel_probe)(target, counter, why);
    counter->name = name;
    struct kernel_event *event = counter->encoding;
    for (size_t i = 0; status == 0 && i < event->variant_count; i++)
        event->variants[i].attr.precise_ip = wishes.precision & MOST_PRECISE;
    return status;
}

bool stream_is_clock(const struct stream *stream)
{
    return stream->attr.type == PERF_TYPE_SOFTWARE &&
           (stream->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            stream->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

bool samples_every_hit(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
}

static void choose_rate(struct stream *stream, uint64_t period, uint64_t frequency)
{
    struct perf_event_attr *attr = &stream->attr;
    if (!period && !frequency && samples_every_hit(attr))
        period = 1;
    if (period) {
        bool too_short = stream_is_clock(stream) && period < SHORTEST_CLOCK_PERIOD;
        attr->sample_period = too_short ? SHORTEST_CLOCK_PERIOD : period;
        return;
    }
    attr->freq = 1;
    attr->sample_freq = frequency ? frequency : DEFAULT_FREQUENCY;
    long long most;
    if (file_number(&most, "/proc/sys/kernel/perf_event_max_sample_rate") && most > 0 &&
        attr->sample_freq > (uint64_t)most)
        attr->sample_freq = (uint64_t)most;
}

static int shape_for_buffer(const struct sampler *sampler, struct stream *stream,
                            struct tally_error *why)
{
    const struct tally_sampling_opts *opts = sampler->target->sampling;
    struct perf_event_attr *attr = &stream->attr;
    struct wishes own;
    read_wishes(&own, sampler->counters[stream->counter]->name, NULL);
    if (own.period || own.frequency)
        choose_rate(stream, own.period, own.frequency);
    else
        choose_rate(stream, opts->period, opts->frequency);

    /* A software event that has a fixed period and is asked to store it is sampled at every hit. */
    uint64_t fields = opts->fields & ~(uint64_t)TALLY_SAMPLE_PERIOD;
    if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        fields |= TALLY_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        fields |= TALLY_SAMPLE_RAW;
    perf_ask_for_fields(attr, fields, sampler->stack_size);
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    return ibs_shape_attr(stream, own.period || own.frequency || opts->period || opts->frequency,
                          why);
}

static int shape_for_alarm(const struct sampler *sampler, struct stream *stream,
                           struct tally_error *why)
{
    struct perf_event_attr *attr = &stream->attr;
    attr->sample_period = sampler->counters[stream->counter]->trigger->period;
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

int sampler_shape_attr(const struct sampler *sampler, struct stream *stream,
                       struct tally_error *why)
{
    const struct variant *variant = stream->variant;
    stream->attr = variant->attr;
    if (variant->pmu.class == PMU_UNCORE || variant->needs_slots)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it can be counted, but its counter cannot interrupt");
    const struct kernel_event *event = sampler->counters[stream->counter]->encoding;
    if (event->needs_company)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it counts only beside an event that marks for it, so it cannot be sampled");
    if (!sampler->target->sampling)
        return shape_for_alarm(sampler, stream, why);
    return shape_for_buffer(sampler, stream, why);
}

bool sampler_relax_attr(const struct sampler *sampler, struct stream *stream)
{
    struct wishes wishes;
    if (!stream->attr.precise_ip ||
        read_wishes(&wishes, sampler->counters[stream->counter]->name, NULL) < 0 ||
        !wishes.most_precise)
        return false;
    stream->attr.precise_ip--;
    return true;
}

/* The kernel gives one errno for all of it, so take one wish after another away. */
static const char *find_culprit(const struct stream *stream, struct place place)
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
    attr = stream->variant->attr;
    attr.precise_ip = 0;
    return place_accepts(attr, place) ? "it can be counted, but its counter cannot interrupt"
                                      : NULL;
}

int sampler_explain(int errno_value, const struct stream *stream, struct place place,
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
