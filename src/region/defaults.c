#include "region/defaults.h"

#include "resolve/resolver.h"
#include "set/meter.h"

bool use_default_events(struct tally_set_opts *opts, struct words *room)
{
    if (backend_in_effect(opts->backend) == TALLY_BACKEND_AUTO)
        opts->backend = TALLY_BACKEND_KERNEL;
    struct tally_set_opts trial = { .size = sizeof trial,
                                    .events = "task-clock,page-faults,cycles,instructions",
                                    .flags = TALLY_SET_KEEP_REFUSED,
                                    .scope = opts->scope,
                                    .backend = opts->backend };
    struct tally_set *set;
    tally_set_open(&set, &trial, NULL);
    /* The clock always stays, so that a fault in the options is explained. */
    *room = words_of("duration_time");
    bool opens = false;
    for (size_t i = 0; set && i < tally_set_event_count(set); i++)
        if ((opens = set_reading(set, i).source != TALLY_SOURCE_NONE))
            words_format(room, ",%s", set_reading(set, i).name);
    tally_set_close(set);
    opts->events = room->text;
    return opens;
}
