/* The processor's part in noting countdowns that have run out. */
#include "translator/arch/x86_64/expiry_layout.h"
#include "translator/core/arch.h"
#include "translator/tools/countdown.h"

#include <sys/prctl.h>

#define LIES_AT(type, field, offset)                                                               \
    _Static_assert(offsetof(struct type, field) == (offset), #field)
LIES_AT(guest_thread, calls.next, AT_CALLS_NEXT);
LIES_AT(guest_thread, calls.first, AT_CALLS_FIRST);
LIES_AT(guest_thread, expiries.next, AT_EXPIRIES_NEXT);
LIES_AT(guest_thread, expiries.limit, AT_EXPIRIES_LIMIT);
LIES_AT(guest_thread, expiries.start_ticks, AT_EXPIRIES_START);
LIES_AT(guest_thread, expiries.exits, AT_EXPIRIES_EXITS);
LIES_AT(guest_thread, expiries.code, AT_EXPIRIES_CODE);
LIES_AT(guest_thread, expiries.periods, AT_EXPIRIES_PERIODS);
LIES_AT(guest_thread, expiries.are_waiting, AT_EXPIRIES_WAITING);
LIES_AT(expiry, value, EXPIRY_VALUE);
LIES_AT(expiry, exit, EXPIRY_EXIT);
LIES_AT(expiry, ticks, EXPIRY_TICKS);
LIES_AT(expiry, depth, EXPIRY_DEPTH);
LIES_AT(expiry, callers, EXPIRY_CALLERS);
LIES_AT(exit, site, EXIT_SITE);
LIES_AT(exit, callout.back, EXIT_BACK);
LIES_AT(exit, callout.countdown, EXIT_COUNTDOWN_INDEX);
LIES_AT(open_call, return_address, 0);
_Static_assert(sizeof(struct exit) == EXIT_SIZE, "exit");
_Static_assert(sizeof(struct open_call) == OPEN_CALL_SIZE, "open_call");
_Static_assert(SOFT_MOST_FRAMES == MOST_CALLERS, "callers");

bool arch_may_read_ticks(void)
{
    int mode = 0;
    SYS(SYS_prctl, PR_GET_TSC, &mode);
    return mode == PR_TSC_ENABLE;
}

uint64_t arch_read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}
