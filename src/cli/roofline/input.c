#include "cli/roofline/input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_end(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* False if feeding is to stop first. */
static bool await(const struct repeated_input *input, int fd, short event)
{
    struct pollfd fds[] = { { fd, event, 0 }, { input->stop, POLLIN, 0 } };
    return poll(fds, 2, -1) > 0 && !fds[1].revents;
}

/* A pipe that is ready takes PIPE_BUF bytes without waiting. */
static void *feed(void *context)
{
    struct repeated_input *input = context;
    char buffer[PIPE_BUF];
    for (ssize_t size; await(input, input->feed[1], POLLOUT) &&
                       await(input, STDIN_FILENO, POLLIN) &&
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
    *input = (struct repeated_input){
        .start = lseek(STDIN_FILENO, 0, SEEK_CUR), .copy = -1, .stop = -1, .feed = { -1, -1 }
    };
    *fd = STDIN_FILENO;
    struct stat file;
    if (fstat(STDIN_FILENO, &file) < 0 || !(S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        return 0;
    if ((input->copy = memfd_create("input", MFD_CLOEXEC)) < 0 ||
        (input->stop = eventfd(0, EFD_CLOEXEC)) < 0 || pipe2(input->feed, O_CLOEXEC) < 0 ||
        (errno = pthread_create(&input->feeder, NULL, feed, input)))
        return fail_errno(why, "cannot keep standard input for the second run");
    input->is_feeding = true;
    *fd = input->feed[0];
    return 0;
}

/* A descendant of the command may still hold the pipe, so closing it is not enough. */
static void stop_feeding(struct repeated_input *input)
{
    if (input->is_feeding) {
        eventfd_write(input->stop, 1);
        pthread_join(input->feeder, NULL);
    }
    input->is_feeding = false;
    close_end(&input->stop);
    close_end(&input->feed[0]);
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
