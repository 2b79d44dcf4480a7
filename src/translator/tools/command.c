/*
 * The shared memory is a sparse memfd, of which each process maps only what it uses. No process but
 * the reader keeps a descriptor: it is opened again for an exec, and more of it is mapped by
 * mremap.
 */
#include "translator/tools/command.h"

#include "translator/core/arch.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    WINDOW_SIZE = SLOTS_IN_WINDOW * COUNTER_BYTES,
    SLOTS_IN_SEGMENT = 4096, /* a segment can only be attached whole */
};

static size_t ring_offset(const struct soft_command *command)
{
    return page_up(sizeof *command->shared) +
           page_up(command->per_thread ? SOFT_MOST_ROWS * sizeof *command->rows : 0);
}

static size_t counters_offset(const struct soft_command *command)
{
    return ring_offset(command) + page_up(command->config.sampled ? sizeof *command->ring : 0);
}

static size_t memory_size(const struct soft_command *command)
{
    return counters_offset(command) + (size_t)command->most_slots * COUNTER_BYTES;
}

static long attach_segment(const struct soft_command *command, size_t kept)
{
    struct shmid_ds segment = { 0 };
    if (SYS(SYS_shmctl, command->segment, IPC_STAT, &segment) < 0 ||
        segment.shm_segsz != memory_size(command))
        return -ENOENT;
    long address = SYS(SYS_shmat, command->segment, 0, 0);
    if (!sys_failed(address))
        SYS(SYS_munmap, (uint64_t)address + kept, memory_size(command) - kept);
    return address;
}

bool command_attach(struct soft_command *command, long fd)
{
    size_t size = counters_offset(command) + PAGE;
    long address = command->segment >= 0
                       ? attach_segment(command, size)
                       : SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (sys_failed(address))
        return false;
    uint8_t *start = (uint8_t *)address;
    if (command->nonce && ((struct command_shared *)start)->nonce != command->nonce) {
        SYS(SYS_munmap, start, size);
        return false;
    }
    SYS(SYS_madvise, start, size, MADV_DONTDUMP);
    command->shared = (struct command_shared *)start;
    if (command->per_thread)
        command->rows = (struct command_row *)(start + page_up(sizeof *command->shared));
    if (command->config.sampled)
        command->ring = (struct soft_ring *)(start + ring_offset(command));
    command->mapped_size = size;
    command->anchors[0] = start + counters_offset(command);
    command->anchor_count = 1;
    return true;
}

/* An old size of 0 maps the same shared pages, and those behind them, a second time. */
static uint8_t *map_again(uint8_t *anchor, size_t size)
{
    long address = SYS(SYS_mremap, anchor, 0, size, MREMAP_MAYMOVE);
    return sys_failed(address) ? NULL : (uint8_t *)address;
}

uint8_t *command_map_window(struct soft_command *command, uint32_t number, size_t size)
{
    while (command->anchor_count <= number) {
        uint8_t *before =
            map_again(command->anchors[command->anchor_count - 1], WINDOW_SIZE + PAGE);
        if (!before)
            return NULL;
        SYS(SYS_munmap, before, WINDOW_SIZE);
        command->anchors[command->anchor_count++] = before + WINDOW_SIZE;
    }
    return map_again(command->anchors[number], size);
}

static const char *path_of(const struct soft_command *command, enum command_file file)
{
    return file == FILE_TRANSLATOR ? command->translator_path
           : file == FILE_DECODER  ? arch_decoder_path
                                   : command->memory_path;
}

bool command_file_matches(const struct soft_command *command, enum command_file file,
                          const struct stat *status)
{
    return status->st_dev == command->files[file].device &&
           status->st_ino == command->files[file].inode;
}

bool command_descriptor_matches(const struct soft_command *command, enum command_file file, long fd)
{
    struct stat status = { 0 };
    return SYS(SYS_fstat, fd, &status) == 0 && command_file_matches(command, file, &status);
}

