/* Giving two runs of a command the same standard input. */
#ifndef TALLY_CLI_ROOFLINE_INPUT_H
#define TALLY_CLI_ROOFLINE_INPUT_H

#include "base/error.h"

#include <pthread.h>
#include <sys/types.h>

struct repeated_input {
    off_t start; /* of a file */
    /* What comes through a pipe is copied as the first run reads it. Otherwise these are -1. */
    int copy;
    int feed[2];
    int stop; /* an eventfd that ends the feeder */
    bool is_feeding;
    bool is_short; /* the copy could not be written */
    pthread_t feeder;
};

/* Each gives the descriptor for one run. Close the input whatever they return. */
int repeated_input_first(struct repeated_input *input, int *fd, struct tally_error *why);
int repeated_input_again(struct repeated_input *input, int *fd, struct tally_error *why);
void repeated_input_close(struct repeated_input *input);

#endif
