/* What every verb of the command shares. The folder NAME beside this file defines NAME_verb. */
#ifndef TALLY_CLI_VERB_H
#define TALLY_CLI_VERB_H

#include "base/error.h"
#include "output/output.h"

#include <tally/tally.h>

enum exit_status {
    EXIT_OK = 0,
    EXIT_GATE = 1,   /* a failed gate, or a partial result */
    EXIT_MISUSE = 2, /* misuse and bad input */
};

/* The formats that most verbs have, in the order of enum format. */
#define USUAL_FORMATS "table,json,csv"

struct command_line {
    const struct verb *verb;
    int argc;
    char **argv; /* from the verb's name on */

    /* From options_parse. */
    char **operands;    /* up to a NULL */
    const char *output; /* these two are NULL where their option was not given */
    const char *format_name;
    /* Among the verb's formats: that of --format, or else of the output's ending, or else 0. */
    size_t format;
};

struct verb {
    const char *name;
    const char *summary; /* one line, for `tally --help` */
    const char *help;    /* all of `tally NAME --help` */
    const char *formats; /* separated by commas; a verb that has any takes -o and --format */
    bool runs_command;   /* so its options end at the first operand */
    int (*run)(struct command_line *line); /* returns the exit status */
};

/* Prints "tally: MESSAGE" on standard error, as safe text, and returns EXIT_MISUSE. */
int complain(const char *format, ...) PRINTF_LIKE(1);
/* EXIT_OK for a status that is not negative; otherwise complains with the error's message. */
int exit_status_of(int status, const struct tally_error *why);
/* The same for what has been printed on standard output, which may be full or closed. */
int finish_printing(void);

typedef int print_results(const void *results, size_t format, const struct output *out,
                          struct tally_error *why);
/* Prints and publishes. Runs may have taken hours, so if that fails, as on a full disk, the table
 * goes to standard error. */
int publish_results(print_results *print, const void *results, size_t format, struct output *out,
                    struct tally_error *why);

#endif
