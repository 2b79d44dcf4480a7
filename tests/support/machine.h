/* What the machine offers to tests. The answers come from the kernel and the compiler and never
 * from tally, so a fault in tally cannot turn a test into a skip. */
#ifndef TALLY_TESTS_SUPPORT_MACHINE_H
#define TALLY_TESTS_SUPPORT_MACHINE_H

#include <stdbool.h>

/* machine.c lists the features. An unknown one ends the program. */
bool machine_has(const char *feature);

#endif
