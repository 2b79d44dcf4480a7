#include "translator/process/descriptors.h"

#include <dirent.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    /* Above what select() can wait for, and low enough to keep the kernel's table small. */
    FIRST_HIDDEN = 1024,
    LANDLOCK_RESTRICT_SELF = 446, /* on every architecture */
};

_Static_assert(COUNT_OF(process.hidden_descriptors) == COMMAND_FILES, "one for each file");

/* 0 stands for none. */
static const int *numbers_of(const struct guest_thread *thread)
{
    return thread->is_vfork_child ? thread->hidden_descriptors : process.hidden_descriptors;
}

bool descriptors_are_held(const struct guest_thread *thread)
{
    return numbers_of(thread)[FILE_TRANSLATOR];
}

void descriptors_inherit(struct guest_thread *child, const struct guest_thread *parent)
{
    memcpy(child->hidden_descriptors, numbers_of(parent), sizeof child->hidden_descriptors);
}

/* COMMAND_FILES for any other number. It may have been closed in a way that went unseen. */
static enum command_file file_at(const struct guest_thread *thread, uint64_t number)
{
    for (enum command_file file = 0; number && file < COMMAND_FILES; file++)
        if (numbers_of(thread)[file] == (int)number &&
            command_descriptor_matches(process.command, file, (int)number))
            return file;
    return COMMAND_FILES;
}

long descriptors_open(const struct guest_thread *thread, enum command_file file)
{
    int number = numbers_of(thread)[file];
    return file_at(thread, (uint64_t)number) == file ? SYS(SYS_fcntl, number, F_DUPFD_CLOEXEC, 0)
                                                     : command_open_file(process.job, file);
}

void descriptors_keep(struct guest_thread *thread, enum command_file file, long fd)
{
    static const uint16_t revealing[] = { SYS_close, SYS_close_range, SYS_dup,
                                          SYS_dup3,  SYS_fcntl,       SYS_getdents64 };
    for (size_t i = 0; i < COUNT_OF(revealing); i++)
        arch_intercept_call(revealing[i]);
    uint64_t limit = sys_limit(RLIMIT_NOFILE);
    long copy = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, FIRST_HIDDEN);
    for (uint64_t below = 1; fd >= 0 && copy < 0 && below < limit / 2; below *= 2)
        copy = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, limit - below);
    ((int *)numbers_of(thread))[file] = copy < 0 ? 0 : (int)copy;
}

static void hold_all(struct guest_thread *thread)
{
    lock_take(&process.lock);
    for (enum command_file file = 0; file < COMMAND_FILES; file++) {
        long fd = numbers_of(thread)[file] ? -1 : command_open_file(process.command, file);
        if (fd >= 0) {
            descriptors_keep(thread, file, fd);
            SYS(SYS_close, fd);
        }
    }
    lock_release(&process.lock);
}

/* Shells and make set their ids to what they already are. */
static bool changes_ids(const struct system_call *call, size_t count, long getter)
{
    uint32_t ids[3] = { 0 };
    SYS(getter, &ids[0], &ids[1], &ids[2]);
    bool changes = ids[0] != ids[1];
    for (size_t i = 0; i < count; i++)
        changes |=
            (uint32_t)call->arguments[i] != UINT32_MAX && (uint32_t)call->arguments[i] != ids[0];
    return changes;
}

static bool may_restrict(const struct system_call *call)
{
    const uint64_t hiding_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID;
    switch (call->number) {
    case SYS_setuid:
    case SYS_setfsuid:
        return changes_ids(call, 1, SYS_getresuid);
    case SYS_setgid:
    case SYS_setfsgid:
        return changes_ids(call, 1, SYS_getresgid);
    case SYS_setreuid:
    case SYS_setresuid:
        return changes_ids(call, call->number == SYS_setreuid ? 2 : 3, SYS_getresuid);
    case SYS_setregid:
    case SYS_setresgid:
        return changes_ids(call, call->number == SYS_setregid ? 2 : 3, SYS_getresgid);
    case SYS_prctl:
        return call->arguments[0] == PR_CAPBSET_DROP || call->arguments[0] == PR_SET_SECUREBITS;
    case SYS_unshare:
        return call->arguments[0] & hiding_namespaces;
    case SYS_clone:
    case SYS_clone3:
        return clone_flags(call) & hiding_namespaces;
    case SYS_setgroups:
    case SYS_capset:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_setns:
    case SYS_mount:
    case SYS_move_mount:
    case SYS_umount2:
    case LANDLOCK_RESTRICT_SELF:
        return true;
    default:
        return false;
    }
}

