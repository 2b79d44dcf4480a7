#include "translator/machine/files.h"

#include "translator/machine/description.h"
#include "translator/machine/directories.h"
#include "translator/machine/random.h"
#include "translator/support/maps.h"
#include "translator/tools/conditions.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MEMFD_PREFIX "/memfd:"
#define DELETED " (deleted)"
#define OWN "/proc/self"
#define LINKER_CACHE "/etc/ld.so.cache"

enum {
    PATH_SIZE = 200, /* no virtual file has a longer name */
    BLOCK_SIZE = 4096,
    ROOM_FOR_FILES = 1 << 24,
};

enum file_kind {
    FILE_REAL,
    FILE_OF_HOST, /* real, and bound to differ */
    FILE_ABSENT,
    FILE_TEXT,
    FILE_DIRECTORY,
    /* These are made up as they are opened. */
    FILE_MAPS,
    FILE_STATUS,
    FILE_UUID,
};

/* Only then is it worth asking where a relative path begins. */
static bool has_opened_kernel_folder;

void files_start(void)
{
    static const uint16_t numbers[] = { SYS_openat, SYS_openat2,   SYS_newfstatat, SYS_statx,
                                        SYS_lstat,  SYS_access,    SYS_faccessat,  SYS_faccessat2,
                                        SYS_getcwd, SYS_readlinkat };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
}

/* What follows `folder` in the path: "" or "/...". NULL if the path lies elsewhere. */
static const char *inside(const char *path, const char *folder)
{
    const char *rest = text_has_prefix(path, folder) ? path + strlen(folder) : NULL;
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static bool inside_any(const char *path, const char *const *folders)
{
    while (*folders && !inside(path, *folders))
        folders++;
    return *folders;
}

static bool is_kernel_file(const char *path)
{
    return inside(path, "/proc") || inside(path, "/sys");
}

/* Appends a path, without its empty parts and dots. False if there is no room. */
static bool append_path(char to[PATH_SIZE], const char *path)
{
    char *end = to + strlen(to);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        for (length = 0; path[length] && path[length] != '/';)
            length++;
        if (length == 2 && text_has_prefix(path, "..")) {
            while (end > to && *--end != '/') {
            }
        } else if (length > (*path == '.')) {
            if (end + length + 2 > to + PATH_SIZE)
                return false;
            *end++ = '/';
            end = text_put(end, length + 1, path);
        }
        *end = '\0';
    }
    return true;
}

static void name_own_folder(char path[PATH_SIZE])
{
    const char *rest = inside(path, "/proc/thread-self");
    const char *number = inside(path, "/proc");
    if (!rest && number && *number++ && text_take_number(&number) == (uint64_t)process.pid)
        rest = number;
    char renamed[PATH_SIZE] = OWN;
    if (rest && append_path(renamed, rest))
        text_put(path, PATH_SIZE, renamed);
}

/* The call's path in its plain form, or "" if it is of no interest. */
static void read_path(const struct system_call *call, char path[PATH_SIZE])
{
    bool is_old = call->number == SYS_access || call->number == SYS_lstat;
    int folder = is_old ? AT_FDCWD : (int)call->arguments[0];
    const char *given = (const char *)call->arguments[!is_old];
    *path = '\0';
    if (sys_string_length((guest_address)given, PATH_SIZE) <= 0)
        return;
    char start[PATH_SIZE] = "";
    if (*given != '/') {
        if (folder == AT_FDCWD || !has_opened_kernel_folder)
            return;
        sys_path_of(folder, start, sizeof start);
    }
    bool is_virtual = text_has_prefix(start, MEMFD_PREFIX "/");
    if (is_virtual)
        start[strlen(start) - strlen(DELETED)] = '\0';
    if (append_path(path, start + (is_virtual ? strlen(MEMFD_PREFIX) : 0)) &&
        append_path(path, given))
        name_own_folder(path);
    else
        *path = '\0';
}

static enum file_kind kind_of(const char *path, const char **text)
{
    if (!is_kernel_file(path) || inside_any(path, neutral_files))
        return FILE_REAL;
    bool is_virtual = inside_any(path, virtual_folders);
    for (const struct virtual_file *file = virtual_files; file->path; file++) {
        const char *rest = inside(file->path, path);
        *text = file->text;
        if (rest && (!*rest || is_virtual))
            return *rest ? FILE_DIRECTORY : FILE_TEXT;
    }
    return is_virtual                                      ? FILE_ABSENT
           : !strcmp(path, OWN "/maps")                    ? FILE_MAPS
           : !strcmp(path, OWN "/status")                  ? FILE_STATUS
           : !strcmp(path, "/proc/sys/kernel/random/uuid") ? FILE_UUID
                                                           : FILE_OF_HOST;
}

