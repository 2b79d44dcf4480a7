#include "region/worker_list.h"

#include "base/system_files.h"

#include <stdlib.h>

struct worker *worker_create(struct workers *workers, pid_t tid)
{
    size_t width = workers->meter->width;
    struct worker *worker = calloc(1, sizeof *worker + 2 * width * sizeof *worker->now);
    if (!worker)
        return NULL;
    worker->tid = tid;
    worker->last = worker->now + width;
    worker->profile = (struct profile){ .store = workers->main->store, .width = width };
    for (size_t i = 0; i < width; i++)
        if (adds_up(workers, i) && !range_has(workers->kernel, i) && !range_has(workers->soft, i))
            worker->now[i].failure = workers->unseen.message;
    return worker;
}

void worker_destroy(struct worker *worker, bool inherited)
{
    if (!worker)
        return;
    attachment_destroy(worker->attachment, inherited);
    profile_free(&worker->profile);
    free(worker);
}

void workers_lack_memory(struct workers *workers)
{
    error_set(&workers->gap, TALLY_E_NO_MEMORY, "out of memory");
}

struct worker *worker_find_or_add(struct workers *workers, pid_t tid)
{
    struct worker *worker = map_get_pointer(&workers->by_tid, (uint64_t)tid);
    if (worker && worker != workers->shared)
        return worker;
    worker = worker_create(workers, tid);
    if (!worker || !array_reserve(&workers->list, workers->list.count + 1) ||
        !map_put_pointer(&workers->by_tid, (uint64_t)tid, worker)) {
        free(worker);
        workers_lack_memory(workers);
        return NULL;
    }
    worker->is_listed = true;
    workers->task_links = 0;
    return workers->list.items[workers->list.count++] = worker;
}

void worker_detach(struct workers *workers, struct worker *worker)
{
    workers->attached_count -= worker->attachment != NULL;
    attachment_destroy(worker->attachment, false);
    worker->attachment = NULL;
}

void workers_forget_ended(struct workers *workers)
{
    size_t kept = 0;
    for (size_t i = 0; i < workers->list.count; i++) {
        struct worker *worker = workers->list.items[i];
        if (worker->is_listed || worker->profile.open.count) {
            workers->list.items[kept++] = worker;
            continue;
        }
        map_put_pointer(&workers->by_tid, (uint64_t)worker->tid, workers->shared);
        worker_destroy(worker, false);
    }
    workers->list.count = kept;
}

size_t workers_list_threads(struct workers *workers)
{
    DIR *folder;
    sysdir_open(NULL, &folder, "/proc/self/task");
    if (!folder) {
        error_from_errno(&workers->gap, "cannot list the threads in /proc/self/task");
        explain_uncounted(&workers->gap);
        return 0;
    }
    for (size_t i = 0; i < workers->list.count; i++)
        workers->list.items[i]->is_listed = false;
    size_t new_count = 0;
    nlink_t links = 2;
    for (const char *name; (name = sysdir_next(folder)); links++) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        struct worker *worker =
            tid == workers->process.pid ? NULL : worker_find_or_add(workers, tid);
        if (worker)
            worker->is_listed = true;
        new_count += worker && worker->state == WORKER_NEW;
    }
    sysdir_close(folder);
    workers->task_links = links;
    return new_count;
}
