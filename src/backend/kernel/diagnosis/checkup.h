/* The doctor's questions to the kernel. */
#ifndef TALLY_BACKEND_KERNEL_CHECKUP_H
#define TALLY_BACKEND_KERNEL_CHECKUP_H

#include "base/findings.h"

void kernel_check_up(struct tally_diagnosis *diagnosis);

#endif
