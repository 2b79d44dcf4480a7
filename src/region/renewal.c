#include "region/renewal.h"

#include "base/clock.h"
#include "base/system_files.h"
#include "resolve/node.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    MOST_RESTARTS = 50,    /* of a step of a renewal, because something came in between */
    CHANGE_OVER_NS = 25000 /* for each thread; a change-over that takes longer was interrupted */
};

static bool is_attached(const struct listed_thread *thread)
{
    return thread->attachment && thread->attachment->current.session;
}

/* ---- Dividing an attachment's counts among the threads that inherited it */

struct division {
    struct process_threads *list;
    struct listed_thread *creator;
    struct count *rest; /* what has not been given to a thread yet */
};

/* Moves a count from the creator's attachment to the thread's, but no more than is left. */
static void hand_over(struct division *division, struct listed_thread *thread, size_t i,
                      struct count part)
{
    struct count *carried = &division->creator->attachment->carried[i];
    struct count left = count_excess(&division->rest[i], &part);
    part = count_excess(&division->rest[i], &left);
    if (part.failure)
        thread->missed = UNCOUNTED_THREADS "their counters could not be read";
    part.failure = NULL;
    division->rest[i] = left;
    *carried = count_excess(carried, &part);
    count_add(&thread->attachment->carried[i], &part);
    thread->has_run = true;
}

static void take_exit_counts(void *context, pid_t tid, const struct count *counts)
{
    struct division *division = context;
    struct listed_thread *thread = threads_find_or_add(division->list, tid);
    if (!thread)
        return;
    /* What a thread did after the change-over is in its own counters, and in these counts too. */
    struct count *own = thread->now + division->list->kernel.first;
    attachment_read(&thread->attachment->base, own, NULL);
    if (own->enabled_ns)
        return;
    if (!*thread->comm)
        memcpy(thread->comm, division->creator->comm, sizeof thread->comm);
    thread->has_exit_counts = true;
    thread->creator = division->creator;
    for (size_t i = 0; i < division->list->kernel.count; i++)
        hand_over(division, thread, i, counts[i]);
}

/* What Linux's own accounting has for a thread, whose whole life lies in the interval. */
struct usage {
    struct listed_thread *thread;
    uint64_t cpu_ns, faults;
};

static struct usage usage_of(struct listed_thread *thread)
{
    char text[1024];
    sysfile_text(NULL, text, sizeof text, "/proc/self/task/%d/stat", (int)thread->tid);
    return (struct usage){ thread, thread_cpu_ns(thread->tid),
                           sysfile_stat_field(text, STAT_MINOR_FAULTS) +
                               sysfile_stat_field(text, STAT_MAJOR_FAULTS) };
}

/*
 * The kernel gives live threads' counts only as a sum. Each gets a part in proportion to its page
 * faults, for an event that counts those, or else to its CPU time. If `is_all`, nobody else has a
 * part in the sum.
 */
static void share_out(struct division *division, const struct usage *users, size_t count,
                      bool is_all)
{
    for (size_t i = 0; i < division->list->kernel.count; i++) {
        const struct counter *counter = &division->creator->attachment->slots[i]->counter;
        const struct count *rest = &division->rest[i];
        bool by_faults =
            counter->source == TALLY_SOURCE_KERNEL && strcasestr(counter->name, "faults");
        uint64_t weights = 0, whole = is_all ? 0 : by_faults ? rest->value : rest->enabled_ns;
        for (size_t at = 0; at < count; at++)
            weights += by_faults ? users[at].faults : users[at].cpu_ns;
        whole = whole > weights ? whole : weights;
        for (size_t at = 0; !counter->is_system_wide && at < count; at++) {
            uint64_t weight = by_faults ? users[at].faults : users[at].cpu_ns;
            double share = whole ? (double)weight / (double)whole : is_all;
            whole -= weight;
            hand_over(division, users[at].thread, i,
                      (struct count){ (uint64_t)(share * (double)rest->value),
                                      (uint64_t)(share * (double)rest->enabled_ns),
                                      (uint64_t)(share * (double)rest->running_ns), NULL });
        }
    }
}

