/* The options with which stat and record say what is measured, and in whom. */
#ifndef TALLY_CLI_SUBJECT_H
#define TALLY_CLI_SUBJECT_H

#include "cli/verb.h"

struct subject {
    struct tally_set_opts set; /* subject_finish points its events and settings at the two below */
    char *events;
    char *settings;
    bool tree;
    const char *pin;
    char **command; /* NULL if there is none */
};

#define SUBJECT_START                                                                              \
    {                                                                                              \
        .set = {.size = sizeof(struct tally_set_opts), .scope = TALLY_SCOPE_COMMAND }              \
    }

enum {
    SUBJECT_BACKEND = 256,
    SUBJECT_IRANGE,
    SUBJECT_DRANGE,
    SUBJECT_OPCODE,
    SUBJECT_SET,
    SUBJECT_TREE,
    SUBJECT_PIN,
    FIRST_OWN_OPTION, /* where a verb's own numbers start */
};

#define SUBJECT_LETTERS "+e:p:t:aC:G:"

/* clang-format off */
#define SUBJECT_OPTIONS                                                                            \
    { "events", required_argument, NULL, 'e' },                                                    \
    { "backend", required_argument, NULL, SUBJECT_BACKEND },                                       \
    { "irange", required_argument, NULL, SUBJECT_IRANGE },                                         \
    { "drange", required_argument, NULL, SUBJECT_DRANGE },                                         \
    { "opcode", required_argument, NULL, SUBJECT_OPCODE },                                         \
    { "set", required_argument, NULL, SUBJECT_SET },                                               \
    { "pid", required_argument, NULL, 'p' },                                                       \
    { "tree", no_argument, NULL, SUBJECT_TREE },                                                   \
    { "tid", required_argument, NULL, 't' },                                                       \
    { "all-cpus", no_argument, NULL, 'a' },                                                        \
    { "cpu", required_argument, NULL, 'C' },                                                       \
    { "cgroup", required_argument, NULL, 'G' },                                                    \
    { "pin", required_argument, NULL, SUBJECT_PIN }
/* clang-format on */

/* The end of the help's "What" section, and all of its "Where". */
#define SUBJECT_HELP                                                                               \
    "      --backend NAME     auto (the default), kernel, soft or registers\n"                     \
    "      --irange RANGE     only in this code: START-END, or a function\n"                       \
    "      --drange RANGE     only accesses to this data: START-END, or a variable\n"              \
    "      --opcode PATTERN   only these instructions, such as 'vfmadd*'\n"                        \
    "      --set KEY=VALUE    a setting of the backend or processor model\n"                       \
    "Where:\n"                                                                                     \
    "  -p, --pid PID          a running process, with all its threads\n"                           \
    "      --tree             ... and with its descendants\n"                                      \
    "  -t, --tid TID          one running thread\n"                                                \
    "  -a, --all-cpus         the whole system\n"                                                  \
    "  -C, --cpu CPUS         all that runs on these CPUs, such as 0-3,8\n"                        \
    "  -G, --cgroup PATH      the members of a cgroup\n"                                           \
    "      --pin CPUS         keep the command on these CPUs\n"

/* These complain and exit on misuse. The first returns false for an option that is not one of the
 * above; the second takes the command that follows the options. */
bool subject_take(struct subject *subject, int option);
void subject_finish(struct subject *subject, int argc, char **argv);
void option_require(bool holds, const char *complaint);

void subject_free(struct subject *subject);

#endif
