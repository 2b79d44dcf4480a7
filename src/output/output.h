/*
 * Where results go. Nothing that the user had is lost on the way:
 *
 * - A stream is written at its current position. That includes /dev/stdout, /dev/fd/N, and the very
 *   file to which a stream is redirected.
 * - A file is written as a draft, which replaces an earlier file only when it is whole. The earlier
 *   file's owner, mode, attributes, hard links and symbolic links all stay.
 */
#ifndef TALLY_OUTPUT_OUTPUT_H
#define TALLY_OUTPUT_OUTPUT_H

#include <stdio.h>
#include <sys/stat.h>
#include <tally/common.h>

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
};

struct output {
    FILE *file;
    bool colour;   /* a terminal that wants it */
    bool markdown; /* set by the caller: tables and text for people are written as Markdown */
    size_t width;  /* a terminal's columns; 0 elsewhere */
    char *path;    /* NULL for a standard stream; for a file, its name after symbolic links */
    bool is_draft; /* a file that has not been published yet */
    char *draft;   /* the draft's name; NULL if it is in memory, because the folder is read-only */
    mode_t denied; /* the permissions that the file must not have */
};

/* A NULL path means `standard`, and "-" standard output. */
int output_open(struct output *out, const char *path, FILE *standard, struct tally_error *why);
/* The same, but the file is no more readable to others than `source`; with NULL, only its owner can
 * read it. That also goes for an empty file that the shell has just opened with ">". */
int output_open_private(struct output *out, const char *path, FILE *standard,
                        const struct stat *source, struct tally_error *why);
/* Gives the file its real name now, for results that are read while they grow. Later writes must go
 * through out->file or its descriptor, and not through a duplicate made before this call. */
int output_publish(struct output *out, struct tally_error *why);
/* Reports any write that failed since the open. */
int output_close(struct output *out, struct tally_error *why);
/* Closes the output after work that ended with `status`, or discards it if that is an error. */
int output_finish(struct output *out, int status, struct tally_error *why);
/* Closes without touching an earlier file of that name. */
void output_discard(struct output *out);

/* The descriptor of this process that output to `path` would be written through, or -1. */
int output_stream_of(const char *path);
/* Whether output to `path` would replace a file that exists. Accepts NULL. */
bool output_replaces(const char *path);

#endif
