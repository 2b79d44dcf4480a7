/*
 * How the regions of a command reach the `tally stat` that runs it.
 *
 * stat makes a private folder in /dev/shm, or else in /tmp, that is named after its own process,
 * and writes its request there. A program uses the folder of its nearest ancestor that has one, and
 * keeps its store in a file there. After the run, stat reads the files and removes the folder.
 * Nothing is passed down, so the program's environment and descriptors are the same as without
 * stat.
 */
#ifndef TALLY_REGION_CHANNEL_H
#define TALLY_REGION_CHANNEL_H

#include "base/words.h"

#include <tally/tally.h>

struct result;

struct channel_request {
    bool is_off;                  /* the program should leave its regions alone */
    bool is_translated;           /* the command runs it on the soft PMU */
    struct tally_set_opts counts; /* only its backend, events, metrics and settings are passed on */
};

/* All zero is closed. */
struct region_channel {
    bool is_open;
    int fd; /* of the folder, which is locked for as long as it is in use */
    struct words folder;
};

/* The command's side; it has one channel at a time. Where the folder cannot be made, the channel
 * stays closed and programs print their regions themselves. */
void channel_open(struct region_channel *channel, const struct channel_request *request);
/* Gets the regions and warnings of each process, in the order of their first regions. */
typedef int take_process(void *context, const struct result *process, struct tally_error *why);
int channel_collect(const struct region_channel *channel, take_process *take, void *context,
                    struct tally_error *why);
void channel_close(struct region_channel *channel);

/* The program's side. Returns the name for its store's file, or NULL if no ancestor has a channel;
 * the request is then all zero. */
const char *channel_find(struct channel_request *request, struct arena *arena);
/* Whether stat is still there to read that file. The program may have outlived stat's command, or
 * stat may have been killed, in which case this removes its folder. */
bool channel_will_read(const char *file);

#endif
