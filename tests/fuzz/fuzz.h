/* What the fuzz targets share. */
#ifndef TALLY_TESTS_FUZZ_FUZZ_H
#define TALLY_TESTS_FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tally/common.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))

static inline _Noreturn void broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

/* Whether a call succeeded. One that did not must have said why. Clears `why` for the next. */
static inline bool succeeded(int status, struct tally_error *why)
{
    require(status >= 0 || (why->code == status && why->message[0]));
    why->code = 0;
    why->message[0] = '\0';
    return status >= 0;
}

/* Has the sanitizer look at a string, which may be NULL. */
static inline void touch(const char *text)
{
    static volatile size_t length;
    length = length + (text ? strlen(text) : 0);
}

struct memory_file {
    int fd;
    char path[32];
};

static inline struct memory_file memory_file(const void *data, size_t size)
{
    struct memory_file file = { .fd = memfd_create("input", MFD_CLOEXEC) };
    require(file.fd >= 0 && pwrite(file.fd, data, size, 0) == (ssize_t)size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

#endif
