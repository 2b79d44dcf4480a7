#include "translator/process/client_requests.h"

#include "translator/core/arch.h"
#include "translator/tools/profiles.h"

enum {
    FIRST_CALLGRIND_REQUEST = 'C' << 24 | 'T' << 16
};

/* In the order of their numbers. The fourth is a dump with a description. */
static const enum profile_request requests[] = {
    PROFILE_KEEP, PROFILE_DROP, PROFILE_TOGGLE, PROFILE_KEEP, PROFILE_START, PROFILE_STOP,
};

void client_request_serve(struct guest_thread *thread)
{
    guest_address arguments = arch_client_request_arguments(thread);
    if (!sys_readable(arguments, sizeof(uint64_t)))
        return;
    uint64_t index = *(const uint64_t *)arguments - FIRST_CALLGRIND_REQUEST;
    if (index >= COUNT_OF(requests))
        return;
    lock_take(&process.lock);
    profiles_obey(thread, requests[index]);
    lock_release(&process.lock);
}
