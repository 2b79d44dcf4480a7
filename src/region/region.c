/* The public calls, and the lives of threads and processes around them. */
#include "backend/uncounted.h"
#include "region/elapsed.h"
#include "region/report.h"
#include "region/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct thread_state {
    struct region_thread *thread;
    size_t inherited_depth;     /* regions that were open at the fork; they are the parent's */
    volatile sig_atomic_t busy; /* inside one of our calls */
    bool is_off;
    int locks_held;
    int cancel_state; /* from before the first of those */
};

/* The initial-exec model needs no call of __tls_get_addr. */
static _Thread_local struct thread_state self __attribute__((tls_model("initial-exec")));

static struct {
    pthread_mutex_t lock; /* recursive, since a signal handler may call exit while we hold it */
    struct region_process *process;
    struct region_process *inherited; /* the parent's, until this child has use for its own */
    /* In a page that the kernel zeroes in a child, also in one that runs no fork handlers. Such a
     * child would otherwise add its calls to its parent's file. */
    bool *owns_process;
    pid_t first_pid; /* the process that may write TALLY_OUTPUT as it stands */
    bool was_short;  /* a call found no memory, and there was nowhere to note that */
    pthread_key_t thread_key;
} shared = { .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };

/* Files are read and written under the lock, and a thread cancelled there would keep it. */
static void lock(void)
{
    if (!self.locks_held++)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &self.cancel_state);
    pthread_mutex_lock(&shared.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&shared.lock);
    if (!--self.locks_held)
        pthread_setcancelstate(self.cancel_state, NULL);
}

static void note_misuse(enum misuse kind, const char *name)
{
    lock();
    if (shared.process)
        process_note_misuse(shared.process, kind, name);
    unlock();
}

/* ---- Calls */

/* Whether this is the main thread of a process that has had other threads. Its region calls then
 * hold the lock, because those threads change the list of workers when they begin to mark regions.
 */
static inline bool has_workers(const struct region_thread *thread)
{
    return !__libc_single_threaded && thread->workers;
}

static void read_workers(struct region_thread *thread, struct count *now)
{
    int program_errno = errno;
    workers_read(thread->workers, now);
    errno = program_errno;
}

/* Notes that the thread enters or leaves its innermost call, at the time of a snapshot. */
static inline void track_time(const struct region_thread *thread, const struct count *snapshot,
                              bool enters)
{
    if (thread->clock == SIZE_MAX)
        return;
    uint64_t now = thread->clock_origin + snapshot[thread->clock].value;
    const struct region_call *call = &thread->profile.open.items[thread->profile.open.count - 1];
    for (size_t i = 0; i < COUNT_OF(call->entry->region->elapsed); i++)
        (enters ? elapsed_enter : elapsed_leave)(&call->entry->region->elapsed[i], now);
    if (thread->profile.open.count > 1)
        (enters ? elapsed_leave : elapsed_enter)(&call[-1].entry->region->elapsed[1], now);
}

/* Ends the innermost call as of thread->now. */
static inline void end_call(struct region_thread *thread)
{
    if (has_workers(thread))
        workers_end_call(thread->workers, thread->now);
    track_time(thread, thread->now, false);
    profile_end(&thread->profile, thread->profile.open.count - 1, thread->now);
}

/* Ends the calls from `depth` inwards. Those past the first `matched` of them get a warning. */
static inline __attribute__((always_inline)) void
end_calls(struct region_thread *thread, size_t depth, size_t matched, enum misuse kind)
{
    const struct profile *profile = &thread->profile;
    bool with_workers = has_workers(thread);
    if (with_workers)
        lock();
    meter_read(thread->meter, thread->now);
    if (with_workers)
        read_workers(thread, thread->now);
    while (profile->open.count > depth) {
        if (profile->open.count > depth + matched)
            note_misuse(kind, profile->open.items[profile->open.count - 1].entry->name);
        end_call(thread);
    }
    if (with_workers)
        unlock();
}