/* Takes the main thread's own counts out of what its attachment has counted. */
static void subtract_main(struct process_threads *list, const struct count *alone,
                          struct count *rest)
{
    for (size_t i = 0; i < list->kernel.count; i++) {
        struct count own = count_since(&alone[i], &list->main_alone[i]);
        rest[i] = count_excess(&rest[i], &own);
        rest[i].enabled_ns = rest[i].running_ns;
        list->main->attachment->latest[i] = list->main->attachment->carried[i] =
            (struct count){ 0 };
    }
}

/* Closes the creator's earlier counters, and gives its new threads their parts. `alone` is given
 * for a main thread whose meter has counted it apart. */
static void divide_counts(struct process_threads *list, struct listed_thread *creator,
                          const struct count *alone)
{
    struct count *rest = list->room;
    struct division division = { list, creator, rest };
    attachment_carry(creator->attachment, rest);
    if (alone)
        subtract_main(list, alone, rest);
    if (creator->attachment->previous.ends)
        thread_watch_read_ends(creator->attachment->previous.ends, take_exit_counts, &division);
    attachment_close_previous(creator->attachment);

    ARRAY(struct usage) users = { 0 };
    bool has_others = false; /* which have ended and left no counts */
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (thread->creator == creator && !thread->has_exit_counts)
            has_others |= !thread->is_alive || !array_push(&users, usage_of(thread));
    }
    bool is_all = alone && !has_others;
    share_out(&division, users.items, users.count, is_all);
    for (size_t i = 0; i < users.count; i++)
        users.items[i].thread->is_estimate = !is_all || users.count > 1;
    creator->is_estimate |= !alone && (users.count || has_others);
    for (size_t i = 0; alone && has_others && i < list->kernel.count; i++)
        hand_over(&division, list->unnamed, i, rest[i]);
    free(users.items);
}

/* ---- Renewal */

static void read_main_alone(struct process_threads *list, struct count *counts)
{
    const struct meter_part *part = list->kernel.part;
    if (part->read(part->session, counts, &list->meter->failure) < 0)
        for (size_t i = 0; i < part->count; i++)
            counts[i] = (struct count){ .failure = list->meter->failure.message };
}

static void prepare_attachments(struct process_threads *list)
{
    struct rlimit files = { .rlim_cur = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &files);
    size_t descriptors = 0;
    for (size_t i = 0; list->kernel.count && i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        struct tally_error *failure = &thread->attachment->failure;
        bool is_worker = thread->is_alive && !thread->marks_regions;
        if (failure->code || !(is_worker || (thread == list->main && is_attached(thread))))
            continue;
        /* The program must keep enough descriptors for itself. */
        if (is_worker && (descriptors += list->kernel.count) > files.rlim_cur / 2)
            error_set(failure, TALLY_E_LIMIT,
                      "their counters would take over half of the descriptors; raise 'ulimit -n'");
        else
            attachment_prepare(thread->attachment, failure);
        if (failure->code)
            error_prefix(failure, UNCOUNTED_THREADS);
    }
}

/* NULL if the threads that `creator` starts are counted from their start. */
static const char *why_missed(const struct process_threads *list,
                              const struct listed_thread *creator)
{
    if (!creator)
        return UNCOUNTED_THREADS "they started during the call, and the kernel did not record that "
                                 "('ulimit -l' may be too low)";
    if (is_attached(creator))
        return NULL;
    if (creator->marks_regions && creator != list->main)
        return UNCOUNTED_THREADS "another thread that marks regions started them during the call; "
                                 "start them earlier, or from the main thread";
    return UNCOUNTED_THREADS "they started during the call, and counters cannot follow new threads "
                             "here (before Linux 5.13 they never can)";
}

/* Makes each new thread's creator a thread that is not new. If all of those were watched, a thread
 * whose start went unrecorded comes from one of the new threads. */
static void find_creators(struct process_threads *list, bool is_watched)
{
    struct listed_thread *likely = NULL;
    for (size_t i = 0; is_watched && !likely && i < list->threads.count; i++) {
        likely = list->threads.items[i]->creator;
        likely = likely && !likely->is_new ? likely : NULL;
    }
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (thread->is_new && (!thread->creator || thread->creator->is_new))
            thread->creator = likely;
        if (thread->is_new && !thread->missed)
            thread->missed = why_missed(list, thread->creator);
    }
}

/*
 * The threads go on meanwhile, so what they do during a change-over is counted twice or not at all.
 * With both sets of counters running, it can be repeated until nothing has interrupted it.
 */
