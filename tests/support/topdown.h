/* Top-down metrics on the scripted kernel, from given counts. */
#ifndef TALLY_TESTS_SUPPORT_TOPDOWN_H
#define TALLY_TESTS_SUPPORT_TOPDOWN_H

#include "support/scripted_kernel.h"
#include "support/sets.h"

/* How often an event happens in a tick. Config 0 is `cycles`. A list ends with a rate of 0. */
struct event_rate {
    uint64_t config;
    uint64_t rate;
};

static const struct event_rate *event_rates;

static inline uint64_t listed_rate(const struct scripted_event *event)
{
    for (const struct event_rate *listed = event_rates; listed->rate; listed++)
        if (listed->config == event->attr.config)
            return listed->rate;
    fail_msg("the event 0x%llx should not be counted", event->attr.config);
}

/* The shares are in percent. */
static inline void assert_topdown(const struct event_rate *rates, double retiring,
                                  double bad_speculation, double frontend, double backend)
{
    event_rates = rates;
    script.rate = listed_rate;
    struct tally_set *set = START_SET(.metrics = "topdown");
    script_run(60);
    stop_set(set);
    const double expected[] = { retiring, bad_speculation, frontend, backend };
    for (size_t i = 0; i < 4; i++) {
        struct tally_metric metric = metric_at(set, i);
        if (!(fabs(metric.value - expected[i]) < 1e-6))
            fail_msg("%s is %g, not %g", metric.name, metric.value, expected[i]);
    }
    tally_set_close(set);
}

#endif
