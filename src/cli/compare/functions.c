#include "cli/compare/functions.h"

#include "base/clock.h"
#include "cli/record/recorder.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POLL_PERIOD_NS = 2000000
};

static bool has_changed(const struct difference *row)
{
    return row->kind == MEASURE_EVENT && row->marks.source == TALLY_SOURCE_SOFT &&
           (row->verdict >= VERDICT_LOWER || row->is_undecided) && row->verdict != VERDICT_UNKNOWN;
}

bool changed_functions_are_wanted(const struct compare_options *options,
                                  const struct comparison *comparison)
{
    for (size_t i = 0; !options->skips_functions && i < comparison->rows.count; i++)
        if (has_changed(&comparison->rows.items[i]))
            return true;
    return false;
}

/* The soft PMU waits while its buffer is full, so the samples are read even if they cannot be kept.
 */
static int keep_samples(struct runner *runner, struct recorder *recorder, int status,
                        struct tally_error *why)
{
    do {
        const struct tally_sample *dropped;
        if (status >= 0)
            status = recorder_drain(recorder, INT_MAX, why);
        while (status < 0 && tally_samples_next(recorder->samples, &dropped, NULL) > 0)
            continue;
    } while (supervisor_wait(&runner->supervisor, clock_now_ns() + POLL_PERIOD_NS, -1) !=
             WAKE_ENDED);
    return status;
}

static int record_exactly(struct runner *runner, enum side side, const char *events, int fd,
                          struct tally_error *why)
{
    char *arguments[] = { (char *)runner->options->operands[side], NULL };
    struct record_options options = {
        .subject.set = runner->options->set,
        .sampling = { .size = sizeof options.sampling, .flags = TALLY_SAMPLING_EXACT },
        .arguments = arguments,
    };
    struct tally_set_opts *opts = &options.subject.set;
    opts->size = sizeof *opts;
    opts->scope = TALLY_SCOPE_COMMAND;
    opts->backend = TALLY_BACKEND_SOFT;
    opts->events = events;
    opts->metrics = NULL;
    struct tally_set *set;
    struct tally_samples *samples;
    int status = tally_set_open_sampling(&set, &samples, opts, &options.sampling, why);
    if (status < 0)
        return status;
    struct recorder recorder = { 0 };
    status = runner_start(runner, side, set, why);
    if (status == 0) {
        status =
            recorder_begin(&recorder, samples, &options, &(struct record_output){ .fd = fd }, why);
        status = keep_samples(runner, &recorder, status, why);
    }
    if (status >= 0)
        status = runner_finish(runner, side, set, why);
    if (status >= 0)
        status = recorder_drain(&recorder, INT_MAX, why);
    if (status >= 0)
        status = writer_finish(&recorder.writer, why);
    if (status >= 0 && runner->supervisor.interrupted)
        status = fail(why, TALLY_E_STATE, "interrupted");
    if (status >= 0 && recorder.totals.lost)
        status = fail(why, TALLY_E_STATE, "a process of command %c ended without giving its counts",
                      'A' + side);
    recorder_free(&recorder);
    tally_samples_close(samples);
    tally_set_close(set);
    return status;
}

void changed_functions_find(struct changed_functions *functions, struct runner *runner,
                            const struct comparison *comparison)
{
    const char *events = NULL;
    for (size_t i = 0; i < comparison->rows.count; i++)
        if (has_changed(&comparison->rows.items[i]))
            option_join(&events, comparison->rows.items[i].marks.name);
    struct tally_error *why = &functions->failure;
    int status = 0, files[SIDES] = { -1, -1 };
    for (enum side side = 0; status == 0 && side < SIDES; side++) {
        files[side] = memfd_create("profile", MFD_CLOEXEC);
        snprintf(functions->paths[side], sizeof functions->paths[side], "/proc/self/fd/%d",
                 files[side]);
        status = files[side] < 0 ? fail_errno(why, "cannot keep a profile")
                                 : record_exactly(runner, side, events, files[side], why);
    }
    runner->exit_status = 0;

    struct diff *diff = &functions->diff;
    if (status == 0)
        status =
            diff_open(diff, &(struct report_opts){ .view = VIEW_FLAT },
                      (const char *[]){ functions->paths[SIDE_A], functions->paths[SIDE_B] }, why);
    for (enum side side = 0; status == 0 && side < SIDES; side++)
        status = report_read(diff->reports[side], NULL, why);
    functions->are_known = status == 0 && diff_match(diff, why) == 0;
    if (functions->are_known)
        *why = (struct tally_error){ 0 };
    else
        error_prefix(why, "the functions that account for the difference are not known: ");
    for (enum side side = 0; side < SIDES; side++)
        if (files[side] >= 0)
            close(files[side]);
}

const char *changed_functions_note(const struct changed_functions *functions, size_t index)
{
    if (functions->failure.code)
        return index ? NULL : functions->failure.message;
    return index < functions->diff.notes.list.count ? functions->diff.notes.list.items[index]
                                                    : NULL;
}
