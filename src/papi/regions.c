/*
 * PAPI_hl_*, on the profiles of tally's own regions. Unlike those, a name is a separate region
 * under each parent, regions may overlap, and each counts its own thread alone.
 */
#include "base/clock.h"
#include "base/text.h"
#include "papi/high_level.h"
#include "papi/lifecycle.h"
#include "papi/sets/eventset.h"

#include <stdlib.h>
#include <string.h>

struct hl_thread {
    struct profile profile;
    struct count now[]; /* room for a snapshot */
};

static struct hl_run run;
static enum {
    HL_UNUSED,
    HL_ON,
    HL_OFF
} mode;
static _Thread_local struct profile *own;
static _Thread_local bool is_left_out;

static void write_at_exit(void)
{
    if (own)
        PAPI_hl_stop();
    library_lock();
    if (run.threads.count)
        hl_write(&run);
    library_unlock();
}

/* What the parent has counted is the parent's to write. Its records stay, out of the way: another
 * thread may have been changing one. */
static void after_fork_in_child(void)
{
    static void *volatile inherited[2];
    if (mode != HL_ON)
        return;
    inherited[0] = run.threads.items ? run.threads.items : inherited[0];
    inherited[1] = run.store ? run.store : inherited[1];
    memset(&run.threads, 0, sizeof run.threads);
    run.store = NULL;
    run.is_forked = true;
    own = NULL;
    is_left_out = false;
}

static __attribute__((constructor)) void at_load(void)
{
    clock_gettime(CLOCK_REALTIME, &run.began);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static int begin_run(void)
{
    const char *names = getenv("PAPI_EVENTS");
    if (names && text_equal(names, "NONE")) {
        mode = HL_OFF;
        return PAPI_OK;
    }
    int status = library_ensure();
    if (status == PAPI_OK)
        status = hl_choose_events(&run.events);
    if (status < 0)
        return status;
    mode = HL_ON;
    atexit(write_at_exit);
    return PAPI_OK;
}

static struct store *create_store(void)
{
    struct store *store = malloc(sizeof *store);
    if (!store || store_create(store, NULL))
        return store;
    store_close(store);
    free(store);
    return NULL;
}

static int add_thread(void)
{
    const char *several = getenv("PAPI_HL_THREAD_MULTIPLE");
    is_left_out = mode == HL_OFF || (run.threads.count && several && strcmp(several, "0") == 0);
    if (is_left_out)
        return PAPI_OK;
    run.store = run.store ? run.store : create_store();
    size_t width = COLUMN_EVENTS + run.events.list.count;
    struct hl_thread *thread =
        run.store ? malloc(sizeof *thread + width * sizeof *thread->now) : NULL;
    if (!thread || !array_push(&run.threads, &thread->profile)) {
        free(thread);
        return failed(PAPI_ENOMEM);
    }
    own = &thread->profile;
    *own =
        (struct profile){ .store = run.store, .width = width, .is_instant = run.events.is_instant };
    return PAPI_OK;
}

static int join_run(void)
{
    library_lock();
    int status = mode == HL_UNUSED ? begin_run() : PAPI_OK;
    if (status == PAPI_OK)
        status = add_thread();
    library_unlock();
    return status;
}

/* The set that counts this thread's regions, or PAPI_NULL. */
static int own_handle(void)
{
    const struct papi_thread *self = own && library.level ? thread_self() : NULL;
    return self ? self->region_handle : PAPI_NULL;
}

static int start_counting(int *handle)
{
    int status = library_ensure();
    if (status < 0)
        return status;
    struct papi_thread *self = thread_self();
    if (!self)
        return failed(PAPI_ENOMEM);
    /* Regions that were left open began on counters that are gone. */
    own->open.count = 0;
    status = hl_start_events(&run.events, handle);
    self->region_handle = *handle;
    return status;
}

static int take_snapshot(int handle, struct count *counts)
{
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOTRUN);
    int64_t values[MOST_COLUMNS];
    struct tally_error why;
    if (tally_set_read_counts(set->counters, values + COLUMN_EVENTS, &why) < 0)
        return refused(&why);
    values[COLUMN_CYCLES] = PAPI_get_real_cyc();
    values[COLUMN_REAL_NS] = (int64_t)clock_now_ns();
    for (size_t i = 0; i < own->width; i++)
        counts[i] = (struct count){ .value = (uint64_t)values[i],
                                    .failure = values[i] == TALLY_NO_COUNT ? "no count" : NULL };
    return PAPI_OK;
}

int PAPI_hl_region_begin(const char *name)
{
    if (!name)
        return failed(PAPI_EINVAL);
    int status = own || is_left_out ? PAPI_OK : join_run();
    if (status < 0 || is_left_out)
        return status;
    int handle = own_handle();
    if (handle == PAPI_NULL && (status = start_counting(&handle)) < 0)
        return status;

    size_t depth = own->open.count;
    struct profile_entry *region;
    status = profile_find(own, name, depth ? own->open.items[depth - 1].entry : NULL, &region);
    if (status == 0)
        status = profile_begin(own, region);
    if (status < 0)
        return failed(status == TALLY_E_LIMIT ? PAPI_ECOUNT : PAPI_ENOMEM);
    status = take_snapshot(handle, profile_start(own, depth));
    own->open.count -= status < 0;
    return status;
}

static int unmatched(const char *name)
{
    static _Thread_local bool has_said;
    if (!has_said)
        say("region '%s' is read or ended, but this thread has not begun it", name);
    has_said = true;
    return failed(own ? PAPI_EINVAL : PAPI_ENOTRUN);
}

static int measure(const char *name, bool ends)
{
    if (!name)
        return failed(PAPI_EINVAL);
    if (is_left_out || !own)
        return is_left_out ? PAPI_OK : unmatched(name);
    struct count *now = ((struct hl_thread *)own)->now;
    int status = take_snapshot(own_handle(), now);
    if (status < 0)
        return status;
    size_t depth = profile_depth_of(own, name);
    if (depth == SIZE_MAX)
        return unmatched(name);
    if (ends)
        profile_end(own, depth, now);
    return ends || profile_checkpoint(own, depth, now) ? PAPI_OK : failed(PAPI_ENOMEM);
}

int PAPI_hl_read(const char *name)
{
    return measure(name, false);
}

int PAPI_hl_region_end(const char *name)
{
    return measure(name, true);
}

int PAPI_hl_stop(void)
{
    if (is_left_out)
        return PAPI_OK;
    if (own_handle() == PAPI_NULL)
        return failed(PAPI_ENOEVNT);
    eventset_discard(&thread_self()->region_handle);
    return PAPI_OK;
}
