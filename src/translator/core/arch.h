/*
 * The seam between the translator and the processor. Everything declared here is defined under
 * arch/, once for each architecture; no other folder knows registers or instruction encodings.
 */
#ifndef TALLY_TRANSLATOR_CORE_ARCH_H
#define TALLY_TRANSLATOR_CORE_ARCH_H

#include "translator/core/thread.h"

#pragma GCC visibility push(hidden)

/* The processor and the decoder. */

/* Comes before all else, with the auxiliary vector's AT_HWCAP2. */
void arch_examine(unsigned long hwcap2);
extern const char arch_decoder_path[];
/* `fd` is that file. */
bool arch_load_decoder(long fd);
/* NULL past the last. */
const char *arch_mnemonic(uint32_t index);
/* Calls ordinary compiled code, which may use vector registers and read a stack guard. */
void arch_call_library(void (*function)(void *), void *argument, void *stack_top);

/* A clock that translated code can read, of unknown rate. A program can forbid its use. */
bool arch_may_read_ticks(void);
uint64_t arch_read_ticks(void);

/* Threads. A register that the program does not use points at a translated thread's struct. */

/* Whatever that register holds. A thread that is not translated may have any value there. */
struct guest_thread *arch_thread_register(void);
/* NULL gives the register back to the program. */
void arch_set_thread_register(struct guest_thread *thread);
/* The bytes that a thread's struct takes, with its private stack and its counters. */
size_t arch_thread_size(void);
/* Fills in what translated code expects in a struct that is otherwise zero. */
void arch_prepare_thread(struct guest_thread *thread);
/* Why the calling thread cannot be translated, or SOFT_OK. */
enum soft_failure arch_check_takeover(void);
/* Before the calling thread is taken over, keeps what the translator is about to replace. */
void arch_note_native_state(struct guest_thread *thread);
/* Goes to thread->host with the calling thread's saved registers and signal mask. */
_Noreturn void arch_resume(void);
/* Where the return address lies, for a thread that is about to enter a function. */
uint64_t *arch_return_slot(struct guest_thread *thread);
/* Returning to this address ends a native call. */
guest_address arch_native_return_address(void);
/* Around each stay in a logged cache, whose code takes a register for the log. */
void arch_enter_logged_code(struct guest_thread *thread);
void arch_leave_logged_code(struct guest_thread *thread);
/* The base of the calling thread's thread-local storage. */
guest_address arch_program_thread_pointer(void);
/* Calls the overflow's session back, on the program's stack and with its registers as the context.
 */
void arch_call_back(const struct guest_thread *thread, struct soft_overflow *overflow);
/* As the kernel starts a program. */
void arch_set_initial_state(struct guest_thread *thread, guest_address entry, guest_address stack);
/* Both clear `busy`, after which the struct is free. The first goes on natively at thread->pc. */
_Noreturn void arch_leave(struct guest_thread *thread);
_Noreturn void arch_exit_thread(struct guest_thread *thread, uint64_t status);

/* System calls. */

/* The AUDIT_ARCH value by which seccomp knows this kind of call. */
extern const uint32_t arch_audit_name;
/* The call that the thread is about to make. */
struct system_call arch_read_call(const struct guest_thread *thread);
void arch_write_arguments(uint64_t registers[REGISTER_COUNT], const struct system_call *call);
/* Turns a call that only this architecture has into its portable form, such as open into openat. */
void arch_make_call_portable(struct system_call *call);
/* Sets the entries of `intercepted_calls` for a portable call and for its older forms. */
void arch_intercept_call(long number);
/* Likewise for the calls that have no portable form. */
void arch_intercept_own_calls(void);
enum {
    /* No call has this result: the kernel keeps it for restarts of its own. */
    CALL_AGAIN_NATIVELY = -512
};
/* Carries out a call and returns its result; or sets thread->failure and returns the above. */
typedef long syscall_handler(struct guest_thread *thread, const struct system_call *call);
/* For one of those calls; NULL if it can run as it is. */
syscall_handler *arch_call_handler(const struct system_call *call);
/* The first does to the registers what the instruction does, apart from the result. */
void arch_begin_call(struct guest_thread *thread, guest_address next);
void arch_set_call_result(struct guest_thread *thread, long result);
/* Makes the parent's clone call. The new thread or process goes on as `child`, which has been given
 * the parent's registers; for a fork they are one struct. */
long arch_clone(struct guest_thread *parent, struct guest_thread *child);

/* Before a native exec of the file: if it can be counted by single-stepping, starts a child process
 * that does so and returns its id. Otherwise 0. */
long arch_start_stepping(const struct guest_thread *thread, long fd);

struct listed_call {
    struct system_call call;
    long result;
    bool stops_unless_zero;
};

/* Makes the calls from code outside the translator's file, so they may unmap that for a while. */
void arch_make_calls_from_elsewhere(struct listed_call *calls, size_t count);

/* Signals. Each of HANDLER_STUBS stubs stands for one handler in the kernel's table. */

guest_address arch_stub(size_t index);
/* HANDLER_STUBS or more for an address outside the stubs. */
size_t arch_stub_index(guest_address address);
/* Code for a handler to return to, where the program has given none. */
guest_address arch_restorer(void);
/* For the program's rt_sigreturn. */
bool arch_has_signal_frame(const struct guest_thread *thread);
_Noreturn void arch_return_from_signal(struct guest_thread *thread);

#pragma GCC visibility pop

/* Of the client request that the thread has just made; see process/client_requests.h. */
guest_address arch_client_request_arguments(const struct guest_thread *thread);

#endif
