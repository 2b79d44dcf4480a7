/* What happens when a thread comes out of the cache. Signals are blocked throughout. */
#include "translator/process/dispatch.h"

#include "translator/cache/linker.h"
#include "translator/core/watch.h"
#include "translator/machine/machine.h"
#include "translator/process/client_requests.h"
#include "translator/process/fork_hints.h"
#include "translator/process/job.h"
#include "translator/process/perf_calls.h"
#include "translator/process/restarts.h"
#include "translator/process/rseq.h"
#include "translator/process/saved_code.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/syscalls.h"
#include "translator/process/threads.h"
#include "translator/process/uncounted.h"
#include "translator/tools/access_log.h"
#include "translator/tools/blocking.h"
#include "translator/tools/command.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profile.h"
#include "translator/tools/profiles.h"
#include "translator/tools/scopes.h"
#include "translator/tools/shadow_stack.h"

#include <sched.h>

static void count_steps(struct guest_thread *thread, const struct fragment *fragment,
                        uint32_t counted, uint32_t done)
{
    uint64_t *counters = thread_counters(thread);
    const struct step *steps = fragment_steps(thread->cache, fragment);
    for (uint32_t i = counted; i < done; i++)
        counters[steps[i].vector]++;
    for (uint32_t i = done; i < counted; i++)
        counters[steps[i].vector]--;
}

/* Makes the counters say exactly what has run. */
static void settle(struct guest_thread *thread, const struct cut *cut)
{
    const struct exit *exit = cut->exit;
    if (thread->cache->config.countdowns.count)
        countdown_settle(thread, cut);
    if (thread->cache->is_logged) {
        log_drain(thread, cut);
    } else if (thread->profile) {
        profile_settle(thread, cut);
    } else if (cut->block) {
        count_steps(thread, cut->block, cut->steps_counted, cut->done);
    } else if (exit && exit->leaves_uncounted) {
        count_steps(thread, &thread->cache->fragments[exit->fragment], exit->counted, exit->done);
        thread_counters(thread)[CLASS_NOT_TAKEN] += exit->adds_not_taken;
    }
}

void dispatch_resume(struct guest_thread *thread, const void *host)
{
    thread->host = (uint64_t)host;
    if (thread->exit != EXIT_FAULTING)
        thread->exit = EXIT_RESUMING;
    if (thread->cache->config.countdowns.count)
        countdown_arm(thread);
    else if (thread->cache->config.sampled)
        log_set_countdowns(thread);
    if (thread->cache->is_logged &&
        within(thread->host, thread->cache->code, thread->cache->replayers))
        arch_enter_logged_code(thread);
    arch_resume();
}

static _Noreturn void begin_native_call(struct guest_thread *thread, bool rescan)
{
    uint64_t *return_slot = arch_return_slot(thread);
    thread_block_signals(thread);
    thread_counters(thread)[CLASS_NOT_TAKEN] += thread->fell;
    thread->native_call = (struct native_call){ true, rescan, *return_slot, thread->mask };
    *return_slot = arch_native_return_address();
    thread->mask = UINT64_MAX;
    dispatch_resume(thread, (const void *)thread->pc);
}

static void end_native_call(struct guest_thread *thread)
{
    thread->pc = thread->native_call.return_address;
    thread->mask = thread->native_call.mask;
    thread->native_call.active = false;
    log_hold(thread);
    shadow_stack_return(&thread->calls, thread->registers[STACK_POINTER] - sizeof(guest_address));
    log_release(thread);
    if (thread->native_call.rescan) {
        lock_take(&process.lock);
        signals_wrap();
        lock_release(&process.lock);
    }
}

/* Lets the processor find that there is no code, so that the signal is the true one. */
static _Noreturn void run_into_fault(struct guest_thread *thread)
{
    command_expect_failure(thread, SOFT_UNREADABLE_CODE);
    thread->exit = EXIT_FAULTING;
    dispatch_resume(thread, (const void *)thread->pc);
}

static bool is_native(guest_address pc)
{
    bool unused;
    return is_uncounted(pc, &unused);
}

static enum soft_failure find_fragment(struct guest_thread *thread, uint32_t exit,
                                       struct fragment **fragment)
{
    if (thread->cache && !cache_has_room(thread->cache))
        cache_retire(thread->cache);
    if (thread->config_changed || !thread->cache || thread->cache->is_retired) {
        enum soft_failure failure = sessions_equip(thread);
        if (failure)
            return failure;
        exit = EXIT_RESUMING;
    }
    struct destination destination = { thread->pc, thread->fell ? VARIANT_FELL : 0, exit,
                                       is_native };
    if (thread->steps_left) {
        thread->steps_left--;
        destination.variant |= VARIANT_STEP;
        if (exit < FIRST_EXIT || thread->cache->exits[exit].kind != EXIT_STALE)
            destination.exit = EXIT_RESUMING;
    }
    fork_hints_give(&destination);
    return linker_reach(thread->cache, &destination, fragment);
}

