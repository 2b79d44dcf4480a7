#include "translator/tools/scopes.h"

#include "translator/support/checksum.h"
#include "translator/tools/access_log.h"
#include "translator/tools/profile.h"

#include <time.h>

enum {
    SPINS = 100,
    NAP_NS = 100000,
    MOST_NAPS = 20000, /* with the timer's slack, three seconds */
    SCANNED_TOGETHER = 8,
    SWEPT_EVERY = 64,
};

/* A thread's last reading of its own counters, so that the next multiplies out only the changes. */
struct own_reading {
    struct soft_totals totals;
    uint64_t counters[MOST_VECTORS];
};

void scopes_lock(void)
{
    atomic_uint *lock = &scope_table()->lock;
    for (unsigned seen = *lock, tries = 0;; tries++) {
        unsigned now = *lock;
        tries = now == seen ? tries : 0;
        seen = now;
        /* Its holder may have been killed. */
        if ((now % 2 == 0 || tries > SPINS + MOST_NAPS) &&
            atomic_compare_exchange_strong(lock, &now, now + 1 + now % 2))
            return;
        /* nanosleep would make the kernel forget a sleep that an interrupt has interrupted. */
        if (tries > SPINS)
            SYS(SYS_ppoll, 0, 0, &(struct timespec){ .tv_nsec = NAP_NS });
    }
}

void scopes_unlock(void)
{
    atomic_uint *lock = &scope_table()->lock;
    unsigned held = atomic_load_explicit(lock, memory_order_relaxed);
    atomic_store_explicit(lock, held + held % 2, memory_order_release);
}

static void add_change(struct own_reading *reading, uint32_t id, uint64_t now)
{
    uint64_t runs = now - reading->counters[id];
    reading->counters[id] = now;
    if (id < CLASS_COUNT)
        reading->totals.of[id] += runs;
    const struct vector *vector = &process.vectors->items[id];
    for (size_t word = 0; word < VECTOR_WORDS; word++)
        for (size_t i = 4 * word; vector->words[word] && i < 4 * word + 4 && i < STATIC_CLASSES;
             i++)
            reading->totals.of[i] += runs * (uint64_t)vector_amount(vector, i);
}

static void update_reading(struct own_reading *reading, const uint64_t *counters)
{
    uint32_t end = EMPTY_VECTOR + 1 + process.vectors->added;
    for (uint32_t first = 0; first < end && first < MOST_VECTORS; first += SCANNED_TOGETHER) {
        uint64_t changes = 0;
        for (uint32_t id = first; id < first + SCANNED_TOGETHER; id++)
            changes |= counters[id] ^ reading->counters[id];
        for (uint32_t id = first; UNLIKELY(changes) && id < first + SCANNED_TOGETHER; id++)
            if (counters[id] != reading->counters[id])
                add_change(reading, id, counters[id]);
    }
}

static void add_slot(struct soft_totals *totals, uint32_t slot, struct guest_thread *own)
{
    for (struct guest_thread *thread = process.job->config.is_exact ? process.threads : NULL;
         thread; thread = thread->next) {
        if (thread->slot == slot && thread->tid) {
            thread_add_up(thread, totals);
            return;
        }
    }
    bool is_own = own && own->slot == slot;
    if (is_own && own->reading) {
        update_reading(own->reading, thread_counters(own));
        for (size_t i = 0; i < CLASS_COUNT; i++)
            totals->of[i] += own->reading->totals.of[i];
        return;
    }
    const uint64_t *counters = is_own ? thread_counters(own) : command_counters(process.job, slot);
    if (counters)
        vectors_add_up(process.vectors, counters, totals);
}

static uint64_t instructions_of(uint32_t slot)
{
    struct soft_totals totals = { 0 };
    add_slot(&totals, slot, NULL);
    return totals.of[CLASS_INSTRUCTIONS];
}

static size_t length_of(const struct scope_list *list)
{
    return list->count < COUNT_OF(list->ids) ? list->count : COUNT_OF(list->ids);
}

static uint16_t *place_of(struct scope_list *list, uint32_t id)
{
    for (size_t i = 0; i < length_of(list); i++)
        if (list->ids[i] % DORMANT == id)
            return &list->ids[i];
    return NULL;
}

static void fail(struct thread_scope *scope, enum soft_failure failure)
{
    scope->failure = scope->failure ? scope->failure : failure;
}

