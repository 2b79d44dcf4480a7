#include "symbol/keeper.h"

#include "base/cache_folder.h"
#include "base/modified.h"
#include "base/text.h"
#include "symbol/binary.h"
#include "symbol/copier.h"
#include "symbol/image.h"
#include "symbol/map_watch.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a look into a file showed. */
struct known_file {
    struct tally_build_id id;
    uint64_t stamp; /* for its mappings */
    bool is_elf;
};

struct keeper {
    struct tally_symbols *symbols;
    struct copier copier;
    struct map_watch watch;
    struct map identities; /* by stamp */
    struct map old_files; /* those of the mappings that existed at the start, by device and inode */
    struct map holders;   /* the pids whose files are let go when they exit */
    bool has_stack_copies; /* which may lead into any file */
};

static const char *const suffixes[HELD_PARTS] = { "", ".debug", ".dwp" };

struct keeper *keeper_open(struct tally_symbols *symbols, uint64_t recording_id, bool inner_pids)
{
    struct keeper *keeper = arena_alloc(&symbols->arena, 1, sizeof *keeper);
    char folder[PATH_MAX];
    if (!keeper)
        return NULL;
    if (cache_folder(folder, sizeof folder, COPIES_FOLDER, true))
        symbols->copies = symbols_text(symbols, folder);
    symbols->recording_id = recording_id;
    symbols->is_recording = true;
    keeper->symbols = keeper->copier.symbols = symbols;
    keeper->watch = (struct map_watch){ .copier = &keeper->copier, .inner_pids = inner_pids };
    return keeper;
}

/* Differs between two versions of a file, even if the second has the inode of the first. The top
 * bit tells it from the generation of an inode, whose place it takes in a recording. */
static uint64_t stamp_of(const struct stat *status)
{
    uint64_t stamp = hash_word(hash_word(status->st_dev) ^ status->st_ino);
    stamp = hash_word(stamp ^ (uint64_t)modified_ns(status));
    return hash_word(stamp ^ (uint64_t)status->st_size) | UINT64_C(1) << 63;
}

static const struct known_file *identify(struct keeper *keeper, const char *path, uint64_t stamp)
{
    struct known_file *file = map_get_pointer(&keeper->identities, stamp);
    if (file || access(path, R_OK) < 0 ||
        !(file = arena_alloc(&keeper->symbols->arena, 1, sizeof *file)))
        return file;
    Elf *elf = elf_open(path);
    struct tally_build_id id = elf_build_id(elf);
    *file = (struct known_file){ id, elf && !id.size ? stamp : 0, elf != NULL };
    elf_end(elf);
    map_put_pointer(&keeper->identities, stamp, file);
    return file;
}

/* The ways to a mapped file. The last two also lead to one that was deleted; the third takes
 * privilege. */
static struct file_path way_to(const struct tally_mapping *mapping, int32_t pid, int way)
{
    switch (way) {
    case 0:
        return path_of("%s", mapping->path);
    case 1:
        return path_of("/proc/%d/root%s", pid, mapping->path);
    case 2:
        return path_of("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
                       mapping->start + mapping->size);
    default:
        return way == 3 ? path_of("/proc/%d/exe", pid) : (struct file_path){ "" };
    }
}

/* Completes the mapping from its file, and gives the path of that; or gives NULL. */
static const struct known_file *find_file(struct keeper *keeper, struct tally_mapping *mapping,
                                          int32_t pid, struct file_path *path)
{
    bool has_id = mapping->build_id.size;
    for (int way = 0; *(*path = way_to(mapping, pid, way)).text; way++) {
        struct stat status;
        if (stat(path->text, &status) < 0 || !S_ISREG(status.st_mode) ||
            (!has_id && mapping->inode && status.st_ino != mapping->inode))
            continue;
        const struct known_file *file = identify(keeper, path->text, stamp_of(&status));
        if (!file || (has_id && !same_build_id(&file->id, &mapping->build_id)))
            continue;
        mapping->build_id = file->id;
        mapping->stamp = file->stamp;
        return file;
    }
    return NULL;
}

static int open_with_id(const char *path, const struct tally_build_id *wanted)
{
    Elf *elf = elf_open(path);
    struct tally_build_id id = elf_build_id(elf);
    elf_end(elf);
    return id.size && same_build_id(&id, wanted) ? open_regular(path, &(struct stat){ 0 }) : -1;
}

