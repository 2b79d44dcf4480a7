/*
 * How a program's regions reach the `tally stat` that runs it, whose promise is to leave the
 * program's environment and descriptors as they are.
 *
 * The command holds a memory file at a fixed descriptor, and the program looks for it in /proc
 * among its ancestors. The file starts with an order. Each process appends its JSON document and a
 * zero byte in one write.
 */
#ifndef TALLY_REGION_CHANNEL_H
#define TALLY_REGION_CHANNEL_H

#include "base/arena.h"

#include <tally/tally.h>

struct channel_order {
    bool is_off;        /* the program should leave its regions alone */
    bool is_translated; /* the command runs it on the soft PMU */
    enum tally_backend backend;
    const char *events; /* these three may be NULL */
    const char *metrics;
    const char *settings;
};

/* The command's side. Returns a descriptor that reads the documents, or -1 where the system allows
 * no channel; programs then report by themselves. There is one channel at a time. */
int channel_offer(const struct channel_order *order);

/* The program's side. Returns the ancestor that has a channel, or 0. */
pid_t channel_find(struct channel_order *order, struct arena *arena);
/* False if that ancestor has gone. `size` includes the zero byte. */
bool channel_send(pid_t listener, const char *document, size_t size);

#endif
