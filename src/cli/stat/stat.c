/* tally stat: runs, passes and intervals around one event set. */
#include "backend/soft/component.h"
#include "base/clock.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/stat/print.h"
#include "cli/supervisor.h"
#include "region/channel.h"
#include "set/meter.h"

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
    struct printer printer;
    struct result result;
    bool left_untouched;    /* nothing was named, so the soft PMU stayed out */
    int exit_status;        /* the first of the command's that was not 0 */
    struct tally_error gap; /* for --strict: the first event without a value */
};

static int open_set(struct stat_call *call, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    struct tally_set_opts opts = options->subject.set;
    opts.metrics = options->metrics;
    opts.flags = TALLY_SET_KEEP_REFUSED | (options->per_thread ? TALLY_SET_PER_THREAD : 0);
    if (!opts.events && !opts.metrics && settings_first_filter(opts.settings)) {
        opts.events = filtered_events;
    } else if (!opts.events && !opts.metrics) {
        const char *preset = getenv("TALLY_BACKEND");
        opts.events = default_events;
        call->left_untouched = opts.backend == TALLY_BACKEND_DEFAULT
                                   ? !preset || !*preset || text_equal(preset, "auto")
                                   : opts.backend == TALLY_BACKEND_AUTO;
        if (call->left_untouched)
            opts.backend = TALLY_BACKEND_KERNEL;
    }
    return tally_set_open(&call->set, &opts, why);
}

static const char *find_hint(const struct stat_call *call)
{
    if (call->result.thread_count && !call->result.threads->thread->tid)
        return "'the rest' holds the threads whose counts the kernel did not hand over at their "
               "end. Some kernels never do; there, start the program and count it with -p.";
    if (!call->left_untouched || result_has_source(&call->result, TALLY_SOURCE_HARDWARE))
        return NULL;
    bool helps =
        call->options->subject.set.scope == TALLY_SCOPE_COMMAND && soft_component_seems_usable();
    return helps ? soft_hint : "'tally doctor' shows how to count more.";
}

/* Prints the result, and empties it. */
static int show(struct stat_call *call, struct tally_error *why)
{
    struct printer *printer = &call->printer;
    struct result *result = &call->result;
    const struct tally_reading *gap = result_first_gap(result);
    if (gap && !call->gap.code)
        error_set(&call->gap, TALLY_E_UNSUPPORTED, "%s: %s", gap->name, gap->reason);
    if (!printer->has_printed)
        printer->hint = find_hint(call);
    /* Times are those of the first pass, and the soft PMU's passes come last. */
    printer->times_inflated = printer->passes == 1 && result_has_source(result, TALLY_SOURCE_SOFT);
    printer->exit_status =
        call->options->subject.command && !call->supervisor.child ? call->exit_status : -1;

    int status = 0;
    if (call->options->format == FORMAT_CSV)
        print_csv(printer, result);
    else if (call->options->format == FORMAT_JSON)
        status = print_json(printer, result, why);
    else
        status = print_table(printer, result, why);
    printer->has_printed = true;
    stat_result_free(result);
    return status;
}

static int take_counts(struct stat_call *call, const double times[TIME_KINDS],
                       struct tally_error *why)
{
    int status = call->options->per_thread ? result_add_threads(&call->result, call->set, why) : 0;
    return status < 0 ? status : result_add_run(&call->result, call->set, times, why);
}

static int show_interval(struct stat_call *call, uint64_t time_ns, struct tally_error *why)
{
    double times[TIME_KINDS] = { (double)(time_ns - call->printer.time_ns), NAN, NAN };
    call->printer.time_ns = time_ns;
    int status = take_counts(call, times, why);
    if (status == 0)
        status = show(call, why);
    return status < 0 ? status : output_publish(&call->printer.out, why);
}

/* After a failure of ours the command still runs to its end. */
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

/* A program's regions come from the first pass of each run. */
static int count_with_regions(struct stat_call *call, size_t pass, double times[TIME_KINDS],
                              struct tally_error *why)
{
    const struct stat_options *options = call->options;
    /* The first interval has fixed the columns of a CSV file. */
    if (!options->subject.command || (options->interval_ns && options->format == FORMAT_CSV))
        return count_once(call, times, why);
    int channel = channel_offer(&(struct channel_order){
        .is_off = pass > 0,
        .is_translated =
            options->subject.set.scope == TALLY_SCOPE_COMMAND && set_translates(call->set),
        .backend = options->subject.set.backend,
        .events = options->subject.set.events,
        .metrics = options->metrics,
        .settings = options->subject.set.settings,
    });
    int status = count_once(call, times, why);
    if (status == 0 && !(call->supervisor.interrupted && call->result.runs))
        return regions_collect(&call->printer.regions, channel, why);
    if (channel >= 0)
        close(channel);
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
    if (status < 0 || (call->supervisor.interrupted && call->result.runs))
        return status;
    return take_counts(call, times, why);
}

static int count_and_show(struct stat_call *call, struct tally_error *why)
{
    const struct stat_options *options = call->options;
    int status = open_set(call, why);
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

static int run_stat(int argc, char **argv)
{
    struct stat_options options;
    stat_options_parse(&options, argc, argv);
    struct stat_call call = { .options = &options, .printer.options = &options };
    struct tally_error why;
    int status = supervisor_open(&call.supervisor, &why);
    char *path = NULL;
    if (status == 0)
        status = rank_expand(&path, options.output, &why);
    if (status == 0)
        status = output_open(&call.printer.out, path, stderr, &why);
    free(path);
    if (status == 0 && (status = count_and_show(&call, &why)) < 0)
        output_discard(&call.printer.out);
    if (status == 0)
        status = output_close(&call.printer.out, &why);

    int exit_status = call.exit_status;
    if (status < 0) {
        complain("%s", why.message);
        exit_status = call.supervisor.exit_status ? call.supervisor.exit_status : EXIT_MISUSE;
    } else if (options.strict && call.gap.code) {
        /* A document on standard error stays one document. */
        if (options.output || options.format == FORMAT_TABLE)
            complain("--strict: %s", call.gap.message);
        exit_status = EXIT_GATE;
    }
    stat_result_free(&call.result);
    saved_free(&call.printer.regions);
    footnotes_free(&call.printer.notes);
    tally_set_close(call.set);
    supervisor_close(&call.supervisor);
    stat_options_free(&options);
    return exit_status;
}

const struct verb stat_verb = {
    .name = "stat",
    .summary = "count events in a command, a process or the whole system",
    .help = stat_help,
    .run = run_stat,
};
