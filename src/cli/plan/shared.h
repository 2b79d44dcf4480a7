/* What `tally plan` and `tally decode` have in common. */
#ifndef TALLY_CLI_PLAN_SHARED_H
#define TALLY_CLI_PLAN_SHARED_H

#include "base/words.h"
#include "cli/verb.h"
#include "output/csv.h"
#include "output/json_writer.h"

#include <inttypes.h>
#include <tally/plan.h>

struct model_command {
    const char *model;
    char *settings;
    const char *format_name;
    const char *path;
    /* From command_open_output. */
    enum format format;
    struct output out;
};

/* Takes the option --pmu, --set, --format or --output, as 'p', 's', 'f' or 'o'. */
void command_take_option(struct model_command *command, int option);
int command_open_output(struct model_command *command, struct tally_error *why);
/* `opts` gives the remaining options. */
int command_open_pmu(struct tally_pmu **pmu, const struct model_command *command,
                     struct tally_pmu_opts opts, struct tally_error *why);
/* Prints warnings on standard error, unless the format has a place for them. */
void command_warn(const struct model_command *command, const char *const *warnings, size_t count);
/* Keeps the output if `status` is no failure, and returns the exit status. */
int command_finish(struct model_command *command, int status, struct tally_error *why);

/* Writes the members that a planned and a decoded event both have. */
void json_write_placement(struct json_writer *json, const struct tally_placement *event);

/* A row of texts. NULL is an empty cell. */
#define CSV_ROW(out, ...)                                                                          \
    csv_write_row(out, (const char *[]){ __VA_ARGS__ }, COUNT_OF(((const char *[]){ __VA_ARGS__ })))
void csv_write_row(const struct output *out, const char *const *cells, size_t count);
#define HEX_TEXT(value) words_of("0x%" PRIx64, (uint64_t)(value)).text

#endif
