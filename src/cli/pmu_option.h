/* --pmu and --trace-registers, which stat, record and run share. */
#ifndef TALLY_CLI_PMU_OPTION_H
#define TALLY_CLI_PMU_OPTION_H

#include "cli/options.h"

#define PMU_HELP                                                                                   \
    "      --pmu MODEL        through the registers of a simulated p5, p6, k7, netburst,\n"        \
    "                         netburst_p, merced, itanium2, montecito or ibs\n"                    \
    "      --trace-registers  ... and show each write and read of them\n"

/* The options, and what follows from them. All is NULL if no processor is simulated. */
struct pmu_choice {
    const char *model;
    bool traces;

    const char *notice; /* the sentence that goes with the results */
    const char *sampled_event;
    const char *memory_event; /* "" if no register holds an address */
    bool has_branch_trace;
};

/* Two entries for a verb's table of options. */
#define PMU_OPTIONS(choice)                                                                        \
    { "pmu", .text = &(choice)->model, .once = true },                                             \
    {                                                                                              \
        "trace-registers", .flag = &(choice)->traces                                               \
    }

/* After the options have been parsed: adds them to the settings, in which an Itanium's ranges
 * become addresses in the command's program. Complains and exits on misuse. */
void pmu_choice_apply(struct pmu_choice *choice, struct tally_set_opts *opts, char *const *command);
/* For `record`: gives the set its default event, and turns on what records the fields. */
int pmu_choose_events(const struct pmu_choice *choice, struct tally_set_opts *opts, bool is_memory,
                      uint64_t fields, struct tally_error *why);

#endif
