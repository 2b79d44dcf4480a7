/* Callgrind's client requests, with which a program chooses what its exact profile holds. */
#ifndef TALLY_TRANSLATOR_PROCESS_CLIENT_REQUESTS_H
#define TALLY_TRANSLATOR_PROCESS_CLIENT_REQUESTS_H

#include "translator/core/thread.h"

/* The thread has just run the instructions that make a request. Other tools' are ignored. */
void client_request_serve(struct guest_thread *thread);

#endif
