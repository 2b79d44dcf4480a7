/*
 * Option structs start with their size, so that a program works with older and newer libraries.
 * A new field must begin at or after the struct's former size: padding at its end may hold
 * anything.
 */
#ifndef TALLY_BASE_OPTS_H
#define TALLY_BASE_OPTS_H

#include <tally/common.h>

/* Copies the caller's struct into ours. Fields that it lacks, and all for NULL, become zero;
 * fields that we lack must be zero. */
int opts_import(void *ours, size_t our_size, const void *theirs, struct tally_error *why);

#endif
