/*
 * Process ids stay real, since other processes use them too. A program that asks for one may take a
 * seed from it, so its run is not repeatable. Two uses are known to be harmless: sending a signal,
 * as raise() does, and a shell's setting of variables that its commands never name.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_PROCESS_IDS_H
#define TALLY_TRANSLATOR_MACHINE_PROCESS_IDS_H

#include "translator/core/arch.h"

void process_ids_start(void);
/* For each intercepted call. */
void process_ids_follow(const struct system_call *call, bool sends_signal);
/* Whether this is a shell that has not named an id so far. */
bool process_ids_are_unused(void);
/* A shell has read this, and may run it. */
void process_ids_scan(const char *text, size_t size);

#endif
