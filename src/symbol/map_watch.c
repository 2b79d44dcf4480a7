#include "symbol/map_watch.h"

#include "base/clock.h"
#include "base/file_status.h"
#include "base/system_files.h"
#include "symbol/binary.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLL_PERIOD_NS = 10000000,
    DEEPEST_DESCENT = 64,
};

struct watched_process {
    int32_t pid;       /* in the records */
    int32_t outer_pid; /* in our /proc */
    int32_t inner_pid;
    int tmp_fd; /* its /tmp; -1 if that is ours */
    int map_fd;
    int dump_fd;
    bool generates_code;
    bool has_exited; /* its first thread has */
    bool is_listed;
};

/* The descendant that calls itself `pid`, or 0. */
static int32_t find_descendant(int32_t parent, int32_t pid, int depth)
{
    int32_t found = 0;
    DIR *threads;
    sysdir_open(NULL, &threads, "/proc/%d/task", parent);
    for (const char *thread; !found && depth && (thread = sysdir_next(threads));) {
        char children[4096], *rest = children;
        sysfile_text(NULL, children, sizeof children, "/proc/%d/task/%s/children", parent, thread);
        for (int32_t child; !found && (child = (int32_t)strtol(rest, &rest, 10));)
            found =
                process_inner_pid(child) == pid ? child : find_descendant(child, pid, depth - 1);
    }
    sysdir_close(threads);
    return found;
}

static void replace_fd(int *place, int fd)
{
    if (*place >= 0)
        close(*place);
    *place = fd;
}

static void look_at(struct watched_process *process)
{
    struct file_path tmp = path_of("/proc/%d/root/tmp", process->outer_pid);
    struct stat ours, theirs;
    if (stat(tmp.text, &theirs) < 0)
        return;
    bool is_ours = stat("/tmp", &ours) == 0 && is_same_file(&ours, &theirs);
    replace_fd(&process->tmp_fd, is_ours ? -1 : open(tmp.text, O_PATH | O_CLOEXEC));
}

static struct watched_process *watch_anew(struct map_watch *watch, int32_t pid)
{
    struct watched_process *process =
        arena_alloc(&watch->copier->symbols->arena, 1, sizeof *process);
    if (!process || !map_put_pointer(&watch->by_pid, (uint32_t)pid, process) ||
        !array_push(&watch->running, process))
        return NULL;
    int32_t outer = watch->inner_pids ? find_descendant(getpid(), pid, DEEPEST_DESCENT) : 0;
    int32_t inner = watch->inner_pids ? 0 : process_inner_pid(pid);
    *process = (struct watched_process){ pid, outer ? outer : pid, inner ? inner : pid, -1, -1,
                                         -1,  .is_listed = true };
    return process;
}

static struct watched_process *find(const struct map_watch *watch, int32_t pid)
{
    struct watched_process *process = map_get_pointer(&watch->by_pid, (uint32_t)pid);
    return process && process->is_listed ? process : NULL;
}

int32_t map_watch_process(struct map_watch *watch, const struct tally_record *record)
{
    bool is_mapping = record->kind == TALLY_RECORD_MAPPING;
    bool is_fork = record->kind == TALLY_RECORD_FORK;
    bool is_exec = record->kind == TALLY_RECORD_NAME && record->task.exec;
    bool is_task = is_fork || is_exec || record->kind == TALLY_RECORD_EXIT;
    int32_t pid = is_mapping ? record->mapping.pid : is_task ? record->task.pid : 0;
    if (pid <= 0 || (is_task && record->task.tid != pid))
        return pid;
    struct watched_process *process = is_fork ? NULL : find(watch, pid);
    if (record->kind == TALLY_RECORD_EXIT) {
        if (process)
            process->has_exited = true;
        return pid;
    }
    bool is_new = !process;
    if (is_new && !(process = watch_anew(watch, pid)))
        return pid;
    bool begins_to_generate =
        is_mapping && !process->generates_code && mapping_is_generated(&record->mapping);
    process->generates_code = !is_exec && (process->generates_code || begins_to_generate);
    /* A process enters its container before its exec, or while it starts up. */
    if (is_new || is_exec || begins_to_generate)
        look_at(process);
    return process->outer_pid;
}

void map_watch_jitdump(struct map_watch *watch, int32_t pid, const char *path)
{
    struct watched_process *process = find(watch, pid);
    if (process)
        replace_fd(&process->dump_fd, open_regular(path, &(struct stat){ 0 }));
}

/* A link in a container's /tmp would lead into our own files. */
static void open_map(struct watched_process *process)
{
    struct file_path path = process->tmp_fd < 0 ? path_of("/tmp/perf-%d.map", process->inner_pid)
                                                : path_of("/proc/self/fd/%d/perf-%d.map",
                                                          process->tmp_fd, process->inner_pid);
    struct stat status;
    if (lstat(path.text, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd >= 0)
        replace_fd(&process->map_fd, fd);
}

static void let_go(struct map_watch *watch, struct watched_process *process, bool copies)
{
    struct tally_build_id key = copy_key_of_process(watch->copier->symbols, process->pid);
    bool is_elsewhere = process->tmp_fd >= 0 || process->inner_pid != process->pid;
    if (copies) {
        open_map(process);
        copier_add(watch->copier, (struct copy_job){ process->map_fd, key, ".map",
                                                     is_elsewhere ? "a container's perf map" : NULL,
                                                     .may_grow = true });
        copier_add(watch->copier,
                   (struct copy_job){ process->dump_fd, key, ".dump", .may_grow = true });
        process->map_fd = process->dump_fd = -1;
    }
    replace_fd(&process->map_fd, -1);
    replace_fd(&process->dump_fd, -1);
    replace_fd(&process->tmp_fd, -1);
    process->is_listed = false;
}

void map_watch_poll(struct map_watch *watch)
{
    uint64_t now = clock_now_ns();
    if (now < watch->next_poll_ns)
        return;
    watch->next_poll_ns = now + POLL_PERIOD_NS;
    size_t kept = 0;
    for (size_t i = 0; i < watch->running.count; i++) {
        struct watched_process *process = watch->running.items[i];
        if (process->has_exited && access(path_of("/proc/%d", process->outer_pid).text, F_OK) < 0)
            let_go(watch, process, true);
        else
            watch->running.items[kept++] = process;
        /* The program may delete its map before it ends. */
        if (process->is_listed && process->generates_code && process->map_fd < 0)
            open_map(process);
    }
    watch->running.count = kept;
}

void map_watch_end(struct map_watch *watch, bool copies)
{
    for (size_t i = 0; i < watch->running.count; i++)
        let_go(watch, watch->running.items[i], copies);
    free(watch->running.items);
    map_free(&watch->by_pid);
    *watch = (struct map_watch){ .copier = watch->copier };
}
