/*
 * A change of user, root or namespace can put the files that an exec needs out of reach. So just
 * before one, the process opens them and keeps them open, and hides those descriptors from the
 * program. Until then the translator holds none.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_DESCRIPTORS_H
#define TALLY_TRANSLATOR_PROCESS_DESCRIPTORS_H

#include "translator/core/arch.h"
#include "translator/tools/command.h"

/* A new descriptor, which closes on exec; or a negative number. */
long descriptors_open(const struct guest_thread *thread, enum command_file file);
bool descriptors_are_held(const struct guest_thread *thread);
/* Keeps a copy of `fd`. */
void descriptors_keep(struct guest_thread *thread, enum command_file file, long fd);
/* For a child that shares its parent's memory and has a copy of its descriptors. */
void descriptors_inherit(struct guest_thread *child, const struct guest_thread *parent);

/* Has the calls that may shut the process in leave the code cache. */
void descriptors_intercept_restrictions(void);
/* Opens the files if this is such a call. */
void descriptors_prepare_for(struct guest_thread *thread, const struct system_call *call);
/* NULL unless the call would touch or show a hidden descriptor. */
syscall_handler *descriptors_handler(const struct guest_thread *thread,
                                     const struct system_call *call);

#endif
