/* Plans and decodings in each format. */
#ifndef TALLY_CLI_PLAN_SHOW_H
#define TALLY_CLI_PLAN_SHOW_H

#include "output/json.h"

#include <tally/plan.h>

int show_plan(const struct tally_plan *plan, const struct tally_pmu *pmu, enum format format,
              const struct output *out, struct tally_error *why);

/* Keeps the output if `status` says that it is whole, and returns what became of it. */
int show_end(struct output *out, int status, struct tally_error *why);

json_t *json_of_placement(const struct tally_placement *event);
json_t *json_of_texts(const char *const *texts, size_t count);
/* On standard error, for the formats that have no place for them. */
void show_warnings(const char *const *warnings, size_t count);

#endif
