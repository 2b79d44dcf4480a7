#include "translator/process/exec.h"

#include "translator/process/clone.h"
#include "translator/process/descriptors.h"
#include "translator/process/exe_link.h"
#include "translator/process/handover.h"
#include "translator/process/layout.h"
#include "translator/process/memory_limits.h"
#include "translator/process/perf_descriptors.h"
#include "translator/support/elf_file.h"

#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* The kernel's limits. */
    SCRIPT_LINE = 256,
    MOST_INTERPRETERS = 5,
    MOST_ARGUMENTS = 1 << 21,
};

struct exec_plan {
    long fd;
    char name[SOFT_PATH_SIZE + 32]; /* as the kernel would call the file */
    char lines[MOST_INTERPRETERS][SCRIPT_LINE + 1];
    const char *words[2 * MOST_INTERPRETERS]; /* to go before a script's name, last first */
    size_t word_count;
    struct exe_target link; /* if the path is an exe link that the kernel has wrong */
    bool is_redirected;
    uint32_t new_user; /* of a set-user-ID program; else UINT32_MAX */
    uint32_t new_group;
};

/* Does the exec as it was asked for. If it works, the counts are void. */
static long run_natively(const struct exec_request *request, const struct exec_plan *plan,
                         enum soft_failure failure)
{
    struct soft_command *command = request->command;
    atomic_int *pending_failure =
        request->thread ? &command_slot(command, request->thread->slot)->pending_failure
                        : &command->shared->failure;
    *pending_failure = (int)failure;
    if (request->thread)
        command_void_slot(command, request->thread->slot, failure);
    const struct system_call exec = { SYS_execveat,
                                      { (uint64_t)request->folder,
                                        plan->is_redirected ? (uint64_t)plan->link.path
                                                            : request->path,
                                        request->argv, request->envp, (uint64_t)request->flags } };
    long result = perf_descriptors_exec(request->thread, exec, request->mask, failure);
    *pending_failure = SOFT_OK;
    return result;
}

/* The errors that a search along PATH meets. */
static long check_file(int folder, const char *path, int flags, struct stat *status)
{
    long result = SYS(SYS_newfstatat, folder, path, status, flags);
    if (result < 0 || !S_ISREG(status->st_mode))
        return result < 0 ? result : S_ISLNK(status->st_mode) ? -ELOOP : -EACCES;
    result = SYS(SYS_faccessat2, folder, path, X_OK, flags | AT_EACCESS);
    if (result == -ENOSYS || result == -EPERM)
        result = SYS(SYS_faccessat, folder, path, X_OK);
    /* Since Linux 6.8 the file is opened before the arguments are read, which here cannot be. */
    bool is_busy = result == 0 && SYS(SYS_execveat, folder, path, -1, -1, flags) == -ETXTBSY;
    return is_busy ? -ETXTBSY : result;
}

