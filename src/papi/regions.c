/* Entering, reading and leaving regions. */
#include "papi/regions.h"

#include "base/clock.h"
#include "base/text.h"
#include "papi/eventset.h"

#include <stdlib.h>
#include <string.h>

static struct hl_run run;
static enum {
    HL_UNUSED,
    HL_ON,
    HL_OFF
} mode;
static _Thread_local struct hl_thread *own;
static _Thread_local bool is_left_out;

__attribute__((constructor)) static void note_beginning(void)
{
    clock_gettime(CLOCK_REALTIME, &run.began);
}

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
    static struct hl_thread **inherited;
    inherited = run.threads.items ? run.threads.items : inherited;
    memset(&run.threads, 0, sizeof run.threads);
    run.is_forked = true;
    own = NULL;
    is_left_out = false;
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
        status = hl_choose_events(&run);
    if (status < 0)
        return status;
    mode = HL_ON;
    atexit(write_at_exit);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    return PAPI_OK;
}

static int add_thread(void)
{
    const char *several = getenv("PAPI_HL_THREAD_MULTIPLE");
    is_left_out = mode == HL_OFF || (run.threads.count && several && strcmp(several, "0") == 0);
    if (is_left_out)
        return PAPI_OK;
    struct hl_thread *thread = calloc(1, sizeof *thread);
    if (!thread || !array_push(&run.threads, thread)) {
        free(thread);
        return failed(PAPI_ENOMEM);
    }
    pthread_mutex_init(&thread->lock, NULL);
    own = thread;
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
    const struct thread *self = own && library.level ? thread_self() : NULL;
    return self ? self->region_handle : PAPI_NULL;
}

static int start_counting(int *handle)
{
    int status = library_ensure();
    if (status < 0)
        return status;
    struct thread *self = thread_self();
    if (!self)
        return failed(PAPI_ENOMEM);
    /* Regions that were left open began on counters that are gone. */
    own->open.count = 0;
    status = hl_start_events(&run, handle);
    self->region_handle = *handle;
    return status;
}

static int read_row(int handle, int64_t *row)
{
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOTRUN);
    struct tally_error why;
    if (tally_set_read_counts(set->counters, row + COLUMN_EVENTS, &why) < 0)
        return refused(&why);
    row[COLUMN_CYCLES] = PAPI_get_real_cyc();
    row[COLUMN_REAL_NS] = (int64_t)clock_now_ns();
    return PAPI_OK;
}

/* SIZE_MAX without memory. */
static size_t find_region(const char *name)
{
    long parent = own->open.count ? (long)own->open.items[own->open.count - 1].region : -1;
    size_t number = intern(&own->names, name, strlen(name));
    if (number == INTERN_FAILED)
        return SIZE_MAX;
    uint64_t key = (uint64_t)(parent + 1) << 32 | number;
    size_t place = (size_t)map_get(&own->by_parent_and_name, key);
    if (place)
        return place - 1;
    struct hl_region region = { .name = own->names.keys.items[number].bytes, .parent = parent };
    if (!array_push(&own->regions, region) ||
        !map_put(&own->by_parent_and_name, key, own->regions.count))
        return SIZE_MAX;
    return own->regions.count - 1;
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

    size_t size = hl_row_size(&run);
    pthread_mutex_lock(&own->lock);
    struct hl_open_region open = { .region = find_region(name) };
    bool has_room = open.region != SIZE_MAX &&
                    array_reserve(&own->starts, (own->open.count + 1) * size) &&
                    array_push(&own->open, open);
    pthread_mutex_unlock(&own->lock);
    if (!has_room)
        return failed(PAPI_ENOMEM);
    status = read_row(handle, &own->starts.items[(own->open.count - 1) * size]);
    own->open.count -= status < 0;
    return status;
}

static int64_t grown(int64_t total, int64_t start, int64_t now)
{
    bool has_gap = total == TALLY_NO_COUNT || start == TALLY_NO_COUNT || now == TALLY_NO_COUNT;
    return has_gap ? TALLY_NO_COUNT : total + (now - start);
}

static int add_to_row(struct hl_region *region, size_t row, const int64_t *start,
                      const int64_t *now)
{
    size_t size = hl_row_size(&run);
    if (!array_reserve(&region->rows, (row + 1) * size))
        return failed(PAPI_ENOMEM);
    while (region->rows.count < (row + 1) * size)
        region->rows.items[region->rows.count++] = 0;
    int64_t *totals = &region->rows.items[row * size];
    for (size_t i = 0; i < size; i++) {
        bool is_instant = i >= COLUMN_EVENTS && run.events.items[i - COLUMN_EVENTS].is_instant;
        totals[i] = is_instant ? now[i] : grown(totals[i], start[i], now[i]);
    }
    return PAPI_OK;
}

static int record(size_t depth, const int64_t *now, bool ends)
{
    size_t size = hl_row_size(&run);
    struct hl_open_region *open = &own->open.items[depth];
    struct hl_region *region = &own->regions.items[open->region];
    int64_t *start = &own->starts.items[depth * size];
    int status = add_to_row(region, ends ? 0 : ++open->reads, start, now);
    if (ends) {
        region->passes += status == PAPI_OK;
        size_t above = --own->open.count - depth;
        memmove(open, open + 1, above * sizeof *open);
        memmove(start, start + size, above * size * sizeof *start);
    }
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
    int64_t now[COLUMN_EVENTS + MOST_EVENTS_IN_SET];
    int status = read_row(own_handle(), now);
    if (status < 0)
        return status;
    size_t depth = own->open.count;
    while (depth && strcmp(own->regions.items[own->open.items[depth - 1].region].name, name) != 0)
        depth--;
    if (!depth)
        return unmatched(name);
    pthread_mutex_lock(&own->lock);
    status = record(depth - 1, now, ends);
    pthread_mutex_unlock(&own->lock);
    return status;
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
