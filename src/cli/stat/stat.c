/* tally stat: runs, passes and intervals around one event set. */
#include "backend/soft/component.h"
#include "base/clock.h"
#include "base/settings.h"
#include "cli/counts.h"
#include "cli/stat/print.h"
#include "cli/supervisor.h"
#include "region/channel.h"
#include "resolve/resolver.h"
#include "results/accumulate.h"
#include "results/conditions.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* How often to empty the buffers in which a command's threads leave their counts. */
#define DRAIN_PERIOD_NS UINT64_C(20000000)

static const char default_events[] = "task-clock,context-switches,cpu-migrations,page-faults,"
                                     "cycles,instructions,branches,branch-misses";
static const char filtered_events[] = "instructions,branches,loads,stores,flops";
static const char soft_hint[] = "The soft PMU counts instructions, branches, loads, stores and "
                                "FLOPs here, if you name them: tally stat -e instructions,flops";

struct stat_call {
    const struct stat_options *options;
    struct tally_set *set;
    struct supervisor supervisor;
    struct stat_printer printer;
    struct result run;  /* the run or interval that is being counted */
    struct result mean; /* of the runs that have ended */
    size_t runs;
    const char *warning;           /* of --repeatable, if it goes into the result */
    bool kernel_only;              /* nothing was named, so the soft PMU stayed out */
    int exit_status;               /* the first of the command's that was not 0 */
    struct tally_error uncounted;  /* for --strict: the first event without a value */
    struct tally_error unwritable; /* why the results went to standard error after all */
};

static int open_set(struct stat_call *call, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    struct tally_set_opts opts = options->subject.set;
    opts.flags = TALLY_SET_KEEP_REFUSED | (options->per_thread ? TALLY_SET_PER_THREAD : 0);
    if (!opts.events && !opts.metrics &&
        (repeatable_is_wanted || settings_first_filter(opts.settings))) {
        opts.events = filtered_events;
    } else if (!opts.events && !opts.metrics) {
        opts.events = default_events;
        call->kernel_only =
            !options->subject.pmu.model && backend_in_effect(opts.backend) == TALLY_BACKEND_AUTO;
        if (call->kernel_only)
            opts.backend = TALLY_BACKEND_KERNEL;
    }
    /* A document on standard error stays one document. */
    if (!options->output && options->format == FORMAT_JSON)
        call->warning = repeatable_take_warning();
    if (call->warning && options->subject.pmu.notice) {
        struct words both = words_of("%s Also, %s.", options->subject.pmu.notice, call->warning);
        call->warning = option_copy(both.text, both.length);
    }
    int status = tally_set_open(&call->set, &opts, why);
    return status < 0 ? status : repeatable_check(call->set, why);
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
        return call->options->subject.pmu.notice;
    if (whole->threads.count && !whole->threads.items[0].tid)
        return "'the rest' holds the threads whose counts the kernel did not hand over at their "
               "end. Some kernels never do; there, start the program and count it with -p.";
    if (!call->kernel_only || has_source(&call->mean, TALLY_SOURCE_HARDWARE))
        return NULL;
    bool helps =
        call->options->subject.set.scope == TALLY_SCOPE_COMMAND && soft_component_seems_usable();
    return helps ? soft_hint : "'tally doctor' shows how to count more.";
}

static int print_and_publish(struct stat_call *call, struct tally_error *why)
{
    struct stat_printer *printer = &call->printer;
    enum format format = call->unwritable.code ? FORMAT_TABLE : call->options->format;
    int status = 0;
    if (format == FORMAT_JSON) {
        if (printer->has_printed)
            call->mean.rank = rank_detect();
        else
            result_set_origin(&call->mean);
        if (call->mean.exhausted)
            return fail_memory(why);
        status = stat_print_json(printer, &call->mean, why);
    } else if (format == FORMAT_CSV) {
        stat_print_csv(printer, &call->mean);
    } else {
        status = stat_print_table(printer, &call->mean, why);
    }
    printer->has_printed = true;
    return status < 0 ? status : output_publish(&printer->out, why);
}

/* The counts may have taken hours, so a full disk must not be the end of them. Intervals whose
 * reader has gone, as after `| head`, are no longer wanted. */
static int show_on_standard_error(struct stat_call *call, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    if (!options->output || call->unwritable.code ||
        (options->interval_ns && why->system_errno == EPIPE))
        return why->code;
    struct stat_printer *printer = &call->printer;
    call->unwritable = *why;
    output_discard(&printer->out);
    interner_free(&printer->notes);
    printer->has_printed = false;
    int status = output_open(&printer->out, NULL, stderr, why);
    return status < 0 ? status : print_and_publish(call, why);
}

