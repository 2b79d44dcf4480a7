/* What `tally plan` and `tally decode` have in common. */
#ifndef TALLY_CLI_PLAN_SHARED_H
#define TALLY_CLI_PLAN_SHARED_H

#include "base/words.h"
#include "cli/options.h"
#include "output/data_writer.h"

#include <inttypes.h>
#include <tally/plan.h>

struct model_command {
    struct tally_pmu_opts opts;
    enum format format;
    struct output out;
};

/* Parses --pmu, --set and the verb's own options. */
void command_parse(struct model_command *command, struct command_line *line,
                   const struct option_spec *own);
int command_open_pmu(struct tally_pmu **pmu, const struct model_command *command,
                     struct tally_error *why);
/* Prints warnings on standard error, unless the format has a place for them. */
void command_warn(const struct model_command *command, const char *const *warnings, size_t count);

/* Writes the members that a planned and a decoded event both have. */
void json_write_placement(struct data_writer *json, const struct tally_placement *event);

#define HEX_TEXT(value) words_of("0x%" PRIx64, (uint64_t)(value)).text

#endif
