/* A verb's options, as a table. On misuse, every function here complains and exits. */
#ifndef TALLY_CLI_OPTIONS_H
#define TALLY_CLI_OPTIONS_H

#include "cli/verb.h"

/* Lines of help that are the same in every verb. */
#define OUTPUT_HELP                                                                                \
    "  -o, --output FILE      write the results there; an ending such as .json sets the format\n"
#define FORMAT_HELP "      --format FORMAT    table (the default), json or csv\n"
#define FILTER_HELP                                                                                \
    "      --irange RANGE     only in this code: START-END, or a function\n"                       \
    "      --drange RANGE     only accesses to this data: START-END, or a variable\n"              \
    "      --opcode PATTERN   only these instructions, such as 'vfmadd*'\n"
#define BACKEND_HELP "      --backend NAME     auto (the default), kernel, soft or registers\n"

/* One option, and where it goes. A table ends with an entry that has neither name nor letter. */
struct option_spec {
    const char *name;
    char letter;

    /* An option takes a value if it has one of these. */
    const char **text;
    const char **list;     /* the values of a repeated option, joined with commas */
    const char **settings; /* a list that gets NAME=VALUE; the value of --set holds its own key */
    enum tally_backend *backend;
    void (*take)(void *context, const char *value);
    uint64_t *number;
    uint64_t least;
    uint64_t most;

    bool once; /* a second value for `text` is misuse */
    bool *flag;
    const char **given;             /* gets the option's name; several options can share it */
    const struct option_spec *more; /* in the last entry: a table that continues this one */
};

/* Parses the options, those for the output and the help too, and fills in the rest of the command
 * line. `context` is for the `take` functions. */
void options_parse(struct command_line *line, const struct option_spec *specs, void *context);

/* The position of the value among the comma-separated choices. */
size_t option_choice(const char *option, const char *value, const char *choices);
uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most);
void option_require(bool holds, const char *complaint);
/* Keeps results from replacing a program or a recording, as after a forgotten file name. */
void option_check_output(const char *path);

/* Appends to a comma-separated list, which starts as NULL and lasts as long as the process. */
void option_join(const char **list, const char *value);
/* Appends KEY=VALUE. */
void option_setting(const char **settings, const char *key, const char *value);
/* The operands as such a list. */
const char *options_join_operands(const struct command_line *line);
/* A copy that lasts as long as the process. */
char *option_copy(const char *text, size_t length);

#endif
