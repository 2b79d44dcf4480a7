/* In a command /proc/self/exe names the translator, so calls that go by it are given the program. */
#ifndef TALLY_TRANSLATOR_PROCESS_OWN_PATH_H
#define TALLY_TRANSLATOR_PROCESS_OWN_PATH_H

#include "translator/core/thread.h"

bool is_own_path(guest_address path);
bool call_follows_own_path(const struct system_call *call);
long call_on_own_path(struct guest_thread *thread, const struct system_call *call);

#endif