static void fail_all(const struct scope_list *list, enum soft_failure failure)
{
    for (size_t i = 0; failure && i < length_of(list); i++)
        fail(scope_at(list->ids[i]), failure);
}

static void wake(uint16_t *place, uint32_t slot, struct guest_thread *own)
{
    *place %= DORMANT;
    struct thread_scope *scope = scope_at(*place);
    struct soft_totals totals = { 0 };
    add_slot(&totals, slot, own);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        scope->offset.of[i] -= totals.of[i];
    scope->has_begun = true;
}

static bool join(uint32_t entry, uint32_t slot, struct guest_thread *own)
{
    struct scope_member *member = member_at(slot);
    struct thread_scope *scope = scope_at(entry);
    if (member && place_of(&member->scopes, entry % DORMANT))
        return true;
    if (!member || member->scopes.count >= COUNT_OF(member->scopes.ids)) {
        fail(scope, SOFT_TOO_MANY_SCOPES);
        return false;
    }
    if (!scope->members++) {
        scope->first_slot = slot;
        scope->births = member->births;
    }
    uint16_t *place = &member->scopes.ids[member->scopes.count++];
    *place = (uint16_t)entry;
    if (entry < DORMANT)
        wake(place, slot, own);
    return true;
}

bool scope_join(uint32_t id, uint32_t slot, struct guest_thread *own)
{
    return join(scope_at(id)->flags & SOFT_FROM_EXEC ? id + DORMANT : id, slot, own);
}

static void leave(uint16_t *place, uint32_t slot)
{
    struct scope_list *list = &member_at(slot)->scopes;
    struct thread_scope *scope = scope_at(*place);
    if (*place < DORMANT && scope->users)
        add_slot(&scope->offset, slot, NULL);
    scope->members--;
    list->count = (uint16_t)(length_of(list) - 1);
    *place = list->ids[list->count];
}

/* Why the slot does not hold all that its thread has run. */
static enum soft_failure shortfall_of(uint32_t slot)
{
    const struct scope_member *member = member_at(slot);
    if (member->is_interrupted && (int64_t)(instructions_of(slot) - member->answer_due) > 0)
        return SOFT_NO_ANSWER;
    return member->is_in_exec ? SOFT_OK : slot_failure(command_slot(process.job, slot));
}

static void leave_all(uint32_t slot, enum soft_failure failure)
{
    struct scope_member *member = member_at(slot);
    if (member->scopes.count)
        fail_all(&member->scopes, failure ? failure : shortfall_of(slot));
    while (member->scopes.count)
        leave(member->scopes.ids, slot);
    *member = (struct scope_member){ 0 };
}

void scopes_pass_to_child(const struct guest_thread *parent, struct guest_thread *child)
{
    struct scope_member *member = process.job ? member_at(parent->slot) : NULL;
    child->inherited.count = 0;
    if (!member || !member->scopes.count)
        return;
    scopes_lock();
    member->births++;
    child->inherited = member->scopes;
    child->inherited.serial = scope_table()->serial;
    scopes_unlock();
}

static void follow_exec(struct guest_thread *thread, struct scope_list *list)
{
    for (size_t i = length_of(list); i--;) {
        if (scope_at(list->ids[i])->opener == process.pid)
            scope_release(list->ids[i] % DORMANT);
        else if (list->ids[i] >= DORMANT)
            wake(&list->ids[i], thread->slot, thread);
        else if (scope_at(list->ids[i])->flags & SOFT_UNTIL_EXEC)
            leave(&list->ids[i], thread->slot);
    }
}

static void inherit(struct guest_thread *thread, int pid)
{
    const struct scope_list *inherited = &thread->inherited;
    uint32_t needed = thread->tid == pid ? SOFT_INTO_CHILDREN : SOFT_INTO_THREADS;
    for (size_t i = 0; i < length_of(inherited); i++) {
        /* The scope may have been closed since the clone, and its id used again. */
        const struct thread_scope *scope = scope_at(inherited->ids[i]);
        if (scope->users && scope->flags & needed &&
            (int32_t)(scope->serial - inherited->serial) <= 0)
            join(inherited->ids[i], thread->slot, thread);
    }
    for (uint32_t id = 1; id <= scope_table()->scopes_used && id < MOST_SCOPES; id++) {
        struct thread_scope *scope = scope_at(id);
        if (scope->users && (scope->awaited_pid == pid || scope->awaited_tid == thread->tid)) {
            scope_join(id, thread->slot, thread);
            scope->awaited_tid = 0;
        }
    }
}

