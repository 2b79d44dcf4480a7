/* Names for the addresses in samples: files, functions and source lines. Link with tally-report. */
#ifndef TALLY_SYMBOLS_H
#define TALLY_SYMBOLS_H

#include <tally/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_symbols;

enum tally_symbols_flags {
    TALLY_SYMBOLS_LINES = 1 << 0,      /* find source files and lines */
    TALLY_SYMBOLS_INLINED = 1 << 1,    /* give inlined functions frames of their own */
    TALLY_SYMBOLS_MANGLED = 1 << 2,    /* leave C++ and Rust names as the linker has them */
    TALLY_SYMBOLS_PARAMETERS = 1 << 3, /* give C++ functions their parameter lists */
};

/* The strings and the origin must last until the close. */
struct tally_symbols_opts {
    size_t size;                       /* sizeof(struct tally_symbols_opts) */
    const struct tally_origin *origin; /* NULL for samples of this machine, as it runs now */
    const char *root;                  /* look for every file below this folder instead of / */
    const char *debug_folder;          /* searched for debug files before /usr/lib/debug */
    const char *kallsyms;              /* a copy of the recorded kernel's /proc/kallsyms */
    uint64_t flags;                    /* enum tally_symbols_flags */
};

/* This struct comes in arrays, and will not grow. Its strings last until the close. */
struct tally_frame {
    const char *dso;      /* a short name such as "libc.so.6", "[kernel.kallsyms]" or "[unknown]" */
    const char *path;     /* of the mapped file */
    const char *function; /* NULL if not known */
    const char *file;     /* NULL if not known */
    uint64_t offset;      /* in the mapped file; for the kernel and JIT code, the address */
    uint32_t line;
    bool inlined; /* into the next frame */
};

int tally_symbols_open(struct tally_symbols **symbols, const struct tally_symbols_opts *opts,
                       struct tally_error *why);
/* Give it every record, in order, so that it knows the threads and their mappings. */
int tally_symbols_follow(struct tally_symbols *symbols, const struct tally_record *record,
                         struct tally_error *why);
/* A sample's frames, innermost first: at least one. Unwinds a copy of the stack if the sample has
 * one. Missing callers have one frame in their place, whose function is "[truncated]". The array
 * lasts until the next call. */
int tally_symbols_frames(struct tally_symbols *symbols, const struct tally_sample *sample,
                         const struct tally_frame **frames, size_t *count, struct tally_error *why);
/* Sentences on why names are missing, such as that a file has changed. NULL past the last. */
const char *tally_symbols_note(const struct tally_symbols *symbols, size_t index);
/* Accepts NULL. */
void tally_symbols_close(struct tally_symbols *symbols);

#ifdef __cplusplus
}
#endif

#endif
