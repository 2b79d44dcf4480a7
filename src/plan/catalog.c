/* The models' events, for `tally list --pmu`. */
#include "plan/catalog.h"

#include "plan/pmu.h"

static int list_event(const struct tally_pmu *pmu, const struct pmu_event *event,
                      struct listing *listing, struct tally_error *why)
{
    struct tally_mask_info masks[32];
    for (size_t i = 0; i < event->mask_count; i++)
        masks[i] = (struct tally_mask_info){ event->masks[i].name, event->masks[i].description };
    const struct words code = words_of("0x%02x", (unsigned)event->code);
    const struct tally_event_info info = { .name = event->name,
                                           .description = event->description,
                                           .kind = TALLY_KIND_NATIVE,
                                           .pmu = pmu->model->name,
                                           .code = code.text,
                                           .supports = *event->supports ? event->supports : NULL,
                                           .masks = masks,
                                           .mask_count = event->mask_count };
    return listing->add(listing, &info, why);
}

static int list_aliases(const struct tally_pmu *pmu, struct listing *listing,
                        struct tally_error *why)
{
    const struct tsv *table = &pmu->tables[TABLE_ALIASES];
    int status = 0;
    for (size_t row = 0; row < table->row_count && status >= 0; row++) {
        if (list_find(tsv_text(table, row, "tables"), pmu->model->tables) < 0)
            continue;
        struct words name = { 0 };
        list_word(&name, tsv_text(table, row, "names"), 0);
        const struct words description = words_of("Stands for %s", tsv_text(table, row, "event"));
        const struct tally_event_info info = { .name = name.text,
                                               .description = description.text,
                                               .kind = TALLY_KIND_GENERIC,
                                               .pmu = pmu->model->name };
        status = listing->add(listing, &info, why);
    }
    return status;
}

int catalog_list(const struct tally_pmu *pmu, struct listing *listing, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; i < pmu->event_count && status >= 0; i++)
        if (!pmu->events[i].absent && listing->kinds & TALLY_KIND_NATIVE)
            status = list_event(pmu, &pmu->events[i], listing, why);
    return status < 0 ? status : list_aliases(pmu, listing, why);
}

static int list_model(const char *model, struct listing *listing, struct tally_error *why)
{
    const struct tally_pmu_opts opts = { .size = sizeof opts, .model = model };
    struct tally_pmu *pmu;
    int status = tally_pmu_open(&pmu, &opts, why);
    if (status >= 0)
        status = catalog_list(pmu, listing, why);
    tally_pmu_close(pmu);
    return status;
}

const struct model_catalog plan_catalog = { tally_pmu_model, list_model };
