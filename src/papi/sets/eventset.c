/* The table of event sets, and the events in one. */
#include "papi/sets/eventset.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct eventset *_Atomic eventsets[MOST_EVENTSETS];

/* No handle below the first is free, and none from the second on has been used. */
static int lowest_free, handles_used;
static pthread_key_t exit_key;

int eventset_find_stopped(int handle, struct eventset **set)
{
    *set = eventset_find(handle);
    if (!*set)
        return failed(PAPI_ENOEVST);
    return (*set)->is_running ? failed(PAPI_EISRUN) : PAPI_OK;
}

struct set_member *eventset_member(const struct eventset *set, int code)
{
    for (size_t i = 0; i < set->members.count; i++)
        if (set->members.items[i].code == code)
            return &set->members.items[i];
    return NULL;
}

static void close_counters(struct eventset *set)
{
    struct tally_set *counters = set->counters;
    set->counters = NULL;
    tally_set_close(counters);
}

void eventset_mark_stopped(struct eventset *set)
{
    set->is_running = set->reads_plainly = false;
    if (set->runner)
        set->runner->running = NULL;
    set->runner = NULL;
}

static int arm_overflows(struct eventset *set, struct tally_error *why)
{
    for (size_t i = 0; i < set->members.count; i++) {
        const struct overflow_action *action = set->members.items[i].overflow;
        int status = action ? tally_set_overflow(set->counters, i, &action->opts, why) : 0;
        if (status < 0)
            return status;
    }
    return 0;
}

/* PAPI_OVERFLOWING and PAPI_PROFILING, as far as they apply. */
static int overflow_state(const struct eventset *set)
{
    int state = 0;
    for (size_t i = 0; i < set->members.count; i++) {
        const struct overflow_action *action = set->members.items[i].overflow;
        if (action)
            state |= action->handler ? PAPI_OVERFLOWING : PAPI_OVERFLOWING | PAPI_PROFILING;
    }
    return state;
}

static int eventset_reopen(struct eventset *set, struct tally_error *why)
{
    /* First, since breakpoints are too few to hold twice. */
    close_counters(set);
    char *names = NULL;
    size_t length;
    FILE *list = open_memstream(&names, &length);
    for (size_t i = 0; list && i < set->members.count; i++)
        fprintf(list, "%s%s", i ? "," : "", set->members.items[i].name);
    int status = !list || fclose(list) != 0
                     ? fail_memory(why)
                     : options_open(&set->options, length ? names : NULL, &set->counters, why);
    free(names);
    set->opened_by = gettid();
    set->is_announced = false;
    if (status == 0)
        status = arm_overflows(set, why);
    if (status < 0)
        close_counters(set);
    return status;
}

int eventset_apply(struct eventset *set)
{
    struct tally_error why;
    return eventset_reopen(set, &why) < 0 ? refused(&why) : PAPI_OK;
}

int PAPI_create_eventset(int *handle)
{
    if (!library.level)
        return failed(PAPI_ENOINIT);
    if (!handle || *handle != PAPI_NULL)
        return failed(PAPI_EINVAL);
    struct papi_thread *self = thread_self();
    struct eventset *set = self ? calloc(1, sizeof *set) : NULL;
    if (!set)
        return failed(PAPI_ENOMEM);
    set->creator = self;
    set->options = options_default();

    library_lock();
    while (lowest_free < MOST_EVENTSETS && eventsets[lowest_free])
        lowest_free++;
    if (lowest_free < MOST_EVENTSETS) {
        *handle = set->handle = lowest_free++;
        eventsets[*handle] = set;
        handles_used = lowest_free > handles_used ? lowest_free : handles_used;
        set = NULL;
    }
    library_unlock();
    free(set);
    return *handle == PAPI_NULL ? failed(PAPI_ENOMEM) : PAPI_OK;
}

/* The program cannot close the sets behind regions and rates, so the thread's end does. */
static void on_thread_exit(void *unused)
{
    (void)unused;
    library_lock();
    struct papi_thread *self = registered_self();
    if (self) {
        eventsets_destroy(self, true);
        self->meter.kind = METER_IDLE;
        self->region_handle = PAPI_NULL;
    }
    library_unlock();
}

static void make_exit_key(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
}

int eventset_create_internal(int *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);
    pthread_setspecific(exit_key, &exit_key);
    *handle = PAPI_NULL;
    int status = PAPI_create_eventset(handle);
    if (status < 0)
        return status;
    eventsets[*handle]->is_internal = true;
    library.level |= PAPI_HIGH_LEVEL_INITED;
    return PAPI_assign_eventset_component(*handle, 0);
}

static void empty(struct eventset *set)
{
    close_counters(set);
    eventset_mark_stopped(set);
    while (set->members.count)
        free(set->members.items[--set->members.count].overflow);
    set->has_component = false;
    set->options = options_default();
}

void eventset_discard(int *handle)
{
    library_lock();
    struct eventset *set = eventset_find(*handle);
    if (set) {
        /* An overflow handler may use the handle for as long as the counters run. */
        if (set->is_running)
            tally_set_stop(set->counters, NULL);
        eventsets[*handle] = NULL;
        lowest_free = *handle < lowest_free ? *handle : lowest_free;
        empty(set);
        free(set->members.items);
        free(set);
    }
    library_unlock();
    *handle = PAPI_NULL;
}

void eventsets_destroy(const struct papi_thread *creator, bool only_internal)
{
    for (int i = 0; i < handles_used; i++) {
        const struct eventset *set = eventsets[i];
        int handle = i;
        if (set && (!creator || set->creator == creator) && (set->is_internal || !only_internal))
            eventset_discard(&handle);
    }
}