/* ---- Threads and processes */

static void end_open_regions(void)
{
    if (!self.thread)
        return;
    meter_stop_translator(self.thread->meter);
    if (self.thread->profile.open.count)
        end_calls(self.thread, 0, 0, MISUSE_NEVER_ENDED);
}

static void leave_parent(void)
{
    struct region_thread *thread = self.thread;
    if (thread) {
        meter_stop_translator(thread->meter);
        self.inherited_depth += thread->profile.open.count + thread->skipped_depth;
    }
    self.thread = NULL;
    shared.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (shared.process)
        shared.inherited = shared.process;
    shared.process = NULL;
    if (shared.owns_process)
        *shared.owns_process = true;
}

static void after_fork_in_child(void)
{
    leave_parent();
    /* The lock was made anew, as it named its owner by the parent's thread id. */
    pthread_mutex_lock(&shared.lock);
    unlock();
}

static inline void notice_fork(void)
{
    if (self.thread && !*shared.owns_process)
        leave_parent();
}

static void at_thread_end(void *unused)
{
    (void)unused;
    self.busy = true;
    notice_fork();
    end_open_regions();
    lock();
    if (self.thread)
        process_end_thread(shared.process, self.thread);
    unlock();
    self = (struct thread_state){ 0 };
}

static bool install_hooks(void)
{
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return false;
    if (pthread_key_create(&shared.thread_key, at_thread_end) != 0) {
        munmap(page, 1);
        return false;
    }
    madvise(page, 1, MADV_WIPEONFORK);
    shared.owns_process = page;
    *shared.owns_process = true;
    return true;
}

/* Takes the lock, whatever the result. NULL without memory. */
static struct region_process *lock_process(void)
{
    lock();
    if (!shared.owns_process && !install_hooks())
        return NULL;
    if (!*shared.owns_process) {
        after_fork_in_child();
        lock();
    }
    if (!shared.process) {
        shared.process = process_create(getpid() != shared.first_pid);
        if (shared.process && shared.inherited) {
            process_disown(shared.inherited);
            shared.process->parent = shared.inherited;
            shared.inherited = NULL;
        }
    }
    return shared.process;
}

static __attribute__((noinline)) int join_process(void)
{
    int program_errno = errno;
    struct region_process *process = lock_process();
    self.is_off = process && process->request.is_off;
    if (process && !self.is_off) {
        self.thread = process_add_thread(process);
        pthread_setspecific(shared.thread_key, &self);
        if (!self.thread || shared.was_short)
            process_note_misuse(process, MISUSE_NO_MEMORY, NULL);
    }
    shared.was_short = !process;
    unlock();
    errno = program_errno;
    return self.thread || self.is_off ? 0 : TALLY_E_NO_MEMORY;
}

/* ---- The interface */

/* Whether a call with this name goes on; the thread is then busy. If not, it returns *status. */
static inline bool enter(const char *name, int *status)
{
    *status = self.is_off ? 0 : TALLY_E_STATE;
    if (self.busy || self.is_off)
        return false;
    self.busy = true;
    *status = self.thread ? 0 : join_process();
    if (self.thread && name && *name)
        return true;
    if (self.thread) {
        note_misuse(MISUSE_NO_NAME, "");
        *status = TALLY_E_INVALID;
    }
    self.busy = false;
    return false;
}