/* One that a build leaves beside the file, or that is installed in the process's container. */
static int open_debug_file(const struct binary *binary, const char *root)
{
    Elf *elf = elf_open(path_of("/proc/self/fd/%d", binary->held->fds[HELD_FILE]).text);
    const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &(GElf_Word){ 0 }) : NULL;
    const struct tally_build_id *id = &binary->build_id;
    int folder = (int)(strrchr(binary->path, '/') - binary->path), fd = -1;
    static const char *const places[][2] = { { "", "" }, { "", "/.debug" }, { DEBUG_FOLDER, "" } };
    for (size_t i = 0; link && fd < 0 && i < COUNT_OF(places) - !*root; i++)
        fd = open_with_id(
            path_of("%s%s%.*s%s/%s", root, places[i][0], folder, binary->path, places[i][1], link)
                .text,
            id);
    elf_end(elf);
    struct build_id_text hex = build_id_text(id);
    if (fd < 0 && *root && id->size)
        fd = open_with_id(
            path_of("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, hex.text, hex.text + 2)
                .text,
            id);
    return fd;
}

/* Hands the descriptors over to the copier, or just closes them. */
static void release(struct keeper *keeper, struct binary *binary, bool copies)
{
    struct held_file *held = binary->held;
    struct stat here, file;
    bool is_here = stat(binary->path, &here) == 0 && fstat(held->fds[HELD_FILE], &file) == 0 &&
                   stamp_of(&here) == stamp_of(&file);
    for (int part = 0; part < HELD_PARTS; part++) {
        struct copy_job job = { held->fds[part], copy_key_of_file(&binary->build_id, binary->stamp),
                                suffixes[part],
                                .only_source = is_here || part ? NULL : binary->path };
        if (copies)
            copier_add(&keeper->copier, job);
        else if (job.fd >= 0)
            close(job.fd);
        held->fds[part] = -1;
    }
}

static bool is_of_system(const char *path)
{
    return text_starts(path, "/usr/") || text_starts(path, "/lib") || text_starts(path, "/bin/") ||
           text_starts(path, "/sbin/");
}

static void hold(struct keeper *keeper, struct binary *binary, const char *path, int32_t pid,
                 bool is_new)
{
    struct held_file *held = arena_alloc(&keeper->symbols->arena, 1, sizeof *held);
    struct stat status;
    if (!held || (held->fds[HELD_FILE] = open_regular(path, &status)) < 0)
        return;
    binary->held = held;
    held->is_elsewhere = strcmp(path, binary->path) != 0;
    struct file_path root = held->is_elsewhere ? path_of("/proc/%d/root", pid) : path_of("%s", "");
    held->fds[HELD_DEBUG] = open_debug_file(binary, root.text);
    held->fds[HELD_PACKAGE] =
        open_regular(path_of("%s%s.dwp", root.text, binary->path).text, &status);
    if (!keeper->symbols->copies || (is_of_system(binary->path) && !held->is_elsewhere))
        return;
    if (is_new && !is_of_system(binary->path)) {
        release(keeper, binary, true);
        copier_work(&keeper->copier);
    } else {
        map_put(&keeper->holders, (uint32_t)binary->pid, true);
    }
}

/* An open file would keep the process's file systems busy after it has gone. */
static void follow_exit(struct keeper *keeper, int32_t pid)
{
    for (size_t i = 0; i < keeper->symbols->binaries.count; i++) {
        struct binary *binary = keeper->symbols->binaries.items[i];
        if (binary->pid == pid && binary->held &&
            (binary->held->is_elsewhere || !is_of_system(binary->path)))
            release(keeper, binary, true);
    }
}