long command_open_file(const struct soft_command *command, enum command_file file)
{
    /* The reader may have ended, and its name come to mean a file that must not be opened. */
    struct stat status = { 0 };
    if (file == FILE_MEMORY && (SYS(SYS_newfstatat, AT_FDCWD, command->memory_path, &status) < 0 ||
                                !command_file_matches(command, file, &status)))
        return -ENOENT;
    long fd = SYS(SYS_openat, AT_FDCWD, path_of(command, file),
                  (file == FILE_MEMORY ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (fd < 0 || command_descriptor_matches(command, file, fd))
        return fd;
    SYS(SYS_close, fd);
    return -ENOENT;
}

static long create_file(struct soft_command *command)
{
    long created = SYS(SYS_memfd_create, "tally-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (created < 0)
        return created;
    long fd = command->reader_fd = SYS(SYS_fcntl, created, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    SYS(SYS_close, created);
    if (fd < 0)
        return fd;
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    command->files[FILE_MEMORY] = (struct file_identity){ status.st_dev, status.st_ino };
    long result = SYS(SYS_ftruncate, fd, memory_size(command));
    SYS(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);

    /* /proc may number processes differently from getpid. */
    char *end = text_put(command->memory_path, 8, "/proc/");
    long length = SYS(SYS_readlinkat, AT_FDCWD, "/proc/self", end, 12);
    text_put_number(text_put(end + (length < 0 ? 0 : length), 8, "/fd/"), (uint64_t)fd);
    return result < 0 ? result : command_attach(command, fd) ? 0 : -ENOMEM;
}

static long create_segment(struct soft_command *command)
{
    command->most_slots = SLOTS_IN_SEGMENT;
    long id = SYS(SYS_shmget, IPC_PRIVATE, memory_size(command), IPC_CREAT | SHM_NORESERVE | 0600);
    if (id < 0)
        return id;
    command->segment = (int)id;
    bool is_attached = command_attach(command, -1);
    /* Linux keeps it, and lets it be attached, until its last user has gone. */
    SYS(SYS_shmctl, id, IPC_RMID, 0);
    return is_attached ? 0 : -ENOMEM;
}

static struct soft_command *create(const struct soft_config *config,
                                   const struct soft_sampling *sampling,
                                   const char *translator_path, const char *saved_code_folder,
                                   bool per_thread, bool in_segment, int *error)
{
    struct soft_command *command = sys_reserve(sizeof *command, PROT_READ | PROT_WRITE);
    *error = ENOMEM;
    if (!command)
        return NULL;
    command->per_thread = per_thread;
    command->had_filter = SYS(SYS_prctl, PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
    command->most_slots = MOST_SLOTS;
    command->segment = -1;
    command->reader_fd = -1;
    memcpy(&command->config, config, sizeof *config);
    command->sampling = *sampling;
    text_put(command->saved_code_folder, sizeof command->saved_code_folder, saved_code_folder);
    text_put(command->translator_path, sizeof command->translator_path, translator_path);
    for (enum command_file file = 0; file < FILE_MEMORY; file++) {
        struct stat status = { 0 };
        SYS(SYS_newfstatat, AT_FDCWD, path_of(command, file), &status);
        command->files[file] = (struct file_identity){ status.st_dev, status.st_ino };
    }

    /* `ulimit -f` holds for a memfd too. */
    long result = in_segment || sys_limit(RLIMIT_FSIZE) < memory_size(command)
                      ? create_segment(command)
                      : create_file(command);
    if (result < 0) {
        *error = (int)-result;
        command_close(command, true);
        return NULL;
    }
    command->shared->nonce = command->nonce = sys_random();
    if (command->ring)
        command->ring->waits = true;
    return command;
}

struct soft_command *command_open(const struct soft_config *config,
                                  const struct soft_sampling *sampling, const char *translator_path,
                                  const char *saved_code_folder, bool per_thread, int *error)
{
    return create(config, sampling, translator_path, saved_code_folder, per_thread, false, error);
}

struct soft_command *command_open_for_sets(const struct soft_config *config,
                                           const char *translator_path)
{
    static const struct soft_sampling no_sampling;
    int error;
    /* A segment needs no descriptor, which the program could see or close. */
    struct soft_command *command =
        create(config, &no_sampling, translator_path, "", false, true, &error);
    if (!command)
        command = create(config, &no_sampling, translator_path, "", false, false, &error);
    if (command) {
        command->is_idle = true;
        command->creator = process.pid;
    }
    return command;
}

void command_close(struct soft_command *command, bool inherited)
{
    if (!inherited && command->ring)
        command->ring->waits = false;
    if (command_descriptor_matches(command, FILE_MEMORY, command->reader_fd))
        SYS(SYS_close, command->reader_fd);
    if (command->window)
        SYS(SYS_munmap, command->window, WINDOW_SIZE);
    for (uint32_t i = 1; i < command->anchor_count; i++)
        SYS(SYS_munmap, command->anchors[i], PAGE);
    if (command->shared)
        SYS(SYS_munmap, command->shared, command->mapped_size);
    SYS(SYS_munmap, command, sizeof *command);
}

void command_fail(struct soft_command *command, enum soft_failure failure)
{
    int none = SOFT_OK;
    atomic_compare_exchange_strong(&command->shared->failure, &none, (int)failure);
}

void command_note_matches(bool function, bool variable)
{
    if (function)
        process.command->shared->found_function = true;
    if (variable)
        process.command->shared->found_variable = true;
}

static uint32_t at_most(uint32_t value, uint32_t limit)
{
    return value < limit ? value : limit;
}

const uint64_t *command_counters(struct soft_command *command, uint32_t slot)
{
    uint32_t number = slot % command->most_slots / SLOTS_IN_WINDOW;
    if (!command->window || command->window_number != number) {
        if (command->window)
            SYS(SYS_munmap, command->window, WINDOW_SIZE);
        command->window = command_map_window(command, number, WINDOW_SIZE);
        command->window_number = number;
    }
    if (command->window)
        return (const uint64_t *)(command->window + (size_t)slot % SLOTS_IN_WINDOW * COUNTER_BYTES);
    command_fail(command, SOFT_NO_MEMORY);
    return NULL;
}

enum soft_failure command_read(struct soft_command *command, struct soft_totals *totals)
{
    const struct command_shared *shared = command->shared;
    *totals = (struct soft_totals){ 0 };
    enum soft_failure pending = SOFT_OK;
    for (uint32_t i = at_most(shared->slots_used, command->most_slots); i--;) {
        const uint64_t *counters = command_counters(command, i);
        if (counters)
            vectors_add_up(&shared->vectors, counters, totals);
        pending = pending ? pending : slot_failure(command_slot(command, i));
    }
    int failure = shared->failure ? shared->failure : (int)pending;
    if (!failure && shared->open_profiles)
        return SOFT_PROFILE_LOST;
    if (!failure && *command->config.filter.code.symbol && !shared->found_function)
        return SOFT_NO_FUNCTION;
    if (!failure && *command->config.filter.data.symbol && !shared->found_variable)
        return SOFT_NO_VARIABLE;
    return (enum soft_failure)at_most((uint32_t)failure, SOFT_FAILURE_COUNT - 1);
}

void command_count_since(const struct soft_command *command, const uint64_t *counters,
                         struct soft_totals *totals)
{
    for (size_t i = 0; i < CLASS_COUNT; i++)
        totals->of[i] = -totals->of[i];
    vectors_add_up(&command->shared->vectors, counters, totals);
}

bool command_thread(struct soft_command *command, size_t index, struct soft_thread_row *row)
{
    if (!command->rows || index >= at_most(command->shared->rows_used, SOFT_MOST_ROWS))
        return false;
    const struct command_row *own = &command->rows[index];
    /* If the row was closed meanwhile, the slot's counters may be the next thread's. */
    for (bool open = true; open;) {
        open = own->open;
        *row = own->shown;
        const uint64_t *counters = open ? command_counters(command, own->slot) : NULL;
        if (counters)
            command_count_since(command, counters, &row->totals);
        open = open && !own->open;
    }
    return true;
}