/* Root can take on a program's user and group beforehand. Others have to run it natively. */
static enum soft_failure check_privileges(struct exec_plan *plan, const struct stat *status)
{
    uint32_t user = (uint32_t)SYS(SYS_geteuid);
    bool sets_user = status->st_mode & S_ISUID && status->st_uid != user;
    bool sets_group = status->st_mode & S_ISGID && status->st_mode & S_IXGRP &&
                      status->st_gid != SYS(SYS_getegid);
    bool has_capabilities = user && SYS(SYS_fgetxattr, plan->fd, "security.capability") > 0;
    struct statfs mount = { 0 };
    if ((!sets_user && !sets_group && !has_capabilities) ||
        (!has_capabilities && SYS(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 1) ||
        (SYS(SYS_fstatfs, plan->fd, &mount) == 0 && mount.f_flags & ST_NOSUID))
        return SOFT_OK;
    plan->new_user = sets_user ? status->st_uid : UINT32_MAX;
    plan->new_group = sets_group ? status->st_gid : UINT32_MAX;
    return user || SYS(SYS_getuid) ? SOFT_PRIVILEGED_EXEC : SOFT_OK;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* "#! INTERPRETER [ONE ARGUMENT]". NULL for a line that is better left to the kernel. */
static const char *take_interpreter(struct exec_plan *plan, char *line)
{
    char *end = line;
    while (*end && *end != '\n')
        end++;
    if (end - line >= SCRIPT_LINE - 1)
        return NULL;
    while (is_blank(end[-1]))
        end--;
    *end = '\0';
    char *name = line + 2;
    while (is_blank(*name))
        name++;
    char *argument = name;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = '\0';
    if (*argument)
        plan->words[plan->word_count++] = argument;
    plan->words[plan->word_count++] = name;
    return *name ? name : NULL;
}

static enum soft_failure check_program(struct exec_plan *plan, const struct stat *status)
{
    struct elf_file file;
    char interpreter[SOFT_PATH_SIZE];
    if (!elf_read(&file, plan->fd) || !elf_interpreter(&file, interpreter) ||
        (*interpreter && SYS(SYS_faccessat, AT_FDCWD, interpreter, R_OK | X_OK) < 0))
        return SOFT_FOREIGN_EXEC;
    return check_privileges(plan, status);
}

/* Follows #! lines to an ELF file. Returns minus an errno, or else an enum soft_failure. */
static long open_program(const struct exec_request *request, struct exec_plan *plan)
{
    int folder = request->folder;
    int flags = request->flags;
    const char *path = plan->is_redirected ? plan->link.path : (const char *)request->path;
    for (size_t depth = 0; depth < MOST_INTERPRETERS; depth++) {
        struct stat status = { 0 };
        long error = check_file(folder, path, flags, &status);
        if (error < 0)
            return error;
        plan->fd = SYS(SYS_openat, folder, *path ? path : plan->name, O_RDONLY | O_CLOEXEC);
        char *line = plan->lines[depth];
        memset(line, 0, sizeof *plan->lines);
        if (plan->fd < 0 || SYS(SYS_read, plan->fd, line, SCRIPT_LINE) < 2)
            return SOFT_FOREIGN_EXEC;
        if (!text_has_prefix(line, "#!"))
            return check_program(plan, &status);
        SYS(SYS_close, plan->fd);
        plan->fd = -1;
        /* The interpreter could not open a script that is known only by a closing descriptor. */
        if (strcmp(plan->name, (const char *)request->path) != 0 &&
            SYS(SYS_fcntl, request->folder, F_GETFD) & FD_CLOEXEC)
            return -ENOENT;
        path = take_interpreter(plan, line);
        if (!path)
            return SOFT_FOREIGN_EXEC;
        folder = AT_FDCWD;
        flags = 0;
    }
    return SOFT_FOREIGN_EXEC;
}

static void name_file(const struct exec_request *request, struct exec_plan *plan)
{
    const char *path = (const char *)request->path;
    char *end = plan->name;
    if (*path != '/' && request->folder != AT_FDCWD) {
        text_put(end, 16, "/dev/fd/");
        end = text_put_number(end + strlen(end), (uint32_t)request->folder);
        if (*path)
            *end++ = '/';
    }
    text_put(end, SOFT_PATH_SIZE, path);
}

/* The length of the program's list of pointers, or minus an errno. */
static long list_length(guest_address list)
{
    for (long count = 0; list; count++, list += sizeof(char *)) {
        if ((!count || (list + 7) % PAGE < 8) && !sys_readable(list, sizeof(char *)))
            return -EFAULT;
        if (!*(char *const *)list || count == MOST_ARGUMENTS)
            return count == MOST_ARGUMENTS ? -E2BIG : count;
    }
    return 0;
}

/* The command's own first process has the reader's descriptor, which later ones open by name. */
static long open_first_memory(const struct soft_command *command, struct handover *handover)
{
    long fd = command_open_file(command, FILE_MEMORY);
    if (fd >= 0 || !command_descriptor_matches(command, FILE_MEMORY, command->reader_fd))
        return fd;
    handover->holds_descriptors = true;
    return SYS(SYS_fcntl, command->reader_fd, F_DUPFD_CLOEXEC, 0);
}

static bool open_files(const struct exec_request *request, struct handover *handover)
{
    const struct soft_command *command = request->command;
    bool are_open = true;
    for (enum command_file file = 0; file < COMMAND_FILES; file++) {
        long *fd = &handover->fds[file];
        *fd = request->thread       ? descriptors_open(request->thread, file)
              : file == FILE_MEMORY ? open_first_memory(command, handover)
                                    : command_open_file(command, file);
        are_open &= *fd >= 0 || (file == FILE_MEMORY && command->segment >= 0);
    }
    return are_open;
}

/* A change of ids also stops core dumps, and a vfork child's would do so for its parent. */
static bool set_effective_ids(uint32_t user, uint32_t group)
{
    long dumpable = SYS(SYS_prctl, PR_GET_DUMPABLE);
    bool is_set = (user || SYS(SYS_setresuid, -1, user, -1) == 0) &&
                  SYS(SYS_setresgid, -1, group, -1) == 0 && SYS(SYS_setresuid, -1, user, -1) == 0;
    SYS(SYS_prctl, PR_SET_DUMPABLE, dumpable);
    return is_set;
}

static void exec_translator(const struct exec_plan *plan, const struct handover *handover,
                            const char **argv, const char **envp)
{
    bool changes_ids = (plan->new_user & plan->new_group) != UINT32_MAX;
    uint32_t old_group = changes_ids ? (uint32_t)SYS(SYS_getegid) : 0;
    SYS(SYS_fcntl, handover->program_fd, F_SETFD, 0);
    for (enum command_file file = 0; file < COMMAND_FILES; file++)
        SYS(SYS_fcntl, handover->fds[file], F_SETFD, 0);
    if (!changes_ids || set_effective_ids(plan->new_user, plan->new_group))
        SYS(SYS_execveat, handover->fds[FILE_TRANSLATOR], "", argv, envp, AT_EMPTY_PATH);
    if (changes_ids)
        set_effective_ids(0, old_group);
}

/* Returns only if that fails. */
static void run_translator(const struct exec_request *request, const struct exec_plan *plan,
                           const struct handover *handover, const struct seccomp_copy *filters)
{
    long argc = list_length(request->argv);
    long envc = list_length(request->envp);
    if (argc < 0 || envc < 0)
        return;
    size_t pointers = (size_t)(argc + envc) + COUNT_OF(plan->words) + 5;
    size_t size = pointers * sizeof(char *) + handover_size(filters);
    const char **argv = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!argv)
        return;
    const char **at = argv;
    for (size_t i = plan->word_count; i--;)
        *at++ = plan->words[i];
    if (plan->word_count)
        *at++ = plan->name;
    for (long i = plan->word_count ? 1 : 0; i < argc; i++)
        *at++ = ((char *const *)request->argv)[i];
    const char **envp = ++at;
    for (long i = 0; i < envc; i++)
        *at++ = ((char *const *)request->envp)[i];
    handover_write((char *)(argv + pointers), handover, request->command, filters);
    *at++ = (const char *)(argv + pointers);
    *at = plan->name;

    if (request->thread) {
        request->thread->exec_memory = argv;
        request->thread->exec_memory_size = size;
        /* The launcher clears this once it has found the shared memory. */
        bool may_not_find_it = request->command->segment >= 0 || process.is_memory_limited;
        command_expect_failure(request->thread,
                               may_not_find_it ? SOFT_OUT_OF_REACH : PENDING_LAUNCH);
    }
    exec_translator(plan, handover, argv, envp);
    if (request->thread)
        request->thread->exec_memory = NULL;
    SYS(SYS_munmap, argv, size);
}

/* With the lock, no other thread is killed while it holds that of the scopes, or starts a child
 * that inherits the launcher's descriptors. False if it could not be kept. */
static bool hold_other_threads(const struct guest_thread *thread)
{
    if (!thread || thread->is_vfork_child)
        return false;
    lock_take(&process.lock);
    if (clone_await_vfork_children())
        return true;
    lock_release(&process.lock);
    return false;
}

static void follow(const struct exec_request *request, const struct exec_plan *plan)
{
    const struct guest_thread *thread = request->thread;
    const struct soft_command *command = request->command;
    struct handover handover = {
        .key = sys_key,
        .mask = request->mask,
        .slot = thread ? thread->slot : NO_SLOT,
        .holds_descriptors = (thread && descriptors_are_held(thread)) ||
                             (plan->new_user & plan->new_group) != UINT32_MAX,
        /* A filter that was there before tally might answer the helper's clone call by killing. */
        .may_use_helper = thread ? process.may_use_helper : !command->had_filter,
        .machine = machine_hand_over(request->thread),
        .program_fd = plan->fd,
    };
    /* This fixes what the kernel still places itself: the vDSO, and the translator's memory. */
    handover.turned_aslr_off =
        !command->config.has_random_layout && !command->had_filter && layout_set_aslr(false);
    bool is_locked = hold_other_threads(thread);
    if (open_files(request, &handover))
        run_translator(request, plan, &handover, thread ? thread->seccomp : NULL);
    if (handover.turned_aslr_off)
        layout_set_aslr(true);
    for (enum command_file file = 0; file < COMMAND_FILES; file++)
        SYS(SYS_close, handover.fds[file]);
    if (is_locked)
        lock_release(&process.lock);
}

/* Single-stepping gives plain counts alone, and is not worth its time once they are void. */
static bool may_step(const struct exec_request *request)
{
    const struct soft_config *config = &request->command->config;
    const struct soft_filter *filter = &config->filter;
    return request->thread && !request->command->shared->failure && !config->sampled &&
           !(config->classes & MODELLED_CLASSES) && !filter->code.given && !filter->data.given &&
           !filter->has_opcodes;
}

long exec_program(const struct exec_request *request)
{
    if (sys_string_length(request->path, SOFT_PATH_SIZE - 1) < 0)
        return sys_readable(request->path, SOFT_PATH_SIZE) ? -ENAMETOOLONG : -EFAULT;
    /* Its buffers are not cleared: each page that is touched costs a fault. */
    struct exec_plan plan;
    plan.fd = -1;
    plan.word_count = 0;
    plan.new_user = plan.new_group = UINT32_MAX;
    plan.is_redirected = exe_link_follow(request->folder, request->path, &plan.link);
    name_file(request, &plan);
    long result = request->flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)
                      ? SOFT_FOREIGN_EXEC
                      : open_program(request, &plan);
    if (result == SOFT_OK && memory_limit() < LEAST_MEMORY_LIMIT)
        result = SOFT_ADDRESS_LIMIT;
    if (result == SOFT_OK) {
        follow(request, &plan);
        result = SOFT_OUT_OF_REACH;
    }
    long stepper = result == SOFT_FOREIGN_EXEC && may_step(request)
                       ? arch_start_stepping(request->thread, plan.fd)
                       : 0;
    if (plan.fd >= 0)
        SYS(SYS_close, plan.fd);
    /* Where the translator could not be run, as with too long a list, the kernel has the answer. */
    if (result > 0)
        result = run_natively(request, &plan, (enum soft_failure)result);
    if (stepper) {
        SYS(SYS_kill, stepper, SIGKILL);
        SYS(SYS_wait4, stepper, 0, __WCLONE);
    }
    if (plan.link.copy_fd >= 0)
        SYS(SYS_close, plan.link.copy_fd);
    return result;
}
