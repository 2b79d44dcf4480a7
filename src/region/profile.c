#include "region/profile.h"

#include "resolve/node.h"

#include <stdlib.h>
#include <string.h>

/*
 * A writer raises `calls`, and at its next call overwrites the copy of the sums that this made
 * free. With release and acquire throughout, a reader that sees any of those writes also sees the
 * new `calls`, and starts over.
 */
#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

/* An open call has one snapshot of each. */
enum frame_part {
    FRAME_START,  /* the counters when the call began */
    FRAME_BEFORE, /* its region's inclusive sums then, so that recursion counts nothing twice */
    FRAME_INNER,  /* what the calls inside it have counted */
    FRAME_PARTS
};

void profile_free(struct profile *profile)
{
    free(profile->open.items);
    free(profile->frames.items);
    interner_free(&profile->names);
    map_free(&profile->entries);
    arena_free(&profile->arena);
}

/* A checkpoint has no name. NULL without memory. */
static struct profile_entry *create_entry(struct profile *profile, const char *name)
{
    struct store *store = profile->store;
    struct profile_entry *entry = arena_alloc(&profile->arena, 1, sizeof *entry);
    struct region_record region = { .name = store_add_text(store, name) };
    if (!entry || (name && !region.name))
        return NULL;
    size_t depth = profile->open.count;
    struct totals_record totals = {
        .thread = profile->thread,
        .region = store_intern(store, RECORD_REGION, &region, sizeof region),
        .parent = depth ? (record_id)profile->open.items[depth - 1].entry->region->name : 0,
    };
    record_id id = store_add(store, RECORD_TOTALS, &totals, sizeof totals,
                             totals_size(profile->width) - sizeof totals);
    entry->name = name;
    entry->region = store_get(store, totals.region, RECORD_REGION, sizeof region);
    entry->totals = store_get(store, id, RECORD_TOTALS, sizeof totals);
    return entry->region && entry->totals ? entry : NULL;
}

static __attribute__((noinline)) int look_up(struct profile *profile, const char *name,
                                             const struct profile_entry *key_parent,
                                             struct profile_entry **entry)
{
    bool is_full = profile->entries.count == PROFILE_MOST_ENTRIES;
    size_t text = is_full ? intern_find(&profile->names, name, strlen(name))
                          : intern(&profile->names, name, strlen(name));
    uint64_t key = (key_parent ? (uint64_t)key_parent->number + 1 : 0) << 32 | text;
    *entry = text == INTERN_FAILED ? NULL : map_get_pointer(&profile->entries, key);
    if (*entry || is_full)
        return *entry ? 0 : TALLY_E_LIMIT;

    struct profile_entry *added =
        text == INTERN_FAILED ? NULL : create_entry(profile, profile->names.keys.items[text].bytes);
    if (!added || !map_put_pointer(&profile->entries, key, added))
        return TALLY_E_NO_MEMORY;
    added->number = profile->entries.count - 1;
    added->key_parent = key_parent;
    *(profile->last ? &profile->last->next : &profile->first) = added;
    *entry = profile->last = added;
    return 0;
}

int profile_find(struct profile *profile, const char *name, const struct profile_entry *key_parent,
                 struct profile_entry **entry)
{
    struct profile_entry **recent = &profile->recent[(uintptr_t)name % PROFILE_RECENT];
    int status = 0;
    if (!*recent || (*recent)->key_parent != key_parent || strcmp((*recent)->name, name) != 0)
        status = look_up(profile, name, key_parent, recent);
    *entry = *recent;
    return status;
}

struct count *profile_start(const struct profile *profile, size_t depth)
{
    return &profile->frames.items[depth * FRAME_PARTS * profile->width];
}

static struct stored_count *sums_after(const struct totals_record *totals, size_t width,
                                       uint64_t calls)
{
    return (struct stored_count *)&totals->sums[calls % 2 * 2 * width];
}

/* Without its failure, which takes a look-up. */
static struct count load_count(const struct stored_count *stored)
{
    return (struct count){ LOAD(stored->value), LOAD(stored->enabled_ns), LOAD(stored->running_ns),
                           NULL };
}

int profile_begin(struct profile *profile, struct profile_entry *entry)
{
    size_t width = profile->width;
    size_t depth = profile->open.count;
    size_t counts = (depth + 1) * FRAME_PARTS * width + 1;
    if (depth == PROFILE_DEEPEST)
        return TALLY_E_LIMIT;
    if ((depth == profile->open.capacity || counts > profile->frames.capacity) &&
        !(array_reserve(&profile->open, depth + 1) && array_reserve(&profile->frames, counts)))
        return TALLY_E_NO_MEMORY;
    profile->open.items[profile->open.count++] = (struct region_call){ entry, entry };
    struct totals_record *totals = entry->totals;
    STORE(totals->open_calls, LOAD(totals->open_calls) + 1);

    /* Writing the whole frame also keeps its first page fault out of the region. */
    const struct stored_count *sums = sums_after(totals, width, LOAD(totals->calls));
    struct count *frame = profile_start(profile, depth);
    for (size_t i = 0; i < width; i++) {
        frame[FRAME_START * width + i] = frame[FRAME_INNER * width + i] = (struct count){ 0 };
        frame[FRAME_BEFORE * width + i] = load_count(&sums[i]);
    }
    return 0;
}