static void write_text(long fd, const char *text)
{
    SYS(SYS_write, fd, text, strlen(text));
}

static void write_entries(long fd, const char *path)
{
    const char *previous = "";
    for (const struct virtual_file *file = virtual_files; file->path; file++) {
        const char *name = inside(file->path, path);
        size_t length = 0;
        while (name && name[length + 1] && name[length + 1] != '/')
            length++;
        bool is_directory = name && name[length + 1];
        if (!name || (is_directory && strlen(previous) > length + 1 &&
                      memcmp(previous, name, length + 2) == 0))
            continue;
        previous = name;
        uint64_t entry[PATH_SIZE / sizeof(uint64_t)] = { 0 };
        SYS(SYS_write, fd, entry, directory_put_entry(entry, name + 1, length, is_directory));
    }
}

/* The kernel puts the translator's memory above the fixed layout, or under `ulimit -s unlimited`
 * far below it, and in either case near the translator's file. */
static bool is_translators(struct soft_range range)
{
    const uint64_t near = (uint64_t)1 << 32;
    struct soft_range stack = { FIXED_STACK - FIXED_STACK_ROOM, FIXED_STACK + 1 };
    return !ranges_overlap(range, stack) &&
           (range.start >= FIXED_MAPPINGS_END ||
            range.start - translator_image().start + near < 2 * near);
}

/* Without the translator's memory, and without the numbers that the host gives its files. */
static bool copy_mapping(const char *line, void *fd)
{
    struct maps_entry entry;
    if (!maps_parse(line, &entry) || is_translators(entry.range))
        return true;
    size_t length = 0;
    for (int spaces = 0; line[length] && spaces < 3; length++)
        spaces += line[length] == ' ';
    char copy[SOFT_PATH_SIZE + 16];
    char *end =
        text_put(text_put(copy, length + 1, line), 16, entry.inode ? "00:01 1 " : "00:00 0 ");
    text_put(text_put(end, SOFT_PATH_SIZE - length, entry.path), 2, "\n");
    write_text(*(long *)fd, copy);
    return true;
}

static bool copy_status(const char *line, void *fd)
{
    write_text(*(long *)fd, text_has_prefix(line, "Cpus_allowed:")        ? "Cpus_allowed:\t1"
                            : text_has_prefix(line, "Cpus_allowed_list:") ? "Cpus_allowed_list:\t0"
                                                                          : line);
    write_text(*(long *)fd, "\n");
    return true;
}

static void write_uuid(long fd, uint64_t *random)
{
    char text[] = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx\n";
    for (char *digit = text; *digit; digit++)
        if (*digit == 'x')
            *digit = "0123456789abcdef"[random_next(random) % 16];
    write_text(fd, text);
}

