#include "translator/tools/profile.h"

#include "translator/cache/count_plan.h"
#include "translator/core/arch.h"
#include "translator/tools/command.h"
#include "translator/tools/countdown.h"
#include "translator/tools/log_reader.h"

#include <signal.h>

static struct soft_countdown events[SOFT_MOST_TRIGGERS];
static uint32_t event_count;
static uint32_t events_of_class[CLASS_COUNT]; /* a bit for each that gives it a weight */
static bool has_graphs;
static bool is_process_closing;

void profile_configure(struct soft_config *config, const struct guest_thread *thread)
{
    bool suffices =
        !config->filter.data.given && !(config->classes & (MODELLED_CLASSES | ELEMENT_CLASSES));
    for (const struct soft_thread_session *own = thread->sessions; own; own = own->next)
        suffices &= !own->sampling.trigger_count;
    if (suffices && config->has_call_graph) {
        countdown_configure(config, thread);
        suffices = config->countdowns.logs_transfers = config->countdowns.count;
        config->countdowns.follows_calls = false;
    }
    config->counts_stretches = suffices;
}

void profile_set_open(struct thread_profile *profile, bool is_open)
{
    /* The reader asks each process only once. */
    if (is_open && process.command->shared->is_over)
        return;
    if (profile->is_open != is_open)
        process.command->shared->open_profiles += is_open ? 1 : -1;
    profile->is_open = is_open;
}

void profile_set_closing(bool is_closing)
{
    is_process_closing = is_closing;
}

static struct thread_profile *create(void)
{
    const struct soft_sampling *sampling = &process.command->sampling;
    for (; event_count < sampling->trigger_count; event_count++) {
        events[event_count] = countdown_of(&sampling->triggers[event_count].weights);
        for (size_t i = 0; i < CLASS_COUNT; i++)
            events_of_class[i] |= (uint32_t)(events[event_count].weights.of[i] != 0) << event_count;
    }
    has_graphs = process.command->config.has_call_graph;
    struct thread_profile *profile = sys_reserve(sizeof *profile, PROT_READ | PROT_WRITE);
    if (!profile)
        return NULL;
    profile->counts = profile->kept_counts = address_counts_make(event_count);
    profile->graph = profile->kept_graph = call_graph_make(event_count);
    profile->is_toggled_off =
        process.command->config.starts_toggled_off && !process.command->config.ignores_requests;
    profile->graph.is_paused = profile->is_paused =
        profile->is_toggled_off || process.is_profile_stopped;
    uint64_t end = (uint64_t)profile->room_for_log + TRANSFER_LOG_BYTES + TRANSFER_LOG_ALIGNMENT;
    profile->followed = profile->log =
        (uint8_t *)(end - end % TRANSFER_LOG_ALIGNMENT - TRANSFER_LOG_BYTES);
    return profile;
}

static const int64_t *countdowns_of(const struct guest_thread *thread)
{
    return thread->cache->is_logged ? thread->profile->countdowns : thread->countdowns;
}

enum soft_failure profile_equip(struct guest_thread *thread)
{
    if (!thread->cache->config.is_exact)
        return SOFT_OK;
    if (!thread->profile && !(thread->profile = create()))
        return SOFT_NO_MEMORY;
    struct thread_profile *profile = thread->profile;
    if (!profile->tid)
        profile_set_open(profile, thread->is_vfork_child || !is_process_closing);
    profile->pid = thread->is_vfork_child ? thread->tid : process.pid;
    profile->tid = thread->tid;
    profile->followed = thread->transfer_cursor = profile->log;
    if (has_graphs)
        call_graph_rebase(&profile->graph, countdowns_of(thread));
    return SOFT_OK;
}

/* A branch not taken is a vector of its own in a logged block, which the replay accounts for. */
static int64_t weight_of(size_t event, uint32_t vector)
{
    return vector == CLASS_NOT_TAKEN
               ? events[event].weights.of[CLASS_NOT_TAKEN]
               : countdown_weight(&events[event], &process.vectors->items[vector]);
}

static int64_t *counts_at(struct thread_profile *profile, guest_address pc)
{
    static int64_t nowhere[SOFT_MOST_TRIGGERS];
    int64_t *counts = address_counts_at(&profile->counts, pc);
    if (!counts)
        command_fail(process.command, SOFT_NO_MEMORY);
    return counts ? counts : nowhere;
}

