#include "region/channel.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "region/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER_PREFIX "tally-regions-" RECORDS_VERSION "-"
/* Three bytes for the flags and the backend, then three strings. Other files are stores. */
#define REQUEST_FILE "request"

enum {
    MOST_ANCESTORS = 64,
    LEAST_FREE_BYTES = 1 << 22
};

static const char *const parents[] = { "/dev/shm", "/tmp" };

/* The name of a process's folder. Ids are reused, so it has the start time too. Returns the
 * process's parent, or -1. */
static pid_t name_folder(struct words *name, pid_t pid)
{
    char text[1024];
    sysfile_text(NULL, text, sizeof text, "/proc/%d/stat", (int)pid);
    *name =
        words_of(FOLDER_PREFIX "%d-%" PRIu64, (int)pid, sysfile_stat_field(text, STAT_START_TIME));
    return *text ? (pid_t)sysfile_stat_field(text, STAT_PARENT) : -1;
}

/* Opens the folder if it is this user's, and nobody else can write in it. */
static int open_folder(const char *path)
{
    struct stat folder;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &folder) == 0 && folder.st_uid == geteuid() &&
                   !(folder.st_mode & (S_IWGRP | S_IWOTH))))
        return fd;
    close(fd);
    return -1;
}

/* Takes the descriptor over. The request goes first, so that no process adds a file meanwhile. */
static void remove_folder(const char *path, int fd)
{
    unlinkat(fd, REQUEST_FILE, 0);
    if (rmdir(path) < 0) {
        DIR *files;
        sysdir_open(NULL, &files, "%s", path);
        for (const char *name; (name = sysdir_next(files));)
            unlinkat(fd, name, 0);
        sysdir_close(files);
        rmdir(path);
    }
    close(fd);
}

/* A stat that was killed has left a folder with a request in it, and no lock on it. */
static void remove_if_abandoned(const char *path)
{
    int fd = open_folder(path);
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 && faccessat(fd, REQUEST_FILE, F_OK, 0) == 0)
        remove_folder(path, fd);
    else if (fd >= 0)
        close(fd);
}

static void remove_abandoned_folders(const char *parent)
{
    DIR *folders;
    sysdir_open(NULL, &folders, "%s", parent);
    for (const char *name; (name = sysdir_next(folders));)
        if (text_starts(name, FOLDER_PREFIX))
            remove_if_abandoned(words_of("%s/%s", parent, name).text);
    sysdir_close(folders);
}

