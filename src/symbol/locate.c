/* Finds the file that was recorded, and refuses any other file of the same name. */
#include "base/file_status.h"
#include "sample/kernel_notes.h"
#include "symbol/binary.h"
#include "symbol/copies.h"
#include "symbol/image.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Older recordings pad a short id with zeros, as this struct does. */
bool same_build_id(const struct tally_build_id *a, const struct tally_build_id *b)
{
    size_t size = a->size > b->size ? a->size : b->size;
    return memcmp(a->bytes, b->bytes, size) == 0;
}

static Elf *open_with_id(const char *path, const struct tally_build_id *wanted)
{
    Elf *elf = wanted->size ? elf_open(path) : NULL;
    struct tally_build_id id = elf_build_id(elf);
    if (same_build_id(&id, wanted))
        return elf;
    elf_end(elf);
    return NULL;
}

static bool is_from_other_host(const struct tally_symbols *symbols)
{
    const struct tally_origin *origin = symbols->opts.origin;
    struct utsname here;
    return origin && origin->host && uname(&here) == 0 && strcmp(origin->host, here.nodename) != 0;
}

bool processes_may_be_running(const struct tally_symbols *symbols)
{
    return !symbols->opts.root && !is_from_other_host(symbols);
}

/* What shows that the file at the path is not the one that was recorded, or NULL. */
static const char *sign_of_change(struct tally_symbols *symbols, const struct binary *binary,
                                  const char *path, Elf *elf)
{
    if (binary->build_id.size) {
        struct tally_build_id id = elf_build_id(elf);
        return same_build_id(&id, &binary->build_id) ? NULL : "its build id differs";
    }
    /* A copy below another root has an inode and a time of its own. */
    struct stat status;
    if (symbols->opts.root || stat(path, &status) < 0)
        return NULL;
    /* An overlay file system may show other numbers than the kernel recorded. */
    bool elsewhere = is_from_other_host(symbols);
    if (binary->inode && binary->inode != status.st_ino) {
        if (elsewhere)
            return "that was another machine's file; if they are the same, give --symfs /";
        if (binary->device == status.st_dev)
            return "another file has taken its place";
    }
    if (binary->stamp == STAMP_OF_LOST_FILE)
        return "it was replaced before the recorder could open it";
    if (binary->stamp && !elsewhere && binary->stamp != file_stamp(&status))
        return "it was written later";
    if (!binary->inode && elsewhere)
        warnings_add(&symbols->notes,
                     "the recording is another machine's and lacks build ids, so names "
                     "are right only if the files here are the same");
    const struct tally_origin *origin = symbols->opts.origin;
    if (origin && origin->written_ns && modified_ns(&status) > origin->written_ns)
        return "it was written later";
    return NULL;
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* These set *found to a path of the file that they open. */
static Elf *open_copy(struct tally_symbols *symbols, const struct binary *binary,
                      struct file_path *found)
{
    *found = copy_find(symbols, copy_key_of_file(&binary->build_id, binary->stamp), "");
    return binary->stamp ? elf_open(found->text) : open_with_id(found->text, &binary->build_id);
}

static Elf *open_elsewhere(struct tally_symbols *symbols, const struct binary *binary,
                           struct file_path *found)
{
    const struct tally_build_id *id = &binary->build_id;
    Elf *elf = open_copy(symbols, binary, found);
    if (!elf && processes_may_be_running(symbols))
        elf =
            open_with_id((*found = path_of("/proc/%d/root%s", binary->pid, binary->path)).text, id);
    if (!elf)
        elf = open_with_id((*found = perf_copy_path(symbols, id, "elf")).text, id);
    int fd = elf ? -1 : debuginfod_fetch(symbols, id, false);
    if (fd >= 0) {
        elf = open_with_id(path_of("/proc/self/fd/%d", fd).text, id);
        *found->text = '\0';
        close(fd);
    }
    return elf;
}

/* A recorder leaves the original alone if it can, so as not to keep its file system busy. */
static Elf *open_held(struct tally_symbols *symbols, const struct binary *binary,
                      struct file_path *found)
{
    Elf *elf = open_copy(symbols, binary, found);
    return elf ? elf : elf_open(path_of("/proc/self/fd/%d", binary->held->fds[HELD_FILE]).text);
}

static Elf *open_recorded_file(struct tally_symbols *symbols, struct binary *binary,
                               const char *path, struct file_path *found)
{
    Elf *elf = binary->held ? open_held(symbols, binary, found) : NULL;
    /* The copy comes first for a file without a build id, or one that has since been stripped. */
    if (!elf &&
        (binary->stamp || size_of(copy_path(symbols, binary->build_id, "").text) > size_of(path)))
        elf = open_copy(symbols, binary, found);
    if (elf)
        return elf;
    errno = 0;
    *found = path_of("%s", path);
    elf = elf_open(path);
    if (!elf)
        symbols_note_shortage(symbols, path);
    const char *change = elf ? sign_of_change(symbols, binary, path, elf) : NULL;
    if (elf && !change)
        return elf;
    elf_end(elf);
    elf = open_elsewhere(symbols, binary, found);
    if (change && !elf)
        warnings_add(&symbols->notes,
                     "%s has changed since the recording (%s); its addresses get no names", path,
                     change);
    binary->missing = !elf && !change && binary->has_code;
    return elf;
}

bool kernel_is_running(const struct tally_symbols *symbols, const struct tally_build_id *id)
{
    const struct tally_origin *origin = symbols->opts.origin;
    struct tally_build_id running = kernel_notes_build_id("/sys/kernel/notes");
    struct utsname here;
    if (symbols->opts.root)
        return false;
    if (id->size && running.size)
        return same_build_id(id, &running);
    return !origin || (origin->kernel_release && origin->architecture && uname(&here) == 0 &&
                       strcmp(origin->kernel_release, here.release) == 0 &&
                       strcmp(origin->architecture, here.machine) == 0);
}

/* The kernel gives every process the same vDSO, so ours will do if the kernel is the same. */
static Elf *open_vdso(struct tally_symbols *symbols, const struct tally_build_id *wanted)
{
    const ElfW(Ehdr) *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
    Elf *elf = open_with_id(perf_copy_path(symbols, wanted, "vdso").text, wanted);
    if (elf || !ours || symbols->opts.root)
        return elf;
    size_t size = ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize;
    char *copy = arena_alloc(&symbols->arena, 1, size);
    elf_version(EV_CURRENT);
    elf = copy ? elf_memory(memcpy(copy, ours, size), size) : NULL;
    struct tally_build_id id = elf_build_id(elf);
    if (wanted->size ? same_build_id(&id, wanted) : kernel_is_running(symbols, wanted))
        return elf;
    elf_end(elf);
    return NULL;
}

static int find_debug_file(void *symbols, const struct tally_build_id *id)
{
    struct stat status;
    int fd = open_regular(copy_find(symbols, *id, ".debug").text, &status);
    if (fd < 0)
        fd = open_regular(perf_copy_path(symbols, id, "debug").text, &status);
    return fd < 0 ? debuginfod_fetch(symbols, id, true) : fd;
}

void binary_locate(struct tally_symbols *symbols, struct binary *binary)
{
    struct image_places places = { symbols_below_root(symbols, binary->path), NULL,
                                   &symbols->debug_path, find_debug_file, symbols };
    struct file_path found = { "" };
    Elf *elf = binary->kind == BINARY_VDSO
                   ? open_vdso(symbols, &binary->build_id)
                   : open_recorded_file(symbols, binary, places.path, &found);
    if (!elf)
        return;
    if (*found.text && size_of(path_of("%s.dwp", found.text).text))
        places.package = symbols_text(symbols, found.text);
    errno = 0;
    binary->image = image_open(elf, places);
    binary->missing = !binary->image && binary->has_code;
    symbols->arena.exhausted |= !binary->image && errno == ENOMEM;
    struct stat status;
    if (binary->image && stat(found.text, &status) == 0)
        binary->image->built_ns = modified_ns(&status);
}
