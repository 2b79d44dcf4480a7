/* The files in papi_hl_output, as PAPI 7 and tally's PAPI layer write them. */
#ifndef TALLY_RESULTS_READ_PAPI_H
#define TALLY_RESULTS_READ_PAPI_H

#include "results/json_reader.h"

/* Reads the value of "threads", and adds up the records of each region over all threads.
 * `definitions` is the value of "event_definitions". */
int read_papi_threads(struct json_reader *json, const json_t *definitions, struct result *result);
/* Takes the rank from the file's name, unless the number there is too high for a job of
 * `file_count` files: without MPI, PAPI uses the process id. */
void read_papi_rank(struct result *result, const char *path, size_t file_count);

#endif
