/*
 * A directory that fits into one call's buffer, about a thousand names, is sorted. An entry's
 * position, which telldir gives and seekdir takes, is then its index behind a tag.
 */
#include "translator/machine/directories.h"

#include "translator/tools/conditions.h"

#include <dirent.h>
#include <unistd.h>

#define POSITION_TAG UINT64_C(0x7a117a117a000000)

enum {
    MOST_SORTED = 1 << 24,
    SMALLEST_ENTRY = 24,
};

/* Each descriptor's seek to a tagged position, until its next listing. */
static struct seek {
    uint32_t fd;
    uint32_t skipped;
    uint64_t inode; /* since it may be closed unseen */
} seeks[256];

static struct seek *seek_of(uint32_t fd)
{
    return &seeks[fd % COUNT_OF(seeks)];
}

static size_t take_seek(uint32_t fd, uint64_t inode)
{
    struct seek *seek = seek_of(fd);
    size_t skipped = seek->fd == fd && seek->inode == inode ? seek->skipped : 0;
    if (seek->fd == fd)
        seek->skipped = 0;
    return skipped;
}

size_t directory_put_entry(void *to, const char *name, size_t length, bool is_directory)
{
    struct dirent64 *entry = to;
    entry->d_ino = 1;
    entry->d_type = is_directory ? DT_DIR : DT_REG;
    entry->d_reclen = (uint16_t)((offsetof(struct dirent64, d_name) + length + 8) & ~(size_t)7);
    memcpy(entry->d_name, name, length);
    return entry->d_reclen;
}

static void sort_entries(const struct dirent64 **entries, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            const struct dirent64 *entry = entries[i];
            size_t at = i;
            for (; at >= gap && strcmp(entries[at - gap]->d_name, entry->d_name) > 0; at -= gap)
                entries[at] = entries[at - gap];
            entries[at] = entry;
        }
    }
}

/*
 * While tally runs, its result is a draft called NAME.PID.part, perhaps beside an earlier NAME. A
 * program that lists their directory, as Python does that of its script, is shown neither.
 */
static size_t drop_results(const struct dirent64 **entries, size_t count)
{
    char ending[32] = ".";
    size_t ending_length =
        (size_t)(text_put(text_put_number(ending + 1, (uint64_t)conditions_reader()), 8, ".part") -
                 ending);
    const char *draft = NULL;
    size_t stem = 0;
    for (size_t i = 0; !draft && i < count; i++) {
        stem = strlen(entries[i]->d_name) - ending_length;
        if (stem < sizeof entries[i]->d_name && !strcmp(entries[i]->d_name + stem, ending))
            draft = entries[i]->d_name;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!draft || (name != draft && (strlen(name) != stem || memcmp(name, draft, stem) != 0)))
            entries[kept++] = entries[i];
    }
    return kept;
}

/* Returns the size of what is left after `skipped` entries. */
static size_t sort_buffer(uint8_t *buffer, size_t size, size_t skipped)
{
    size_t room = size + size / SMALLEST_ENTRY * sizeof(void *);
    uint8_t *copy = sys_map(room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!copy)
        return size;
    const struct dirent64 **entries = (void *)((uint8_t *)memcpy(copy, buffer, size) + size);
    size_t count = 0;
    for (size_t at = 0; at < size; at += entries[count++]->d_reclen)
        entries[count] = (const void *)(copy + at);
    count = drop_results(entries, count);
    sort_entries(entries, count);
    size_t used = 0;
    for (size_t i = skipped; i < count; i++) {
        struct dirent64 *entry = memcpy(buffer + used, entries[i], entries[i]->d_reclen);
        entry->d_off = (off64_t)(POSITION_TAG + i + 1);
        used += entry->d_reclen;
    }
    SYS(SYS_munmap, copy, room);
    return used;
}

static long call_list(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    uint32_t fd = (uint32_t)call->arguments[0];
    uint8_t *buffer = (uint8_t *)call->arguments[1];
    size_t room = (uint32_t)call->arguments[2];
    struct stat status = { 0 };
    if (SYS(SYS_fstat, fd, &status) == 0 && directory_is_virtual(status.st_mode, status.st_nlink))
        return room < (size_t)status.st_size ? -EINVAL : SYS(SYS_read, fd, buffer, room);
    bool is_at_start = SYS(SYS_lseek, fd, 0, SEEK_CUR) == 0;
    size_t skipped = take_seek(fd, status.st_ino);
    /* Some file systems give less at a time than there is room for. */
    long size = sys_call_for_program(call);
    for (long more; is_at_start && size > 0 && size < MOST_SORTED; size += more) {
        more = SYS(SYS_getdents64, fd, buffer + size, room - (size_t)size);
        if (more <= 0)
            return more < 0 ? size : (long)sort_buffer(buffer, (size_t)size, skipped);
    }
    return size;
}

static long call_seek(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    uint32_t fd = (uint32_t)call->arguments[0];
    long result = SYS(SYS_lseek, fd, 0, SEEK_SET);
    if (result < 0)
        return result;
    struct stat status = { 0 };
    SYS(SYS_fstat, fd, &status);
    *seek_of(fd) =
        (struct seek){ fd, (uint32_t)(call->arguments[1] - POSITION_TAG), status.st_ino };
    return (long)call->arguments[1];
}

syscall_handler *directories_handler(const struct system_call *call)
{
    if (call->number != SYS_lseek)
        return call->number == SYS_getdents64 ? call_list : NULL;
    take_seek((uint32_t)call->arguments[0], 0);
    struct stat status = { 0 };
    return call->arguments[1] - POSITION_TAG < MOST_SORTED &&
                   SYS(SYS_fstat, call->arguments[0], &status) == 0 && S_ISDIR(status.st_mode)
               ? call_seek
               : NULL;
}
