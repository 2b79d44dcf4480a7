/*
 * The seam between the translator and the processor. Everything declared here is defined under
 * arch/, once for each architecture; no other folder knows registers or instruction encodings.
 */
#ifndef TALLY_TRANSLATOR_CORE_ARCH_H
#define TALLY_TRANSLATOR_CORE_ARCH_H

#include "translator/core/thread.h"

#endif
