#ifndef TALLY_CLI_RECORD_TRACING_H
#define TALLY_CLI_RECORD_TRACING_H

#include "perfdata/writer.h"

/* Fills in description->tracing from tracefs, if any of its events is a tracepoint. */
int tracing_describe(struct perfdata_description *description, struct tally_error *why);

#endif
