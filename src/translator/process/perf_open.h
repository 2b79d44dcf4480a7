/* perf_event_open: which events are served, which go to the kernel, and which are refused. */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_OPEN_H
#define TALLY_TRANSLATOR_PROCESS_PERF_OPEN_H

#include "translator/core/arch.h"

long call_perf_event_open(struct guest_thread *thread, const struct system_call *call);

#endif
