/* What every verb of the command shares. The folder NAME beside this file defines NAME_verb. */
#ifndef TALLY_CLI_VERB_H
#define TALLY_CLI_VERB_H

#include "base/error.h"
#include "output/output.h"

#include <getopt.h>
#include <tally/tally.h>

enum exit_status {
    EXIT_OK = 0,
    EXIT_GATE = 1,   /* a failed gate, or a partial result */
    EXIT_MISUSE = 2, /* misuse and bad input */
};

struct verb {
    const char *name;
    const char *summary; /* one line, for `tally --help` */
    const char *help;    /* all of `tally NAME --help` */
    /* argv[0] is the verb's name. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* Lines of help that are the same in every verb. */
#define OUTPUT_HELP                                                                                \
    "  -o, --output FILE      write the results there; an ending such as .json sets the format\n"
#define FORMAT_HELP "      --format FORMAT    table (the default), json or csv\n"

/* Prints "tally: MESSAGE" on standard error, as safe text, and returns EXIT_MISUSE. */
int complain(const char *format, ...) PRINTF_LIKE(1);
/* EXIT_OK for a status that is not negative; otherwise complains with the error's message. */
int exit_status_of(int status, const struct tally_error *why);
/* The same for what has been printed on standard output, which may be full or closed. */
int finish_printing(void);

/*
 * getopt_long, which also answers -h and --help, and explains an unknown or incomplete option;
 * in those cases it exits. A leading '+' in `letters` stops at the first operand.
 */
int next_option(const struct verb *verb, int argc, char **argv, const char *letters,
                const struct option *options);

/* Each of these parses an option's value, or complains and exits. */
size_t option_choice(const char *option, const char *value, const char *const *choices,
                     size_t count);
/* Keeps results from replacing a program or a recording, as after a forgotten file name. */
void option_check_output(const char *path);
/* The format that --format names, or else the ending of the output's name, or else the first.
 * `value` and `output` are NULL where their option was not given. Checks the output too. */
size_t option_format_among(const char *value, const char *output, const char *const *names,
                           size_t count);
enum format option_format(const char *value, const char *output);
enum tally_backend option_backend(const char *value);
uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most);
/* Joins the values of a repeated option with commas, in memory from malloc. */
void option_join(char **list, const char *value);
/* Adds KEY=VALUE to a list of settings. Without a key the value must hold one, as for --set. */
void option_setting(char **settings, const char *key, const char *value);

#endif
