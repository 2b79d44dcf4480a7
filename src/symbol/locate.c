/* Finds the file that was recorded, and its debug file, and tells them from look-alikes. */
#include "base/modified.h"
#include "sample/kernel_notes.h"
#include "symbol/binary.h"
#include "symbol/image.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <zlib.h>

/* Older recordings pad a short id with zeros, as this struct does. */
static bool same_id(const struct tally_build_id *a, const struct tally_build_id *b)
{
    size_t size = a->size > b->size ? a->size : b->size;
    return memcmp(a->bytes, b->bytes, size) == 0;
}

static bool build_id_path(const char *root, const char *folder, const struct tally_build_id *id,
                          const char *ending, char *path, size_t size)
{
    char hex[2 * TALLY_BUILD_ID_MOST + 1] = "";
    for (size_t i = 0; i < id->size; i++)
        snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
    return id->size && root &&
           (size_t)snprintf(path, size, "%s%s/.build-id/%.2s/%s%s", root, folder, hex, hex + 2,
                            ending) < size;
}

bool cached_path(const struct tally_build_id *id, const char *name, char *path, size_t size)
{
    char ending[16];
    snprintf(ending, sizeof ending, "/%s", name);
    return build_id_path(getenv("HOME"), "/.debug", id, ending, path, size);
}

static const char *root_of(const struct tally_symbols *symbols)
{
    return symbols->opts.root ? symbols->opts.root : "";
}

static Elf *open_if_same(const char *path, const struct tally_build_id *wanted)
{
    Elf *elf = elf_open(path);
    if (!elf)
        return NULL;
    struct tally_build_id id = elf_build_id(elf);
    if (same_id(&id, wanted))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *open_cached(const struct tally_symbols *symbols, const struct tally_build_id *id,
                        const char *name)
{
    char path[PATH_MAX];
    if (symbols->opts.root || !cached_path(id, name, path, sizeof path))
        return NULL;
    return open_if_same(path, id);
}

static Elf *debug_file_by_id(const struct tally_symbols *symbols, const struct tally_build_id *id)
{
    char path[PATH_MAX];
    Elf *debug = NULL;
    if (build_id_path(symbols->opts.debug_folder, "", id, ".debug", path, sizeof path))
        debug = open_if_same(path, id);
    if (!debug &&
        build_id_path(root_of(symbols), "/usr/lib/debug", id, ".debug", path, sizeof path))
        debug = open_if_same(path, id);
    return debug ? debug : open_cached(symbols, id, "debug");
}

static bool has_checksum(Elf *elf, GElf_Word checksum)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const unsigned char *)bytes, size) == checksum;
}

static Elf *debug_file_by_link(const struct tally_symbols *symbols, const char *binary_path,
                               Elf *elf, const struct tally_build_id *id)
{
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    const char *slash = strrchr(binary_path, '/');
    if (!name || !slash)
        return NULL;
    int length = (int)(slash - binary_path);
    const char *root = root_of(symbols);
    const struct {
        const char *root, *before;
        int length;
        const char *after;
    } places[] = {
        { symbols->opts.debug_folder, "", 0, "" },
        { root, "", length, "" },
        { root, "", length, "/.debug" },
        { root, "/usr/lib/debug", length, "" },
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!places[i].root)
            continue;
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%.*s%s/%s", places[i].root, places[i].before,
                 places[i].length, binary_path, places[i].after, name);
        Elf *debug = open_if_same(path, id);
        if (debug && (id->size || has_checksum(debug, checksum)))
            return debug;
        elf_end(debug);
    }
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
        symbols_note(symbols, "the recording is another machine's and lacks build ids, so names "
                              "are right only if the files here are the same");
    const struct tally_origin *origin = symbols->opts.origin;
    if (origin && origin->written_ns && modified_ns(&status) > origin->written_ns)
        return "it was written later";
    return NULL;
}

static Elf *open_recorded_file(struct tally_symbols *symbols, struct binary *binary)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", root_of(symbols), binary->path);
    errno = 0;
    Elf *elf = elf_open(path);
    if (!elf)
        symbols_note_shortage(symbols, path);
    const char *change = elf ? sign_of_change(symbols, binary, path, elf) : NULL;
    if (elf && !change)
        return elf;
    elf_end(elf);
    elf = open_cached(symbols, &binary->build_id, "elf");
    if (change)
        symbols_note(symbols, "%s has changed since the recording (%s); %s", path, change,
                     elf ? "names come from the copy that perf kept"
                         : "its addresses get no names");
    binary->missing = !elf && !change;
    return elf;
}

bool kernel_is_running(const struct tally_symbols *symbols, const struct tally_build_id *id)
{
    const struct tally_origin *origin = symbols->opts.origin;
    struct tally_build_id running =
        kernel_notes_build_id(open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC));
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
static void open_vdso(struct tally_symbols *symbols, const struct binary *binary,
                      struct image *image)
{
    const ElfW(Ehdr) *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
    image->elf = open_cached(symbols, &binary->build_id, "vdso");
    if (image->elf || !ours || symbols->opts.root)
        return;
    size_t size = ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize;
    image->memory = malloc(size);
    if (!image->memory) {
        symbols->arena.exhausted = true;
        return;
    }
    Elf *elf = elf_memory(memcpy(image->memory, ours, size), size);
    struct tally_build_id id = elf_build_id(elf);
    if (binary->build_id.size ? same_id(&id, &binary->build_id)
                              : kernel_is_running(symbols, &binary->build_id))
        image->elf = elf;
    else
        elf_end(elf);
}

void binary_locate(struct tally_symbols *symbols, struct binary *binary)
{
    struct image *image = calloc(1, sizeof *image);
    if (!image) {
        symbols->arena.exhausted = true;
        return;
    }
    elf_version(EV_CURRENT);
    if (binary->kind == BINARY_VDSO)
        open_vdso(symbols, binary, image);
    else
        image->elf = open_recorded_file(symbols, binary);
    if (!image->elf) {
        image_close(image);
        return;
    }
    binary->image = image;
    if (elf_section(image->elf, ".debug_info"))
        return;
    struct tally_build_id id = elf_build_id(image->elf);
    image->debug = debug_file_by_id(symbols, &id);
    if (!image->debug)
        image->debug = debug_file_by_link(symbols, binary->path, image->elf, &id);
}
