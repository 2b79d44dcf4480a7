#include "sample/ibs/catalog.h"

#include "base/words.h"
#include "sample/ibs/ibs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef ARRAY(struct tally_ibs *) generations;

/* The rule shown is that of the latest generation that has the event. */
static int list_event(const generations *all, size_t index, struct listing *listing,
                      struct tally_error *why)
{
    const struct tally_ibs_event *event = tally_ibs_event(all->items[0], index);
    struct words supports = { 0 };
    words_add(&supports, ibs_kind_names[event->kind]);
    for (size_t i = 0; i < all->count; i++) {
        if (tally_ibs_event(all->items[i], index)->absent)
            continue;
        event = tally_ibs_event(all->items[i], index);
        words_format(&supports, ",%s", tally_ibs_processor(all->items[i])->name);
    }
    char code[16], formula[256];
    snprintf(code, sizeof code, "0x%04" PRIx32, event->code);
    snprintf(formula, sizeof formula, "%s%s%s%s", event->amount ? "sum of " : "",
             event->amount ? event->amount : "count", event->rule ? " where " : "",
             event->rule ? event->rule : "");
    const struct tally_event_info info = { .name = event->name,
                                           .description = event->description,
                                           .kind = TALLY_KIND_NATIVE,
                                           .pmu = "ibs",
                                           .formula = formula,
                                           .unit = event->amount ? "cycles" : "samples",
                                           .code = event->code ? code : NULL,
                                           .supports = supports.text };
    return listing->add(listing, &info, why);
}

static int list_events(const char *model, struct listing *listing, struct tally_error *why)
{
    (void)model;
    generations all = { 0 };
    struct tally_ibs *ibs;
    int status;
    while ((status = ibs_open_generation(&ibs, all.count, why)) > 0) {
        if (!array_push(&all, ibs)) {
            tally_ibs_close(ibs);
            status = fail_memory(why);
            break;
        }
    }
    for (size_t i = 0; status >= 0 && all.count && i < tally_ibs_event_count(all.items[0]); i++)
        status = list_event(&all, i, listing, why);
    for (size_t i = 0; i < all.count; i++)
        tally_ibs_close(all.items[i]);
    free(all.items);
    return status;
}

static const char *model_at(size_t index)
{
    return index ? NULL : "ibs";
}

const struct model_catalog ibs_catalog = { .model = model_at, .list = list_events };
