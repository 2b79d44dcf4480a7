/* Filling in a struct tally_error. Every `why` may be NULL. */
#ifndef TALLY_BASE_ERROR_H
#define TALLY_BASE_ERROR_H

#include <tally/common.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_set(struct tally_error *why, int code, const char *format, ...) PRINTF_LIKE(3);
/* Ends the message with the text of `errno_value`, and derives the code from it. */
void error_set_errno(struct tally_error *why, int errno_value, const char *format, ...)
    PRINTF_LIKE(3);
/* Add context in front of a message, or advice behind it. */
void error_prefix(struct tally_error *why, const char *format, ...) PRINTF_LIKE(2);
void error_append(struct tally_error *why, const char *format, ...) PRINTF_LIKE(2);
/* Copies an error, and returns its code. */
int error_copy(struct tally_error *why, const struct tally_error *from);

/* For `return fail(...)`. Macros, so that static analysis sees that the result is negative. */
#define fail(why, code, ...) (error_set(why, code, __VA_ARGS__), (code))
#define fail_memory(why) fail(why, TALLY_E_NO_MEMORY, "out of memory")
#define fail_errno(why, ...) error_negative(error_from_errno(why, __VA_ARGS__))

/* As error_set_errno with the current errno; returns the code. */
int error_from_errno(struct tally_error *why, const char *format, ...) PRINTF_LIKE(2);

/* Whether an errno means that memory or descriptors ran out. */
bool error_is_shortage(int errno_value);

static inline int error_negative(int code)
{
    return code < 0 ? code : TALLY_E_SYSTEM;
}

#endif
