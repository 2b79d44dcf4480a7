/* A program that closes the library's descriptors, and opens files of its own in their place. */
#ifndef TALLY_TESTS_SUPPORT_DESCRIPTORS_H
#define TALLY_TESTS_SUPPORT_DESCRIPTORS_H

#include "support/test.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    DESCRIPTORS_MOST = 1024,
    STAND_IN_SIZE = 4096
};

struct descriptors {
    bool is_member[DESCRIPTORS_MOST];
};

/* Replaces the descriptors that close on exec. All of the library's do, and none of a test's own.
 */
static inline struct descriptors replace_descriptors(void)
{
    struct descriptors replaced = { 0 };
    int file = memfd_create("the program's", 0);
    assert_int_equal(ftruncate(file, STAND_IN_SIZE), 0);
    size_t count = 0;
    for (int fd = 3; fd < DESCRIPTORS_MOST; fd++) {
        replaced.is_member[fd] = fcntl(fd, F_GETFD) == FD_CLOEXEC;
        count += replaced.is_member[fd] && dup2(file, fd) == fd;
    }
    assert_true(count > 0);
    close(file);
    return replaced;
}

/* Fails if one of them was closed, read or written. Then closes them. */
static inline void assert_untouched(const struct descriptors *replaced)
{
    static const char zeros[STAND_IN_SIZE];
    char bytes[STAND_IN_SIZE + 1];
    for (int fd = 3; fd < DESCRIPTORS_MOST; fd++) {
        if (!replaced->is_member[fd])
            continue;
        assert_int_equal(lseek(fd, 0, SEEK_CUR), 0);
        assert_int_equal(pread(fd, bytes, sizeof bytes, 0), STAND_IN_SIZE);
        assert_memory_equal(bytes, zeros, STAND_IN_SIZE);
        close(fd);
    }
}

#endif
