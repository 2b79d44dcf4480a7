#include "region/process.h"

#include "base/clock.h"
#include "base/text.h"
#include "region/defaults.h"
#include "region/schema.h"
#include "region/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MOST_ENDED_THREADS = 1024, /* threads that start after so many have ended share one row */
    MOST_MISUSED_NAMES = 32
};

/* The program may change its directory before it exits. */
static const char *absolute_output(struct arena *arena)
{
    const char *pattern = secure_getenv("TALLY_OUTPUT");
    if (!pattern || !*pattern)
        return NULL;
    char *folder = *pattern == '/' || strcmp(pattern, "-") == 0 ? NULL : getcwd(NULL, 0);
    if (!folder)
        return arena_strdup(arena, pattern);
    char *whole = arena_alloc(arena, 2 * strlen(folder) + strlen(pattern) + 2, 1);
    if (whole) {
        char *to = whole;
        for (const char *from = folder; *from; *to++ = *from++)
            if (*from == '%')
                *to++ = '%';
        *to++ = '/';
        memcpy(to, pattern, strlen(pattern) + 1);
    }
    free(folder);
    return whole;
}

/* NULL without memory. */
static struct warning_record *add_warning(struct store *store, const char *text)
{
    struct warning_record warning;
    memset(&warning, 0, sizeof warning);
    warning.text = store_add_text(store, text);
    record_id id = store_intern(store, RECORD_WARNING, &warning, sizeof warning);
    return store_get(store, id, RECORD_WARNING, sizeof warning);
}

void process_note_misuse(struct region_process *process, enum misuse kind, const char *name)
{
    static const char *const texts[] = {
        [MISUSE_UNMATCHED_END] = "unmatched end, with no begin in its thread",
        [MISUSE_ENDED_BY_OUTER] = "unmatched begin, counted until the end of a region around it",
        [MISUSE_NEVER_ENDED] = "unmatched begin, counted until its thread ended",
        [MISUSE_NO_NAME] = "not counted, since the name was NULL or empty",
        [MISUSE_PAST_LIMIT] =
            "not counted, past the limit of 4,096 levels or 65,536 names a thread",
        [MISUSE_NO_MEMORY] = "not counted, for lack of memory",
    };
    struct interner *names = &process->misused_names;
    if (name && names->keys.count < MOST_MISUSED_NAMES)
        intern_text(names, name);
    char text[320];
    if (name && intern_find(names, name, strlen(name)) != INTERN_FAILED)
        snprintf(text, sizeof text, "region '%.200s': %s", name, texts[kind]);
    else
        snprintf(text, sizeof text, "other regions: %s", texts[kind]);
    struct warning_record *warning = add_warning(&process->store, text);
    if (warning)
        warning->times++;
}

static bool wants_workers(struct store *store)
{
    const char *setting = secure_getenv("TALLY_REGION_THREADS");
    if (setting && text_equal(setting, "self"))
        return false;
    if (setting && *setting && !text_equal(setting, "all"))
        add_warning(store, "TALLY_REGION_THREADS is ignored, since it is neither 'all' nor 'self'");
    return true;
}

static const char *list_in(struct arena *arena, const char *variable)
{
    const char *text = secure_getenv(variable);
    return text && text[strspn(text, " \t\r\n")] ? arena_strdup(arena, text) : NULL;
}

/* From TALLY_EVENTS and TALLY_METRICS, or else stat's request, or else the defaults. */
static void choose_events(struct region_process *process)
{
    struct tally_set_opts *opts = &process->counts;
    *opts = process->request.counts;
    opts->size = sizeof *opts;
    opts->flags = TALLY_SET_KEEP_REFUSED;
    const char *events = list_in(&process->arena, "TALLY_EVENTS");
    const char *metrics = list_in(&process->arena, "TALLY_METRICS");
    if (events || metrics) {
        opts->events = events;
        opts->metrics = metrics;
    } else if (!opts->events && !opts->metrics) {
        process->lacks_hardware = !use_default_events(opts, &process->default_events);
    }
}

/* At worst it counts nothing, and the regions have only their calls. */
static bool open_first_meter(struct region_process *process)
{
    struct meter *meter = process->first_meter = malloc(sizeof *meter);
    struct tally_error why;
    if (!meter)
        return false;
    choose_events(process);
    if (meter_open(meter, &process->counts, &why) == 0) {
        schema_save(&process->store, meter, process->request.is_translated);
    } else {
        meter_close(meter);
        schema_save_refused(&process->store, process->counts.events, false, why.message);
        schema_save_refused(&process->store, process->counts.metrics, true, why.message);
    }
    return !process->arena.exhausted && !process->store.exhausted;
}