static bool has_counts(const struct guest_thread *thread)
{
    return process.command || thread->sessions || scopes_hold(thread);
}

static _Noreturn void go_on(struct guest_thread *thread, uint32_t exit)
{
    /* The program may have been given a handler's stub, and call it. */
    thread->pc = signals_real_handler(thread->pc);
    lock_take(&process.lock);
    enum soft_failure failure = thread->failure ? thread->failure : process.abandoned;
    /* A scope may await the thread, and it joins that with its slot. */
    failure = failure ? failure : sessions_claim_slot(thread);
    bool is_wanted = !failure && has_counts(thread);
    bool rescan;
    bool is_native_call = is_wanted && is_uncounted(thread->pc, &rescan);
    struct fragment *fragment = NULL;
    if (is_wanted && !is_native_call)
        failure = find_fragment(thread, exit, &fragment);
    /* Only now, so that the exit is linked and the next attempt gets farther. */
    guest_address reached = thread->pc;
    thread->pc = rseq_restart_address(thread, reached);
    if (thread->pc != reached && fragment)
        failure =
            thread->failure ? thread->failure : find_fragment(thread, EXIT_RESUMING, &fragment);
    /* Before the lock is released, or a new scope could take the thread for a translated one. */
    if (!is_native_call && failure != SOFT_UNREADABLE_CODE && (failure || !fragment))
        thread_leave_and_unlock(thread, failure);
    lock_release(&process.lock);

    if (is_native_call)
        begin_native_call(thread, rescan);
    if (failure == SOFT_UNREADABLE_CODE)
        run_into_fault(thread);
    if (exit < FIRST_EXIT)
        profile_arrive(thread);
    dispatch_resume(thread, fragment_entry(thread->cache, fragment));
}

void dispatch_continue(struct guest_thread *thread)
{
    thread->fell = false;
    go_on(thread, EXIT_RESUMING);
}

static void settle_after_signal(struct guest_thread *thread)
{
    /* The signal may have come between a callout and the return that it was for. */
    if (thread->calls.next != thread->calls.first && !thread->calls.next[-1].return_address)
        thread->calls.next--;
    settle(thread, &thread->cut);
    thread_counters(thread)[CLASS_NOT_TAKEN] += thread->cut.fell;
    thread->steps_left = 0;
}

static _Noreturn void resume_at_call(struct guest_thread *thread, const struct fragment *block)
{
    dispatch_resume(thread, thread->cache->code + block->start + block->syscall_offset);
}

/* Returns only if the thread has to go native, and then leaves it with the part that was moved. */
static void finish_call(struct guest_thread *thread)
{
    const struct system_call call = arch_read_call(thread);
    restart_watch_rest(thread, &call);
    struct fragment *step = NULL;
    thread->fell = false;
    lock_take(&process.lock);
    if (!thread->failure && !process.abandoned && has_counts(thread)) {
        thread->steps_left = 1;
        thread->failure = find_fragment(thread, EXIT_RESUMING, &step);
    }
    lock_release(&process.lock);
    watch_begin(thread, thread->pc + SYSCALL_SIZE);
    if (step && !thread->failure)
        resume_at_call(thread, step);
    thread->pc = watch_end(thread, thread->registers, thread->pc);
}

void dispatch_after_interrupt(struct guest_thread *thread)
{
    thread->exit = EXIT_SIGNAL;
    if (thread->cache) {
        rseq_leave_cache(thread);
        settle_after_signal(thread);
    }
    lock_take(&process.lock);
    job_hand_over_profiles(thread);
    lock_release(&process.lock);
    thread->config_changed = true;
    if (thread->progress.moved || thread->progress.has_timeout)
        finish_call(thread);
    dispatch_continue(thread);
}

static _Noreturn void enter_handler(struct guest_thread *thread)
{
    settle_after_signal(thread);
    if (thread->is_dying) {
        log_drain_others(thread);
        countdown_flush_others(thread);
        blocking_end_others(thread);
        lock_take(&process.lock);
        profiles_close(thread);
        lock_release(&process.lock);
        thread_leave(thread, SOFT_OK);
    }
    profile_enter_handler(thread);
    shadow_stack_enter_handler(thread);
    dispatch_continue(thread);
}

/* The same call as a fragment of one step, which comes back to the runtime. */
static const struct fragment *begin_watch(struct guest_thread *thread)
{
    struct fragment *step = NULL;
    thread->steps_left = 1;
    lock_take(&process.lock);
    enum soft_failure failure = find_fragment(thread, EXIT_RESUMING, &step);
    lock_release(&process.lock);
    if (failure)
        thread_leave(thread, failure);
    watch_begin(thread, step->pc + step->size);
    return step;
}

