#include "symbol/keeper.h"

#include "base/cache_folder.h"
#include "base/clock.h"
#include "base/file_status.h"
#include "base/text.h"
#include "symbol/binary.h"
#include "symbol/copier.h"
#include "symbol/image.h"
#include "symbol/map_watch.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A larger file is copied only if it has samples. Most of a large program's libraries get none,
     * and would push the copies of other recordings out of the cache. */
    SMALL_FILE_SIZE = 16 << 20
};

/* What a look into a file showed. */
struct known_file {
    struct tally_build_id id;
    uint64_t stamp;
    off_t size;
    int64_t modified_ns;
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
    struct tally_error bad_limit;
    if (cache_check_limit(&bad_limit) < 0)
        warnings_add(&symbols->notes, "%s; the usual limit holds", bad_limit.message);
    symbols->recording_id = recording_id;
    symbols->is_recording = true;
    keeper->symbols = keeper->copier.symbols = symbols;
    keeper->watch = (struct map_watch){ .copier = &keeper->copier, .inner_pids = inner_pids };
    return keeper;
}

static const struct known_file *identify(struct keeper *keeper, const char *path,
                                         const struct stat *status)
{
    uint64_t stamp = file_stamp(status);
    struct known_file *file = map_get_pointer(&keeper->identities, stamp);
    if (file || access(path, R_OK) < 0 ||
        !(file = arena_alloc(&keeper->symbols->arena, 1, sizeof *file)))
        return file;
    Elf *elf = elf_open(path);
    struct tally_build_id id = elf_build_id(elf);
    *file = (struct known_file){ id, stamp, status->st_size, modified_ns(status), elf != NULL };
    elf_end(elf);
    map_put_pointer(&keeper->identities, stamp, file);
    return file;
}

static void complete_mapping(struct tally_mapping *mapping, const struct known_file *file)
{
    mapping->build_id = file->id;
    mapping->stamp = file->is_elf && !file->id.size ? file->stamp : 0;
}

/* Whether it changed between a record's time and now. A change that seems yet to come is by a file
 * server's clock. */
