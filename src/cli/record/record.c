/* tally record: a sampled set, a supervisor beside the program, and a file. */
#include "base/clock.h"
#include "base/file_status.h"
#include "cli/record/events.h"
#include "cli/record/recorder.h"
#include "cli/report/run.h"
#include "cli/supervisor.h"
#include "output/number.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A mapping does not wake us, and its file must be opened before it is deleted. */
    MAPPING_PERIOD_NS = 10000000,
    /* For backends that cannot wake us, and to find threads while they still wait. */
    POLL_PERIOD_NS = 2000000,
    /* Signals are checked this often, even if records come faster than they can be written. */
    RECORDS_AT_ONCE = 10000,
};

struct record_call {
    struct record_options *options;
    struct supervisor supervisor;
    struct record_output destination;
    struct tally_set *set;
    struct tally_samples *samples;
    struct recorder recorder;
    bool has_begun; /* the file has its name, and can be read */
};

static bool name_one_file(const char *first, const char *second)
{
    struct stat a, b;
    return strcmp(first, second) == 0 ||
           (stat(first, &a) == 0 && stat(second, &b) == 0 && is_same_file(&a, &b));
}

/* Finds a bad path for the page before the run, which may be long. */
static int check_page(const struct record_call *call, struct tally_error *why)
{
    const char *page = call->options->html;
    if (call->destination.is_stream || name_one_file(page, call->options->output))
        return fail(why, TALLY_E_INVALID, "--html needs the recording in a file of its own");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", page);
    struct stat file;
    bool exists = stat(page, &file) == 0;
    if (exists && S_ISDIR(file.st_mode))
        return fail(why, TALLY_E_INVALID, "cannot write %s: it is a folder", page);
    if (output_stream_of(page) < 0 && access(exists ? page : dirname(folder), W_OK) < 0)
        return fail_errno(why, "cannot write %s", page);
    return 0;
}

static int prepare(struct record_call *call, struct tally_error *why)
{
    int status = call->options->html ? check_page(call, why) : 0;
    return status < 0 ? status : record_open_events(&call->set, &call->samples, call->options, why);
}

static int start(struct record_call *call, struct tally_error *why)
{
    const struct record_options *options = call->options;
    if (options->subject.set.pid)
        supervisor_watch(&call->supervisor, options->subject.set.pid);
    if (options->subject.command)
        return supervisor_launch(&call->supervisor, call->set, options->subject.command,
                                 options->subject.pin, why);
    int status = tally_set_start(call->set, why);
    if (status == 0 && !options->quiet && isatty(STDERR_FILENO))
        complain("recording; Ctrl-C ends it");
    return status;
}

static bool lacks_stacks_of_waits(const struct record_call *call)
{
    return call->recorder.off_cpu.writer && !call->recorder.off_cpu.gets_stacks;
}

static int follow(struct record_call *call, struct tally_error *why)
{
    int fd = tally_set_sampling_fd(call->set);
    bool must_poll = fd < 0 || lacks_stacks_of_waits(call);
    for (;;) {
        int count = recorder_drain(&call->recorder, RECORDS_AT_ONCE, why);
        if (count < 0)
            return count;
        bool is_busy = count == RECORDS_AT_ONCE || keeper_work(call->recorder.keeper);
        uint64_t pause = is_busy ? 0 : must_poll ? POLL_PERIOD_NS : MAPPING_PERIOD_NS;
        if (supervisor_wait(&call->supervisor, clock_now_ns() + pause, fd) == WAKE_ENDED)
            return 0;
    }
}

static int write_recording(struct record_call *call, struct tally_error *why)
{
    int status =
        recorder_begin(&call->recorder, call->samples, call->options, &call->destination, why);
    /* A running process's files are opened first, so it may end as soon as the recording is there.
     */
    if (status == 0 && !call->options->subject.command)
        status = recorder_drain(&call->recorder, RECORDS_AT_ONCE, why);
    if (status >= 0)
        status = destination_publish(&call->destination, why);
    call->has_begun = status == 0;
    if (status == 0)
        status = follow(call, why);
    if (status == 0)
        status = tally_set_stop(call->set, why);
    if (status == 0)
        status = recorder_finish(&call->recorder, why);
    return status < 0 ? status : destination_close(&call->destination, why);
}

/* After a failed write, the command still runs to its end. The soft PMU waits when its buffer is
 * full, so its samples are read and dropped. */
static int give_up(struct record_call *call, const struct tally_error *why)
{
    complain("%s: %s", call->destination.name, why->message);
    if (call->has_begun && !call->destination.is_stream)
        complain("the recording ends here; 'tally report' reads it up to this point");
    if (call->recorder.from_kernel)
        tally_set_stop(call->set, NULL);
    while (call->supervisor.child) {
        const struct tally_sample *sample;
        while (tally_samples_next(call->samples, &sample, NULL) > 0)
            continue;
        uint64_t deadline = clock_now_ns() + POLL_PERIOD_NS;
        supervisor_wait(&call->supervisor, call->recorder.from_kernel ? NO_DEADLINE : deadline, -1);
    }
    return call->has_begun ? EXIT_GATE : EXIT_MISUSE;
}