__attribute__((noinline)) int tally_region_begin(const char *name)
{
    int status;
    notice_fork();
    if (!enter(name, &status))
        return status;
    struct region_thread *thread = self.thread;
    struct profile *profile = &thread->profile;
    bool with_workers = has_workers(thread);
    if (with_workers) {
        lock();
        read_workers(thread, NULL);
    }
    struct profile_entry *entry;
    status = thread->skipped_depth ? TALLY_E_LIMIT : profile_find(profile, name, NULL, &entry);
    if (status == 0)
        status = profile_begin(profile, entry);
    if (status < 0) {
        thread->skipped_depth++;
        note_misuse(status == TALLY_E_LIMIT ? MISUSE_PAST_LIMIT : MISUSE_NO_MEMORY, name);
    } else {
        struct count *start = profile_start(profile, profile->open.count - 1);
        if (thread->meter->translator_waits)
            meter_start_translator(thread->meter, RETURN_SLOT());
        meter_read(thread->meter, start);
        track_time(thread, start, true);
    }
    if (with_workers)
        unlock();
    self.busy = false;
    return status;
}

int tally_region_end(const char *name)
{
    notice_fork();
    if (self.inherited_depth && !(self.thread && self.thread->profile.open.count)) {
        self.inherited_depth--;
        return 0;
    }
    int status;
    if (!enter(name, &status))
        return status;
    struct region_thread *thread = self.thread;
    size_t depth = profile_depth_of(&thread->profile, name);
    if (thread->skipped_depth) {
        thread->skipped_depth--;
        status = TALLY_E_LIMIT;
    } else if (depth == SIZE_MAX) {
        note_misuse(MISUSE_UNMATCHED_END, name);
        status = TALLY_E_STATE;
    } else {
        status = depth + 1 == thread->profile.open.count ? 0 : TALLY_E_STATE;
        end_calls(thread, depth, 1, MISUSE_ENDED_BY_OUTER);
    }
    self.busy = false;
    return status;
}

int tally_region_report(const char *path, struct tally_error *why)
{
    if (self.busy)
        return fail(why, TALLY_E_STATE, "regions cannot report from inside a region call");
    self.busy = true;
    struct region_process *process = lock_process();
    int status = process ? 0 : fail_memory(why);
    if (process && !process->request.is_off)
        status = report_now(process, path, why);
    unlock();
    self.busy = false;
    return status;
}

/* ---- Loading and unloading */

/*
 * A child that runs a new program inherits TALLY_OUTPUT, and only the environment can tell it whose
 * file that is. Before main, no other thread reads the environment yet.
 */
static void claim_output(void)
{
    const char *pattern = secure_getenv("TALLY_OUTPUT");
    if (!pattern || !*pattern)
        return;
    char *rest = getenv("TALLY_OUTPUT_OWNER");
    long owner = rest ? strtol(rest, &rest, 10) : 0;
    char *claim;
    if (owner > 0 && *rest == ':' && strcmp(rest + 1, pattern) == 0) {
        shared.first_pid = (pid_t)owner;
    } else if (asprintf(&claim, "%d:%s", (int)shared.first_pid, pattern) > 0) {
        setenv("TALLY_OUTPUT_OWNER", claim, 1);
        free(claim);
    }
}

/* The fork handlers come before any thread can hold the lock, since a fork that has begun runs none
 * that are added later. If they cannot be added, children are noticed like those of _Fork. */
static __attribute__((constructor)) void at_load(void)
{
    shared.first_pid = getpid();
    pthread_atfork(lock, unlock, after_fork_in_child);
    claim_output();
}

/* Later than atexit's handlers and the destructors of C++ objects, which may hold regions. */
static __attribute__((destructor(101))) void at_unload(void)
{
    if (shared.process && shared.process->pid == getpid()) {
        if (!self.busy)
            end_open_regions();
        self.busy = true;
        lock();
        if (!shared.process->request.is_off)
            report_at_exit(shared.process);
        unlock();
    }
    /* After dlclose, a thread that ends must not call us. */
    if (shared.owns_process)
        pthread_key_delete(shared.thread_key);
}

UNCOUNTED(tally_region_begin);
UNCOUNTED(tally_region_end);
UNCOUNTED(tally_region_report);
UNCOUNTED(at_thread_end);
UNCOUNTED(at_load);
UNCOUNTED(at_unload);
