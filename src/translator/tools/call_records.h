/* Turning a call graph into records for the reader. */
#ifndef TALLY_TRANSLATOR_TOOLS_CALL_RECORDS_H
#define TALLY_TRANSLATOR_TOOLS_CALL_RECORDS_H

#include "translator/tools/call_graph.h"
#include "translator/tools/ring.h"

/* Sets all counts to zero, after putting them into the ring unless `origin` is NULL. */
void call_graph_hand_over(struct call_graph *graph, const struct sample_origin *origin);

#endif
