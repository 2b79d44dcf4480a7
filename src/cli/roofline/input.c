#include "cli/roofline/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Ends with the input, or when the pipe has no reader left. */
static void *feed(void *context)
{
    struct repeated_input *input = context;
    char buffer[1 << 16];
    struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { input->feed[1], 0, 0 } };
    for (ssize_t size; poll(fds, 2, -1) > 0 && !fds[1].revents &&
                       (size = read(STDIN_FILENO, buffer, sizeof buffer)) > 0;) {
        input->is_short |= write(input->copy, buffer, (size_t)size) != size;
        if (write(input->feed[1], buffer, (size_t)size) != size)
            break;
    }
    close_end(&input->feed[1]);
    return NULL;
}

int repeated_input_first(struct repeated_input *input, int *fd, struct tally_error *why)
{
    *input = (struct repeated_input){ .start = lseek(STDIN_FILENO, 0, SEEK_CUR),
                                      .copy = -1,
                                      .feed = { -1, -1 } };
    *fd = STDIN_FILENO;
    struct stat file;
    if (fstat(STDIN_FILENO, &file) < 0 || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        return 0;
    if ((input->copy = memfd_create("input", MFD_CLOEXEC)) < 0 ||
        pipe2(input->feed, O_CLOEXEC) < 0 ||
        (errno = pthread_create(&input->feeder, NULL, feed, input)))
        return fail_errno(why, "cannot keep standard input for the second run");
    input->is_feeding = true;
    *fd = input->feed[0];
    return 0;
}

/* A descendant of the command may still hold the pipe, so closing it is not enough. */
static void stop_feeding(struct repeated_input *input)
{
    close_end(&input->feed[0]);
    if (input->is_feeding) {
        pthread_cancel(input->feeder);
        pthread_join(input->feeder, NULL);
    }
    input->is_feeding = false;
    close_end(&input->feed[1]);
}

int repeated_input_again(struct repeated_input *input, int *fd, struct tally_error *why)
{
    stop_feeding(input);
    *fd = input->copy >= 0 ? input->copy : STDIN_FILENO;
    lseek(*fd, input->copy >= 0 ? 0 : input->start, SEEK_SET);
    return input->is_short ? fail(why, TALLY_E_NO_MEMORY,
                                  "standard input is too large to keep for the second run; "
                                  "redirect it from a file")
                           : 0;
}

void repeated_input_close(struct repeated_input *input)
{
    stop_feeding(input);
    close_end(&input->copy);
}