static bool write_request(int folder, const struct channel_request *request)
{
    int fd = openat(folder, REQUEST_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    const struct tally_set_opts *counts = &request->counts;
    int written = dprintf(
        fd, "%c%c%c%s%c%s%c%s%c", (char)request->is_off, (char)request->is_translated,
        (char)counts->backend, counts->events ? counts->events : "", 0,
        counts->metrics ? counts->metrics : "", 0, counts->settings ? counts->settings : "", 0);
    close(fd);
    return written > 0;
}

static void make_folder(struct region_channel *channel, const char *parent, const char *name,
                        const struct channel_request *request)
{
    struct statvfs space;
    remove_abandoned_folders(parent);
    channel->folder = words_of("%s/%s", parent, name);
    if (statvfs(parent, &space) < 0 ||
        (space.f_blocks && space.f_bavail * space.f_frsize < LEAST_FREE_BYTES) ||
        mkdir(channel->folder.text, S_IRWXU) < 0)
        return;
    channel->fd = open_folder(channel->folder.text);
    channel->is_open = channel->fd >= 0;
    if (!channel->is_open)
        rmdir(channel->folder.text);
    else if (flock(channel->fd, LOCK_EX) < 0 || !write_request(channel->fd, request))
        channel_close(channel);
}

void channel_open(struct region_channel *channel, const struct channel_request *request)
{
    struct words name;
    channel->is_open = false;
    bool has_name = name_folder(&name, getpid()) >= 0;
    for (size_t i = 0; has_name && !channel->is_open && i < COUNT_OF(parents); i++)
        make_folder(channel, parents[i], name.text, request);
}

void channel_close(struct region_channel *channel)
{
    if (channel->is_open)
        remove_folder(channel->folder.text, channel->fd);
    channel->is_open = false;
}

static int is_store(const struct dirent *entry)
{
    return entry->d_name[0] >= '0' && entry->d_name[0] <= '9';
}

static void read_process(struct result *process, const char *path)
{
    struct store store;
    struct tally_error why;
    if (store_read(&store, path, &why) < 0 || gather_regions(&store, process, &why) < 0) {
        result_free(process);
        result_warn(process, "one process's regions are lost: %s", why.message);
    }
    store_close(&store);
}

int channel_collect(const struct region_channel *channel, take_process *take, void *context,
                    struct tally_error *why)
{
    const char *folder = channel->folder.text;
    struct dirent **files = NULL;
    int count = channel->is_open ? scandir(folder, &files, is_store, alphasort) : 0;
    struct result process = { 0 };
    int status = 0;
    if (count < 0) {
        result_warn(&process, "any regions are lost: cannot read %s: %s", folder, strerror(errno));
        status = take(context, &process, why);
        result_free(&process);
    }
    for (int i = 0; i < count; free(files[i++])) {
        if (status < 0)
            continue;
        read_process(&process, words_of("%s/%s", folder, files[i]->d_name).text);
        status = process.exhausted ? fail_memory(why) : take(context, &process, why);
        result_free(&process);
    }
    free(files);
    return status;
}

static const char *take_text(struct cursor *cursor)
{
    const char *text = cursor_string(cursor);
    return *text ? text : NULL;
}

static bool read_request(const char *path, struct channel_request *request, struct arena *arena)
{
    int folder = open_folder(path);
    if (folder < 0)
        return false;
    int fd = openat(folder, REQUEST_FILE, O_RDONLY | O_CLOEXEC);
    close(folder);
    if (fd < 0)
        return false;
    struct stat file;
    char *bytes = fstat(fd, &file) == 0 ? arena_alloc(arena, (size_t)file.st_size, 1) : NULL;
    ssize_t size = bytes ? read(fd, bytes, (size_t)file.st_size) : -1;
    close(fd);
    struct cursor cursor = cursor_over(bytes, size > 0 ? (size_t)size : 0, false);
    struct channel_request found = { 0 };
    found.is_off = cursor_u8(&cursor);
    found.is_translated = cursor_u8(&cursor);
    found.counts.backend = cursor_u8(&cursor);
    found.counts.events = take_text(&cursor);
    found.counts.metrics = take_text(&cursor);
    found.counts.settings = take_text(&cursor);
    if (!cursor.overrun)
        *request = found;
    return !cursor.overrun;
}

const char *channel_find(struct channel_request *request, struct arena *arena)
{
    *request = (struct channel_request){ 0 };
    /* A program that has gained privileges takes no request from its caller. */
    pid_t pid = getauxval(AT_SECURE) ? 0 : getppid();
    for (int steps = 0; pid > 0 && steps < MOST_ANCESTORS; steps++) {
        struct words name;
        pid = name_folder(&name, pid);
        /* The time keeps apart the programs that one process runs with exec, and orders all. */
        for (size_t i = 0; i < COUNT_OF(parents); i++)
            if (read_request(words_of("%s/%s", parents[i], name.text).text, request, arena))
                return arena_printf(arena, "%s/%s/%020" PRIu64 "-%010d", parents[i], name.text,
                                    clock_now_ns(), (int)getpid());
    }
    return NULL;
}

bool channel_will_read(const char *file)
{
    remove_if_abandoned(words_of("%.*s", (int)(strrchr(file, '/') - file), file).text);
    return access(file, F_OK) == 0;
}
