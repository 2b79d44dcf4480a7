/* Following the calls that bring code into being, or take it away. */
#include "translator/process/syscalls.h"

#include "translator/cache/code_map.h"
#include "translator/process/sessions.h"
#include "translator/tools/command.h"
#include "translator/tools/sampler.h"

#include <sys/stat.h>

static struct soft_range pages(uint64_t start, uint64_t size)
{
    return (struct soft_range){ start, page_up(start + size) };
}

static void change(struct soft_range range, enum code_kind kind)
{
    lock_take(&process.lock);
    if (range.start < range.end && code_map_change(range, kind))
        caches_invalidate(range);
    lock_release(&process.lock);
}

static void remove_range(struct soft_range range)
{
    change(range, CODE_NONE);
    lock_take(&process.lock);
    uncounted_forget(range);
    if (process.command)
        command_ranges_remove(range);
    lock_release(&process.lock);
}

static void look_for_symbols(uint64_t start, long fd, uint64_t offset)
{
    const struct soft_filter *filter = &process.command->config.filter;
    struct elf_file file;
    if ((!*filter->code.symbol && !*filter->data.symbol) || !elf_read(&file, fd))
        return;
    for (const Elf64_Phdr *s = file.segments; s < file.segments + file.header.e_phnum; s++) {
        if (s->p_type == PT_LOAD && s->p_flags & PF_X && page_down(s->p_offset) == offset) {
            file.bias = start - page_down(s->p_vaddr);
            lock_take(&process.lock);
            command_ranges_add(&file, false);
            lock_release(&process.lock);
        }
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
    change(range,
           code_kind_of(protection, protection & PROT_EXEC && is_private && is_finished_file(fd)));
    if (process.command && protection & PROT_EXEC && fd >= 0)
        look_for_symbols(range.start, fd, offset);
    if (protection)
        sampler_announce_mapping(thread, range, protection, fd, offset);
}

long call_mapping(struct guest_thread *thread)
{
    const uint64_t *registers = thread->registers;
    long result = syscalls_pass(registers);
    struct soft_range given = pages(registers[RDI], registers[RSI]);
    int protection = (int)registers[RDX];
    uint32_t number = (uint32_t)registers[RAX];
    if (number == SYS_mprotect || number == SYS_pkey_mprotect) {
        /* One that fails may have done a part. What is forgotten is looked up again. */
        change(given, result == 0 ? code_kind_of(protection, false) : CODE_NONE);
    } else if (sys_failed(result)) {
        return result;
    } else if (number == SYS_mmap) {
        mapping_arrived(thread, pages((uint64_t)result, registers[RSI]), protection,
                        (registers[R10] & MAP_TYPE) == MAP_PRIVATE,
                        registers[R10] & MAP_ANONYMOUS ? -1 : (int)registers[R8], registers[R9]);
    } else {
        remove_range(given);
        if (number == SYS_mremap)
            remove_range(pages((uint64_t)result, registers[RDX]));
    }
    return result;
}