static void follow_mapping(struct keeper *keeper, struct tally_record *record)
{
    struct tally_mapping *mapping = &record->mapping;
    int32_t pid = map_watch_process(&keeper->watch, record);
    /* Most of those mappings are of a few files, and samples pile up while we look at them. */
    uint64_t inode = hash_word(mapping->device) ^ mapping->inode;
    const struct known_file *file =
        record->time ? NULL : map_get_pointer(&keeper->old_files, inode);
    if (file) {
        mapping->build_id = file->id;
        mapping->stamp = file->stamp;
    }
    if (!mapping_has_file(mapping) ||
        ((file || mapping->build_id.size) &&
         (!mapping->executable || binary_of_mapping(keeper->symbols, mapping)->held)))
        return;
    struct file_path path;
    file = find_file(keeper, mapping, pid, &path);
    if (file && !record->time && mapping->inode)
        map_put_pointer(&keeper->old_files, inode, file);
    if (!file || !mapping->executable)
        return;
    struct binary *binary = binary_of_mapping(keeper->symbols, mapping);
    binary->is_not_elf = !file->is_elf;
    if (binary->kind == BINARY_JITDUMP)
        map_watch_jitdump(&keeper->watch, mapping->pid, path.text);
    else if (file->is_elf && binary->kind == BINARY_FILE && !binary->held)
        hold(keeper, binary, path.text, pid, record->time != 0);
}

/* A binary that has a site is needed, and one site is enough. */
static void note_address(struct tally_symbols *symbols, const struct space *space, uint64_t address)
{
    const struct mapped_range *range = space ? space_floor(space, address) : NULL;
    if (range && (range->binary->kind != BINARY_FILE || !range->binary->sites.count))
        symbols_site(symbols, space, address);
}

static void follow_sample(struct keeper *keeper, const struct tally_sample *sample)
{
    struct tally_symbols *symbols = keeper->symbols;
    const struct sampled_thread *thread = symbols_thread(symbols, sample);
    if (sample->ring == TALLY_RING_USER && !(sample->flags & TALLY_SAMPLE_GUEST))
        note_address(symbols, thread->process->space, sample->address);
    else
        symbols_sample_site(symbols, thread, sample);
    for (size_t i = sample->kernel_depth; i < sample->depth; i++)
        symbols_site(symbols, thread->process->space, sample->call_chain[i] - 1);
    for (size_t i = 0; i < sample->branch_count; i++)
        symbols_site(symbols, thread->process->space, sample->branches[i].from);
    keeper->has_stack_copies |= sample->user.stack != NULL;
}

void keeper_follow(struct keeper *keeper, struct tally_record *record)
{
    if (record->kind == TALLY_RECORD_SAMPLE) {
        follow_sample(keeper, &record->sample);
        return;
    }
    if (record->kind == TALLY_RECORD_MAPPING)
        follow_mapping(keeper, record);
    else
        map_watch_process(&keeper->watch, record);
    if (record->kind == TALLY_RECORD_EXIT && map_get(&keeper->holders, (uint32_t)record->task.tid))
        follow_exit(keeper, record->task.tid);
    tally_symbols_follow(keeper->symbols, record, NULL);
}

bool keeper_work(struct keeper *keeper)
{
    map_watch_poll(&keeper->watch);
    return copier_work(&keeper->copier);
}

/* Reading the kernel's symbols takes a tenth of a second, once for each kernel. */
static void keep_kernel(struct keeper *keeper)
{
    const struct binary *kernel = keeper->symbols->kernel.binary;
    if (kernel && kernel->sites.count && kernel->build_id.size)
        copier_add(&keeper->copier,
                   (struct copy_job){ open("/proc/kallsyms", O_RDONLY | O_CLOEXEC),
                                      kernel->build_id, ".kallsyms", .may_grow = true });
}

void keeper_finish(struct keeper *keeper)
{
    const struct tally_symbols *symbols = keeper->symbols;
    map_watch_end(&keeper->watch, true);
    /* If not all fit, those come first that a report finds nowhere else. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < symbols->binaries.count; i++) {
            struct binary *binary = symbols->binaries.items[i];
            if (binary->held && binary->held->is_elsewhere == !pass)
                release(keeper, binary, binary->sites.count || (!pass && keeper->has_stack_copies));
        }
    }
    keep_kernel(keeper);
    while (copier_work(&keeper->copier))
        continue;
}

void keeper_close(struct keeper *keeper)
{
    if (!keeper)
        return;
    map_watch_end(&keeper->watch, false);
    for (size_t i = 0; i < keeper->symbols->binaries.count; i++)
        if (keeper->symbols->binaries.items[i]->held)
            release(keeper, keeper->symbols->binaries.items[i], false);
    copier_close(&keeper->copier);
    map_free(&keeper->identities);
    map_free(&keeper->holders);
    map_free(&keeper->old_files);
}
