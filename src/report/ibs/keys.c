/* The keys that only IBS samples have. */
#include "report/ibs/views.h"

#include "sample/ibs/ibs.h"

/* The first of the chosen events that the sample counts towards. */
uint64_t ibs_key_derived(struct report *report, const struct hit *hit)
{
    const struct tally_ibs_sample *ibs = hit->sample->ibs;
    uint64_t amount;
    for (size_t i = 0; ibs && i < report->opts->ibs_events.count; i++)
        if (tally_ibs_counts(ibs, report->opts->ibs_events.order[i], &amount))
            return (uintptr_t)tally_ibs_event(ibs->decoder, report->opts->ibs_events.order[i])
                ->name;
    return ABSENT;
}

/* As the level, but in the processor's own terms where the answer came from beyond L2. */
uint64_t ibs_key_source(struct report *report, const struct hit *hit)
{
    const struct tally_ibs_sample *ibs = hit->sample->ibs;
    const struct tally_data_source *data = &hit->sample->data_source;
    const char *name = ibs && ibs->source ? ibs->source : tally_level_name(data->level);
    if (!ibs || !name)
        return ABSENT;
    if (!data->remote && !data->missed)
        return (uintptr_t)name;
    /* No name is both remote and missed, so its address tells these texts apart. */
    uint64_t origin = (uintptr_t)name, text = map_get(&report->key_texts, origin);
    if (!text) {
        text = (uintptr_t)arena_printf(&report->arena, data->missed ? "beyond %s" : "%s, remote",
                                       name);
        report->arena.exhausted |= !text || !map_put(&report->key_texts, origin, text);
    }
    return text ? text : ABSENT;
}
