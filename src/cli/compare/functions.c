#include "cli/compare/functions.h"

#include "base/clock.h"
#include "catalog/event_list.h"
#include "cli/record/recorder.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    POLL_PERIOD_NS = 2000000
};

static bool has_changed(const struct difference *row)
{
    return row->kind == MEASURE_EVENT && row->marks.source == TALLY_SOURCE_SOFT &&
           (row->verdict >= VERDICT_LOWER || (row->is_undecided && row->verdict == VERDICT_NOISE));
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

static int open_profile(struct arena *arena, const struct compare_options *compared,
                        const char *events, struct record_options *options, struct tally_set **set,
                        struct tally_samples **samples, struct tally_error *why)
{
    *options = (struct record_options){
        .subject.set = compared->set,
        .sampling = { .size = sizeof options->sampling, .flags = TALLY_SAMPLING_EXACT },
    };
    struct tally_set_opts *opts = &options->subject.set;
    opts->size = sizeof *opts;
    opts->scope = TALLY_SCOPE_COMMAND;
    opts->backend = TALLY_BACKEND_SOFT;
    opts->events = events;
    opts->metrics = NULL;
    /* The counts that are to be explained know nothing of Callgrind's requests. */
    opts->settings =
        arena_printf(arena, "client-requests=0,%s", opts->settings ? opts->settings : "");
    if (!opts->settings)
        return fail_memory(why);
    return tally_set_open_sampling(set, samples, opts, &options->sampling, why);
}

/* The events that changed and that a profile can hold, as the user spelled them; NULL for none. */
static const char *choose_events(struct changed_functions *functions,
                                 const struct compare_options *compared,
                                 const struct comparison *comparison)
{
    const char *events = NULL;
    struct event_list typed = { 0 };
    if (compared->set.events)
        event_list_parse(&typed, compared->set.events, NULL);
    for (size_t i = 0; i < comparison->rows.count; i++) {
        if (!has_changed(&comparison->rows.items[i]))
            continue;
        const char *name = comparison->rows.items[i].marks.name;
        for (size_t k = 0; k < typed.events.count; k++)
            if (strcmp(typed.events.items[k].label, name) == 0)
                name = typed.events.items[k].name;
        struct record_options options;
        struct tally_set *set;
        struct tally_samples *samples;
        struct tally_error why;
        const char *longer = events ? arena_printf(&functions->arena, "%s,%s", events, name)
                                    : arena_strdup(&functions->arena, name);
        if (longer && open_profile(&functions->arena, compared, longer, &options, &set, &samples,
                                   &why) == 0) {
            events = longer;
            tally_samples_close(samples);
            tally_set_close(set);
        } else if (longer) {
            warnings_add(&functions->notes, "no functions are listed for %s", why.message);
        }
    }
    event_list_free(&typed);
    return events;
}

static int record_exactly(struct arena *arena, struct runner *runner, enum side side,
                          const char *events, int fd, struct tally_error *why)
{
    struct record_options options;
    struct tally_set *set;
    struct tally_samples *samples;
    int status = open_profile(arena, runner->options, events, &options, &set, &samples, why);
    options.arguments = (char *[]){ (char *)runner->options->operands[side], NULL };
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
    functions->notes.arena = &functions->arena;
    const char *events = choose_events(functions, runner->options, comparison);
    if (!events)
        return;
    struct tally_error failure, *why = &failure;
    int status = 0, files[SIDES] = { -1, -1 };
    for (enum side side = 0; status == 0 && side < SIDES; side++) {
        files[side] = memfd_create("profile", MFD_CLOEXEC);
        snprintf(functions->paths[side], sizeof functions->paths[side], "/proc/self/fd/%d",
                 files[side]);
        status = files[side] < 0
                     ? fail_errno(why, "cannot keep a profile")
                     : record_exactly(&functions->arena, runner, side, events, files[side], why);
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
    if (!functions->are_known)
        warnings_add(&functions->notes,
                     "the functions that account for the difference are not known: %s",
                     why->message);
    for (size_t i = 0; i < diff->notes.list.count; i++)
        warnings_add(&functions->notes, "%s", diff->notes.list.items[i]);
    for (enum side side = 0; side < SIDES; side++)
        if (files[side] >= 0)
            close(files[side]);
}

void changed_functions_free(struct changed_functions *functions)
{
    diff_close(&functions->diff);
    free(functions->notes.list.items);
    arena_free(&functions->arena);
}
