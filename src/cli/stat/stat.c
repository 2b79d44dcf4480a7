/* tally stat: runs, passes and intervals around one event set. */
#include "backend/soft/component.h"
#include "base/clock.h"
#include "base/settings.h"
#include "cli/counts.h"
#include "cli/stat/call.h"
#include "region/channel.h"
#include "resolve/resolver.h"
#include "results/accumulate.h"
#include "results/conditions.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* How often to empty the buffers in which a command's threads leave their counts. */
#define DRAIN_PERIOD_NS UINT64_C(20000000)

static const char default_events[] = "task-clock,context-switches,cpu-migrations,page-faults,"
                                     "cycles,instructions,branches,branch-misses";
static const char filtered_events[] = "instructions,branches,loads,stores,flops";
static const char soft_hint[] = "The soft PMU counts instructions, branches, loads, stores and "
                                "FLOPs here, if you name them: tally stat -e instructions,flops";

static int open_set(struct stat_call *call, struct tally_error *why)
{
    struct tally_set_opts *named = &call->subject.set;
    if (!named->events && !named->metrics &&
        (repeatable_is_wanted || settings_first_filter(named->settings)))
        named->events = filtered_events;
    struct tally_set_opts opts = *named;
    opts.flags = TALLY_SET_KEEP_REFUSED | (call->per_thread ? TALLY_SET_PER_THREAD : 0);
    if (!opts.events && !opts.metrics) {
        opts.events = default_events;
        call->kernel_only =
            !call->subject.pmu.model && backend_in_effect(opts.backend) == TALLY_BACKEND_AUTO;
        if (call->kernel_only)
            opts.backend = TALLY_BACKEND_KERNEL;
    }
    /* A document on standard error stays one document. */
    if (!call->output && call->format == FORMAT_JSON)
        call->warning = repeatable_take_warning();
    if (call->warning && call->subject.pmu.notice) {
        struct words both = words_of("%s Also, %s.", call->subject.pmu.notice, call->warning);
        call->warning = option_copy(both.text, both.length);
    }
    int status = tally_set_open(&call->set, &opts, why);
    if (status == 0)
        status = repeatable_check(call->set, why);
    return status < 0 ? status : outline_make(&call->outline, call->set, why);
}

static bool has_source(const struct result *result, enum tally_source source)
{
    for (size_t i = 0; i < result->whole.measures.count; i++)
        if (result->whole.measures.items[i].reading.source == source)
            return true;
    return false;
}

static const char *find_hint(const struct stat_call *call)
{
    const struct scope *whole = &call->mean.whole;
    if (call->warning)
        return call->warning;
    if (has_source(&call->mean, TALLY_SOURCE_SIMULATED))
        return call->subject.pmu.notice;
    if (whole->threads.count && !whole->threads.items[0].tid)
        return "'the rest' holds the threads whose counts the kernel did not hand over at their "
               "end. Some kernels never do; there, start the program and count it with -p.";
    if (!call->kernel_only || has_source(&call->mean, TALLY_SOURCE_HARDWARE))
        return NULL;
    bool helps = call->subject.set.scope == TALLY_SCOPE_COMMAND && soft_component_seems_usable();
    return helps ? soft_hint : "'tally doctor' shows how to count more.";
}

static int print_and_publish(struct stat_call *call, struct tally_error *why)
{
    enum format format = call->unwritable.code ? FORMAT_TABLE : call->format;
    if (format == FORMAT_JSON && call->has_printed)
        call->mean.rank = rank_detect();
    else if (format == FORMAT_JSON)
        result_set_origin(&call->mean);
    struct arena arena = { 0 };
    const struct judged_metric *metrics = judge_metrics(&call->outline, &call->mean.whole, &arena);
    int status = 0;
    if (!metrics || call->mean.exhausted)
        status = fail_memory(why);
    else if (format == FORMAT_JSON)
        stat_print_json(call, metrics);
    else if (format == FORMAT_CSV)
        stat_print_csv(call);
    else
        status = stat_print_table(call, metrics, why);
    arena_free(&arena);
    call->has_printed = true;
    return status < 0 ? status : output_publish(&call->out, why);
}

/* The counts may have taken hours, so a full disk must not be the end of them. Intervals whose
 * reader has gone, as after `| head`, are no longer wanted. */
static int show_on_standard_error(struct stat_call *call, struct tally_error *why)
{
    if (!call->output || call->unwritable.code || (call->interval_ns && why->system_errno == EPIPE))
        return why->code;
    call->unwritable = *why;
    output_discard(&call->out);
    interner_free(&call->footnotes);
    call->has_printed = false;
    int status = output_open(&call->out, NULL, stderr, why);
    return status < 0 ? status : print_and_publish(call, why);
}