/* Prints the mean, and empties it. */
static int show(struct stat_call *call, struct tally_error *why)
{
    struct stat_printer *printer = &call->printer;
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
    printer->has_exit_status = call->options->subject.command && !call->supervisor.child;
    /* Times are those of the first pass, and the soft PMU's passes come last. */
    printer->times_translated = printer->passes == 1 && (has_source(mean, TALLY_SOURCE_SOFT) ||
                                                         has_source(mean, TALLY_SOURCE_SIMULATED));
    if (call->options->format == FORMAT_CSV && call->options->output && !call->supervisor.child) {
        repeatable_report(call->set);
        if (has_source(mean, TALLY_SOURCE_SIMULATED))
            complain("%s", call->options->subject.pmu.notice);
    }
    int status = print_and_publish(call, why);
    if (status < 0)
        status = show_on_standard_error(call, why);
    result_free(mean);
    call->runs = 0;
    return status;
}

static int read_threads(struct stat_call *call, struct tally_reading *readings, size_t capacity,
                        struct tally_error *why)
{
    struct result *run = &call->run;
    const struct tally_thread *threads;
    int count = tally_set_threads(call->set, &threads, why);
    for (int i = 0; i < count; i++) {
        int status = tally_set_read_thread(call->set, (size_t)i, readings, capacity, why);
        if (status < 0)
            return status;
        const char *name = *threads[i].comm ? threads[i].comm : NULL;
        result_add_set(run,
                       result_add_thread(run, &run->whole, threads[i].pid, threads[i].tid, name),
                       call->set);
    }
    return count;
}

/* Completes the run with the set's counts, restarts those, and adds the run to the mean. */
static int end_run(struct stat_call *call, const double times[TIME_KINDS], struct tally_error *why)
{
    static const char *const names[TIME_KINDS] = { "elapsed", "user", "system" };
    struct result *run = &call->run;
    size_t capacity = tally_set_event_count(call->set);
    struct tally_reading *readings = calloc(capacity + 1, sizeof *readings);
    int status = readings ? 0 : fail_memory(why);
    if (status == 0 && call->options->per_thread)
        status = read_threads(call, readings, capacity, why);
    if (status >= 0)
        status = tally_set_read_interval(call->set, readings, capacity, why);
    free(readings);
    if (status < 0)
        return status;
    result_add_set(run, &run->whole, call->set);
    result_add_set_conditions(&call->mean, call->set);
    for (size_t i = 0; i < TIME_KINDS; i++) {
        struct tally_reading time = { .name = names[i], .value = times[i], .unit = "ns" };
        result_add_measure(run, &run->whole, MEASURE_TIME, &time, NAN);
    }
    status = run->exhausted ? fail_memory(why) : result_accumulate(&call->mean, run, ADD_RUN, why);
    result_free(run);
    call->runs++;
    return status;
}

static int show_interval(struct stat_call *call, uint64_t time_ns, struct tally_error *why)
{
    double times[TIME_KINDS] = { (double)(time_ns - call->printer.time_ns), NAN, NAN };
    call->printer.time_ns = time_ns;
    int status = end_run(call, times, why);
    return status < 0 ? status : show(call, why);
}

/* Waits for the command, and shows the intervals. It runs to its end even if tally fails. */
static int follow(struct stat_call *call, uint64_t start, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    uint64_t period = options->interval_ns;
    if (!period && options->per_thread && options->subject.set.scope == TALLY_SCOPE_COMMAND)
        period = DRAIN_PERIOD_NS;
    int status = 0;
    while (status >= 0 || call->supervisor.child) {
        uint64_t deadline = NO_DEADLINE;
        if (period && status >= 0)
            deadline = start + ((clock_now_ns() - start) / period + 1) * period;
        if (supervisor_wait(&call->supervisor, deadline, -1) == WAKE_ENDED)
            break;
        const struct tally_thread *threads;
        status = options->interval_ns ? show_interval(call, clock_now_ns() - start, why)
                                      : tally_set_threads(call->set, &threads, why);
    }
    return status < 0 ? status : 0;
}

static double nanoseconds(struct timeval time)
{
    return 1e9 * (double)time.tv_sec + 1e3 * (double)time.tv_usec;
}

