/*
 * What a program gets from its descriptors: fixed bytes from the random devices, directories in
 * the order of their names, and standard streams that look alike whatever they lead to.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_STREAMS_H
#define TALLY_TRANSLATOR_MACHINE_STREAMS_H

#include "translator/core/arch.h"

/* The command's first process has the standard streams that tally gave it. */
void streams_start(bool is_first);
syscall_handler *streams_handler(struct guest_thread *thread, const struct system_call *call);

#endif
