/* A plan in each format. */
#ifndef TALLY_CLI_PLAN_SHOW_H
#define TALLY_CLI_PLAN_SHOW_H

#include "cli/plan/shared.h"

int show_plan(const struct tally_plan *plan, const struct tally_pmu *pmu,
              const struct model_command *command, struct tally_error *why);

#endif