static int count_once(struct stat_call *call, double times[TIME_KINDS], struct tally_error *why)
{
    const struct stat_options *options = call->options;
    struct supervisor *supervisor = &call->supervisor;
    uint64_t start = clock_now_ns();
    int status = options->subject.command
                     ? supervisor_launch(supervisor, call->set, options->subject.command,
                                         options->subject.pin, why)
                     : tally_set_start(call->set, why);
    if (status < 0)
        return status;
    if (options->subject.set.scope == TALLY_SCOPE_COMMAND && *supervisor->started_ns > start)
        start = *supervisor->started_ns;
    status = follow(call, start, why);
    if (status == 0)
        status = tally_set_stop(call->set, why);

    bool of_command = options->subject.set.scope == TALLY_SCOPE_COMMAND;
    times[TIME_ELAPSED] = (double)(clock_now_ns() - start);
    times[TIME_USER] = of_command ? nanoseconds(supervisor->usage.ru_utime) : NAN;
    times[TIME_SYSTEM] = of_command ? nanoseconds(supervisor->usage.ru_stime) : NAN;
    if (!call->exit_status)
        call->exit_status = supervisor->exit_status;
    supervisor->exit_status = 0;
    return status;
}

static int add_process(void *run, const struct result *process, struct tally_error *why)
{
    return result_accumulate(run, process, ADD_PROCESS, why);
}

/* A program's regions come from the first pass of each run. */
static int count_with_regions(struct stat_call *call, size_t pass, double times[TIME_KINDS],
                              struct tally_error *why)
{
    const struct stat_options *options = call->options;
    /* The first interval has fixed the columns of a CSV file. */
    if (!options->subject.command || (options->interval_ns && options->format == FORMAT_CSV))
        return count_once(call, times, why);
    struct region_channel channel;
    channel_open(&channel, &(struct channel_request){
                               .is_off = pass > 0,
                               .is_translated = options->subject.set.scope == TALLY_SCOPE_COMMAND &&
                                                set_translates(call->set),
                               .counts = { .backend = options->subject.set.backend,
                                           .events = options->subject.set.events,
                                           .metrics = options->subject.set.metrics,
                                           .settings = options->subject.set.settings },
                           });
    int status = count_once(call, times, why);
    if (status == 0 && !(call->supervisor.interrupted && call->runs))
        status = channel_collect(&channel, add_process, &call->run, why);
    channel_close(&channel);
    return status;
}

static int count_run(struct stat_call *call, struct tally_error *why)
{
    double times[TIME_KINDS] = { NAN, NAN, NAN };
    double later_times[TIME_KINDS];
    int status = 0;
    for (size_t pass = 0; status == 0 && pass < call->printer.passes; pass++) {
        if (pass && call->supervisor.interrupted)
            break;
        if (call->printer.passes > 1)
            status = tally_set_select_pass(call->set, pass, why);
        if (status == 0)
            status = count_with_regions(call, pass, pass ? later_times : times, why);
    }
    if (status == 0 && call->options->interval_ns)
        return show_interval(call, (uint64_t)times[TIME_ELAPSED], why);
    /* A run that was cut short would spoil the mean of the whole ones. */
    if (status < 0 || (call->supervisor.interrupted && call->runs))
        return status;
    return end_run(call, times, why);
}

static int count_and_show(struct stat_call *call, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    int status = open_set(call, why);
    if (status == 0)
        status = outline_make(&call->printer.outline, call->set, why);
    if (status < 0)
        return status;
    call->printer.passes = options->passes ? tally_set_pass_count(call->set) : 1;
    if (options->subject.set.pid)
        supervisor_watch(&call->supervisor, options->subject.set.pid);
    for (uint64_t run = 0; status == 0 && run < options->runs && !call->supervisor.interrupted;
         run++)
        status = count_run(call, why);
    return status < 0 || options->interval_ns ? status : show(call, why);
}

static int run_stat(struct command_line *line)
{
    struct stat_options options;
    stat_options_parse(&options, line);
    struct stat_call call = { .options = &options, .printer.options = &options };
    struct tally_error why;
    int status = supervisor_open(&call.supervisor, &why);
    char *path = NULL;
    if (status == 0)
        status = rank_expand(&path, options.output, &why);
    if (status == 0)
        status = output_open(&call.printer.out, path, stderr, &why);
    free(path);
    if (status == 0)
        status = count_and_show(&call, &why);
    output_discard(&call.printer.out);
    if (status == 0 && call.unwritable.code)
        status = error_copy(&why, &call.unwritable);

    int exit_status = call.exit_status;
    if (status < 0) {
        complain("%s", why.message);
        exit_status = call.supervisor.exit_status ? call.supervisor.exit_status : EXIT_MISUSE;
    } else if (options.strict && call.uncounted.code) {
        /* A document on standard error stays one document. */
        if (options.output || options.format == FORMAT_TABLE)
            complain("--strict: %s", call.uncounted.message);
        exit_status = EXIT_GATE;
    }
    result_free(&call.run);
    result_free(&call.mean);
    interner_free(&call.printer.notes);
    outline_free(&call.printer.outline);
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
