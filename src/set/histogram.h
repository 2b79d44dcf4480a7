#ifndef TALLY_SET_HISTOGRAM_H
#define TALLY_SET_HISTOGRAM_H

#include "base/arena.h"

#include <tally/overflow.h>

/* Checks the caller's histogram and copies it, with its ranges in the arena. */
int histogram_import(struct tally_histogram *copy, const struct tally_histogram *given,
                     struct arena *arena, struct tally_error *why);

#endif