/* A program that knows where it is does more work on a longer path. */
static void note_location(const char *circumstance, const char *link)
{
    char path[SOFT_PATH_SIZE];
    long length = SYS(SYS_readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    path[length < 0 ? 0 : length] = '\0';
    conditions_note(circumstance, path);
}

/* The dynamic linker takes a few more steps to find a library in a longer list. */
static void note_linker_cache(void)
{
    struct stat status = { 0 };
    char size[24];
    SYS(SYS_newfstatat, AT_FDCWD, LINKER_CACHE, &status);
    text_put_number(size, (uint64_t)status.st_size);
    conditions_note("size of " LINKER_CACHE, size);
}

static long open_virtual(struct guest_thread *thread, const char *path, uint64_t flags)
{
    const char *text = NULL;
    enum file_kind kind = kind_of(path, &text);
    if (kind == FILE_ABSENT || (flags & O_DIRECTORY && kind != FILE_DIRECTORY))
        return kind == FILE_ABSENT ? -ENOENT : -ENOTDIR;
    long fd = SYS(SYS_memfd_create, path, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
    if (fd < 0)
        return fd;
    if (kind == FILE_DIRECTORY)
        write_entries(fd, path);
    else if (kind == FILE_TEXT)
        write_text(fd, text);
    else if (kind == FILE_UUID)
        write_uuid(fd, &thread->machine.random);
    else
        sys_each_line(path, kind == FILE_MAPS ? copy_mapping : copy_status, &fd);
    SYS(SYS_fchmod, fd, kind == FILE_DIRECTORY ? VIRTUAL_DIRECTORY_MODE : 0444);
    SYS(SYS_lseek, fd, 0, SEEK_SET);
    return fd;
}

void files_adjust_status(const struct system_call *call)
{
    if (call->number == SYS_statx) {
        struct statx *status = (struct statx *)call->arguments[4];
        status->stx_blksize = BLOCK_SIZE;
        if (directory_is_virtual(status->stx_mode, status->stx_nlink))
            status->stx_mode = S_IFDIR | 0555;
    } else {
        struct stat *status = (struct stat *)call->arguments[call->number == SYS_fstat ? 1 : 2];
        status->st_blksize = BLOCK_SIZE;
        if (directory_is_virtual(status->st_mode, status->st_nlink))
            status->st_mode = S_IFDIR | 0555;
    }
}

/* Those of openat2 come first in its struct. */
static uint64_t open_flags(const struct system_call *call)
{
    guest_address how = call->arguments[2];
    if (call->number == SYS_openat2)
        return sys_readable(how, sizeof(uint64_t)) ? *(const uint64_t *)how : O_WRONLY;
    return how;
}

static bool is_open(const struct system_call *call)
{
    return call->number == SYS_openat || call->number == SYS_openat2;
}

static long call_on_virtual_file(struct guest_thread *thread, const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    char path[PATH_SIZE] = "";
    read_path(call, path);
    long fd = open_virtual(thread, path, is_open(call) ? open_flags(call) : 0);
    if (fd < 0 || is_open(call))
        return fd;
    struct system_call status = { SYS_fstat,
                                  { (uint64_t)fd, arguments[call->number == SYS_lstat ? 1 : 2] } };
    if (call->number == SYS_statx)
        status = (struct system_call){
            SYS_statx, { (uint64_t)fd, (uint64_t) "", AT_EMPTY_PATH, arguments[3], arguments[4] }
        };
    long result = call->number == SYS_readlinkat ? -EINVAL : 0;
    if (call->number == SYS_lstat || call->number == SYS_newfstatat || call->number == SYS_statx) {
        result = sys_call_signed(status);
        if (result == 0)
            files_adjust_status(&status);
    }
    SYS(SYS_close, fd);
    return result;
}

/* What a program has read from it must not end up in the host's own. */
static long call_to_write_virtual_file(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return -EROFS;
}

static void note_open(const char *path, enum file_kind kind)
{
    struct stat status = { 0 };
    bool is_folder = kind == FILE_DIRECTORY ||
                     (kind == FILE_OF_HOST && SYS(SYS_newfstatat, AT_FDCWD, path, &status) == 0 &&
                      S_ISDIR(status.st_mode));
    has_opened_kernel_folder |= is_folder;
    if (kind == FILE_STATUS || S_ISREG(status.st_mode))
        conditions_disturb(DISTURBED_BY_HOST_FILES);
    if (kind == FILE_MAPS)
        note_location("path of the program", OWN "/exe");
    /* Databases make many of these calls, which streams.c needs only for the random devices. */
    if (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random")) {
        arch_intercept_call(SYS_pread64);
        arch_intercept_call(SYS_preadv);
    }
    if (!strcmp(path, LINKER_CACHE))
        note_linker_cache();
}

syscall_handler *files_handler(const struct system_call *call)
{
    switch (call->number) {
    case SYS_getcwd:
        note_location("working directory", OWN "/cwd");
        return NULL;
    case SYS_openat:
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_lstat:
    case SYS_access:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_readlinkat:
        break;
    default:
        return NULL;
    }
    char path[PATH_SIZE] = "";
    const char *text;
    read_path(call, path);
    enum file_kind kind = kind_of(path, &text);
    if (is_open(call) && (open_flags(call) & O_ACCMODE) != O_RDONLY)
        return kind > FILE_OF_HOST ? call_to_write_virtual_file : NULL;
    if (is_open(call))
        note_open(path, kind);
    if (call->number == SYS_readlinkat && !strcmp(path, OWN "/exe"))
        note_location("path of the program", path);
    if (kind <= FILE_OF_HOST)
        return NULL;
    /* `ulimit -f` holds for a memfd too. */
    if (sys_limit(RLIMIT_FSIZE) >= ROOM_FOR_FILES)
        return call_on_virtual_file;
    conditions_disturb(DISTURBED_BY_HOST_FILES);
    return NULL;
}