void descriptors_intercept_restrictions(void)
{
    static const uint16_t numbers[] = {
        SYS_setuid,     SYS_setfsuid,  SYS_setreuid,
        SYS_setresuid,  SYS_setgid,    SYS_setfsgid,
        SYS_setregid,   SYS_setresgid, SYS_setgroups,
        SYS_capset,     SYS_chroot,    SYS_pivot_root,
        SYS_unshare,    SYS_setns,     SYS_mount,
        SYS_move_mount, SYS_umount2,   LANDLOCK_RESTRICT_SELF,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
}

void descriptors_prepare_for(struct guest_thread *thread, const struct system_call *call)
{
    if (may_restrict(call))
        hold_all(thread);
}

static long call_on_absent(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return -EBADF;
}

/* The program wants the number for a descriptor of its own. */
static long call_dup_onto(struct guest_thread *thread, const struct system_call *call)
{
    lock_take(&process.lock);
    enum command_file file = file_at(thread, call->arguments[1]);
    if (file < COMMAND_FILES) {
        descriptors_keep(thread, file, (int)call->arguments[1]);
        SYS(SYS_close, call->arguments[1]);
    }
    lock_release(&process.lock);
    struct system_call original = arch_read_call(thread);
    return sys_call_for_program(&original);
}

static long call_close_range(struct guest_thread *thread, const struct system_call *call)
{
    struct system_call part = *call;
    const uint32_t last = (uint32_t)call->arguments[1];
    for (uint64_t first = (uint32_t)call->arguments[0]; first <= last;) {
        uint64_t end = (uint64_t)last + 1;
        for (enum command_file file = 0; file < COMMAND_FILES; file++) {
            uint64_t number = (uint64_t)numbers_of(thread)[file];
            if (number >= first && number < end && file_at(thread, number) == file)
                end = number;
        }
        part.arguments[0] = first;
        part.arguments[1] = end - 1;
        long result = end > first ? sys_call_for_program(&part) : 0;
        if (result < 0)
            return result;
        first = end + 1;
    }
    return 0;
}

/* Whether it is a hidden descriptor's entry in /proc/PID/fd. */
static bool is_hidden_entry(const struct guest_thread *thread, uint64_t folder, const char *name)
{
    for (enum command_file file = 0; *name >= '1' && *name <= '9' && file < COMMAND_FILES; file++) {
        char number[24];
        struct stat status = { 0 };
        text_put_number(number, (uint64_t)numbers_of(thread)[file]);
        if (!strcmp(name, number))
            return SYS(SYS_newfstatat, folder, name, &status) == 0 &&
                   command_file_matches(process.command, file, &status);
    }
    return false;
}

static long call_getdents(struct guest_thread *thread, const struct system_call *call)
{
    for (;;) {
        long size = sys_call_for_program(call);
        char *entries = (char *)call->arguments[1];
        long kept = 0;
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            long end = at + entry->d_reclen;
            if (!is_hidden_entry(thread, call->arguments[0], entry->d_name))
                while (at < end)
                    entries[kept++] = entries[at++];
            at = end;
        }
        if (size <= 0 || kept)
            return size < 0 ? size : kept;
    }
}

syscall_handler *descriptors_handler(const struct guest_thread *thread,
                                     const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (!descriptors_are_held(thread))
        return NULL;
    switch (call->number) {
    case SYS_dup3:
    case SYS_close:
    case SYS_dup:
    case SYS_fcntl:
        if (file_at(thread, arguments[0]) < COMMAND_FILES)
            return call_on_absent;
        return call->number == SYS_dup3 && file_at(thread, arguments[1]) < COMMAND_FILES
                   ? call_dup_onto
                   : NULL;
    case SYS_close_range:
        return (uint32_t)arguments[0] <= (uint32_t)arguments[1] ? call_close_range : NULL;
    case SYS_getdents64:
        return call_getdents;
    default:
        return NULL;
    }
}
