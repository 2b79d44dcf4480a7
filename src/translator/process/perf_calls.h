/* Serving a command's own calls of perf_event_open, and its calls on the descriptors. */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_CALLS_H
#define TALLY_TRANSLATOR_PROCESS_PERF_CALLS_H

#include "translator/core/arch.h"

/* For the reader, before the launch. It fills in the result. */
struct soft_service *perf_begin_service(struct soft_command *command);
void perf_intercept(void);
syscall_handler *perf_handler(struct guest_thread *thread, const struct system_call *call);
/* Whether the handler is short, and can run without the signals being blocked. */
bool perf_handler_is_quick(syscall_handler *handler);

#endif
