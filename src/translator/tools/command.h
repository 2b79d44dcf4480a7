/*
 * A command's counters, in System V shared memory: it needs no descriptor in the program and is
 * found again after an exec. Threads count straight into it, so no way of dying loses a count.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_COMMAND_H
#define TALLY_TRANSLATOR_TOOLS_COMMAND_H

#include "translator/core/thread.h"
#include "translator/core/vectors.h"
#include "translator/tools/ring.h"

enum {
    MOST_SLOTS = 4096,
    /* Under a lower limit, the command and the cache would take what the program needs. */
    LEAST_ADDRESS_SPACE = 1 << 30,
    NO_SLOT = MOST_SLOTS,
};

/* One thread's counters at a time. They are never zeroed: the next owner counts on. */
struct slot {
    atomic_int owner;
    atomic_int
        pending_failure; /* the failure that holds if the owner never comes back to clear it */
    uint32_t row;        /* the owner's, plus one */
};

struct row {
    struct soft_thread_row shown; /* while it is open, with the slot's totals from before */
    uint32_t slot;
    atomic_bool open;
};

struct soft_command {
    uint64_t nonce; /* tells it from a later segment with the same id */
    int id;
    long user; /* who made it */
    bool per_thread;
    atomic_bool has_pid_namespaces; /* so owners cannot be asked whether they are alive */
    atomic_bool found_function;
    atomic_bool found_variable;
    atomic_int failure;
    atomic_uint slots_used;
    atomic_uint rows_used;
    struct soft_config config;
    struct soft_sampling sampling;
    char translator_path[SOFT_PATH_SIZE];
    struct slot slots[MOST_SLOTS];
    struct vectors vectors;
    struct row rows[SOFT_MOST_ROWS];
    struct soft_ring ring;
    _Alignas(PAGE) uint64_t counters[MOST_SLOTS][MOST_VECTORS];
};

struct soft_command *command_open(const struct soft_config *config,
                                  const struct soft_sampling *sampling, const char *translator_path,
                                  bool per_thread, int *error);
/* NULL if it is gone or not ours to use. */
struct soft_command *command_attach(int id, uint64_t nonce);
void command_close(struct soft_command *command, bool inherited);
enum soft_failure command_read(struct soft_command *command, struct soft_totals *totals);
bool command_thread(struct soft_command *command, size_t index, struct soft_thread_row *row);
/* Says that the symbol of a filter has been found. */
void command_note_matches(bool function, bool variable);
/* The first failure is the one that is reported. */
void command_fail(struct soft_command *command, enum soft_failure failure);

/* Puts the calling thread's counters on the command: in `slot` after an exec, or else NO_SLOT. */
enum soft_failure command_claim_slot(struct guest_thread *thread, uint32_t slot);
void command_release_slot(struct guest_thread *thread);
/* Notes the calling thread's present name. */
void command_name_thread(const struct guest_thread *thread);
/* For a step after which the thread may run on unseen. SOFT_OK takes the doubt back. */
void command_expect_failure(const struct guest_thread *thread, enum soft_failure failure);

#endif
