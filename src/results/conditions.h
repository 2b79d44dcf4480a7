/* The conditions of a command's run on the soft PMU: joining, reading and contrasting them. */
#ifndef TALLY_RESULTS_CONDITIONS_H
#define TALLY_RESULTS_CONDITIONS_H

#include "base/words.h"
#include "results/result.h"

#include <jansson.h>

/* Each of these keeps a copy, unless the result has the same already. */
void result_add_disturbance(struct result *result, const char *name);
void result_add_input(struct result *result, struct run_input input);
/* Takes in those of another run or process. Where the machines differ, it becomes "mixed". */
void result_add_conditions(struct result *into, const struct run_conditions *from);
/* Adds the disturbances that show only afterwards: a fatal signal, or runs that counted
 * differently. */
void result_note_variation(struct result *result);
/* From the members of a saved document. */
void result_read_conditions(struct result *result, const json_t *head);

/* "threads that may race and signals from outside" */
struct words disturbances_in_words(const struct run_conditions *conditions);

/* An object of one side that the other has in another build, or lacks. */
struct object_change {
    const char *name;
    const struct run_input *a; /* one of them may be NULL */
    const struct run_input *b;
};

/* Finds the next such library or system program from *position, which starts as 0. */
bool next_object_change(const struct run_conditions *a, const struct run_conditions *b,
                        size_t *position, struct object_change *change);
/* The name of a circumstance that both runs asked about, and found different; or NULL. */
const char *differing_circumstance(const struct run_conditions *a, const struct run_conditions *b);

#endif
