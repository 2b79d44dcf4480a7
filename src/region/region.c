/* The public calls, and the lives of threads and processes around them. */
#include "region/process.h"

#include "backend/uncounted.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct thread_state {
    struct ledger *ledger;
    size_t inherited_depth;     /* regions that were open at the fork; they are the parent's */
    volatile sig_atomic_t busy; /* inside one of our calls */
    bool is_off;
    int locks_held;
    int cancel_state; /* from before the first of those */
};

/* This model takes no call to reach. */
static _Thread_local struct thread_state self __attribute__((tls_model("initial-exec")));

static struct {
    pthread_mutex_t lock; /* recursive, since a signal handler may call exit while we hold it */
    struct process *process;
    struct process *inherited; /* the parent's, until this child has use for its own */
    pid_t first_pid;           /* the process that may write TALLY_OUTPUT as it stands */
    bool was_short;            /* a call found no memory, and there was nowhere to note that */
    pthread_key_t thread_key;
    bool has_hooks; /* for threads that end, and for fork */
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

static void note_slip(enum slip_kind kind, const char *name)
{
    lock();
    if (shared.process)
        process_note_slip(shared.process, kind, name);
    unlock();
}

static void leave_translation(void)
{
    if (self.ledger && self.ledger->meter)
        meter_stop_translator(self.ledger->meter);
}

static void end_down_to(struct ledger *ledger, size_t depth, enum slip_kind kind)
{
    while (ledger->open.count > depth) {
        note_slip(kind, ledger->open.items[ledger->open.count - 1]->name);
        ledger_end(ledger);
    }
}

static void end_open_regions(void)
{
    leave_translation();
    if (self.ledger && self.ledger->open.count) {
        ledger_take_snapshot(self.ledger, self.ledger->now);
        end_down_to(self.ledger, 0, SLIP_NEVER_ENDED);
    }
}

static void at_thread_end(void *unused)
{
    (void)unused;
    self.busy = true;
    end_open_regions();
    lock();
    if (self.ledger)
        process_end_thread(shared.process, self.ledger);
    unlock();
    self = (struct thread_state){ 0 };
}

static void after_fork_in_child(void)
{
    leave_translation();
    /* The lock names its owner by the parent's thread id, so it is taken anew to be released. */
    shared.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&shared.lock);
    unlock();
    if (shared.process)
        shared.inherited = shared.process;
    shared.process = NULL;
    if (self.ledger)
        self.inherited_depth += self.ledger->open.count + self.ledger->skipped_depth;
    self.ledger = NULL;
}

static void at_process_exit(void)
{
    /* A child of a bare clone has the parent's sums, and has run no fork handler. */
    if (!shared.process || shared.process->pid != getpid())
        return;
    if (!self.busy)
        end_open_regions();
    self.busy = true;
    lock();
    if (!shared.process->order.is_off)
        process_report_at_exit(shared.process);
    unlock();
}

/* Needs the lock. */
static struct process *own_process(void)
{
    if (!shared.has_hooks) {
        if (pthread_key_create(&shared.thread_key, at_thread_end) != 0 ||
            pthread_atfork(lock, unlock, after_fork_in_child) != 0)
            return NULL;
        shared.has_hooks = true;
    }
    if (shared.process)
        return shared.process;
    shared.process = process_create(getpid() != shared.first_pid);
    if (shared.inherited)
        process_destroy(shared.inherited);
    shared.inherited = NULL;
    return shared.process;
}

static __attribute__((noinline)) int join_process(void)
{
    int earlier_errno = errno;
    lock();
    struct process *process = own_process();
    self.is_off = process && process->order.is_off;
    if (process && !self.is_off) {
        self.ledger = process_add_thread(process);
        pthread_setspecific(shared.thread_key, &self);
        if (!self.ledger || shared.was_short)
            process_note_slip(process, SLIP_NO_MEMORY, NULL);
    }
    shared.was_short = !process;
    unlock();
    errno = earlier_errno;
    return self.ledger || self.is_off ? 0 : TALLY_E_NO_MEMORY;
}

/* Whether a call with this name goes on, as a busy one. If not, *status is what it returns. */
static inline bool enter(const char *name, int *status)
{
    *status = self.is_off ? 0 : TALLY_E_STATE;
    if (self.busy || self.is_off)
        return false;
    self.busy = true;
    *status = self.ledger ? 0 : join_process();
    if (self.ledger && name && *name)
        return true;
    if (self.ledger) {
        note_slip(SLIP_NO_NAME, "");
        *status = TALLY_E_INVALID;
    }
    self.busy = false;
    return false;
}

__attribute__((noinline)) int tally_region_begin(const char *name)
{
    int status;
    if (!enter(name, &status))
        return status;
    struct ledger *ledger = self.ledger;
    struct count *start;
    status = ledger->skipped_depth ? TALLY_E_LIMIT : ledger_begin(ledger, name, &start);
    if (status < 0) {
        ledger->skipped_depth++;
        note_slip(status == TALLY_E_LIMIT ? SLIP_PAST_LIMIT : SLIP_NO_MEMORY, name);
    } else if (ledger->meter) {
        if (ledger->meter->translator_waits)
            meter_start_translator(ledger->meter, RETURN_SLOT());
        meter_read(ledger->meter, start);
    }
    self.busy = false;
    return status;
}

static int end_region(struct ledger *ledger, const char *name)
{
    if (ledger->skipped_depth) {
        ledger->skipped_depth--;
        return TALLY_E_LIMIT;
    }
    size_t depth = ledger->open.count;
    while (depth && strcmp(ledger->open.items[depth - 1]->name, name) != 0)
        depth--;
    if (!depth) {
        note_slip(SLIP_UNMATCHED_END, name);
        return TALLY_E_STATE;
    }
    int status = depth == ledger->open.count ? 0 : TALLY_E_STATE;
    if (status < 0)
        end_down_to(ledger, depth, SLIP_ENDED_BY_OUTER);
    ledger_end(ledger);
    return status;
}

int tally_region_end(const char *name)
{
    if (self.inherited_depth && !(self.ledger && self.ledger->open.count)) {
        self.inherited_depth--;
        return 0;
    }
    int status;
    if (!enter(name, &status))
        return status;
    ledger_take_snapshot(self.ledger, self.ledger->now);
    status = end_region(self.ledger, name);
    self.busy = false;
    return status;
}

int tally_region_report(const char *path, struct tally_error *why)
{
    if (self.busy)
        return fail(why, TALLY_E_STATE, "regions cannot report from inside a region call");
    self.busy = true;
    lock();
    struct process *process = own_process();
    int status = process ? 0 : fail_memory(why);
    if (process && !process->order.is_off)
        status = process_report(process, path, why);
    unlock();
    self.busy = false;
    return status;
}

UNCOUNTED(tally_region_begin);
UNCOUNTED(tally_region_end);
UNCOUNTED(tally_region_report);

/*
 * A child that runs a new program inherits TALLY_OUTPUT, and only the environment can tell it whose
 * file that is. Before main, no other thread reads the environment yet.
 */
static __attribute__((constructor)) void claim_output(void)
{
    shared.first_pid = getpid();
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

/* Later than atexit's handlers and the destructors of C++ objects, which may hold regions. */
static __attribute__((destructor(101))) void finish(void)
{
    if (shared.has_hooks) {
        at_process_exit();
        /* After dlclose, a thread that ends must not call us. */
        pthread_key_delete(shared.thread_key);
    }
}