/* Says so if an event had no counter for part of the run, and so got fewer samples. */
static void note_readings(const struct record_call *call)
{
    size_t count = tally_set_event_count(call->set);
    struct tally_reading *readings = calloc(count, sizeof *readings);
    if (!readings || tally_set_read(call->set, readings, count, NULL) < 0)
        count = 0;
    for (const struct tally_reading *reading = readings; reading < readings + count; reading++) {
        if (reading->quality == TALLY_QUALITY_NONE ||
            (reading->source == TALLY_SOURCE_SIMULATED && reading->reason))
            complain("%s: %s", reading->name, reading->reason);
        else if (reading->quality == TALLY_QUALITY_SCALED && !call->options->subject.set.cpus)
            complain("%s had a counter for only %.0f%% of the time", reading->name,
                     100 * (double)reading->running_ns / (double)reading->enabled_ns);
    }
    free(readings);
}

static bool is_user_only(const struct perfdata_description *description)
{
    bool user_only = true;
    for (size_t i = 0; i < description->event_count; i++)
        user_only &= description->events[i].attr.exclude_kernel;
    return user_only;
}

static void summarize_exact(const struct record_call *call)
{
    if (call->recorder.totals.lost)
        complain("the profile is incomplete, and reports will say so");
    if (call->recorder.totals.lost || !call->options->quiet)
        note_readings(call);
    if (!call->options->quiet)
        complain("wrote the exact profile to %s (%sB)", call->destination.name,
                 number_si((double)call->recorder.writer.written).text);
}

static void summarize(const struct record_call *call)
{
    const struct perfdata_writer *writer = &call->recorder.writer;
    const struct tally_sample_totals *totals = &call->recorder.totals;
    if (totals->lost)
        complain("%s samples were lost, because the kernel's buffer was full; raise --buffer, or "
                 "sample less often",
                 number_count(totals->lost).text);
    if (totals->throttled)
        complain("the kernel paused sampling %s times, because it took too long; sample less often",
                 number_count(totals->throttled).text);
    if (call->options->quiet)
        return;
    for (size_t i = 0; tally_symbols_note(call->recorder.symbols, i); i++)
        complain("%s", tally_symbols_note(call->recorder.symbols, i));
    if (lacks_stacks_of_waits(call))
        complain(OFF_CPU_UNPRIVILEGED);
    size_t sleepers = call->recorder.off_cpu.sleepers;
    if (sleepers)
        complain("%zu thread%s never ran, and so %s left out of off-cpu", sleepers,
                 sleepers == 1 ? "" : "s", sleepers == 1 ? "is" : "are");
    if (call->recorder.too_deep)
        complain("%s of %s stacks %s", number_count(call->recorder.too_deep).text,
                 number_count(totals->samples).text,
                 !call->recorder.from_kernel ? "are too deep to keep whole, and lack some callers"
                 : call->options->unwinds
                     ? "lack their outermost callers, being deeper than their copy; --call-graph "
                       "dwarf,65528 copies the most, and --call-graph fp needs no copy"
                     : "lack their outermost callers; kernel.perf_event_max_stack is the limit");
    note_readings(call);
    complain("wrote %s sample%s%s to %s (%sB)%s", number_count(totals->samples).text,
             totals->samples == 1 ? "" : "s",
             is_user_only(writer->description) ? " of user mode" : "", call->destination.name,
             number_si((double)writer->written).text,
             totals->samples ? "" : "; run for longer, or sample more often");
}

static int make_page(struct record_call *call)
{
    const struct record_options *options = call->options;
    /* Names that differed before the recording existed may still be one file. */
    if (name_one_file(options->html, options->output))
        return complain("--html needs the recording in a file of its own");
    supervisor_restore(&call->supervisor);
    int status = run_report((struct report_opts){ .path = options->output, .format = REPORT_HTML },
                            options->html);
    if (status == EXIT_OK && !options->quiet)
        complain("wrote %s", options->html);
    return status;
}

static int record(struct record_call *call)
{
    struct tally_error why;
    /* Opening a FIFO waits for its reader, and Ctrl-C should end that. */
    int status = destination_open(&call->destination, call->options->output, &why);
    if (status < 0)
        return exit_status_of(status, &why);
    status = supervisor_open(&call->supervisor, &why);
    if (status == 0)
        status = prepare(call, &why);
    if (status == 0)
        status = start(call, &why);
    if (status < 0) {
        complain("%s", why.message);
        return call->supervisor.exit_status ? call->supervisor.exit_status : EXIT_MISUSE;
    }
    if (write_recording(call, &why) < 0)
        return give_up(call, &why);
    if (call->options->sampling.flags & TALLY_SAMPLING_EXACT)
        summarize_exact(call);
    else
        summarize(call);
    repeatable_report(call->set);
    status = call->options->html ? make_page(call) : EXIT_OK;
    return call->supervisor.exit_status ? call->supervisor.exit_status : status;
}

static int run_record(struct command_line *line)
{
    struct record_options options;
    record_options_parse(&options, line);
    struct record_call call = { .options = &options,
                                .supervisor = { .signal_fd = -1, .watched_fd = -1 } };
    int exit_status = record(&call);
    destination_close(&call.destination, NULL);
    recorder_free(&call.recorder);
    tally_samples_close(call.samples);
    tally_set_close(call.set);
    supervisor_close(&call.supervisor);
    return exit_status;
}

const struct verb record_verb = {
    .name = "record",
    .summary = "sample a command, a process or the whole system into perf.data",
    .help = record_help,
    .runs_command = true,
    .run = run_record,
};