static void switch_attachments(struct process_threads *list)
{
    struct count *start = list->room + list->kernel.count, *end = start + list->kernel.count;
    bool is_apart = !list->replaces_meter && is_attached(list->main);
    uint64_t allowed_ns = (uint64_t)2 * CHANGE_OVER_NS;
    for (size_t i = 0; i < list->threads.count; i++) {
        attachment_start(list->threads.items[i]->attachment);
        allowed_ns += list->threads.items[i]->is_alive ? CHANGE_OVER_NS : 0;
    }
    for (int restarts = 0; restarts < MOST_RESTARTS; restarts++) {
        uint64_t deadline = clock_now_ns() + allowed_ns;
        /* The meter's interval encloses the attachment's, so new threads never get its counts. */
        if (is_apart)
            read_main_alone(list, start);
        attachment_change_over(list->main->attachment);
        if (is_apart)
            read_main_alone(list, end);
        for (size_t i = 0; i < list->threads.count; i++)
            if (list->threads.items[i] != list->main)
                attachment_change_over(list->threads.items[i]->attachment);
        if (clock_now_ns() < deadline)
            break;
    }
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (thread->attachment->previous.session)
            divide_counts(list, thread, is_apart && thread == list->main ? end : NULL);
    }
    if (is_apart)
        memcpy(list->main_alone, start, list->kernel.count * sizeof *start);
}

/*
 * Gives every live worker new counters, which count no other thread that exists now. A thread that
 * appears meanwhile may or may not have inherited some of them, so only starting over is right.
 */
static void renew_attachments(struct process_threads *list, bool is_watched)
{
    int restarts = 0;
    do {
        prepare_attachments(list);
        threads_read_starts(list);
    } while (threads_list(list) && ++restarts < MOST_RESTARTS);
    if (restarts == MOST_RESTARTS)
        list->unnamed->missed = UNCOUNTED_THREADS "they start faster than they can be attached";
    find_creators(list, is_watched);
    if (list->kernel.count)
        switch_attachments(list);
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        thread->has_run |= thread->is_new;
        thread->is_new = thread->has_exit_counts = false;
        thread->creator = NULL;
    }
}

bool renewal_update(struct process_threads *list)
{
    bool is_watched = threads_read_starts(list);
    if (is_watched && !list->is_stale)
        return false;
    threads_list(list);
    /* Without a record, a thread that has come and gone leaves nothing but CPU time. */
    bool has_new = !is_watched && threads_unlisted_ran(list);
    list->unnamed->is_new |= has_new;
    threads_read_starts(list);
    for (size_t i = 0; i < list->threads.count; i++)
        has_new |= list->threads.items[i]->is_new;
    if (has_new)
        renew_attachments(list, is_watched);
    if (is_watched && !threads_read_starts(list))
        threads_unlisted_ran(list);

    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (!thread->is_alive) {
            thread_watch_close(thread->starts, false);
            thread->starts = NULL;
        }
        if (is_attached(thread) && thread != list->main &&
            (!thread->is_alive || thread->marks_regions)) {
            attachment_start(thread->attachment);
            attachment_change_over(thread->attachment);
            attachment_carry(thread->attachment, list->room);
            attachment_close_previous(thread->attachment);
        }
    }
    return has_new;
}

/* Counting the main thread twice takes nothing with software events, but hardware counters are too
 * few for it. */
void renewal_begin(struct process_threads *list)
{
    if (!list->main->starts)
        threads_unlisted_ran(list);
    struct attachment *attachment = list->main->attachment;
    bool uses_hardware = false;
    for (size_t i = 0; i < list->kernel.count; i++)
        uses_hardware |= attachment->slots[i]->counter.source == TALLY_SOURCE_HARDWARE;
    if (attachment && !uses_hardware)
        attachment_watch_ends(attachment);
    if (!attachment || attachment_prepare(attachment, NULL) < 0)
        return;
    struct meter_part *part = list->kernel.part;
    list->replaces_meter = uses_hardware;
    if (list->replaces_meter) {
        part->backend->stop(part->session, NULL);
        part->read = attachment_read;
        part->session = &attachment->base;
    } else {
        read_main_alone(list, list->main_alone);
    }
    attachment_start(attachment);
}
