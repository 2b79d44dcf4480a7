/* The functions of libtally that run untranslated. All of this takes the lock to be held. */
#ifndef TALLY_TRANSLATOR_PROCESS_UNCOUNTED_H
#define TALLY_TRANSLATOR_PROCESS_UNCOUNTED_H

#include "translator/support/sys.h"

/* `rescan` says that signal handlers may have been installed when such a function returns. */
void uncounted_add(void (*const *functions)(void), size_t count, bool rescan);
void uncounted_forget(struct soft_range range);
bool is_uncounted(guest_address pc, bool *rescan);

#endif
