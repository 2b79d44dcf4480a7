#include "backend/owned_fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    /* The C library reserves this signal for itself, so no program asks a file to send it. */
    MARK = 32,
    /* The kernel hands out the lowest free number. This far above it, another thread cannot close
     * a descriptor and get its number from open() between a check and the use that follows. */
    HEADROOM = 256,
    MOST_NUMBERS = 1 << 20, /* the default of fs.nr_open */
};

/* All our files have the same mark. This tells them apart when one gets the number of another that
 * the program has closed. Only the pages of numbers in use take memory. */
static _Atomic uint16_t generations[MOST_NUMBERS];

int owned_fd_adopt(struct owned_fd *fd, int number)
{
    *fd = (struct owned_fd){ 0 };
    if (number < 0)
        return number;
    int higher = fcntl(number, F_DUPFD_CLOEXEC, number + HEADROOM);
    if (higher >= 0) {
        close(number);
        number = higher;
    }
    uint16_t generation = ++generations[number % MOST_NUMBERS];
    if (fcntl(number, F_SETSIG, MARK) < 0) {
        int error = errno;
        close(number);
        return -error;
    }
    *fd = (struct owned_fd){ number, MARK, generation };
    return 0;
}

int owned_fd_get(const struct owned_fd *fd)
{
    if (!owned_fd_was_opened(fd))
        return -1;
    int saved_errno = errno;
    bool is_marked = fcntl(fd->number, F_GETSIG) == fd->signal;
    if (is_marked && fd->signal != MARK)
        is_marked = fcntl(fd->number, F_GETFL) & O_APPEND;
    errno = saved_errno;
    return is_marked && generations[fd->number % MOST_NUMBERS] == fd->generation ? fd->number : -1;
}

void owned_fd_close(struct owned_fd *fd)
{
    int number = owned_fd_get(fd);
    if (number >= 0)
        close(number);
    *fd = (struct owned_fd){ 0 };
}

/* The program's own files may send this signal too. So O_APPEND, which means nothing to a counter,
 * becomes a part of the mark. */
int owned_fd_send_signals(struct owned_fd *fd, int signal, pid_t thread)
{
    int number = owned_fd_get(fd);
    struct f_owner_ex owner = { .type = F_OWNER_TID, .pid = thread };
    if (fcntl(number, F_SETOWN_EX, &owner) < 0 || fcntl(number, F_SETFL, O_ASYNC | O_APPEND) < 0 ||
        fcntl(number, F_SETSIG, signal) < 0)
        return -errno;
    fd->signal = signal;
    return 0;
}
