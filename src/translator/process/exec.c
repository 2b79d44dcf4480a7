#include "translator/process/exec.h"

#include "translator/process/own_path.h"
#include "translator/support/elf_file.h"
#include "translator/tools/command.h"

#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* The kernel's limits. */
    SCRIPT_LINE = 256,
    MOST_INTERPRETERS = 5,
    MOST_ARGUMENTS = 1 << 21,
};

struct plan {
    long fd;
    char name[SOFT_PATH_SIZE + 32]; /* as the kernel would call the file */
    char lines[MOST_INTERPRETERS][SCRIPT_LINE + 1];
    const char *words[2 * MOST_INTERPRETERS]; /* to go before a script's name, last first */
    size_t word_count;
    char variable[SOFT_PATH_SIZE + 160];
};

/* Does the exec as it was asked for. If it works, the counts are void. */
static long run_natively(const struct exec_request *request, enum soft_failure failure)
{
    atomic_int *pending_failure =
        request->thread ? &request->command->slots[request->thread->slot].pending_failure
                        : &request->command->failure;
    *pending_failure = (int)failure;
    sys_set_signal_mask(request->mask);
    long result = SYS(SYS_execveat, request->folder, request->path, request->argv, request->envp,
                      request->flags);
    sys_set_signal_mask(UINT64_MAX);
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
    return result == -ENOSYS || result == -EPERM ? SYS(SYS_faccessat, folder, path, X_OK) : result;
}

static bool changes_privilege(long fd, const struct stat *status)
{
    return (status->st_mode & S_ISUID && status->st_uid != SYS(SYS_geteuid)) ||
           (status->st_mode & S_ISGID && status->st_gid != SYS(SYS_getegid)) ||
           (SYS(SYS_fgetxattr, fd, "security.capability", 0, 0) > 0 && SYS(SYS_geteuid) != 0);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* "#! INTERPRETER [ONE ARGUMENT]". NULL for a line that is better left to the kernel. */
static const char *take_interpreter(struct plan *plan, char *line)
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

static enum soft_failure check_program(long fd, const struct stat *status)
{
    struct elf_file file;
    char interpreter[SOFT_PATH_SIZE];
    if (!elf_read(&file, fd) || !elf_interpreter(&file, interpreter) ||
        (*interpreter && SYS(SYS_access, interpreter, R_OK | X_OK) < 0))
        return SOFT_FOREIGN_EXEC;
    return changes_privilege(fd, status) ? SOFT_PRIVILEGED_EXEC : SOFT_OK;
}

/* Follows #! lines to an ELF file. Returns minus an errno, or else an enum soft_failure. */
static long open_program(const struct exec_request *request, struct plan *plan)
{
    int folder = request->folder;
    int flags = request->flags;
    const char *path = (const char *)request->path;
    if (request->thread && is_own_path(request->path))
        path = process.executable;
    for (size_t depth = 0; depth < MOST_INTERPRETERS; depth++) {
        struct stat status = { 0 };
        long error = check_file(folder, path, flags, &status);
        if (error < 0)
            return error;
        plan->fd = SYS(SYS_openat, folder, *path ? path : plan->name, O_RDONLY);
        char *line = plan->lines[depth];
        if (plan->fd < 0 || SYS(SYS_read, plan->fd, line, SCRIPT_LINE) < 2)
            return SOFT_FOREIGN_EXEC;
        if (!text_has_prefix(line, "#!"))
            return check_program(plan->fd, &status);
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

/* A change of user, root or namespace can put the translator or the command out of reach. */
static bool can_follow(const struct soft_command *command)
{
    struct soft_command *again = command_attach(command->id, command->nonce);
    if (again)
        SYS(SYS_shmdt, again);
    return again && SYS(SYS_access, command->translator_path, X_OK) == 0 &&
           SYS(SYS_access, ZYDIS_LIBRARY, R_OK) == 0;
}

static void name_file(const struct exec_request *request, struct plan *plan)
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

static void write_handover(const struct exec_request *request, struct plan *plan)
{
    const uint64_t fields[HANDOVER_FIELDS] = {
        [HANDOVER_COMMAND] = (uint64_t)request->command->id,
        [HANDOVER_NONCE] = request->command->nonce,
        [HANDOVER_SLOT] = request->thread ? request->thread->slot : NO_SLOT,
        [HANDOVER_MASK] = request->mask,
        [HANDOVER_FD] = (uint64_t)plan->fd,
    };
    text_put(plan->variable, sizeof plan->variable, HANDOVER_PREFIX);
    char *end = plan->variable + strlen(HANDOVER_PREFIX);
    for (size_t i = 0; i < HANDOVER_FIELDS; i++) {
        for (int shift = 60; shift >= 0; shift -= 4)
            *end++ = "0123456789abcdef"[fields[i] >> shift & 15];
        *end++ = ',';
    }
    text_put(end, sizeof plan->name, plan->name);
}

/* The length of the program's list of pointers, or minus an errno. */
static long list_length(uint64_t list)
{
    for (long count = 0; list; count++, list += sizeof(char *)) {
        if ((!count || (list + 7) % PAGE < 8) && !sys_readable(list, sizeof(char *)))
            return -EFAULT;
        if (!*(char *const *)list || count == MOST_ARGUMENTS)
            return count == MOST_ARGUMENTS ? -E2BIG : count;
    }
    return 0;
}

static long run_translator(const struct exec_request *request, struct plan *plan)
{
    long argc = list_length(request->argv);
    long envc = list_length(request->envp);
    if (argc < 0 || envc < 0)
        return argc < 0 ? argc : envc;
    size_t size = ((size_t)(argc + envc) + COUNT_OF(plan->words) + 4) * sizeof(char *);
    const char **argv = sys_reserve(size, PROT_READ | PROT_WRITE);
    if (!argv)
        return -ENOMEM;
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
    write_handover(request, plan);
    *at = plan->variable;

    if (request->thread) {
        request->thread->exec_memory = argv;
        request->thread->exec_memory_size = size;
        /* Another user reaches the command by a capability, which the exec may take away. */
        if (SYS(SYS_geteuid) != request->command->user)
            command_expect_failure(request->thread, SOFT_OUT_OF_REACH);
    }
    long result = SYS(SYS_execve, request->command->translator_path, argv, envp);
    if (request->thread)
        request->thread->exec_memory = NULL;
    SYS(SYS_munmap, argv, size);
    return result;
}

long exec_program(const struct exec_request *request)
{
    if (sys_string_length(request->path, SOFT_PATH_SIZE - 1) < 0)
        return sys_readable(request->path, SOFT_PATH_SIZE) ? -ENAMETOOLONG : -EFAULT;
    if (request->flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return run_natively(request, SOFT_FOREIGN_EXEC);
    struct plan plan = { .fd = -1 };
    name_file(request, &plan);
    long result = open_program(request, &plan);
    struct rlimit space = { 0 };
    SYS(SYS_getrlimit, RLIMIT_AS, &space);
    if (result == SOFT_OK && space.rlim_cur < LEAST_ADDRESS_SPACE)
        result = SOFT_ADDRESS_LIMIT;
    /* Where even that fails, as with too long a list, the kernel's answer is the one that counts.
     */
    if (result == SOFT_OK && (!can_follow(request->command) || run_translator(request, &plan) < 0))
        result = SOFT_OUT_OF_REACH;
    if (plan.fd >= 0)
        SYS(SYS_close, plan.fd);
    return result < 0 ? result : run_natively(request, (enum soft_failure)result);
}
