#include "region/channel.h"

#include "base/cursor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* The number changes with the layout of an order. */
#define CHANNEL_NAME "tally-regions-1"

enum {
    CHANNEL_FD = 211, /* above those that shells hand out, below the smallest usual limit */
    LARGEST_ORDER = 1024 * 1024,
    MOST_ANCESTORS = 64
};

int channel_offer(const struct channel_order *order)
{
    int file = memfd_create(CHANNEL_NAME, MFD_CLOEXEC);
    if (file < 0)
        return -1;
    int fd = fcntl(file, F_DUPFD_CLOEXEC, CHANNEL_FD);
    close(file);
    if (fd == CHANNEL_FD &&
        dprintf(fd, "%c%c%c%s%c%s%c%s%c", (char)order->is_off, (char)order->is_translated,
                (char)order->backend, order->events ? order->events : "", 0,
                order->metrics ? order->metrics : "", 0, order->settings ? order->settings : "",
                0) > 0)
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static int open_channel(pid_t pid, int flags)
{
    static const char wanted[] = "/memfd:" CHANNEL_NAME " (deleted)";
    char path[64];
    char target[sizeof wanted];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)pid, CHANNEL_FD);
    if (readlink(path, target, sizeof target) != sizeof wanted - 1 ||
        memcmp(target, wanted, sizeof wanted - 1) != 0)
        return -1;
    return open(path, flags | O_CLOEXEC);
}

static pid_t parent_of(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", (int)pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

static const char *take_text(struct cursor *cursor, struct arena *arena)
{
    const char *text = cursor_string(cursor);
    return *text ? arena_strdup(arena, text) : NULL;
}

static bool read_order(int fd, struct channel_order *order, struct arena *arena)
{
    char *bytes = malloc(LARGEST_ORDER);
    ssize_t size = bytes ? read(fd, bytes, LARGEST_ORDER) : -1;
    struct cursor cursor = cursor_over(bytes, size > 0 ? (size_t)size : 0, false);
    struct channel_order found;
    found.is_off = cursor_u8(&cursor);
    found.is_translated = cursor_u8(&cursor);
    found.backend = cursor_u8(&cursor);
    found.events = take_text(&cursor, arena);
    found.metrics = take_text(&cursor, arena);
    found.settings = take_text(&cursor, arena);
    free(bytes);
    if (!cursor.overrun)
        *order = found;
    return !cursor.overrun;
}

pid_t channel_find(struct channel_order *order, struct arena *arena)
{
    *order = (struct channel_order){ 0 };
    /* A program that has gained privileges takes no orders from its caller. */
    pid_t pid = getauxval(AT_SECURE) ? 0 : getppid();
    for (int steps = 0; pid > 0 && steps < MOST_ANCESTORS; steps++, pid = parent_of(pid)) {
        int fd = open_channel(pid, O_RDONLY);
        if (fd < 0)
            continue;
        bool understood = read_order(fd, order, arena);
        close(fd);
        return understood ? pid : 0;
    }
    return 0;
}

bool channel_send(pid_t listener, const char *document, size_t size)
{
    int fd = open_channel(listener, O_WRONLY | O_APPEND);
    if (fd < 0)
        return false;
    bool sent = write(fd, document, size) == (ssize_t)size;
    close(fd);
    return sent;
}