static bool changed_since(const struct stat *status, uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age = (int64_t)(now.tv_sec - status->st_ctim.tv_sec) * 1000000000 + now.tv_nsec -
                  status->st_ctim.tv_nsec;
    return time && age >= 0 && age < (int64_t)(clock_now_ns() - time);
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

/* Completes the mapping from its file, and gives the path of that. Or gives NULL, and sees to it
 * that no report takes a later file for this one. */
static const struct known_file *find_file(struct keeper *keeper, struct tally_record *record,
                                          int32_t pid, struct file_path *path)
{
    struct tally_mapping *mapping = &record->mapping;
    bool has_id = mapping->build_id.size;
    bool is_lost = !has_id && access(mapping->path, F_OK) < 0 && errno == ENOENT;
    for (int way = 0; *(*path = way_to(mapping, pid, way)).text; way++) {
        struct stat status;
        if (stat(path->text, &status) < 0 || !S_ISREG(status.st_mode) ||
            (!has_id && mapping->inode && status.st_ino != mapping->inode))
            continue;
        const struct known_file *file = identify(keeper, path->text, &status);
        if (!file || (has_id && !same_build_id(&file->id, &mapping->build_id)))
            continue;
        /* Only while a process maps an inode is it surely the same program's. */
        bool has_changed = !has_id && way < 2 && changed_since(&status, record->time);
        is_lost |= has_changed;
        if (has_changed && file->is_elf)
            continue;
        complete_mapping(mapping, file);
        /* A file of generated code, or a program that is half overwritten. */
        if (has_changed)
            mapping->stamp = STAMP_OF_LOST_FILE;
        return file;
    }
    if (is_lost && !text_starts(mapping->path, "/memfd:"))
        mapping->stamp = STAMP_OF_LOST_FILE;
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

static bool is_at_its_path(const struct binary *binary)
{
    struct stat here, file;
    return stat(binary->path, &here) == 0 && fstat(binary->held->fds[HELD_FILE], &file) == 0 &&
           file_stamp(&here) == file_stamp(&file);
}

/* Hands the descriptors over to the copier, or just closes them. */
static void release(struct keeper *keeper, struct binary *binary, bool copies)
{
    struct held_file *held = binary->held;
    bool is_here = is_at_its_path(binary);
    held->awaits_sample = false;
    for (int part = 0; part < HELD_PARTS; part++) {
        struct copy_job job = { held->fds[part], copy_key_of_file(&binary->build_id, binary->stamp),
                                suffixes[part],
                                .only_source = is_here || part ? NULL : binary->path,
                                .status = held->statuses[part] };
        if (copies)
            copier_add(&keeper->copier, job);
        else if (job.fd >= 0)
            close(job.fd);
        held->fds[part] = -1;
    }
}

static bool is_of_system(const char *path)
{
    return text_starts(path, "/usr/") || text_starts(path, "/lib/") ||
           text_starts(path, "/lib64/") || text_starts(path, "/bin/") ||
           text_starts(path, "/sbin/");
}

/* Opens the file, if it is still the one that was identified, and those that belong to it. */
static struct held_file *hold(struct keeper *keeper, struct binary *binary,
                              const struct known_file *file, const char *path, int32_t pid)
{
    struct held_file *held = arena_alloc(&keeper->symbols->arena, 1, sizeof *held);
    if (!held || (held->fds[HELD_FILE] = open_regular(path, held->statuses)) < 0)
        return NULL;
    if (held->statuses->st_size != file->size || modified_ns(held->statuses) != file->modified_ns) {
        close(held->fds[HELD_FILE]);
        return NULL;
    }
    binary->held = held;
    held->is_elsewhere = strcmp(path, binary->path) != 0;
    struct file_path root = held->is_elsewhere ? path_of("/proc/%d/root", pid) : path_of("%s", "");
    held->fds[HELD_DEBUG] = open_debug_file(binary, root.text);
    if (held->fds[HELD_DEBUG] >= 0)
        fstat(held->fds[HELD_DEBUG], &held->statuses[HELD_DEBUG]);
    held->fds[HELD_PACKAGE] = open_regular(path_of("%s%s.dwp", root.text, binary->path).text,
                                           &held->statuses[HELD_PACKAGE]);
    return held;
}

/* Decides when a file that has just been opened is copied. */
static void schedule_copy(struct keeper *keeper, struct binary *binary,
                          const struct tally_record *record)
{
    struct held_file *held = binary->held;
    bool is_system = is_of_system(binary->path);
    if (!keeper->symbols->copies || (is_system && !held->is_elsewhere))
        return;
    off_t size = 0;
    for (int part = 0; part < HELD_PARTS; part++)
        size += held->fds[part] < 0 ? 0 : held->statuses[part].st_size;
    held->awaits_sample = record->time && !is_system;
    if (held->awaits_sample && size <= SMALL_FILE_SIZE) {
        release(keeper, binary, true);
        copier_work(&keeper->copier);
    } else {
        held->pid = record->mapping.pid;
        map_put(&keeper->holders, (uint32_t)held->pid, true);
    }
}

/* An open file would keep the process's file systems busy after it has gone. One that has no
 * samples and is still at its path can be opened again. */
static void follow_exit(struct keeper *keeper, int32_t pid)
{
    for (size_t i = 0; i < keeper->symbols->binaries.count; i++) {
        struct binary *binary = keeper->symbols->binaries.items[i];
        if (!binary->held || binary->held->pid != pid)
            continue;
        bool copies = binary->sites.count || !is_at_its_path(binary);
        release(keeper, binary, copies);
        if (!copies)
            binary->held = NULL;
    }
}

/* For a file that got its samples after the process that mapped it had exited. */
static void hold_again(struct keeper *keeper, struct binary *binary)
{
    struct stat status;
    if (stat(binary->path, &status) < 0)
        return;
    const struct known_file *file = map_get_pointer(&keeper->identities, file_stamp(&status));
    if (file && file->is_elf &&
        (file->id.size ? same_build_id(&file->id, &binary->build_id)
                       : file->stamp == binary->stamp))
        hold(keeper, binary, file, binary->path, 0);
}

static void follow_mapping(struct keeper *keeper, struct tally_record *record)
{
    struct tally_mapping *mapping = &record->mapping;
    int32_t pid = map_watch_process(&keeper->watch, record);
    /* Most of those mappings are of a few files, and samples pile up while we look at them. */
    uint64_t inode = hash_word(mapping->device) ^ mapping->inode;
    const struct known_file *file =
        record->time ? NULL : map_get_pointer(&keeper->old_files, inode);
    if (file)
        complete_mapping(mapping, file);
    if (!mapping_has_file(mapping) ||
        ((file || mapping->build_id.size) &&
         (!mapping->executable || binary_of_mapping(keeper->symbols, mapping)->held)))
        return;
    struct file_path path;
    file = find_file(keeper, record, pid, &path);
    if (file && !record->time && mapping->inode)
        map_put_pointer(&keeper->old_files, inode, file);
    if (!file || !mapping->executable)
        return;
    struct binary *binary = binary_of_mapping(keeper->symbols, mapping);
    binary->is_not_elf = !file->is_elf;
    if (binary->kind == BINARY_JITDUMP)
        map_watch_jitdump(&keeper->watch, mapping->pid, path.text);
    else if (file->is_elf && binary->kind == BINARY_FILE && !binary->held &&
             hold(keeper, binary, file, path.text, pid))
        schedule_copy(keeper, binary, record);
}

/* A binary that has a site is needed, and one site is enough. */
static void note_address(struct keeper *keeper, const struct space *space, uint64_t address)
{
    const struct mapped_range *range = space ? space_floor(space, address) : NULL;
    if (!range)
        return;
    struct binary *binary = range->binary;
    if (binary->kind != BINARY_FILE || !binary->sites.count)
        symbols_site(keeper->symbols, space, address);
    if (binary->held && binary->held->awaits_sample)
        release(keeper, binary, true);
}

static void follow_sample(struct keeper *keeper, const struct tally_sample *sample)
{
    struct tally_symbols *symbols = keeper->symbols;
    const struct sampled_thread *thread = symbols_thread(symbols, sample);
    if (sample->ring == TALLY_RING_USER && !(sample->flags & TALLY_SAMPLE_GUEST))
        note_address(keeper, thread->process->space, sample->address);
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
            if (!binary->held && binary->kind == BINARY_FILE && binary->sites.count)
                hold_again(keeper, binary);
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