/* Prints the mean, and empties it. */
static int show(struct stat_call *call, struct tally_error *why)
{
    struct result *mean = &call->mean;
    for (size_t i = 0; i < mean->whole.measures.count && !call->uncounted.code; i++) {
        const struct tally_reading *reading = &mean->whole.measures.items[i].reading;
        if (reading->quality == TALLY_QUALITY_NONE)
            error_set(&call->uncounted, TALLY_E_UNSUPPORTED, "%s: %s", reading->name,
                      reading->reason);
    }
    mean->hint = find_hint(call);
    mean->exit_status = call->exit_status;
    result_note_variation(mean);
    /* Times are those of the first pass, and the soft PMU's passes come last. */
    bool is_simulated = has_source(mean, TALLY_SOURCE_SIMULATED);
    call->times_translated =
        call->passes == 1 && (is_simulated || has_source(mean, TALLY_SOURCE_SOFT));
    if (call->format == FORMAT_CSV && call->output && !call->supervisor.child) {
        repeatable_report(call->set);
        if (is_simulated)
            complain("%s", call->subject.pmu.notice);
    }
    int status = print_and_publish(call, why);
    if (status < 0)
        status = show_on_standard_error(call, why);
    result_free(mean);
    return status;
}

/* Adds the set's counts, and restarts them. */
static int read_counts(struct stat_call *call, struct tally_error *why)
{
    struct result *run = &call->run;
    size_t capacity = tally_set_event_count(call->set);
    struct tally_reading *readings = calloc(capacity + 1, sizeof *readings);
    if (!readings)
        return fail_memory(why);
    const struct tally_thread *threads;
    int count = call->per_thread ? tally_set_threads(call->set, &threads, why) : 0;
    int status = count;
    for (int i = 0; i < count && status >= 0; i++) {
        status = tally_set_read_thread(call->set, (size_t)i, readings, capacity, why);
        const char *name = *threads[i].comm ? threads[i].comm : NULL;
        result_add_set(run,
                       result_add_thread(run, &run->whole, threads[i].pid, threads[i].tid, name),
                       call->set);
    }
    if (status >= 0)
        status = tally_set_read_interval(call->set, readings, capacity, why);
    free(readings);
    result_add_set(run, &run->whole, call->set);
    return status;
}

/* Completes the run with its counts and times, and adds it to the mean. */
static int end_run(struct stat_call *call, const double times[TIME_KINDS], struct tally_error *why)
{
    static const char *const names[TIME_KINDS] = { "elapsed", "user", "system" };
    int status = read_counts(call, why);
    result_add_set_conditions(&call->mean, call->set);
    for (size_t i = 0; i < TIME_KINDS; i++) {
        struct tally_reading time = { .name = names[i], .value = times[i], .unit = "ns" };
        result_add_measure(&call->run, &call->run.whole, MEASURE_TIME, &time, NAN);
    }
    if (status >= 0)
        status = result_accumulate(&call->mean, &call->run, ADD_RUN, why);
    result_free(&call->run);
    return status;
}

static int end_interval(struct stat_call *call, uint64_t time_ns, struct tally_error *why)
{
    const double times[TIME_KINDS] = { (double)(time_ns - call->time_ns), NAN, NAN };
    call->time_ns = time_ns;
    int status = end_run(call, times, why);
    return status < 0 ? status : show(call, why);
}

static int show_interval(void *context, struct tally_error *why)
{
    struct stat_call *call = context;
    return end_interval(call, clock_now_ns() - *call->supervisor.started_ns, why);
}

static int drain_threads(void *context, struct tally_error *why)
{
    const struct tally_thread *threads;
    return tally_set_threads(((struct stat_call *)context)->set, &threads, why);
}

static int count_once(struct stat_call *call, struct tally_error *why)
{
    const struct subject *subject = &call->subject;
    struct supervisor *supervisor = &call->supervisor;
    uint64_t start = clock_now_ns();
    int status = subject->command
                     ? supervisor_launch(supervisor, call->set, subject->command, subject->pin, why)
                     : tally_set_start(call->set, why);
    if (status < 0)
        return status;
    /* In any other scope, counting begins before the command does. */
    if (subject->set.scope != TALLY_SCOPE_COMMAND || *supervisor->started_ns < start)
        *supervisor->started_ns = start;
    struct polling polling = { show_interval, call, .period_ns = call->interval_ns };
    if (call->per_thread && subject->set.scope == TALLY_SCOPE_COMMAND)
        polling = (struct polling){ drain_threads, call, .period_ns = DRAIN_PERIOD_NS };
    status = supervisor_follow(supervisor, call->set, polling, why);
    if (!call->exit_status)
        call->exit_status = supervisor->exit_status;
    supervisor->exit_status = 0;
    return status;
}

