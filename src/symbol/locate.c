/* Finds the file that was recorded, and refuses any other file of the same name. */
#include "base/modified.h"
#include "sample/kernel_notes.h"
#include "symbol/binary.h"
#include "symbol/image.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>

/* Older recordings pad a short id with zeros, as this struct does. */
static bool same_id(const struct tally_build_id *a, const struct tally_build_id *b)
{
    size_t size = a->size > b->size ? a->size : b->size;
    return memcmp(a->bytes, b->bytes, size) == 0;
}

const char *perf_copy_path(struct tally_symbols *symbols, const struct tally_build_id *id,
                           const char *name)
{
    const char *home = getenv("HOME");
    if (!id->size || !home || symbols->opts.root)
        return NULL;
    struct build_id_text hex = build_id_text(id);
    return arena_printf(&symbols->arena, "%s/.debug/.build-id/%.2s/%s/%s", home, hex.text,
                        hex.text + 2, name);
}

static Elf *open_perf_copy(struct tally_symbols *symbols, const struct tally_build_id *wanted,
                           const char *name)
{
    const char *path = perf_copy_path(symbols, wanted, name);
    Elf *elf = path ? elf_open(path) : NULL;
    struct tally_build_id id = elf_build_id(elf);
    if (same_id(&id, wanted))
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

/* What shows that the file at the path is not the one that was recorded, or NULL. */
static const char *sign_of_change(struct tally_symbols *symbols, const struct binary *binary,
                                  const char *path, Elf *elf)
{
    if (binary->build_id.size) {
        struct tally_build_id id = elf_build_id(elf);
        return same_id(&id, &binary->build_id) ? NULL : "its build id differs";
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
    if (!binary->inode && elsewhere)
        warnings_add(&symbols->notes,
                     "the recording is another machine's and lacks build ids, so names "
                     "are right only if the files here are the same");
    const struct tally_origin *origin = symbols->opts.origin;
    if (origin && origin->written_ns && modified_ns(&status) > origin->written_ns)
        return "it was written later";
    return NULL;
}

static Elf *open_recorded_file(struct tally_symbols *symbols, struct binary *binary,
                               const char *path)
{
    errno = 0;
    Elf *elf = elf_open(path);
    if (!elf)
        symbols_note_shortage(symbols, path);
    const char *change = elf ? sign_of_change(symbols, binary, path, elf) : NULL;
    if (elf && !change)
        return elf;
    elf_end(elf);
    elf = open_perf_copy(symbols, &binary->build_id, "elf");
    if (change)
        warnings_add(&symbols->notes, "%s has changed since the recording (%s); %s", path, change,
                     elf ? "names come from the copy that perf kept"
                         : "its addresses get no names");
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
        return same_id(id, &running);
    return !origin || (origin->kernel_release && origin->architecture && uname(&here) == 0 &&
                       strcmp(origin->kernel_release, here.release) == 0 &&
                       strcmp(origin->architecture, here.machine) == 0);
}

/* The kernel gives every process the same vDSO, so ours will do if the kernel is the same. */
static Elf *open_vdso(struct tally_symbols *symbols, const struct tally_build_id *wanted)
{
    const ElfW(Ehdr) *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
    Elf *elf = open_perf_copy(symbols, wanted, "vdso");
    if (elf || !ours || symbols->opts.root)
        return elf;
    size_t size = ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize;
    char *copy = arena_alloc(&symbols->arena, 1, size);
    elf_version(EV_CURRENT);
    elf = copy ? elf_memory(memcpy(copy, ours, size), size) : NULL;
    struct tally_build_id id = elf_build_id(elf);
    if (wanted->size ? same_id(&id, wanted) : kernel_is_running(symbols, wanted))
        return elf;
    elf_end(elf);
    return NULL;
}

void binary_locate(struct tally_symbols *symbols, struct binary *binary)
{
    const char *path = symbols_below_root(symbols, binary->path);
    Elf *elf = binary->kind == BINARY_VDSO ? open_vdso(symbols, &binary->build_id)
                                           : open_recorded_file(symbols, binary, path);
    if (!elf)
        return;
    struct tally_build_id id = elf_build_id(elf);
    errno = 0;
    binary->image =
        image_open(elf, path, perf_copy_path(symbols, &id, "debug"), &symbols->debug_path);
    binary->missing = !binary->image && binary->has_code;
    symbols->arena.exhausted |= !binary->image && errno == ENOMEM;
}
