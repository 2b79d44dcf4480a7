#include "translator/process/exe_link.h"

#include "translator/support/elf_file.h"
#include "translator/support/maps.h"
#include "translator/tools/command.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define DELETED " (deleted)"
#define COPY_PREFIX "copy of "

/* Set only where the link is wrong. The page keeps the program's file within reach of mremap. */
static struct {
    bool is_emulated;
    void *first_page;
    size_t size;
    guest_address code;
} program;

static bool make_anonymous(uint64_t start, size_t size)
{
    long copy = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return !sys_failed(copy) &&
           !sys_failed(SYS(SYS_mremap, memcpy((void *)copy, (const void *)start, size), size, size,
                           MREMAP_MAYMOVE | MREMAP_FIXED, start));
}

/*
 * The kernel changes the link only while the old file is not mapped, and only for a caller with
 * CAP_CHECKPOINT_RESTORE in its user namespace. A helper that shares this memory has that
 * capability in a new namespace of its own. Returns minus an errno.
 */
static long change_link(const struct prctl_mm_map *layout, long translator_fd, bool by_helper)
{
    enum {
        MOST_PARTS = 6
    };
    uint64_t base = translator_image().start;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)base;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(base + header->e_phoff);
    struct system_call remap[MOST_PARTS];
    size_t parts = 0;
    struct listed_call calls[2 * MOST_PARTS + 3];
    struct listed_call *at = calls;
    const uint64_t helper = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWUSER | CLONE_UNTRACED;
    if (by_helper)
        *at++ = (struct listed_call){ { SYS_clone, { helper } }, .stops_unless_zero = true };
    for (const Elf64_Phdr *s = segments; s < segments + header->e_phnum; s++) {
        uint64_t start = page_down(base + s->p_vaddr);
        uint64_t size = page_up(base + s->p_vaddr + s->p_filesz) - start;
        if (s->p_type != PT_LOAD || !s->p_filesz)
            continue;
        if (parts == MOST_PARTS || (s->p_flags & PF_W && !make_anonymous(start, size)))
            return -ENOMEM;
        if (s->p_flags & PF_W)
            continue;
        *at++ = (struct listed_call){ .call = { SYS_munmap, { start, size } } };
        remap[parts++] = (struct system_call){ SYS_mmap,
                                               { start, size, (uint64_t)elf_protection(s),
                                                 MAP_PRIVATE | MAP_FIXED, (uint64_t)translator_fd,
                                                 page_down(s->p_offset) } };
    }
    const struct listed_call *change = at;
    *at++ = (struct listed_call){
        .call = { SYS_prctl, { PR_SET_MM, PR_SET_MM_MAP, (uint64_t)layout, sizeof *layout } },
        .result = -ENOMEM
    };
    for (size_t i = 0; i < parts; i++)
        *at++ = (struct listed_call){ .call = remap[i] };
    if (by_helper)
        *at++ = (struct listed_call){ .call = { .number = SYS_exit } };
    arch_make_calls_from_elsewhere(calls, (size_t)(at - calls));
    if (by_helper && calls->result > 0)
        SYS(SYS_wait4, calls->result, 0, __WCLONE);
    return change->result;
}

static void begin_emulation(long fd, guest_address code)
{
    static const uint16_t numbers[] = { SYS_readlinkat, SYS_openat, SYS_newfstatat, SYS_statx };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    long page = SYS(SYS_mmap, 0, PAGE, PROT_READ, MAP_SHARED, fd, 0);
    program.is_emulated = true;
    program.first_page = sys_failed(page) ? NULL : (void *)page;
    program.size = (size_t)status.st_size;
    program.code = code;
}

void exe_link_set(struct prctl_mm_map *layout, long translator_fd, bool *may_use_helper)
{
    /* With the translator still mapped, EBUSY says that nothing else stands in the way. */
    long result = SYS(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, layout, sizeof *layout);
    if (result == -EBUSY) {
        result = change_link(layout, translator_fd, false);
    } else if (result < 0 && *may_use_helper) {
        result = change_link(layout, translator_fd, true);
        *may_use_helper = result == 0;
    }
    if (result == 0)
        return;
    begin_emulation((long)layout->exe_fd, layout->start_code);
    layout->exe_fd = UINT32_MAX;
    SYS(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, layout, sizeof *layout);
}

struct program_search {
    guest_address code;
    char *path;
};

/* "PID (NAME) STATE ...", where the start of the code is the 26th field. */
static bool read_code_address(const char *line, void *context)
{
    struct program_search *search = context;
    const char *start = line;
    if (!search->code && text_take_number(&start) == (uint64_t)process.pid) {
        search->code = program.code;
        return false;
    }
    const char *field = line + strlen(line);
    while (field > line && *field != ')')
        field--;
    for (int number = 2; *field && number < 26; field++)
        number += *field == ' ';
    search->code = text_take_number(&field);
    return true;
}