size_t profile_depth_of(const struct profile *profile, const char *name)
{
    size_t depth = profile->open.count;
    while (depth-- && strcmp(profile->open.items[depth].entry->name, name) != 0)
        continue;
    return depth;
}

/* A read that failed gives no counts to subtract. */
static struct count counted_between(const struct count *start, const struct count *now)
{
    if (start->failure || now->failure)
        return (struct count){ .failure = now->failure ? now->failure : start->failure };
    return count_since(now, start);
}

/* Writes `base` plus `part` as the successor of `earlier`, whose failure stays. */
static void store_sum(struct store *store, struct stored_count *sum,
                      const struct stored_count *earlier, struct count base, struct count part)
{
    record_id failure = LOAD(earlier->failure);
    if (part.failure && !failure && !(failure = store_add_text(store, part.failure)))
        failure = UINT32_MAX;
    STORE(sum->value, base.value + part.value);
    STORE(sum->enabled_ns, base.enabled_ns + part.enabled_ns);
    STORE(sum->running_ns, base.running_ns + part.running_ns);
    STORE(sum->failure, failure);
}

static bool is_instant(const struct profile *profile, size_t position)
{
    return profile->is_instant && profile->is_instant[position];
}

void profile_end(struct profile *profile, size_t depth, const struct count *now)
{
    size_t width = profile->width;
    struct region_call *call = &profile->open.items[depth];
    struct totals_record *totals = call->entry->totals;
    struct count *frame = profile_start(profile, depth);
    uint64_t calls = LOAD(totals->calls);
    const struct stored_count *earlier = sums_after(totals, width, calls);
    struct stored_count *sums = sums_after(totals, width, calls + 1);
    for (size_t i = 0; i < width; i++) {
        const struct count *inner = &frame[FRAME_INNER * width + i];
        struct count whole = counted_between(&frame[FRAME_START * width + i], &now[i]);
        if (is_instant(profile, i))
            store_sum(profile->store, &sums[i], &earlier[i], (struct count){ 0 }, now[i]);
        else
            store_sum(profile->store, &sums[i], &earlier[i], frame[FRAME_BEFORE * width + i],
                      whole);
        store_sum(profile->store, &sums[width + i], &earlier[width + i],
                  load_count(&earlier[width + i]), counted_between(inner, &whole));
        if (depth)
            count_add(&profile_start(profile, depth - 1)[FRAME_INNER * width + i], &whole);
    }
    STORE(totals->calls, calls + 1);
    STORE(totals->open_calls, LOAD(totals->open_calls) - 1);

    size_t deeper = --profile->open.count - depth;
    if (deeper) {
        memmove(call, call + 1, deeper * sizeof *call);
        memmove(frame, frame + FRAME_PARTS * width, deeper * FRAME_PARTS * width * sizeof *frame);
    }
}

bool profile_checkpoint(struct profile *profile, size_t depth, const struct count *now)
{
    struct region_call *call = &profile->open.items[depth];
    if (!call->last_checkpoint->checkpoint)
        call->last_checkpoint->checkpoint = create_entry(profile, NULL);
    struct profile_entry *checkpoint = call->last_checkpoint->checkpoint;
    if (!checkpoint)
        return false;
    call->last_checkpoint = checkpoint;

    size_t width = profile->width;
    uint64_t calls = LOAD(checkpoint->totals->calls);
    const struct stored_count *earlier = sums_after(checkpoint->totals, width, calls);
    struct stored_count *sums = sums_after(checkpoint->totals, width, calls + 1);
    for (size_t i = 0; i < width; i++) {
        if (is_instant(profile, i))
            store_sum(profile->store, &sums[i], &earlier[i], (struct count){ 0 }, now[i]);
        else
            store_sum(profile->store, &sums[i], &earlier[i], load_count(&earlier[i]),
                      counted_between(&profile_start(profile, depth)[i], &now[i]));
    }
    STORE(checkpoint->totals->calls, calls + 1);
    return true;
}

uint64_t totals_read(const struct store *store, const struct totals_record *totals, size_t width,
                     struct count *sums)
{
    for (;;) {
        uint64_t calls = LOAD(totals->calls);
        const struct stored_count *stored = sums_after(totals, width, calls);
        for (size_t i = 0; i < 2 * width; i++) {
            record_id failure = LOAD(stored[i].failure);
            const char *text = store_get_text(store, failure);
            sums[i] = load_count(&stored[i]);
            sums[i].failure = text || !failure ? text : "out of memory";
        }
        if (LOAD(totals->calls) == calls)
            return calls;
    }
}
