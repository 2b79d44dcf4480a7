/*
 * The kernel has run the translator, so /proc/PID/exe names that. Where the kernel allows it, the
 * link is changed to name the program. Elsewhere, calls that go by such a link are redirected.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_EXE_LINK_H
#define TALLY_TRANSLATOR_PROCESS_EXE_LINK_H

#include "translator/core/arch.h"

#include <sys/prctl.h>

/* Gives the kernel the program's layout, and its file in `layout->exe_fd`. `may_use_helper` allows
 * a short-lived child process, and is cleared if that is of no use on this system. */
void exe_link_set(struct prctl_mm_map *layout, long translator_fd, bool *may_use_helper);

/* Where a link that the kernel has wrong should lead. */
struct exe_target {
    char path[SOFT_PATH_SIZE];
    long copy_fd; /* of a deleted program, for the caller to close; or -1 */
};

/* False for any other path. */
bool exe_link_follow(int folder, guest_address path, struct exe_target *target);
/* NULL unless the call may go by such a link. */
syscall_handler *exe_link_handler(const struct system_call *call);

#endif
