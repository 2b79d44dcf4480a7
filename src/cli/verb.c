#include "cli/verb.h"

#include "output/safe_text.h"

#include <errno.h>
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

int publish_results(print_results *print, const void *results, size_t format, struct output *out,
                    struct tally_error *why)
{
    int status = print(results, format, out, why);
    if (status == 0)
        status = output_publish(out, why);
    struct output errors;
    if (status < 0 && why->system_errno != EPIPE && output_open(&errors, NULL, stderr, NULL) == 0)
        print(results, FORMAT_TABLE, &errors, NULL);
    return status;
}
