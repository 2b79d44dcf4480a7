/* The functions that account for a difference: each command is recorded once as an exact profile,
 * in memory, and the two are matched as by `tally diff`. */
#include "catalog/event_list.h"
#include "cli/compare/call.h"
#include "cli/record/recorder.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POLL_PERIOD_NS = 2000000
};

struct exact_run {
    struct record_options options;
    struct tally_set *set;
    struct tally_samples *samples;
    struct recorder recorder;
    int fd;
};

static int open_run(struct exact_run *run, struct compare_call *call, const char *events,
                    struct tally_error *why)
{
    struct tally_set_opts *opts = &run->options.subject.set;
    *opts = call->set;
    opts->backend = TALLY_BACKEND_SOFT;
    opts->events = events;
    opts->metrics = NULL;
    /* The counts that are to be explained know nothing of Callgrind's requests. */
    opts->settings = NULL;
    option_setting(&opts->settings, "client-requests", "0");
    if (call->set.settings)
        option_join(&opts->settings, call->set.settings);
    run->options.sampling = (struct tally_sampling_opts){ .size = sizeof run->options.sampling,
                                                          .flags = TALLY_SAMPLING_EXACT };
    return tally_set_open_sampling(&run->set, &run->samples, opts, &run->options.sampling, why);
}

static void close_run(struct exact_run *run)
{
    recorder_free(&run->recorder);
    tally_samples_close(run->samples);
    tally_set_close(run->set);
}

static bool has_changed(const struct difference *row)
{
    return row->kind == MEASURE_EVENT && row->marks.source == TALLY_SOURCE_SOFT &&
           (row->verdict >= VERDICT_LOWER || (row->is_undecided && row->verdict == VERDICT_NOISE));
}

/* The events that changed and that a profile can hold, as the user spelled them; NULL for none. */
static const char *choose_events(struct compare_call *call)
{
    struct comparison *comparison = &call->comparison;
    const char *events = NULL;
    struct event_list typed;
    event_list_parse(&typed, call->set.events ? call->set.events : "", NULL);
    for (size_t i = 0; i < comparison->rows.count; i++) {
        if (!has_changed(&comparison->rows.items[i]))
            continue;
        const char *name = comparison->rows.items[i].marks.name;
        for (size_t k = 0; k < typed.events.count; k++)
            if (strcmp(typed.events.items[k].label, name) == 0)
                name = typed.events.items[k].name;
        const char *longer = arena_printf(&comparison->arena, "%s%s%s", events ? events : "",
                                          events ? "," : "", name);
        struct exact_run trial = { 0 };
        struct tally_error why;
        if (longer && open_run(&trial, call, longer, &why) < 0)
            warnings_add(&comparison->notes, "No functions are listed for %s.", why.message);
        else
            events = longer;
        close_run(&trial);
    }
    event_list_free(&typed);
    return events;
}

static int keep_samples(void *context, struct tally_error *why)
{
    struct exact_run *run = context;
    int status = run->recorder.samples
                     ? 0
                     : recorder_begin(&run->recorder, run->samples, &run->options,
                                      &(struct record_output){ .fd = run->fd }, why);
    return status < 0 ? status : recorder_drain(&run->recorder, INT_MAX, why);
}

static int record_exactly(struct compare_call *call, enum side side, const char *events, int fd,
                          struct tally_error *why)
{
    char *command[] = { (char *)call->operands[side], NULL };
    struct exact_run run = { .options.arguments = command, .fd = fd };
    int status =
        fd < 0 ? fail_errno(why, "cannot keep a profile") : open_run(&run, call, events, why);
    struct polling polling = { keep_samples, &run, POLL_PERIOD_NS, run.samples };
    if (status >= 0)
        status = runner_run(call, side, run.set, polling, NULL, why);
    if (status >= 0)
        status = keep_samples(&run, why);
    if (status >= 0)
        status = writer_finish(&run.recorder.writer, why);
    if (status >= 0 && call->supervisor.interrupted)
        status = fail(why, TALLY_E_STATE, "interrupted");
    if (status >= 0 && run.recorder.totals.lost)
        status = fail(why, TALLY_E_STATE, "a process of command %c ended without giving its counts",
                      'A' + side);
    close_run(&run);
    return status;
}

void find_changed_functions(struct compare_call *call)
{
    const char *events = choose_events(call);
    if (!events)
        return;
    if (!call->quiet)
        complain("finding the functions that differ");
    struct tally_error why;
    int status = 0, files[SIDES] = { -1, -1 };
    const char *paths[SIDES];
    for (enum side side = 0; status == 0 && side < SIDES; side++) {
        files[side] = memfd_create("profile", MFD_CLOEXEC);
        status = record_exactly(call, side, events, files[side], &why);
        struct words path = words_of("/proc/self/fd/%d", files[side]);
        paths[side] = option_copy(path.text, path.length);
    }
    call->exit_status = 0;

    struct diff *diff = &call->functions;
    struct warnings *notes = &call->comparison.notes;
    if (status == 0)
        status = diff_open(diff, &(struct report_opts){ .view = VIEW_FLAT }, paths, &why);
    for (enum side side = 0; status == 0 && side < SIDES; side++)
        status = report_read(diff->reports[side], NULL, &why);
    call->has_functions = status == 0 && diff_match(diff, &why) == 0;
    if (!call->has_functions)
        warnings_add(notes, "The functions that account for the difference are not known: %s.",
                     why.message);
    for (size_t i = 0; i < diff->notes.list.count; i++)
        warnings_add(notes, "In the list of functions, %s.", diff->notes.list.items[i]);
    for (enum side side = 0; side < SIDES; side++)
        if (files[side] >= 0)
            close(files[side]);
}
