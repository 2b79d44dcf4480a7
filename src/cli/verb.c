#include "cli/verb.h"

#include "output/safe_text.h"

#include <stdarg.h>

int complain(const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fputs("tally: ", stderr);
    safe_print(stderr, message);
    fputc('\n', stderr);
    fflush(stderr);
    return EXIT_MISUSE;
}

int exit_status_of(int status, const struct tally_error *why)
{
    return status < 0 ? complain("%s", why->message) : EXIT_OK;
}

int finish_printing(void)
{
    struct tally_error why;
    return exit_status_of(output_close(&(struct output){ .file = stdout }, &why), &why);
}
