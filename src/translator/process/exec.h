/* A command's every exec runs the translator, which maps the program itself. */
#ifndef TALLY_TRANSLATOR_PROCESS_EXEC_H
#define TALLY_TRANSLATOR_PROCESS_EXEC_H

#include "translator/core/thread.h"

/* The arguments of execveat, unchecked. */
struct exec_request {
    struct soft_command *command;
    struct guest_thread *thread; /* NULL for the command itself */
    int folder;
    int flags;
    uint64_t path;
    uint64_t argv;
    uint64_t envp;
    uint64_t mask; /* the program's; signals stay blocked until it runs */
};

/* Returns minus an errno. */
long exec_program(const struct exec_request *request);

/*
 * The launcher is told by one last environment variable, which it takes out again: this prefix, the
 * fields below in hex with a comma after each, and the path as it was given.
 */
#define HANDOVER_PREFIX "TALLY_SOFT_HANDOVER="
enum handover_field {
    HANDOVER_COMMAND,
    HANDOVER_NONCE,
    HANDOVER_SLOT,
    HANDOVER_MASK,
    HANDOVER_FD, /* the ELF file, after any #! */
    HANDOVER_FIELDS
};

#endif
