#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int code_for_errno(int errno_value)
{
    switch (errno_value) {
    case ENOENT:
    case ESRCH:
        return TALLY_E_NOT_FOUND;
    case EACCES:
    case EPERM:
        return TALLY_E_PERMISSION;
    case EMFILE:
    case ENFILE:
        return TALLY_E_LIMIT;
    case ENOMEM:
        return TALLY_E_NO_MEMORY;
    default:
        return TALLY_E_SYSTEM;
    }
}

bool error_is_shortage(int errno_value)
{
    return errno_value == EMFILE || errno_value == ENFILE || errno_value == ENOMEM;
}

/* Formats aside first, so that the arguments may point into the message itself. */
__attribute__((format(printf, 4, 0))) static void
set_message(struct tally_error *why, int code, int errno_value, const char *format, va_list args)
{
    if (!why)
        return;
    char message[sizeof why->message];
    vsnprintf(message, sizeof message, format, args);
    memcpy(why->message, message, strlen(message) + 1);
    why->code = code;
    why->system_errno = errno_value;
    if (errno_value)
        error_append(why, ": %s", strerror_r(errno_value, message, sizeof message));
}

void error_set(struct tally_error *why, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(why, code, 0, format, args);
    va_end(args);
}

void error_set_errno(struct tally_error *why, int errno_value, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(why, code_for_errno(errno_value), errno_value, format, args);
    va_end(args);
}

int error_from_errno(struct tally_error *why, const char *format, ...)
{
    int errno_value = errno;
    va_list args;
    va_start(args, format);
    set_message(why, code_for_errno(errno_value), errno_value, format, args);
    va_end(args);
    return code_for_errno(errno_value);
}

void error_prefix(struct tally_error *why, const char *format, ...)
{
    if (!why)
        return;
    struct tally_error cause = *why;
    va_list args;
    va_start(args, format);
    /* An absurdly long name must not push the cause out of the message. */
    vsnprintf(why->message, sizeof why->message / 2, format, args);
    va_end(args);
    error_append(why, "%s", cause.message);
}

void error_append(struct tally_error *why, const char *format, ...)
{
    if (!why)
        return;
    size_t used = strlen(why->message);
    va_list args;
    va_start(args, format);
    vsnprintf(why->message + used, sizeof why->message - used, format, args);
    va_end(args);
}

int error_copy(struct tally_error *why, const struct tally_error *from)
{
    if (why)
        *why = *from;
    return from->code;
}
