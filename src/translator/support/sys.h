/* The translator has no C library, and never touches the program's: this is all that it stands on.
 */
#ifndef TALLY_TRANSLATOR_SUPPORT_SYS_H
#define TALLY_TRANSLATOR_SUPPORT_SYS_H

#include "translator/support/address.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline bool within(uint64_t address, const void *start, const void *end)
{
    return address >= (uint64_t)start && address < (uint64_t)end;
}

/* One of the translator's own calls. Returns minus the errno on failure. */
long sys_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f);
#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    sys_call(number, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), (uint64_t)(e),    \
             (uint64_t)(f))
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

struct system_call {
    long number;
    uint64_t arguments[6];
};

/* Defined under arch/. Makes a call that the program asked for, and not the translator. */
long sys_call_for_program(const struct system_call *call);

/*
 * The translator signs its own calls with a secret key, in bits that the kernel ignores. The
 * program's seccomp filters let such calls pass; see process/seccomp.h.
 */
#pragma GCC visibility push(hidden)
extern uint64_t sys_key;
extern uint64_t sys_setmask; /* SIG_SETMASK, signed, for assembly code that has no spare register */
extern bool sys_new_memory_is_locked; /* by mlockall, which sys_map has to undo */
extern uint64_t sys_code_home;        /* free addresses next to the program's code, or 0 */
#pragma GCC visibility pop
void sys_set_key(uint64_t key);
void sys_sign(struct system_call *call);
long sys_call_signed(struct system_call call);

/* The flags of clone or clone3; 0 for any other call. */
uint64_t clone_flags(const struct system_call *call);

static inline bool sys_failed(long result)
{
    return (uint64_t)result > -(uint64_t)PAGE;
}

/* Maps the start of a file, or anonymous memory, without locking it. NULL on failure. */
void *sys_map(size_t size, int protection, int flags, long fd);
/* Zeroed memory that costs nothing until it is touched, or NULL. */
void *sys_reserve(size_t size, int protection);
/* Likewise, but from sys_code_home up if there is room. */
void *sys_reserve_for_code(size_t size);
/* Whether the process's limits allow a private mapping of this size. */
bool sys_has_room(uint64_t size, int protection);
/* Faults pages in together, which is cheaper than one by one. */
void sys_populate(const void *start, size_t size);
/* The soft limit on a resource. */
uint64_t sys_limit(int resource);
/* Its upper half is neither all zeros nor all ones. */
uint64_t sys_random(void);
/* Sleeps for a millisecond. */
void sys_nap(void);
/* Returns the old mask. */
uint64_t sys_set_signal_mask(uint64_t mask);
/* Whether the program's pointer can be followed without a fault. */
bool sys_readable(guest_address address, size_t size);
/* The length of the program's string, or -1 if it runs into a fault or past `longest`. */
long sys_string_length(guest_address address, size_t longest);
/* Where the translator itself is mapped. */
struct soft_range translator_image(void);
/* For reading. Returns a descriptor, or minus an errno. */
long sys_open(const char *path);
/* The name of an open file, or "". */
void sys_path_of(long fd, char *path, size_t size);
/* Calls `visit` on each line of a file until it returns false. False if there is no such file. */
bool sys_each_line(const char *path, bool (*visit)(const char *line, void *context), void *context);
bool sys_each_line_at(int folder, const char *path, bool (*visit)(const char *line, void *context),
                      void *context);

bool text_has_prefix(const char *text, const char *prefix);
/* Appends digits and a terminator, and returns where that lies. */
char *text_put_number(char *to, uint64_t number);
/* Reads decimal digits. */
uint64_t text_take_number(const char **text);
/* Reads lower-case hex digits, and steps over the character after them. */
uint64_t text_take_hex(const char **text);
/* Copies as much as fits, and returns where the terminator lies. */
char *text_put(char *to, size_t size, const char *from);

/* Only to be held with signals blocked. */
void lock_take(atomic_int *lock);
bool lock_try(atomic_int *lock);
void lock_release(atomic_int *lock);

#endif
