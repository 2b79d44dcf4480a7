/* Each exec in a command runs the translator, which then maps the program itself. */
#ifndef TALLY_TRANSLATOR_PROCESS_EXEC_H
#define TALLY_TRANSLATOR_PROCESS_EXEC_H

#include "translator/core/thread.h"

/* The arguments of execveat, unchecked. */
struct exec_request {
    struct soft_command *command;
    struct guest_thread *thread; /* NULL for the command itself */
    int folder;
    int flags;
    guest_address path;
    guest_address argv;
    guest_address envp;
    uint64_t mask; /* the program's */
};

/* Returns minus an errno. */
long exec_program(const struct exec_request *request);

#endif