static bool read_program_path(const char *line, void *context)
{
    const struct program_search *search = context;
    struct maps_entry entry;
    if (!maps_parse(line, &entry) || !range_holds(entry.range, search->code))
        return true;
    bool is_copy = text_has_prefix(entry.path, "/memfd:" COPY_PREFIX);
    text_put(search->path, SOFT_PATH_SIZE,
             entry.path + (is_copy ? strlen("/memfd:" COPY_PREFIX) : 0));
    return false;
}

static bool may_be_link(guest_address path)
{
    long length = program.is_emulated ? sys_string_length(path, SOFT_PATH_SIZE - 8) : -1;
    return (length == 3 && !strcmp((const char *)path, "exe")) ||
           (length > 3 && !strcmp((const char *)path + length - 4, "/exe"));
}

/* What the link should read: the name of the file that holds that process's code. */
static bool read_link(int folder, guest_address link, char path[SOFT_PATH_SIZE])
{
    struct stat status = { 0 };
    if (!may_be_link(link) || SYS(SYS_newfstatat, folder, link, &status) < 0 ||
        !command_file_matches(process.command, FILE_TRANSLATOR, &status))
        return false;
    char sibling[SOFT_PATH_SIZE];
    char *name = text_put(sibling, sizeof sibling, (const char *)link) - strlen("exe");
    struct program_search search = { 0, path };
    *path = '\0';
    text_put(name, 8, "stat");
    sys_each_line_at(folder, sibling, read_code_address, &search);
    text_put(name, 8, "maps");
    sys_each_line_at(folder, sibling, read_program_path, &search);
    return *path == '/';
}

/* Only this process's own program can be copied. `path` ends as that of a deleted file, or not. */
static long copy_program(char *path)
{
    char own[SOFT_PATH_SIZE] = "";
    sys_each_line("/proc/thread-self/maps", read_program_path,
                  &(struct program_search){ program.code, own });
    if (strcmp(own, path) != 0 || !program.first_page || sys_limit(RLIMIT_FSIZE) < program.size)
        return -1;
    size_t length = strlen(own);
    if (length > strlen(DELETED) && !strcmp(own + length - strlen(DELETED), DELETED))
        own[length - strlen(DELETED)] = '\0';
    char name[248];
    text_put(text_put(name, sizeof name, COPY_PREFIX), sizeof name - strlen(COPY_PREFIX), own);
    long fd = SYS(SYS_memfd_create, name, MFD_CLOEXEC);
    long image = SYS(SYS_mremap, program.first_page, 0, program.size, MREMAP_MAYMOVE);
    bool is_copied =
        !sys_failed(image) && SYS(SYS_write, fd, image, program.size) == (long)program.size;
    if (!sys_failed(image))
        SYS(SYS_munmap, image, program.size);
    /* Out of the way of the number that the program's own open should get. */
    long moved = is_copied ? SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, fd + 1) : -1;
    SYS(SYS_close, fd);
    if (moved >= 0)
        text_put_number(text_put(path, 32, "/proc/thread-self/fd/"), (uint64_t)moved);
    return moved < 0 ? -1 : moved;
}

bool exe_link_follow(int folder, guest_address path, struct exe_target *target)
{
    target->copy_fd = -1;
    if (!read_link(folder, path, target->path))
        return false;
    if (SYS(SYS_faccessat, AT_FDCWD, target->path, F_OK) < 0)
        target->copy_fd = copy_program(target->path);
    return true;
}

static long call_readlink(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    char path[SOFT_PATH_SIZE];
    struct system_call changed = *call;
    if (!read_link((int)call->arguments[0], call->arguments[1], path))
        return sys_call_signed(changed);
    /* One byte of the real link has the kernel check the arguments. */
    guest_address buffer = call->arguments[2];
    long room = (int)call->arguments[3];
    changed.arguments[3] = room > 0;
    long result = sys_call_signed(changed);
    long length = (long)strlen(path);
    length = length < room ? length : room;
    if (result < 0 || !sys_readable(buffer, (size_t)length))
        return result < 0 ? result : -EFAULT;
    memcpy((void *)buffer, path, (size_t)length);
    return length;
}

static long call_through_link(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    struct exe_target target;
    struct system_call changed = *call;
    if (exe_link_follow((int)call->arguments[0], call->arguments[1], &target))
        changed.arguments[1] = (uint64_t)target.path;
    long result = sys_call_signed(changed);
    if (target.copy_fd >= 0)
        SYS(SYS_close, target.copy_fd);
    return result;
}

syscall_handler *exe_link_handler(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    bool follows = (call->number == SYS_openat && !(arguments[2] & O_NOFOLLOW)) ||
                   (call->number == SYS_newfstatat && !(arguments[3] & AT_SYMLINK_NOFOLLOW)) ||
                   (call->number == SYS_statx && !(arguments[2] & AT_SYMLINK_NOFOLLOW));
    if ((!follows && call->number != SYS_readlinkat) || !may_be_link(arguments[1]))
        return NULL;
    return follows ? call_through_link : call_readlink;
}
