/*
 * While a recording is made, keeps what its reports will need as copies (symbol/copies.h).
 *
 * A file is opened as soon as its mapping is seen, the way that its process sees it, so it does not
 * matter if it is in a container or is then deleted. Copying disturbs the run, so most of it waits
 * for the end and is done only for files that have samples. The exception is a file outside the
 * system's folders that is mapped during the run: that may be overwritten, or its file system
 * unmounted, so it is copied and closed early, a piece at a time: a small one at once, a large one
 * when it gets its first sample. So are a container's files, once the process that mapped them has
 * exited.
 *
 * Nothing here fails. What cannot be kept has a note among the symbols'.
 */
#ifndef TALLY_SYMBOL_KEEPER_H
#define TALLY_SYMBOL_KEEPER_H

#include "symbol/symbols.h"

struct keeper;

/* The keeper lasts as long as `symbols`, and must be closed before it. With `inner_pids`, records
 * hold the ids that our descendants have in their own PID namespaces. NULL without memory. */
struct keeper *keeper_open(struct tally_symbols *symbols, uint64_t recording_id, bool inner_pids);
/* In the place of tally_symbols_follow. Completes a mapping with a build id or a stamp. */
void keeper_follow(struct keeper *keeper, struct tally_record *record);
/* A millisecond's work, for when no record is waiting. Returns whether there is more. */
bool keeper_work(struct keeper *keeper);
/* Copies the rest, and trims the cache. */
void keeper_finish(struct keeper *keeper);
/* Accepts NULL. */
void keeper_close(struct keeper *keeper);

#endif
