/* Counts the calls that can fail, and fails a chosen one. The linker sends them here. */
#ifndef TALLY_TESTS_FAULTS_CALLS_H
#define TALLY_TESTS_FAULTS_CALLS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    FAULT_MOST_CALLS = 1 << 20,
    FAULT_PATH_DEPTH = 6
};

/* In memory that the server shares with each run. */
struct fault {
    pid_t pid;      /* calls of other processes pass */
    bool of_memory; /* allocations are counted; else system calls */
    size_t chosen;  /* from 1; with 0 none fails, and `paths` is filled */
    atomic_size_t count;
    const char *name; /* of the call that was failed */
    int error;
    void *callers[FAULT_PATH_DEPTH];
    size_t paths[FAULT_MOST_CALLS]; /* a hash of each call's callers */
};

/* NULL until the server has started. */
extern struct fault *fault;

/* For Jansson, whose own calls the linker does not see. */
void *failing_malloc(size_t a) __asm__("__wrap_malloc");

#endif