struct region_process *process_create(bool is_child)
{
    struct region_process *process = calloc(1, sizeof *process);
    if (!process)
        return NULL;
    process->pid = getpid();
    process->is_child = is_child;
    process->output = absolute_output(&process->arena);
    const char *file = channel_find(&process->request, &process->arena);
    if (process->request.is_off)
        return process;
    if (process->arena.exhausted || !store_create(&process->store, file)) {
        store_close(&process->store);
        arena_free(&process->arena);
        free(process);
        return NULL;
    }
    process->counts_workers = wants_workers(&process->store);
    return process;
}

static void destroy_meter(struct meter *meter)
{
    if (meter)
        meter_close(meter);
    free(meter);
}

void process_disown(struct region_process *process)
{
    workers_close(process->workers, true);
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i]->meter != process->first_meter)
            destroy_meter(process->threads.items[i]->meter);
    destroy_meter(process->first_meter);
    store_unmap(&process->store);
}

/* Finds an ended thread whose row can be used again, or makes a new one. NULL without memory. */
static struct region_thread *find_row(struct region_process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (!process->threads.items[i]->tid)
            return process->threads.items[i];
    size_t width = process->first_meter->width;
    struct thread_record record = { .tid =
                                        process->ended_count < MOST_ENDED_THREADS ? gettid() : 0 };
    prctl(PR_GET_NAME, record.comm);
    record_id id = store_add(&process->store, RECORD_THREAD, &record, sizeof record, 0);
    struct region_thread *thread = calloc(1, sizeof *thread + width * sizeof *thread->now);
    if (!id || !thread || !array_push(&process->threads, thread)) {
        free(thread);
        return NULL;
    }
    thread->profile = (struct profile){ .store = &process->store, .thread = id, .width = width };
    return thread;
}

static void open_workers(struct region_process *process, struct region_thread *thread)
{
    process->workers = thread->workers = workers_open(thread->meter, &thread->profile);
    if (!thread->workers)
        add_warning(&process->store, "regions count the main thread alone, for lack of memory");
    for (size_t i = 0; thread->workers && i < process->threads.count; i++)
        if (process->threads.items[i] != thread && process->threads.items[i]->tid)
            workers_exclude(thread->workers, process->threads.items[i]->tid);
}

/* Finds when duration_time was 0. A read that is interrupted puts that too early, so the latest of
 * several wins. The reads also take the first page faults, which no region should count. */
static void find_clock(struct region_thread *thread)
{
    struct meter *meter = thread->meter;
    thread->clock = SIZE_MAX;
    thread->clock_origin = 0;
    for (size_t i = 0; meter->set && i < meter->width; i++)
        if (counter_kind_of(&meter->slots[i]->counter) == COUNTER_DURATION)
            thread->clock = i;
    for (int read = 0; read < 3; read++) {
        uint64_t origin = clock_now_ns();
        meter_read(meter, thread->now);
        if (thread->clock != SIZE_MAX &&
            origin - thread->now[thread->clock].value > thread->clock_origin)
            thread->clock_origin = origin - thread->now[thread->clock].value;
    }
}

struct region_thread *process_add_thread(struct region_process *process)
{
    if (process->workers)
        workers_exclude(process->workers, gettid());
    process->is_unusable |= !process->first_meter && !open_first_meter(process);
    bool is_first = !process->threads.count && !process->ended_count;
    struct meter *meter = is_first ? process->first_meter : calloc(1, sizeof *meter);
    struct region_thread *thread = meter && !process->is_unusable ? find_row(process) : NULL;
    if (!thread) {
        free(is_first ? NULL : meter);
        return NULL;
    }
    if (!is_first && process->first_meter->width)
        meter_open_like(meter, &process->counts, process->first_meter);
    thread->meter = meter;
    thread->tid = gettid();
    if (thread->tid == process->pid && process->counts_workers && meter->set)
        open_workers(process, thread);

    find_clock(thread);
    return thread;
}

void process_end_thread(struct region_process *process, struct region_thread *thread)
{
    if (thread->workers) {
        workers_close(thread->workers, false);
        process->workers = thread->workers = NULL;
    }
    if (thread->meter != process->first_meter)
        destroy_meter(thread->meter);
    else if (thread->meter->set)
        meter_retire(thread->meter);
    if (process->workers)
        workers_note_end(process->workers, thread->tid);
    thread->meter = NULL;
    thread->tid = 0;
    thread->skipped_depth = 0;
    process->ended_count++;

    struct thread_record *record =
        store_get(&process->store, thread->profile.thread, RECORD_THREAD, sizeof *record);
    if (!record->tid)
        return;
    prctl(PR_GET_NAME, record->comm);
    size_t at = 0;
    while (process->threads.items[at] != thread)
        at++;
    process->threads.items[at] = process->threads.items[--process->threads.count];
    profile_free(&thread->profile);
    free(thread);
}
