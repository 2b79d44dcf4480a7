/*
 * The virtual machine of a repeatable run. It stands between the program and all that differs from
 * run to run or from host to host: the processor, the clock, random bytes, and what the kernel says
 * about the machine. What it cannot make equal, it reports (tools/conditions.h).
 *
 * Most calls are still made for real, so that the kernel checks their arguments, and the answer is
 * then overwritten. docs/translator-machine.md has the design.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_MACHINE_H
#define TALLY_TRANSLATOR_MACHINE_MACHINE_H

#include "translator/core/arch.h"
#include "translator/tools/command.h"

#include <elf.h>
#include <signal.h>

static inline bool machine_is_virtual(void)
{
    return process.command && process.command->config.repeatable;
}

/* What a process keeps across an exec. Zeros stand for the command's first process. */
struct machine_handover {
    struct virtual_time time;
    uint64_t random;
    uint64_t hidden_ignores;
};

/* These do nothing on the real machine. */

/* Before a program's first instruction. */
void machine_start(struct guest_thread *thread, const struct machine_handover *handover);
struct machine_handover machine_hand_over(struct guest_thread *thread);
/* In a new thread or process, whose `machine` is a copy of its parent's, once it has its counters.
 */
void machine_adopt(struct guest_thread *child, bool is_fork);
syscall_handler *machine_handler(struct guest_thread *thread, const struct system_call *call);
/* For a signal that is about to run a handler, with the place for its details in the frame. */
void machine_note_signal(struct guest_thread *thread, int number, const siginfo_t *info);

enum {
    MOST_AUXILIARY = 64, /* entries of an auxiliary vector */
    RANDOM_BYTES = 16,   /* at AT_RANDOM */
};

/* Rewrites the kernel's auxiliary vector, and the bytes that it points at. */
void machine_describe(Elf64_auxv_t auxv[MOST_AUXILIARY], const struct machine_handover *handover);
/* The thread is waiting by spinning. */
void machine_spin(struct guest_thread *thread);

/* Defined under arch/. */
#pragma GCC visibility push(hidden)
/* Carries out an instruction that arch_virtualize has marked, on the thread's saved registers. */
void arch_emulate(struct guest_thread *thread, guest_address pc);
extern const uint64_t arch_virtual_hwcap;
#pragma GCC visibility pop

#endif
