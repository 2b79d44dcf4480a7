#include "region/attachment.h"

#include "base/system_files.h"
#include "region/profile.h"
#include "resolve/node.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Each takes a descriptor and locked memory, and makes starting a thread slower. */
    MOST_COUNTERS_BY_CPU = 32
};

struct attachment *attachment_create(const struct meter *meter, struct slot *const *slots,
                                     size_t count, pid_t tid)
{
    struct attachment *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    *own = (struct attachment){ .target = *meter->target, .slots = slots, .count = count };
    own->target.pid = tid;
    own->target.flags |= TARGET_INHERIT_THREADS;
    own->counters = arena_alloc(&own->arena, count, sizeof(struct counter *));
    own->carried = arena_alloc(&own->arena, count, sizeof *own->carried);
    own->previous_zero = arena_alloc(&own->arena, count, sizeof *own->zero);
    own->previous_final = arena_alloc(&own->arena, count, sizeof *own->zero);
    own->zero = arena_alloc(&own->arena, count, sizeof *own->zero);
    own->latest = arena_alloc(&own->arena, count, sizeof *own->latest);
    struct counter *copies = arena_alloc(&own->arena, count, sizeof *copies);
    if (own->arena.exhausted) {
        attachment_destroy(own, false);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        own->counters[i] = &copies[i];
    return own;
}

static void close_session(struct attached_session *attached, bool inherited)
{
    if (attached->session)
        kernel_backend.close(attached->session, inherited);
    thread_watch_close(attached->ends, inherited);
    *attached = (struct attached_session){ 0 };
}

void attachment_destroy(struct attachment *attachment, bool inherited)
{
    if (!attachment)
        return;
    close_session(&attachment->next, inherited);
    close_session(&attachment->current, inherited);
    arena_free(&attachment->arena);
    free(attachment);
}

static bool is_wanted(const struct attachment *attachment, size_t index)
{
    const struct counter *counter = &attachment->slots[index]->counter;
    return !counter->refusal.code &&
           (!counter->is_system_wide || attachment->target.pid == getpid());
}

static int open_next(struct attachment *attachment, struct tally_error *why)
{
    close_session(&attachment->next, false);
    for (size_t i = 0; i < attachment->count; i++) {
        *attachment->counters[i] = attachment->slots[i]->counter;
        attachment->counters[i]->pass = 0;
        /* The backend leaves out a counter that comes with a refusal. */
        if (!is_wanted(attachment, i))
            attachment->counters[i]->refusal.code = TALLY_E_UNSUPPORTED;
    }
    int status = kernel_backend.open(&attachment->next.session, &attachment->target,
                                     attachment->counters, attachment->count, why);
    for (size_t i = 0; status == 0 && i < attachment->count; i++)
        if (attachment->counters[i]->refusal.code && is_wanted(attachment, i))
            status = error_copy(why, &attachment->counters[i]->refusal);
    if (status < 0)
        close_session(&attachment->next, false);
    return status;
}

void attachment_watch_ends(struct attachment *attachment)
{
    struct rlimit files;
    size_t descriptors = attachment->count * (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    char online[256];
    if (descriptors <= MOST_COUNTERS_BY_CPU && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        descriptors <= files.rlim_cur / 16 &&
        sysfile_text(NULL, online, sizeof online, "/sys/devices/system/cpu/online") > 0)
        attachment->target.cpus = arena_strdup(&attachment->arena, online);
}

int attachment_prepare(struct attachment *attachment, struct tally_error *why)
{

    int status = open_next(attachment, why);
    /* Before Linux 5.13 counters pass to child processes too, or to nobody. Pools' threads seldom
     * start programs, but main threads do. */
    if (status < 0 && attachment->target.pid != getpid()) {
        attachment->target.flags |= TALLY_SET_INHERIT;
        status = open_next(attachment, why);
    }
    if (status == 0 && why)
        why->code = 0;
    if (status == 0 && attachment->target.cpus)
        attachment->next.ends = thread_watch_ends(attachment->next.session);
    return status;
}

void attachment_start(struct attachment *attachment)
{
    if (attachment->next.session)
        kernel_backend.start(attachment->next.session, NULL, &attachment->failure);
    memcpy(attachment->previous_zero, attachment->zero,
           attachment->count * sizeof *attachment->zero);
    attachment->previous = attachment->current;
    attachment->current = attachment->next;
    attachment->next = (struct attached_session){ 0 };
}

static void read_session(struct attachment *attachment, struct session *session,
                         struct count *counts)
{
    struct tally_error *failure = &attachment->failure;
    if (session && !failure->code && kernel_backend.read(session, counts, failure) == 0)
        return;
    for (size_t i = 0; i < attachment->count; i++)
        counts[i] = (struct count){ .failure = failure->code ? failure->message : NULL };
}

void attachment_change_over(struct attachment *attachment)
{
    read_session(attachment, attachment->current.session, attachment->zero);
    read_session(attachment, attachment->previous.session, attachment->previous_final);
}

void attachment_carry(struct attachment *attachment, struct count *growth)
{
    for (size_t i = 0; i < attachment->count; i++) {
        struct count counted =
            count_excess(&attachment->previous_final[i], &attachment->previous_zero[i]);
        count_add(&attachment->carried[i], &counted);
        growth[i] = count_excess(&attachment->carried[i], &attachment->latest[i]);
    }
}

void attachment_close_previous(struct attachment *attachment)
{
    close_session(&attachment->previous, false);
}

int attachment_read(struct session *base, struct count *counts, struct tally_error *unused)
{
    (void)unused;
    struct attachment *attachment = (struct attachment *)base;
    read_session(attachment, attachment->current.session, counts);
    for (size_t i = 0; i < attachment->count; i++) {
        counts[i] = count_excess(&counts[i], &attachment->zero[i]);
        count_add(&counts[i], &attachment->carried[i]);
        attachment->latest[i] = counts[i];
    }
    return 0;
}
