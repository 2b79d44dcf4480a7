/*
 * Descriptors that the library keeps open between calls. The program may close them at any time,
 * as a daemon does with closefrom(), and then get the same numbers for files of its own. So a
 * number is used only after a check that it still stands for the file that was opened.
 *
 * The file is marked with F_SETSIG, and the check is F_GETSIG: that only looks at a field of the
 * kernel's struct file, so it is harmless whatever the number stands for now.
 */
#ifndef TALLY_BACKEND_OWNED_FD_H
#define TALLY_BACKEND_OWNED_FD_H

#include "backend/system_call.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    /* The C library reserves this signal for itself, so no program asks a file to send it. */
    OWNED_FD_MARK = 32,
    OWNED_FD_NUMBERS = 1 << 20, /* the default of fs.nr_open */
};

/* All zero is a descriptor that is not open. */
struct owned_fd {
    int number; /* may be stale; see owned_fd_get */
    int signal; /* what F_GETSIG must answer */
    uint16_t generation;
};

/* Takes over a descriptor that was just opened, and may give it another number. Returns 0, or
 * closes it and returns a negative errno. A negative `number` is returned as it is. */
int owned_fd_adopt(struct owned_fd *fd, int number);
/* The same, but keeps the number: for a file that does not survive the close of a duplicate. */
int owned_fd_mark(struct owned_fd *fd, int number);
/* Closes it if it is still ours. */
void owned_fd_close(struct owned_fd *fd);
/* Has the kernel send `signal` to `thread` when there is something to read. 0 or a negative errno.
 */
int owned_fd_send_signals(struct owned_fd *fd, int signal, pid_t thread);

/* Whether it was opened. The program may have closed it since. */
static inline bool owned_fd_was_opened(const struct owned_fd *fd)
{
    return fd->signal != 0;
}

/* All our files have the same mark. This tells them apart when one gets the number of another that
 * the program has closed. Only the pages of numbers in use take memory. */
extern _Atomic uint16_t owned_fd_generations[OWNED_FD_NUMBERS];

/* Its number, or -1 if it is not open or the program has closed it. On -1 any system call fails
 * with EBADF. Leaves errno alone, and is safe in a signal handler and after fork. */
static inline int owned_fd_get(const struct owned_fd *fd)
{
    bool is_ours =
        owned_fd_was_opened(fd) && system_call(SYS_fcntl, fd->number, F_GETSIG, 0) == fd->signal &&
        owned_fd_generations[fd->number % OWNED_FD_NUMBERS] == fd->generation &&
        (fd->signal == OWNED_FD_MARK || system_call(SYS_fcntl, fd->number, F_GETFL, 0) & O_APPEND);
    return is_ours ? fd->number : -1;
}

/* The reason to give when a descriptor has gone. */
#define OWNED_FD_LOST "the program closed the file descriptors that tally was counting with"

#endif
