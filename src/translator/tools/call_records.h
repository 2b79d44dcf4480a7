/* Turning a call graph into records for the reader. */
#ifndef TALLY_TRANSLATOR_TOOLS_CALL_RECORDS_H
#define TALLY_TRANSLATOR_TOOLS_CALL_RECORDS_H

#include "translator/tools/call_graph.h"
#include "translator/tools/ring.h"

#define ALL_ADDRESSES ((struct soft_range){ 0, UINT64_MAX })

/* Zeroes the edges and contexts that have an address in the range, after putting them into the ring
 * unless `origin` is NULL. */
void call_graph_hand_over(struct call_graph *graph, struct soft_range range,
                          const struct sample_origin *origin);

#endif
