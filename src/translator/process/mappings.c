#include "translator/process/mappings.h"

#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/cache/functions.h"
#include "translator/cache/restartable.h"
#include "translator/process/layout.h"
#include "translator/process/seccomp.h"
#include "translator/process/symbols.h"
#include "translator/process/uncounted.h"
#include "translator/tools/access_log.h"
#include "translator/tools/allocations.h"
#include "translator/tools/announce.h"
#include "translator/tools/command.h"
#include "translator/tools/conditions.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profiles.h"

#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>

static struct soft_range pages(guest_address start, uint64_t size)
{
    return (struct soft_range){ start, page_up(start + size) };
}

/* These take the lock to be held. The first returns whether the range may have held code. */
static bool change(struct soft_range range, enum code_kind kind)
{
    bool held_code = range.start < range.end && code_map_change(range, kind);
    if (held_code)
        caches_invalidate(range);
    /* Fragments outside the range may rest on what it held; see liveness.h. */
    static bool has_started_over;
    if (process.command && !code_map_is_intact() && !has_started_over) {
        has_started_over = true;
        caches_retire();
    }
    return held_code;
}

/* For a range that has come to hold something else, and not only to have other rights. */
static void replace(struct soft_range range, enum code_kind kind)
{
    allocations_forget(range);
    if (!change(range, kind) || !process.command || !process.command->config.sampled)
        return;
    /* The reader names a sample by the mappings that it has heard of last. */
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        countdown_flush(thread);
        log_drain_range(thread, range);
    }
    if (process.command->config.is_exact)
        profiles_unmap(range);
}

static void remove_range(struct soft_range range)
{
    replace(range, CODE_NONE);
    uncounted_forget(range);
    restartable_forget(range);
    if (process.command)
        command_ranges_remove(range);
}

/* How many threads have a range in `unmapping`. */
static uint32_t unmappers;

static void end_unmapping(struct guest_thread *thread, bool is_done)
{
    if (!thread->unmapping.end)
        return;
    if (is_done)
        remove_range(thread->unmapping);
    thread->unmapping = (struct soft_range){ 0 };
    unmappers--;
}

/* The kernel may hand out addresses before the thread that has freed them is back from its call.
 * What they held is forgotten now, since that thread would forget the new mapping with it. */
static void end_unmappings_of(struct soft_range range)
{
    for (struct guest_thread *thread = process.threads; thread && unmappers; thread = thread->next)
        if (ranges_overlap(thread->unmapping, range))
            end_unmapping(thread, true);
}

static void look_for_symbols(struct soft_range range, long fd, uint64_t offset)
{
    const struct soft_config *config = &process.command->config;
    bool has_symbols = *config->filter.code.symbol || *config->filter.data.symbol;
    struct elf_file file;
    if ((!has_symbols && !config->has_call_graph && !allocator_hooks.are_on) ||
        !elf_read(&file, fd))
        return;
    for (const Elf64_Phdr *s = file.segments; s < file.segments + file.header.e_phnum; s++) {
        if (s->p_type != PT_LOAD || !(s->p_flags & PF_X) || page_down(s->p_offset) != offset)
            continue;
        file.bias = range.start - page_down(s->p_vaddr);
        lock_take(&process.lock);
        if (has_symbols)
            command_ranges_add(&file, false);
        if (allocator_hooks.are_on)
            allocators_find(&file);
        if (config->has_call_graph && !functions_add(&file, range))
            command_fail(process.command, SOFT_NO_MEMORY);
        profiles_find_functions(range);
        lock_release(&process.lock);
    }
}