void eventsets_leave_parent(void)
{
    for (int i = 0; i < handles_used; i++) {
        struct eventset *set = eventsets[i];
        if (!set)
            continue;
        eventset_mark_stopped(set);
        set->opened_by = 0;
        set->creator = NULL;
    }
}

int PAPI_destroy_eventset(int *handle)
{
    struct eventset *set;
    int status = handle ? eventset_find_stopped(*handle, &set) : failed(PAPI_EINVAL);
    if (status < 0)
        return status;
    if (set->members.count)
        return failed(PAPI_EINVAL);
    eventset_discard(handle);
    return PAPI_OK;
}

int PAPI_cleanup_eventset(int handle)
{
    struct eventset *set;
    int status = eventset_find_stopped(handle, &set);
    if (status == PAPI_OK)
        empty(set);
    return status;
}

int PAPI_assign_eventset_component(int handle, int component)
{
    struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    if (component != 0)
        return failed(PAPI_ENOCMP);
    if (set->has_component)
        return failed(PAPI_EINVAL);
    set->has_component = true;
    set->options = options_default();
    return PAPI_OK;
}

int PAPI_get_eventset_component(int handle)
{
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    return set->has_component ? 0 : failed(PAPI_ENOCMP);
}

int PAPI_state(int handle, int *state)
{
    if (!state)
        return failed(PAPI_EINVAL);
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    *state = (set->is_running ? PAPI_RUNNING : PAPI_STOPPED) | overflow_state(set) |
             (set->options.multiplexes ? PAPI_MULTIPLEXING : 0) |
             (set->options.attached ? PAPI_ATTACHED : 0) |
             (set->options.cpu >= 0 ? PAPI_CPU_ATTACHED : 0);
    return PAPI_OK;
}

static int open_newest(struct eventset *set, const char *name, struct tally_error *why)
{
    if (!set->counters || set->opened_by != gettid() || overflow_state(set))
        return eventset_reopen(set, why);
    set->is_announced = false;
    return tally_set_add(set->counters, name, why);
}

static int add_event(int handle, int code)
{
    struct eventset *set;
    int status = eventset_find_stopped(handle, &set);
    if (status < 0)
        return status;
    struct set_member member = { .code = code };
    if (!(code & PAPI_UE_MASK))
        return failed(PAPI_EINVAL);
    if (library.is_disabled[COMPONENT_COUNTERS])
        return failed(PAPI_ECMP_DISABLED);
    if (event_name(code, &member.name) < 0)
        return failed(IS_PRESET(code) && !is_spare_preset(code) ? PAPI_EINVAL : PAPI_ENOEVNT);
    if (eventset_member(set, code) || set->members.count == MOST_EVENTS_IN_SET)
        return failed(PAPI_ECNFLCT);
    if (!set->has_component)
        PAPI_assign_eventset_component(handle, 0);
    if (!array_push(&set->members, member))
        return failed(PAPI_ENOMEM);
    set->values[set->members.count - 1] = 0;

    struct tally_error why;
    if (open_newest(set, member.name, &why) == 0)
        return PAPI_OK;
    const char *other = event_other_spelling(member.name, &why);
    set->members.items[set->members.count - 1].name = other;
    if (other && open_newest(set, other, &why) == 0)
        return PAPI_OK;
    set->members.count--;
    return refused_event(other ? other : member.name, &why);
}

/* The lock keeps a fork from copying a half-changed set, which the child's shutdown would free. */
int PAPI_add_event(int handle, int code)
{
    library_lock();
    int status = add_event(handle, code);
    library_unlock();
    return status;
}

int PAPI_remove_event(int handle, int code)
{
    struct eventset *set;
    int status = eventset_find_stopped(handle, &set);
    if (status < 0)
        return status;
    struct set_member *member = eventset_member(set, code);
    if (!member)
        return failed(PAPI_EINVAL);
    close_counters(set);
    free(member->overflow);
    size_t at = (size_t)(member - set->members.items);
    size_t after = --set->members.count - at;
    memmove(member, member + 1, after * sizeof *member);
    memmove(&set->values[at], &set->values[at + 1], after * sizeof *set->values);
    return PAPI_OK;
}

static int by_name(int (*change)(int, int), int handle, const char *name)
{
    int code;
    int status = PAPI_event_name_to_code(name, &code);
    return status < 0 ? status : change(handle, code);
}

int PAPI_add_named_event(int handle, const char *name)
{
    return by_name(PAPI_add_event, handle, name);
}

int PAPI_remove_named_event(int handle, const char *name)
{
    return by_name(PAPI_remove_event, handle, name);
}

static int one_by_one(int (*change)(int, int), int handle, const int *codes, int count)
{
    if (!codes || count <= 0)
        return failed(PAPI_EINVAL);
    for (int i = 0; i < count; i++) {
        int status = change(handle, codes[i]);
        if (status < 0)
            return i ? i : status;
    }
    return PAPI_OK;
}

int PAPI_add_events(int handle, int *codes, int count)
{
    return one_by_one(PAPI_add_event, handle, codes, count);
}

int PAPI_remove_events(int handle, int *codes, int count)
{
    return one_by_one(PAPI_remove_event, handle, codes, count);
}

int PAPI_num_events(int handle)
{
    const struct eventset *set = eventset_find(handle);
    return set ? (int)set->members.count : failed(PAPI_ENOEVST);
}

int PAPI_list_events(int handle, int *codes, int *count)
{
    if (!count || *count < 0 || (!codes && *count))
        return failed(PAPI_EINVAL);
    const struct eventset *set = eventset_find(handle);
    if (!set)
        return failed(PAPI_ENOEVST);
    int room = *count;
    *count = room && (size_t)room < set->members.count ? room : (int)set->members.count;
    for (int i = 0; room && i < *count; i++)
        codes[i] = set->members.items[i].code;
    return PAPI_OK;
}
