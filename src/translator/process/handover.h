/*
 * What a process tells the launcher across an exec. It travels as two last strings of the
 * environment, which the launcher takes out again: the data, and the program's name as it was
 * given.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_HANDOVER_H
#define TALLY_TRANSLATOR_PROCESS_HANDOVER_H

#include "translator/machine/machine.h"
#include "translator/process/seccomp.h"

struct handover {
    uint64_t key;  /* sys_key */
    uint64_t mask; /* the program's; signals stay blocked until it runs */
    uint32_t slot;
    bool holds_descriptors;
    bool may_use_helper;
    bool turned_aslr_off; /* for this exec alone */
    struct machine_handover machine;
    long program_fd; /* the ELF file, after any #! */
    long fds[COMMAND_FILES];
};

/* The most bytes that the string can take. */
size_t handover_size(const struct seccomp_copy *filters);
void handover_write(char *text, const struct handover *handover, const struct soft_command *command,
                    const struct seccomp_copy *filters);
/* `handover` and `command` start as zeros. False if the text is no handover. Sets sys_key. */
bool handover_read(const char *text, struct handover *handover, struct soft_command *command,
                   const struct seccomp_copy **filters);

#endif
