/* The events of `record --mem`. */
#include "cli/record/events.h"

#include "backend/kernel/naming/pmu.h"
#include "base/system_files.h"
#include "catalog/naming_tables.h"

#include <stdlib.h>
#include <string.h>

static int add_for_pmu(struct words *events, const struct tsv *table, const struct pmu *pmu,
                       struct tally_error *why)
{
    const char *covered = "";
    for (size_t row = 0; row < table->row_count; row++) {
        const char *access = tsv_text(table, row, "access");
        if (strcmp(access, covered) == 0 ||
            strcmp(tsv_text(table, row, "pmu"), pmu->class == PMU_CORE ? "core" : pmu->name) != 0)
            continue;
        char text[2];
        int found = sysfile_text(why, text, sizeof text, PMU_FOLDER "/%s/%s", pmu->name,
                                 tsv_text(table, row, "needs"));
        if (found < 0)
            return found;
        if (!found)
            continue;
        covered = access;
        words_add(events, events->length ? "," : "");
        for (const char *at = tsv_text(table, row, "events"); *at; at++)
            words_add(events, *at == '@' ? pmu->name : (char[]){ *at, '\0' });
    }
    return 0;
}

static int choose_hardware(struct words *events, struct tally_error *why)
{
    struct arena arena = { 0 };
    struct tsv table;
    struct pmu_list all;
    int status = pmu_list_named(&all, "*", why);
    if (status == 0)
        status = tsv_load(&table, naming_tables, "memory_events.tsv", &arena, why);
    for (size_t i = 0; status == 0 && i < all.pmus.count; i++)
        status = add_for_pmu(events, &table, &all.pmus.items[i], why);
    free(all.pmus.items);
    arena_free(&arena);
    return status;
}

int memory_choose(struct tally_set_opts *opts, struct words *events, struct tally_error *why)
{
    *events = (struct words){ 0 };
    int status = opts->backend == TALLY_BACKEND_SOFT ? 0 : choose_hardware(events, why);
    opts->events = events->length ? events->text : "L1-dcache-load-misses,L1-dcache-store-misses";
    if (!events->length && opts->backend == TALLY_BACKEND_AUTO)
        opts->backend = TALLY_BACKEND_SOFT;
    return status;
}