static void add_step(const struct guest_thread *thread, guest_address pc, uint32_t vector,
                     int64_t times)
{
    if (!thread->cache->is_logged)
        thread_counters(thread)[vector] += (uint64_t)times;
    int64_t *counts = NULL;
    for (size_t i = 0; i < event_count && !thread->profile->is_paused; i++) {
        int64_t weight = weight_of(i, vector);
        if (weight && !counts)
            counts = counts_at(thread->profile, pc);
        if (weight)
            counts[i] += weight * times;
    }
}

static void add_exit(const struct guest_thread *thread, const struct exit *exit, int64_t times);

/* Adds the steps from `counted` up to `done`, or takes back those from `done` up to `counted`. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the fragment's `depth`
static void add_steps(const struct guest_thread *thread, const struct fragment *fragment,
                      uint32_t counted, uint32_t done, int64_t times)
{
    const struct step *steps = fragment_steps(thread->cache, fragment);
    uint32_t first = counted < done ? counted : done;
    uint32_t end = counted < done ? done : counted;
    times = counted < done ? times : -times;
    guest_address next = fragment->pc;
    guest_address pc = next;
    for (uint32_t i = 0; i < end; i++) {
        /* The step for not being taken has no length, and belongs to the branch before it. */
        pc = steps[i].length ? next : pc;
        next += (guest_address)(steps[i].length + steps[i].jump);
        if (i >= first && !i && fragment->origin)
            add_exit(thread, &thread->cache->exits[fragment->origin], times);
        else if (i >= first)
            add_step(thread, pc, steps[i].vector, times);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_exit(const struct guest_thread *thread, const struct exit *exit, int64_t times)
{
    const struct fragment *fragment = &thread->cache->fragments[exit->fragment];
    add_steps(thread, fragment, exit->counted, exit->done, times);
    if (exit->adds_not_taken)
        add_step(thread, fragment_pc_after(thread->cache, fragment, exit->done - 1U),
                 CLASS_NOT_TAKEN, times);
}

/* With the profile's lock. Another thread may come too late for a record that is then undone. */
static void follow_transfers(struct guest_thread *thread, bool is_own)
{
    struct thread_profile *profile = thread->profile;
    uint8_t *const volatile *cursor = &thread->transfer_cursor;
    const volatile int64_t *countdowns = countdowns_of(thread);
    const uint8_t *end;
    /* The countdowns must lie between the last record and the next. A running thread waits for the
     * lock once its log is full, so this ends. */
    do {
        end = *cursor;
        /* The countdowns and the records are read after the end, and before it is read again. */
        atomic_thread_fence(memory_order_acquire);
        for (size_t i = 0; i < event_count; i++)
            profile->followed_countdowns[i] = countdowns[i];
        atomic_thread_fence(memory_order_acquire);
    } while (end != *cursor);
    call_graph_follow(&profile->graph, profile->followed, end, transfer_size(event_count));
    profile->followed = end > profile->followed ? end : profile->followed;
    if (is_own)
        profile->followed = thread->transfer_cursor = profile->log;
}

void profile_follow_transfers(struct guest_thread *thread)
{
    lock_take(&thread->profile->lock);
    follow_transfers(thread, true);
    lock_release(&thread->profile->lock);
}

/* The count that translated code keeps for the virtual clock. */
static void settle_clock(const struct guest_thread *thread, const struct fragment *fragment,
                         uint32_t counted, uint32_t done)
{
    const struct step *steps = fragment_steps(thread->cache, fragment);
    for (uint32_t i = counted < done ? counted : done; i < counted || i < done; i++) {
        int64_t amount = vector_amount(&process.vectors->items[steps[i].vector], CLASS_CLOCKED);
        thread_counters(thread)[CLASS_CLOCKED] += (uint64_t)(counted < done ? amount : -amount);
    }
}

void profile_settle(struct guest_thread *thread, const struct cut *cut)
{
    lock_take(&thread->profile->lock);
    const struct exit *exit = cut->exit;
    if (cut->block) {
        add_steps(thread, cut->block, cut->steps_counted, cut->done, 1);
        settle_clock(thread, cut->block, cut->steps_counted, cut->done);
    } else if (exit && exit->leaves_uncounted) {
        add_exit(thread, exit, 1);
        settle_clock(thread, &thread->cache->fragments[exit->fragment], exit->counted, exit->done);
    }
    if (has_graphs) {
        follow_transfers(thread, true);
        call_graph_advance(&thread->profile->graph, thread->countdowns);
    }
    lock_release(&thread->profile->lock);
}

