/* Follows the recording's threads through forks, execs and mappings. */
#include "symbol/binary.h"

#include <string.h>

/* The struct that a map holds for an id, made anew if there is none. NULL without memory. */
static void *find_or_add(struct tally_symbols *symbols, struct map *map, int32_t id, size_t size)
{
    void *found = map_get_pointer(map, (uint32_t)id);
    if (found)
        return found;
    found = arena_alloc(&symbols->arena, 1, size);
    if (found && map_put_pointer(map, (uint32_t)id, found))
        return found;
    symbols->arena.exhausted = true;
    return NULL;
}

static struct sampled_process *process_of(struct tally_symbols *symbols, int32_t pid)
{
    struct sampled_process *process =
        find_or_add(symbols, &symbols->processes, pid, sizeof *process);
    if (process)
        process->pid = pid;
    return process ? process : &symbols->no_process;
}

static struct sampled_thread *thread_of(struct tally_symbols *symbols, int32_t pid, int32_t tid)
{
    struct sampled_thread *thread = find_or_add(symbols, &symbols->threads, tid, sizeof *thread);
    if (!thread)
        return &symbols->no_thread;
    /* The id has been used again, and the fork that says so was lost. */
    if (!thread->process || (thread->pid != pid && pid != -1))
        *thread = (struct sampled_thread){ .pid = pid,
                                           .name = tid ? NULL : symbols_text(symbols, "swapper"),
                                           .process = process_of(symbols, pid) };
    return thread;
}

const struct sampled_thread *symbols_thread(struct tally_symbols *symbols,
                                            const struct tally_sample *sample)
{
    const struct sampled_thread *thread = sample->fields & TALLY_SAMPLE_THREAD
                                              ? thread_of(symbols, sample->pid, sample->tid)
                                              : &symbols->no_thread;
    struct sampled_process *process = symbols->sampled_process = thread->process;
    symbols->sample_time = sample->fields & TALLY_SAMPLE_TIME ? sample->time : UINT64_MAX;
    if (process->jitdump && jitdump_advance(symbols, process->jitdump->dump, symbols->sample_time))
        symbols->arena.exhausted |= !space_renew(&process->space, ++symbols->last_generation);
    return thread;
}

/* Starts a process as a copy of its parent, or else with nothing. */
static void begin_process(struct tally_symbols *symbols, struct sampled_process *process,
                          const struct sampled_process *parent)
{
    struct space *inherited = parent ? space_share(parent->space) : NULL;
    space_release(process->space);
    *process =
        (struct sampled_process){ inherited, process->pid, true, parent ? parent->runtime : NULL,
                                  .jitdump = parent ? parent->jitdump : NULL };
    /* The two may generate different code at one address. */
    if (inherited)
        symbols->arena.exhausted |= !space_renew(&process->space, ++symbols->last_generation);
}

static void follow_fork(struct tally_symbols *symbols, const struct tally_task *task)
{
    const struct sampled_thread *parent = thread_of(symbols, task->parent_pid, task->parent_tid);
    struct sampled_thread *child = thread_of(symbols, task->pid, task->tid);
    child->name = parent->name;
    if (task->pid != task->parent_pid && task->pid == task->tid)
        begin_process(symbols, process_of(symbols, task->pid), task->exec ? NULL : parent->process);
}

static void follow_name(struct tally_symbols *symbols, const struct tally_task *task)
{
    struct sampled_thread *thread = thread_of(symbols, task->pid, task->tid);
    thread->name = symbols_text(symbols, task->name);
    if (task->exec)
        begin_process(symbols, process_of(symbols, task->pid), NULL);
}

/* The kernel's mapping is named "[kernel.kallsyms]SYMBOL", and its offset is that symbol's address.
 */
static void note_kernel(struct tally_symbols *symbols, const struct tally_mapping *mapping,
                        struct mapped_range *range)
{
    const char *bracket = strchr(mapping->path, ']');
    if (!bracket)
        return;
    symbols->kernel.binary = range->binary;
    symbols->kernel.anchor = symbols_text(symbols, bracket + 1);
    symbols->kernel.anchor_address = mapping->offset;
    if (!mapping->start && !mapping->size)
        range->end = UINT64_MAX;
}

static void follow_mapping(struct tally_symbols *symbols, const struct tally_mapping *mapping)
{
    struct mapped_range range = { .start = mapping->start,
                                  .offset = mapping->start,
                                  .binary = binary_of_mapping(symbols, mapping),
                                  .executable = mapping->executable };
    range.binary->has_code |= mapping->executable;
    if (__builtin_add_overflow(mapping->start, mapping->size, &range.end))
        range.end = UINT64_MAX;
    if (range.binary->kind == BINARY_FILE)
        range.offset = mapping->offset;
    else if (range.binary->kind == BINARY_VDSO)
        range.offset = 0;
    else if (range.binary->kind == BINARY_KERNEL)
        note_kernel(symbols, mapping, &range);

    struct space **space = &symbols->kernel.space;
    if (mapping->ring != TALLY_RING_KERNEL) {
        struct sampled_process *process = process_of(symbols, mapping->pid);
        space = &process->space;
        process->runtime = range.binary->runtime ? range.binary->runtime : process->runtime;
        /* The dump's code is found through the process, and not at this address. */
        if (range.binary->kind == BINARY_JITDUMP) {
            process->jitdump = range.binary;
            generated_review(symbols, process);
            range.binary = binary_of_mapping(symbols, &(struct tally_mapping){ .path = "//anon" });
            range.executable = false;
        }
    }
    if (!space_map(space, range, ++symbols->last_generation))
        symbols->arena.exhausted = true;
}

int tally_symbols_follow(struct tally_symbols *symbols, const struct tally_record *record,
                         struct tally_error *why)
{
    /* An exit changes nothing: the kernel takes samples of a thread for a while after it. */
    if (record->kind == TALLY_RECORD_MAPPING)
        follow_mapping(symbols, &record->mapping);
    else if (record->kind == TALLY_RECORD_FORK)
        follow_fork(symbols, &record->task);
    else if (record->kind == TALLY_RECORD_NAME)
        follow_name(symbols, &record->task);
    return symbols_exhausted(symbols) ? fail_memory(why) : 0;
}

void tasks_free(struct tally_symbols *symbols)
{
    for (size_t i = 0; i < symbols->processes.capacity; i++) {
        struct sampled_process *process = (void *)(uintptr_t)symbols->processes.slots[i].value;
        if (process)
            space_release(process->space);
    }
    space_release(symbols->no_process.space);
    space_release(symbols->kernel.space);
    map_free(&symbols->processes);
    map_free(&symbols->threads);
}
