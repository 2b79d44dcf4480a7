/* Where results go: a standard stream, or a file that replaces its predecessor only when whole. */
#ifndef TALLY_OUTPUT_OUTPUT_H
#define TALLY_OUTPUT_OUTPUT_H

#include <stdio.h>
#include <tally/common.h>

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
};

struct output {
    FILE *file;
    bool colour;  /* a terminal that wants it */
    size_t width; /* a terminal's columns; 0 elsewhere */
    char *path;   /* NULL for a standard stream */
    char *draft;  /* the name it has until it is whole; NULL if it is written in place */
};

/* A NULL path means `standard`, and "-" standard output. */
int output_open(struct output *out, const char *path, FILE *standard, struct tally_error *why);
/* Gives the file its real name now, for results that are read while they grow. */
int output_publish(struct output *out, struct tally_error *why);
/* Reports any write that failed since the open. */
int output_close(struct output *out, struct tally_error *why);
/* Closes without touching an earlier file of that name. */
void output_discard(struct output *out);

#endif