/* The replay of the access log changes a profile under the log's lock alone. */
void profile_hold(struct guest_thread *thread)
{
    if (thread->log_reader)
        lock_take(&thread->log_reader->lock);
    lock_take(&thread->profile->lock);
}

void profile_release(struct guest_thread *thread)
{
    lock_release(&thread->profile->lock);
    if (thread->log_reader)
        lock_release(&thread->log_reader->lock);
}

void profile_arrive(struct guest_thread *thread)
{
    if (!thread->profile || !has_graphs)
        return;
    profile_hold(thread);
    call_graph_arrive(&thread->profile->graph, thread->pc, thread->registers[STACK_POINTER]);
    profile_release(thread);
}

void profile_enter_handler(struct guest_thread *thread)
{
    if (!thread->profile || !has_graphs)
        return;
    stack_t own = { 0 };
    SYS(SYS_sigaltstack, 0, &own);
    guest_address stack = thread->registers[STACK_POINTER];
    const struct handler_entry entry = {
        .interrupted = thread->cut.pc,
        .handler = thread->pc,
        .restorer = *arch_return_slot(thread),
        .stack = stack,
        /* The stack may be a local variable, and its start the stack pointer of its owner. */
        .floor = stack - (guest_address)own.ss_sp < own.ss_size ? (guest_address)own.ss_sp + 1 : 0,
    };
    profile_hold(thread);
    call_graph_enter_handler(&thread->profile->graph, &entry);
    profile_release(thread);
}

static void observe_transfer(struct thread_profile *profile, const struct block_run *run)
{
    const struct fragment *block = run->block;
    guest_address end = block->pc + block->size;
    union {
        struct transfer record;
        uint8_t bytes[sizeof(struct transfer) + sizeof profile->countdowns];
    } one;
    enum transfer_kind kind = TRANSFER_JUMP;
    if (run->taken && block->flow == FLOW_RETURN)
        kind = TRANSFER_RETURN;
    else if (run->taken && is_call(block->flow) && run->next_pc != end)
        kind = TRANSFER_CALL;
    one.record.from = transfer_from(kind, end);
    one.record.target = run->taken ? run->next_pc : end;
    one.record.stack = run->taken ? run->stack : call_graph_stack(&profile->graph);
    for (size_t i = 0; i < event_count; i++)
        one.record.countdowns[i] = profile->countdowns[i];
    call_graph_follow(&profile->graph, one.bytes, one.bytes + 1, 1);
}

void profile_observe(struct guest_thread *thread, const struct block_run *run, bool is_part)
{
    struct thread_profile *profile = thread->profile;
    const struct fragment *block = run->block;
    int64_t *counts = NULL;
    uint32_t counts_step = 0;
    for (const struct delta *at = run->deltas; at < run->deltas + run->delta_count; at++) {
        if (!events_of_class[at->which])
            continue;
        if (!profile->is_paused && (!counts || at->step != counts_step)) {
            counts_step = at->step;
            counts = counts_at(profile, fragment_pc_after(run->cache, block, at->step));
        }
        for (unsigned left = events_of_class[at->which]; left; left &= left - 1) {
            int i = __builtin_ctz(left);
            int64_t amount = events[i].weights.of[at->which] * at->amount;
            profile->countdowns[i] -= amount;
            if (counts)
                counts[i] += amount;
        }
    }
    if (is_part)
        return;
    if (run->done == block->step_count)
        stretch_counters(thread)[block - run->cache->fragments]++;
    else
        add_steps(thread, block, 0, run->done, 1);
    if (!has_graphs)
        return;
    const struct step *steps = fragment_steps(run->cache, block);
    for (size_t i = 0; i < event_count; i++) {
        if (run->done == block->step_count && !(block->variant & VARIANT_FELL)) {
            profile->countdowns[i] -= weight_of(i, block->vector);
            continue;
        }
        for (uint32_t step = 0; step < run->done; step++)
            profile->countdowns[i] -= weight_of(i, steps[step].vector);
    }
    if (run->taken || (run->done == block->step_count && block->flow <= FLOW_SHORT_CONDITIONAL))
        observe_transfer(profile, run);
    else
        call_graph_advance(&profile->graph, profile->countdowns);
}

