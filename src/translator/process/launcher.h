/* The translator as a program: it does the kernel's part of an exec for the real program. */
#ifndef TALLY_TRANSLATOR_PROCESS_LAUNCHER_H
#define TALLY_TRANSLATOR_PROCESS_LAUNCHER_H

#include "translator/core/thread.h"

/* Takes the stack as the kernel made it, and returns the thread that is to run the program. */
struct guest_thread *launch_program(uint64_t *stack);

#endif
