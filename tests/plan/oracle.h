/* The Pentium 4's wiring by brute force. It shares neither code nor tables with the planner. */
#ifndef TALLY_TESTS_PLAN_ORACLE_H
#define TALLY_TESTS_PLAN_ORACLE_H

#include "plan/helpers.h"

/* An event's row in reference/events.tsv; masks and modifiers are ignored. */
size_t oracle_event(const char *name);
/* Whether each event can have an ESCR and one of `counters` to itself. */
bool oracle_fits(const size_t *events, size_t count, uint32_t counters);
size_t oracle_fewest_passes(const size_t *events, size_t count, uint32_t counters);
/* Fails the test unless each event's counter reads an ESCR that holds it, and no two share one. */
void assert_wired(const struct tally_pass *pass);

#endif