/* A program's regions come from the first pass of each run. */
static int count_pass(struct stat_call *call, size_t pass, struct tally_error *why)
{
    int status = call->passes > 1 ? tally_set_select_pass(call->set, pass, why) : 0;
    if (status < 0)
        return status;
    struct region_channel channel = { 0 };
    bool is_translated =
        call->subject.set.scope == TALLY_SCOPE_COMMAND && set_translates(call->set);
    /* The first interval has fixed the columns of a CSV file. */
    if (call->subject.command && !(call->interval_ns && call->format == FORMAT_CSV))
        channel_open(&channel,
                     &(struct channel_request){ pass > 0, is_translated, call->subject.set });
    status = count_once(call, why);
    if (status == 0)
        status = channel_collect(&channel, result_add_process, &call->run, why);
    channel_close(&channel);
    return status;
}

static int count_run(struct stat_call *call, struct tally_error *why)
{
    const struct supervisor *supervisor = &call->supervisor;
    int status = count_pass(call, 0, why);
    bool of_command = call->subject.set.scope == TALLY_SCOPE_COMMAND;
    const double times[TIME_KINDS] = { supervisor->elapsed_ns,
                                       of_command ? supervisor->user_ns : NAN,
                                       of_command ? supervisor->system_ns : NAN };
    for (size_t pass = 1; status == 0 && pass < call->passes && !supervisor->interrupted; pass++)
        status = count_pass(call, pass, why);
    /* A run that was cut short would spoil the mean of the whole ones. */
    if (status < 0 || (supervisor->interrupted && call->mean.whole.measures.count))
        return status;
    return call->interval_ns ? end_interval(call, (uint64_t)supervisor->elapsed_ns, why)
                             : end_run(call, times, why);
}

/* With no command to end it, the wait for the table and its reasons may be a long one. */
static void tell_if_all_are_refused(const struct stat_call *call)
{
    bool is_document_on_stderr = !call->output && call->format != FORMAT_TABLE;
    if (call->subject.command || call->interval_ns || is_document_on_stderr)
        return;
    size_t count = tally_set_event_count(call->set) + tally_set_metric_count(call->set);
    for (size_t i = 0; i < count; i++)
        if (set_reading(call->set, i).source != TALLY_SOURCE_NONE)
            return;
    struct tally_reading first = set_reading(call->set, 0);
    if (first.reason)
        complain("nothing is being counted; %s: %s", first.name, first.reason);
}

static int count_and_show(struct stat_call *call, struct tally_error *why)
{
    char *path;
    int status = rank_expand(&path, call->output, why);
    if (status < 0)
        return status;
    status = output_open(&call->out, path, stderr, why);
    free(path);
    if (status < 0 || (status = open_set(call, why)) < 0)
        return status;
    call->passes = call->in_passes ? tally_set_pass_count(call->set) : 1;
    tell_if_all_are_refused(call);
    if (call->subject.set.pid)
        supervisor_watch(&call->supervisor, call->subject.set.pid);
    for (uint64_t run = 0; status == 0 && run < call->runs && !call->supervisor.interrupted; run++)
        status = count_run(call, why);
    if (status == 0 && !call->interval_ns)
        status = show(call, why);
    return status == 0 && call->unwritable.code ? error_copy(why, &call->unwritable) : status;
}

static int run_stat(struct command_line *line)
{
    struct stat_call call;
    stat_parse(&call, line);
    struct tally_error why;
    int status = supervisor_open(&call.supervisor, &why);
    if (status == 0)
        status = count_and_show(&call, &why);
    output_discard(&call.out);

    int exit_status = call.exit_status;
    if (status < 0) {
        complain("%s", why.message);
        exit_status = call.supervisor.exit_status ? call.supervisor.exit_status : EXIT_MISUSE;
    } else if (call.strict && call.uncounted.code) {
        /* A document on standard error stays one document. */
        if (call.output || call.format == FORMAT_TABLE)
            complain("--strict: %s", call.uncounted.message);
        exit_status = EXIT_GATE;
    }
    result_free(&call.run);
    result_free(&call.mean);
    interner_free(&call.footnotes);
    outline_free(&call.outline);
    tally_set_close(call.set);
    supervisor_close(&call.supervisor);
    return exit_status;
}

const struct verb stat_verb = {
    .name = "stat",
    .summary = "count events in a command, a process or the whole system",
    .help = stat_help,
    .formats = USUAL_FORMATS,
    .runs_command = true,
    .run = run_stat,
};