void scopes_add_thread(struct guest_thread *thread, bool after_exec)
{
    struct scope_member *member = member_at(thread->slot);
    /* Most commands never have a scope, and do without the lock. */
    bool is_locked = scope_table()->scopes_used;
    if (is_locked)
        scopes_lock();
    if (is_locked && member && !after_exec)
        leave_all(thread->slot, SOFT_OK);
    command_slot(process.job, thread->slot)->pending_failure = SOFT_OK;
    if (member) {
        member->tid = thread->tid;
        member->is_in_exec = false;
        member->scopes.serial = ++scope_table()->serial;
    }
    /* Either the first scope's opener sees this thread, or this thread sees the scope. */
    if (!is_locked && !scope_table()->scopes_used)
        return;
    if (!is_locked)
        scopes_lock();
    if (!after_exec)
        inherit(thread, thread->is_vfork_child ? thread->tid : process.pid);
    else if (member)
        follow_exec(thread, &member->scopes);
    /* The child of a fork would keep its parent's translation. */
    thread->config_changed = true;
    scopes_unlock();
}

void scopes_remove_thread(const struct guest_thread *thread, enum soft_failure failure)
{
    if (!process.job || !member_at(thread->slot))
        return;
    member_at(thread->slot)->tid = 0;
    if (!scope_table()->scopes_used)
        return;
    scopes_lock();
    leave_all(thread->slot, failure);
    scopes_unlock();
}

static uint64_t filter_checksum(const struct soft_filter *filter)
{
    return filter->code.given || filter->data.given || filter->has_opcodes
               ? checksum(0, filter, sizeof *filter)
               : 0;
}

static bool add_classes(struct soft_config *config, const struct thread_scope *scope)
{
    if (scope->classes & MODELLED_CLASSES) {
        if (config->classes & MODELLED_CLASSES &&
            memcmp(config->geometry, scope->geometry, sizeof scope->geometry) != 0)
            return false;
        memcpy(config->geometry, scope->geometry, sizeof scope->geometry);
    }
    config->classes |= scope->classes;
    return true;
}

void scopes_configure(struct guest_thread *thread, struct soft_config *config)
{
    struct scope_member *member = process.job ? member_at(thread->slot) : NULL;
    if (!member)
        return;
    uint64_t filter = filter_checksum(&config->filter);
    member->is_filtered = filter;
    if (!scope_table()->scopes_used)
        return;
    scopes_lock();
    fail_all(&member->scopes, member->is_interrupted ? shortfall_of(thread->slot) : SOFT_OK);
    for (size_t i = 0; i < length_of(&member->scopes); i++) {
        struct thread_scope *scope = scope_at(member->scopes.ids[i]);
        if (scope->filter != filter || !add_classes(config, scope))
            fail(scope, SOFT_OTHER_SETTINGS);
    }
    member->classes = config->classes;
    member->is_interrupted = false;
    scopes_unlock();
}

bool scopes_hold(const struct guest_thread *thread)
{
    return process.job && member_at(thread->slot) && member_at(thread->slot)->scopes.count;
}

bool scopes_hold_past_exec(const struct guest_thread *thread)
{
    const struct scope_list *list = scopes_hold(thread) ? &member_at(thread->slot)->scopes : NULL;
    for (size_t i = 0; list && i < length_of(list); i++)
        if (thread->is_vfork_child || scope_at(list->ids[i])->opener != process.pid)
            return true;
    return false;
}

uint32_t scopes_slot_limit(void)
{
    uint32_t used = process.job->shared->slots_used;
    return used < MOST_MEMBERS ? used : MOST_MEMBERS;
}

uint32_t scopes_find_thread(int tid)
{
    /* A thread that was killed may have had the same id. */
    uint32_t newest = NO_SLOT;
    for (uint32_t slot = scopes_slot_limit(); slot--;)
        if (member_at(slot)->tid == tid &&
            (newest == NO_SLOT ||
             (int32_t)(member_at(slot)->scopes.serial - member_at(newest)->scopes.serial) > 0))
            newest = slot;
    return newest;
}