void profile_collect(struct guest_thread *thread)
{
    struct thread_profile *profile = thread->profile;
    const struct cache *cache = thread->cache;
    bool is_own = arch_thread_register() == thread;
    uint32_t count = cache->is_logged ? cache->main.next_fragment : cache->stretch_count;
    if (!is_own && !buffer_reserve(&profile->taken, count * sizeof(uint64_t))) {
        command_fail(process.command, SOFT_NO_MEMORY);
        return;
    }
    uint64_t *taken = (uint64_t *)profile->taken.bytes;
    volatile uint64_t *counters = stretch_counters(thread);
    for (uint32_t id = 0; id < count; id++) {
        uint64_t runs = counters[id];
        uint64_t before = runs && id < profile->taken.size / sizeof *taken ? taken[id] : 0;
        if (runs == before)
            continue;
        if (is_own)
            counters[id] = before;
        else
            taken[id] = runs;
        struct stretch stretch = cache->is_logged
                                     ? (struct stretch){ id, 0, cache->fragments[id].step_count }
                                     : cache->stretches[id];
        add_steps(thread, &cache->fragments[stretch.fragment], stretch.first, stretch.end,
                  (int64_t)(runs - before));
    }
    if (has_graphs) {
        follow_transfers(thread, is_own);
        call_graph_advance(&profile->graph, profile->followed_countdowns);
    }
}

static void collect_held(struct guest_thread *thread)
{
    if (!thread->profile || !thread->cache)
        return;
    profile_hold(thread);
    profile_collect(thread);
    profile_release(thread);
}

void thread_add_up(struct guest_thread *thread, struct soft_totals *totals)
{
    if (thread->cache && thread->cache->config.counts_stretches)
        collect_held(thread);
    vectors_add_up(process.vectors, thread_counters(thread), totals);
}

void profile_zero_counters(const struct guest_thread *thread)
{
    SYS(SYS_madvise, stretch_counters(thread), process.most_stretches * sizeof(uint64_t),
        MADV_DONTNEED);
}

void profile_leave_cache(struct guest_thread *thread)
{
    if (!thread->profile)
        return;
    collect_held(thread);
    profile_zero_counters(thread);
    buffer_free(&thread->profile->taken);
}

void profile_update_pause(struct guest_thread *thread)
{
    struct thread_profile *profile = thread->profile;
    profile->graph.is_paused = profile->is_paused =
        profile->is_toggled_off || process.is_profile_stopped;
    if (has_graphs)
        call_graph_rebase(&profile->graph, profile->followed_countdowns);
}

void profile_hand_over(struct thread_profile *profile, struct soft_range range)
{
    /* What outlives the command must not keep the reader busy. */
    if (!profile->is_open && process.command->shared->is_over)
        return;
    const struct sample_origin origin = {
        .ring = process.command->ring, .pid = profile->pid, .tid = profile->tid, .time = ring_now()
    };
    if (profile->tid < 0)
        ring_put_name(&origin, profile->name);
    address_counts_hand_over(&profile->counts, range, &origin);
    address_counts_hand_over(&profile->kept_counts, range, &origin);
    call_graph_hand_over(&profile->graph, range, &origin);
    call_graph_hand_over(&profile->kept_graph, range, &origin);
    if (profile->graph.has_failed || profile->kept_graph.has_failed)
        command_fail(process.command, SOFT_NO_MEMORY);
}

void profile_keep(struct thread_profile *profile)
{
    call_graph_move(&profile->kept_graph, &profile->graph);
    if (!address_counts_move(&profile->kept_counts, &profile->counts))
        command_fail(process.command, SOFT_NO_MEMORY);
}

void profile_drop(struct thread_profile *profile)
{
    address_counts_clear(&profile->counts);
    call_graph_hand_over(&profile->graph, ALL_ADDRESSES, NULL);
}

void profile_merge(struct thread_profile *into, struct thread_profile *from)
{
    call_graph_move(&into->graph, &from->graph);
    call_graph_move(&into->kept_graph, &from->kept_graph);
    if (!address_counts_move(&into->counts, &from->counts) ||
        !address_counts_move(&into->kept_counts, &from->kept_counts))
        command_fail(process.command, SOFT_NO_MEMORY);
    profile_free(from);
}

static void free_kept(struct thread_profile *profile)
{
    address_counts_clear(&profile->kept_counts);
    call_graph_free(&profile->kept_graph);
}

void profile_inherit(struct thread_profile *profile)
{
    buffer_free(&profile->taken);
    profile_drop(profile);
    free_kept(profile);
    profile->is_open = false;
    profile->tid = 0;
}

void profile_free(struct thread_profile *profile)
{
    profile_set_open(profile, false);
    address_counts_clear(&profile->counts);
    call_graph_free(&profile->graph);
    free_kept(profile);
    SYS(SYS_munmap, profile, sizeof *profile);
}
