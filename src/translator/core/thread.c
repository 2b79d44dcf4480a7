#include "translator/core/thread.h"

struct guest_process process;
uint8_t intercepted_calls[1 << 16];