static _Noreturn void emulate(struct guest_thread *thread, const struct fragment *block)
{
    guest_address next = block->pc + block->size;
    settle(thread, &(struct cut){ .pc = next, .block = block, .done = 1 });
    arch_emulate(thread, thread->pc);
    thread->pc = next;
    dispatch_continue(thread);
}

/* Spares the next process the translating that this one, or its last children, had to do. */
static void pass_code_on(struct guest_thread *thread, const struct system_call *call)
{
    bool forks = (call->number == SYS_clone || call->number == SYS_clone3) &&
                 !(clone_flags(call) & CLONE_VM);
    if (thread->is_vfork_child ||
        !(forks || call->number == SYS_execve || call->number == SYS_execveat))
        return;
    lock_take(&process.lock);
    if (forks)
        fork_hints_take(thread->cache, is_native);
    else
        saved_code_store(thread->cache);
    lock_release(&process.lock);
}

static _Noreturn void make_system_call(struct guest_thread *thread, const struct fragment *block)
{
    struct syscall_route route = syscalls_route(thread);
    if (route.handler && !perf_handler_is_quick(route.handler))
        thread_block_signals(thread);
    countdown_note_call(thread, route.call.number);
    if (route.failure)
        thread_leave(thread, route.failure);
    if (!route.handler)
        blocking_begin(thread);
    if (thread->watch.on_return)
        block = begin_watch(thread);
    if (!route.handler)
        resume_at_call(thread, block);
    /* Counted first, since some never return. */
    guest_address next = block->pc + block->size;
    settle(thread, &(struct cut){ .pc = next, .block = block, .done = 1 });
    pass_code_on(thread, &route.call);
    syscalls_carry_out(thread, &route, next);
    dispatch_continue(thread);
}

/* Lets the call or return find the shadow stack as it expects. False if there is no memory. */
static bool mend_shadow_stack(struct guest_thread *thread, enum exit_kind kind)
{
    struct shadow_stack *calls = &thread->calls;
    guest_address stack = thread->registers[STACK_POINTER];
    if (kind == EXIT_ODD_CALL) {
        shadow_stack_return(calls, stack - sizeof(guest_address));
        return shadow_stack_make_room(calls);
    }
    shadow_stack_return(calls, stack - 1);
    /* A return that no call matches is given an empty entry to pop. */
    return calls->next[-1].slot == stack ||
           shadow_stack_call(calls, (struct open_call){ .slot = stack });
}

/* Returns only if the thread cannot go on within the fragment. */
static void make_callout(struct guest_thread *thread, const struct exit *exit)
{
    if (exit->kind == EXIT_EXPIRED) {
        countdown_expire(thread, exit);
    } else if (exit->kind == EXIT_LOG_FULL) {
        profile_follow_transfers(thread);
    } else if (!mend_shadow_stack(thread, exit->kind)) {
        thread->failure = SOFT_NO_MEMORY;
        return;
    }
    /* Until it is back, a signal finds the thread at the exit. */
    thread->host = (uint64_t)thread->cache->code + exit->site - exit->callout.back;
    arch_resume();
}

void dispatch(struct guest_thread *thread)
{
    uint32_t id = thread->exit;
    /* A callback runs the program's code, which counts on signals being blocked. */
    if (thread->defers_signals &&
        (id < FIRST_EXIT || thread->cache->exits[id].kind != EXIT_SYSCALL ||
         thread->cache->config.sampled))
        thread_block_signals(thread);
    arch_leave_logged_code(thread);
    if (id >= FIRST_EXIT && thread->cache->exits[id].kind >= EXIT_EXPIRED)
        make_callout(thread, &thread->cache->exits[id]);
    /* Not at a callout, which may come just before the call. */
    if (thread->blocking.pc)
        blocking_end(thread);
    rseq_leave_cache(thread);
    if (id == EXIT_SIGNAL)
        enter_handler(thread);
    if (id == EXIT_RETURNED) {
        end_native_call(thread);
        dispatch_continue(thread);
    }
    const struct cache *cache = thread->cache;
    struct exit exit = id >= FIRST_EXIT ? cache->exits[id] : (struct exit){ .pc = thread->pc };
    const struct fragment *from = &cache->fragments[exit.fragment];
    thread->pc = exit.pc;
    thread->fell = exit.fell;
    if (exit.kind == EXIT_COUNTDOWN)
        thread->steps_left = from->step_count;
    settle(thread, &(struct cut){ .pc = exit.pc, .fell = exit.fell, .exit = &exit });
    if (exit.kind == EXIT_REQUEST)
        client_request_serve(thread);
    if (thread->watch.on_return)
        watch_end(thread, thread->registers, exit.pc);
    /* A callback may have stopped or started sets. */
    if (thread->config_changed || process.abandoned)
        go_on(thread, EXIT_RESUMING);
    if (exit.kind == EXIT_EMULATE)
        emulate(thread, from);
    if (exit.kind == EXIT_SYSCALL)
        make_system_call(thread, from);
    go_on(thread, id);
}
