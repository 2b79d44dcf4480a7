#include "backend/owned_fd.h"

/*
 * The kernel hands out the lowest free number, so ours move up. Another thread that closes one
 * between a check and the use that follows then does not get its number from the next open().
 * Going much higher would make the kernel grow its table, which stalls a threaded program.
 */
enum {
    HEADROOM = 32
};

_Atomic uint16_t owned_fd_generations[OWNED_FD_NUMBERS];

int owned_fd_adopt(struct owned_fd *fd, int number)
{
    int higher = number < 0 ? -1 : fcntl(number, F_DUPFD_CLOEXEC, number + HEADROOM);
    if (higher >= 0)
        close(number);
    return owned_fd_mark(fd, higher >= 0 ? higher : number);
}

int owned_fd_mark(struct owned_fd *fd, int number)
{
    *fd = (struct owned_fd){ 0 };
    if (number < 0)
        return number;
    uint16_t generation = ++owned_fd_generations[number % OWNED_FD_NUMBERS];
    if (fcntl(number, F_SETSIG, OWNED_FD_MARK) < 0) {
        int error = errno;
        close(number);
        return -error;
    }
    *fd = (struct owned_fd){ number, OWNED_FD_MARK, generation };
    return 0;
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
