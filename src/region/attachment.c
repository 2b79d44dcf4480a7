#include "region/attachment.h"

#include "base/arena.h"
#include "region/profile.h"
#include "set/node.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct attachment {
    struct session base; /* so that it can stand in a meter */
    struct target target;
    struct slot *const *slots;
    size_t slot_count;

    /* Of the slots that it counts: where each is, and a copy of its counter for `open` to write. */
    size_t count;
    size_t *positions;
    struct counter **counters;

    struct session *session, *prepared;
    struct count *fresh;   /* room for a read of the session */
    struct count *carried; /* by slot: the totals of the earlier sessions */
    struct tally_error failure;
    struct arena arena;
};

struct attachment *attachment_create(const struct meter *meter, struct slot *const *slots,
                                     size_t count, pid_t tid, bool is_whole)
{
    struct attachment *own = malloc(sizeof *own);
    if (!own)
        return NULL;
    *own = (struct attachment){ .target = *meter->target, .slots = slots, .slot_count = count };
    own->target.pid = tid;
    own->target.flags |= TARGET_INHERIT_THREADS;
    own->positions = arena_alloc(&own->arena, count, sizeof *own->positions);
    own->counters = arena_alloc(&own->arena, count, sizeof(struct counter *));
    own->fresh = arena_alloc(&own->arena, count, sizeof *own->fresh);
    own->carried = arena_alloc(&own->arena, count, sizeof *own->carried);
    struct counter *copies = arena_alloc(&own->arena, count, sizeof *copies);
    if (own->arena.exhausted) {
        attachment_destroy(own, false);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const struct counter *counter = &slots[i]->counter;
        if (counter->refusal.code || (counter->is_system_wide && !is_whole))
            continue;
        copies[i] = *counter;
        own->counters[own->count] = &copies[i];
        own->positions[own->count++] = i;
    }
    return own;
}

static void close_session(struct session **session, bool inherited)
{
    if (*session)
        kernel_backend.close(*session, inherited);
    *session = NULL;
}

void attachment_destroy(struct attachment *attachment, bool inherited)
{
    if (!attachment)
        return;
    close_session(&attachment->prepared, inherited);
    close_session(&attachment->session, inherited);
    arena_free(&attachment->arena);
    free(attachment);
}

static int open_session(struct attachment *attachment, struct tally_error *why)
{
    int status = kernel_backend.open(&attachment->prepared, &attachment->target,
                                     attachment->counters, attachment->count, why);
    for (size_t i = 0; i < attachment->count; i++) {
        struct counter *counter = attachment->counters[i];
        if (status == 0 && counter->refusal.code)
            status = error_copy(why, &counter->refusal);
        counter->refusal.code = 0;
        counter->pass = 0;
    }
    if (status < 0)
        close_session(&attachment->prepared, false);
    return status;
}

int attachment_prepare(struct attachment *attachment, struct tally_error *why)
{
    close_session(&attachment->prepared, false);
    int status = attachment->count ? open_session(attachment, why) : 0;
    /* Before Linux 5.13 counters pass to child processes too, or to nobody. Pools' threads seldom
     * start programs, but main threads do. */
    if (status < 0 && attachment->target.pid != getpid()) {
        attachment->target.flags |= TALLY_SET_INHERIT;
        status = open_session(attachment, why);
    }
    return status;
}

/* Adds the present session's counts to `totals`. */
static void add_session(struct attachment *attachment, struct count *totals)
{
    if (attachment->session && !attachment->failure.code)
        kernel_backend.read(attachment->session, attachment->fresh, &attachment->failure);
    for (size_t i = 0; attachment->session && i < attachment->count; i++) {
        if (attachment->failure.code)
            attachment->fresh[i] = (struct count){ .failure = attachment->failure.message };
        count_add(&totals[attachment->positions[i]], &attachment->fresh[i]);
    }
}

void attachment_switch(struct attachment *attachment)
{
    if (!attachment->prepared)
        return;
    add_session(attachment, attachment->carried);
    kernel_backend.start(attachment->prepared, NULL, &attachment->failure);
    close_session(&attachment->session, false);
    attachment->session = attachment->prepared;
    attachment->prepared = NULL;
}

void attachment_read(struct attachment *attachment, struct count *counts)
{
    memcpy(counts, attachment->carried, attachment->slot_count * sizeof *counts);
    add_session(attachment, counts);
}

static int read_as_part(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)why;
    attachment_read((struct attachment *)session, counts);
    return 0;
}

void attachment_replace_part(struct attachment *attachment, struct meter_part *part)
{
    part->backend->stop(part->session, NULL);
    part->read = read_as_part;
    part->session = &attachment->base;
}
