/* A command whose own calls of perf_event_open the soft PMU serves. */
#ifndef TALLY_BACKEND_SOFT_SERVICE_H
#define TALLY_BACKEND_SOFT_SERVICE_H

#include "backend/backend.h"
#include "base/words.h"

/* Before the launch of a session on a command. The session's own counts mean nothing afterwards. */
void soft_serve(struct session *base);
/* Once it has run: what kind of counts it got, or nothing if it asked for none. */
void soft_describe_service(const struct session *base, struct words *text);
/* Why some of its events had no count, or NULL. */
const char *soft_service_failure(const struct session *base);

#endif
