/* Files that tally_embed() in cmake/Helpers.cmake compiles in. */
#ifndef TALLY_BASE_EMBEDDED_H
#define TALLY_BASE_EMBEDDED_H

#include <stddef.h>

/* Declare a list as `extern const struct embedded_file SYMBOL[]`. A NULL name ends it. */
struct embedded_file {
    const char *name; /* its path in the source tree */
    const char *text; /* terminated */
    size_t size;
};

#endif
