/* The options with which stat and record say what is measured, and in whom. */
#ifndef TALLY_CLI_SUBJECT_H
#define TALLY_CLI_SUBJECT_H

#include "cli/pmu_option.h"
#include "cli/repeatable.h"

struct subject {
    struct tally_set_opts set;
    struct pmu_choice pmu;
    const char *pin;
    char **command; /* NULL if there is none */
};

/* The end of the help's "What" section, and all of its "Where". */
#define SUBJECT_HELP                                                                               \
    BACKEND_HELP PMU_HELP FILTER_HELP                                                              \
        "      --set KEY=VALUE    a setting of the backend or processor model\n" REPEATABLE_HELP   \
        "Where:\n"                                                                                 \
        "  -p, --pid PID          a running process, with all its threads\n"                       \
        "      --tree             ... and with its descendants\n"                                  \
        "  -t, --tid TID          one running thread\n"                                            \
        "  -a, --all-cpus         the whole system\n"                                              \
        "  -C, --cpu CPUS         all that runs on these CPUs, such as 0-3,8\n"                    \
        "  -G, --cgroup PATH      the members of a cgroup\n"                                       \
        "      --pin CPUS         keep the command on these CPUs\n"

/* Parses those options and the verb's own, as options_parse does, and takes the command. */
void subject_parse(struct subject *subject, struct command_line *line,
                   const struct option_spec *own, void *context);

#endif