/* A private mapping still shows what is written to its file, which is how some JITs work. */
static bool is_finished_file(long fd)
{
    struct stat status = { 0 };
    return fd >= 0 && (SYS(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY &&
           SYS(SYS_fstat, fd, &status) == 0 && status.st_nlink;
}

void mapping_arrived(struct guest_thread *thread, struct soft_range range, int protection,
                     bool is_private, long fd, uint64_t offset)
{
    bool is_stable = protection & PROT_EXEC && is_private && is_finished_file(fd);
    lock_take(&process.lock);
    replace(range, code_kind_of(protection, is_stable));
    lock_release(&process.lock);
    if (process.command && protection & PROT_EXEC && fd >= 0) {
        look_for_symbols(range, fd, offset);
        conditions_note_object(fd);
    }
    if (fd >= 0)
        announce_file(thread, range, fd, offset, protection & PROT_EXEC);
    else
        announce_area(thread, range, "//anon", protection & PROT_EXEC);
}

void mappings_announce_stack(const struct guest_thread *thread, guest_address top)
{
    const uint64_t largest = (uint64_t)1 << 36;
    if (!announce_is_wanted(thread, false))
        return;
    uint64_t limit = sys_limit(RLIMIT_STACK);
    uint64_t size = limit < largest ? page_up(limit) : largest;
    announce_area(thread, (struct soft_range){ top - size, top }, "[stack]", false);
}

static bool maps_plain_data(const struct guest_thread *thread, const struct system_call *call)
{
    return call->number == SYS_mmap && !(call->arguments[2] & PROT_EXEC) &&
           !(call->arguments[3] & MAP_FIXED) && !announce_is_wanted(thread, false);
}

bool mapping_call_matters(const struct guest_thread *thread, const struct system_call *call)
{
    if (call->number == SYS_brk)
        return announce_is_wanted(thread, false);
    /* A library's variables lie in such a mapping, which may need end_unmappings_of. */
    bool seeks_variable = process.command && *process.command->config.filter.data.symbol;
    return layout_is_fixed() || seeks_variable || !maps_plain_data(thread, call);
}

static long call_brk(const struct guest_thread *thread, const struct system_call *call)
{
    static guest_address heap_start;
    guest_address before = (guest_address)SYS(SYS_brk, 0);
    guest_address after = (guest_address)sys_call_for_program(call);
    if (!heap_start || before < heap_start)
        heap_start = before;
    if (after > before)
        announce_area(thread, (struct soft_range){ page_down(heap_start), page_up(after) },
                      "[heap]", false);
    return (long)after;
}

static long make_call(struct guest_thread *thread, const struct system_call *call)
{
    /* A filter's supervisor has to be asked about the very call that the program made. */
    bool is_supervised = thread->seccomp && seccomp_judge(thread, call) == VERDICT_ASK;
    return is_supervised ? sys_call_for_program(call) : layout_call(call);
}

static long call_mprotect(struct guest_thread *thread, const struct system_call *call)
{
    long result = make_call(thread, call);
    struct soft_range given = pages(call->arguments[0], call->arguments[1]);
    int protection = (int)call->arguments[2];
    lock_take(&process.lock);
    /* One that fails may have done a part. What is forgotten is looked up again. */
    change(given, result == 0 ? code_kind_of(protection, false) : CODE_NONE);
    lock_release(&process.lock);
    if (result == 0 && protection & PROT_EXEC)
        announce_again(thread, given);
    return result;
}

/* For munmap and mremap. */
static long call_unmapping(struct guest_thread *thread, const struct system_call *call)
{
    lock_take(&process.lock);
    thread->unmapping = pages(call->arguments[0], call->arguments[1]);
    unmappers += thread->unmapping.end != 0;
    lock_release(&process.lock);
    long result = make_call(thread, call);
    lock_take(&process.lock);
    end_unmapping(thread, !sys_failed(result));
    lock_release(&process.lock);
    return result;
}

static struct soft_range new_range(const struct system_call *call, guest_address start)
{
    struct shmid_ds segment = { 0 };
    if (call->number != SYS_shmat)
        return pages(start, call->arguments[call->number == SYS_mmap ? 1 : 2]);
    SYS(SYS_shmctl, call->arguments[0], IPC_STAT, &segment);
    return pages(start, segment.shm_segsz);
}

long call_mapping(struct guest_thread *thread, const struct system_call *call)
{
    if (call->number == SYS_brk)
        return call_brk(thread, call);
    if (call->number == SYS_mprotect || call->number == SYS_pkey_mprotect)
        return call_mprotect(thread, call);
    if (call->number == SYS_munmap)
        return call_unmapping(thread, call);
    long result = (call->number == SYS_mremap ? call_unmapping : make_call)(thread, call);
    if (sys_failed(result))
        return result;
    const uint64_t *arguments = call->arguments;
    struct soft_range range = new_range(call, (guest_address)result);
    lock_take(&process.lock);
    end_unmappings_of(range);
    if (call->number != SYS_mmap)
        remove_range(range);
    lock_release(&process.lock);
    if (call->number != SYS_mmap)
        announce_again(thread, range);
    else if (!maps_plain_data(thread, call))
        mapping_arrived(thread, range, (int)arguments[2], (arguments[3] & MAP_TYPE) == MAP_PRIVATE,
                        arguments[3] & MAP_ANONYMOUS ? -1 : (int)arguments[4], arguments[5]);
    return result;
}
