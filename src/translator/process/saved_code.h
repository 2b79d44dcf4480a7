/*
 * Translations that a command's processes keep for their next run, in one file for each program's
 * name and config. The files are code, so only the user's own are read, from a folder that no one
 * else can write. One that is missing, damaged or out of date only costs time.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_SAVED_CODE_H
#define TALLY_TRANSLATOR_PROCESS_SAVED_CODE_H

#include "translator/core/thread.h"

/* Before the program starts. `fds` are the command's files. */
void saved_code_load(struct cache *cache, const char *program_path, const long *fds);
/* As the process ends or tries an exec, with the lock held. */
void saved_code_store(struct cache *cache);

#endif
