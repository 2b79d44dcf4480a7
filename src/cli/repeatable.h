/* --repeatable and --env, which stat, record, compare and run share. They hold for the process. */
#ifndef TALLY_CLI_REPEATABLE_H
#define TALLY_CLI_REPEATABLE_H

#include "cli/options.h"
#include "results/result.h"

#define REPEATABLE_HELP                                                                            \
    "      --repeatable       on a fixed virtual machine, for the same count on every run\n"       \
    "      --env NAME[=VALUE] ... with this variable, besides its own short environment\n"

/* Two entries for a verb's table of options. */
#define REPEATABLE_OPTIONS                                                                         \
    { "repeatable", .flag = &repeatable_is_wanted },                                               \
    {                                                                                              \
        "env", .take = repeatable_take_variable                                                    \
    }
extern bool repeatable_is_wanted;
void repeatable_take_variable(void *context, const char *text);

/* After the options have been parsed: checks them, and chooses the backend and its settings. */
void repeatable_apply(struct tally_set_opts *opts);
/* That the run's random bytes are not random. It is given once, and afterwards NULL. */
const char *repeatable_take_warning(void);
/* Takes it, for standard error. */
void repeatable_warn(void);
/* Fails if the option was given, and no pass of the set runs the command on the soft PMU. */
int repeatable_check(const struct tally_set *set, struct tally_error *why);

/* The command's environment: the process's own, unless the run is repeatable. */
const char *command_getenv(const char *name);
void command_setenv(const char *name, const char *value);
/* It lasts until the next call. */
char *const *command_environment(const char *program);

/* Adds the conditions that the set's last command met, if it ran on the soft PMU. */
void result_add_set_conditions(struct result *result, const struct tally_set *set);
/* For a verb without a result: says on standard error if that run was not repeatable. */
void repeatable_report(const struct tally_set *set);

#endif