uint32_t scope_open(uint32_t flags, const struct soft_config *config)
{
    struct scope_table *table = scope_table();
    uint32_t id = 1;
    while (id < MOST_SCOPES && scope_at(id)->users)
        id++;
    /* A program need not close its sets. */
    for (uint32_t old = id % SWEPT_EVERY ? 0 : id - 1; old; old--) {
        if (scope_at(old)->opener > 0 && !process.job->shared->has_pid_namespaces &&
            SYS(SYS_kill, scope_at(old)->opener, 0) == -ESRCH) {
            scope_release(old);
            id = old;
        }
    }
    if (id == MOST_SCOPES)
        return 0;
    if (id > table->scopes_used)
        table->scopes_used = id;
    struct thread_scope *scope = scope_at(id);
    *scope = (struct thread_scope){ .users = 1, .serial = ++table->serial, .flags = flags };
    if (config) {
        scope->classes = config->classes;
        scope->filter = filter_checksum(&config->filter);
        memcpy(scope->geometry, config->geometry, sizeof scope->geometry);
    }
    return id;
}

uint32_t scope_find_like(uint32_t slot, uint32_t flags)
{
    const struct scope_member *member = member_at(slot);
    for (size_t i = 0; member && i < length_of(&member->scopes); i++) {
        const struct thread_scope *scope = scope_at(member->scopes.ids[i]);
        if (scope->flags == flags && !scope->failure && scope->members == 1 &&
            scope->first_slot == slot && !(flags & SOFT_FROM_EXEC && scope->has_begun) &&
            (!(flags & SOFT_INTO_THREADS) || scope->births == member->births))
            return member->scopes.ids[i] % DORMANT;
    }
    return 0;
}

void scope_release(uint32_t id)
{
    struct thread_scope *scope = scope_at(id);
    if (!id || --scope->users)
        return;
    for (uint32_t slot = 0; scope->members && slot < scopes_slot_limit(); slot++) {
        uint16_t *place = place_of(&member_at(slot)->scopes, id);
        if (place)
            leave(place, slot);
    }
}

bool scope_has_awake(uint32_t id, uint32_t slot)
{
    const uint16_t *place = member_at(slot) ? place_of(&member_at(slot)->scopes, id) : NULL;
    return place && *place < DORMANT;
}

bool scope_is_only(uint32_t id, const struct guest_thread *own)
{
    return own && scope_at(id)->members == 1 && scope_has_awake(id, own->slot);
}

void scopes_await(uint32_t slot, uint64_t instructions)
{
    member_at(slot)->answer_due = instructions_of(slot) + instructions;
    member_at(slot)->is_interrupted = true;
}

/* The threads of this process have their counters at hand, while others' have to be mapped. */
static void add_members(uint32_t id, struct guest_thread *own, struct soft_totals *totals)
{
    uint64_t added[MOST_MEMBERS / 64];
    uint32_t limit = scopes_slot_limit();
    memset(added, 0, (limit + 63) / 64 * sizeof *added);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (!thread->tid || thread->slot >= limit || !scope_has_awake(id, thread->slot))
            continue;
        added[thread->slot / 64] |= (uint64_t)1 << thread->slot % 64;
        if (thread == own) {
            add_slot(totals, own->slot, own);
            continue;
        }
        /* A session's callbacks would be lost, since only its own thread can make them. */
        if (!(thread->sessions && thread->cache && thread->cache->config.sampled))
            log_drain_other(thread);
        thread_add_up(thread, totals);
    }
    for (uint32_t slot = 0; slot < limit; slot++)
        if (!(added[slot / 64] >> slot % 64 & 1) && scope_has_awake(id, slot))
            add_slot(totals, slot, NULL);
}

enum soft_failure scope_read(uint32_t id, struct guest_thread *own, struct soft_totals *totals)
{
    struct thread_scope *scope = scope_at(id);
    bool is_only = scope_is_only(id, own);
    if (totals) {
        *totals = scope->offset;
        if (own && !own->reading)
            own->reading = sys_reserve(sizeof *own->reading, PROT_READ | PROT_WRITE);
        if (is_only)
            add_slot(totals, own->slot, own);
        else
            add_members(id, own, totals);
    }
    enum soft_failure failure = scope->failure;
    for (uint32_t slot = 0; !failure && !is_only && slot < scopes_slot_limit(); slot++)
        if (place_of(&member_at(slot)->scopes, id))
            failure = shortfall_of(slot);
    return (uint32_t)failure < SOFT_FAILURE_COUNT ? failure : SOFT_NO_ANSWER;
}
