/*
 * Keeps the perf maps and jitdump files of a recording's processes. A runtime writes its map to its
 * own /tmp under the pid that it has in its own namespace, and perhaps only as it exits. By then
 * /proc no longer says where that is, so it is noted while the process runs.
 */
#ifndef TALLY_SYMBOL_MAP_WATCH_H
#define TALLY_SYMBOL_MAP_WATCH_H

#include "symbol/copier.h"

/* All zero but for the first two fields watches nothing. */
struct map_watch {
    struct copier *copier;
    bool inner_pids; /* as for keeper_open */
    struct map by_pid;
    ARRAY(struct watched_process *) running;
    uint64_t next_poll_ns;
};

/* Notes a fork, exec, mapping or exit. Returns the id that the process has in our /proc. */
int32_t map_watch_process(struct map_watch *watch, const struct tally_record *record);
void map_watch_jitdump(struct map_watch *watch, int32_t pid, const char *path);
/* Opens the maps that have appeared, and copies those whose process has gone. */
void map_watch_poll(struct map_watch *watch);
/* Copies the rest, or does not, and frees all. */
void map_watch_end(struct map_watch *watch, bool copies);

#endif
