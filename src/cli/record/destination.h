/* Where a recording goes. An earlier one stays untouched until the new one has really begun. */
#ifndef TALLY_CLI_RECORD_DESTINATION_H
#define TALLY_CLI_RECORD_DESTINATION_H

#include "output/output.h"

struct record_output {
    struct output out;
    int fd;
    bool is_stream;   /* a pipe or a device, where nothing can be filled in afterwards */
    const char *name; /* for messages */
};

/* Close it whatever the result. For "-", our own standard output then goes to standard error. */
int destination_open(struct record_output *destination, const char *path, struct tally_error *why);
/* Keeps an earlier file as FILE.old, and gives the new one its name. */
int destination_publish(struct record_output *destination, struct tally_error *why);
/* Removes a file that was never published. Fails if the file system reports a write as lost. */
int destination_close(struct record_output *destination, struct tally_error *why);

#endif
