#include "resolve/cores.h"

#include "backend/kernel/naming/event.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/pmu.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* On big.LITTLE each type has an id of its own. */
static int read_type(struct cores *cores, const struct pmu *pmu, const char *id,
                     struct tally_error *why)
{
    char midr[32] = "";
    uint64_t value;
    int status = 0;
    if (pmu->has_cpus && text_starts(id, "0x"))
        status = sysfile_text(why, midr, sizeof midr,
                              "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1",
                              cpus_next(&pmu->cpus, -1));
    cores->types[cores->count++] = (struct core_type){
        .pmu = arena_strdup(&cores->arena, pmu->name),
        .id = text_to_u64(midr, &value) ? arena_printf(&cores->arena, "0x%08x", (unsigned)value)
                                        : arena_strdup(&cores->arena, id),
    };
    return status < 0 ? status : cores->arena.exhausted ? fail_memory(why) : 0;
}

int cores_read(struct cores *cores, struct tally_error *why)
{
    if (cores->count)
        return 0;
    struct processor processor;
    struct pmu_list list = { 0 };
    int status = processor_read(&processor, why);
    if (status == 0)
        status = pmu_list_cores(&list, why);
    cores->have_pmus = list.pmus.count > 0;
    for (size_t i = 0; status == 0 && i < list.pmus.count && i < MOST_CORE_TYPES; i++)
        status = read_type(cores, &list.pmus.items[i], processor.id, why);
    if (status == 0 && !cores->count)
        status = read_type(cores, &(struct pmu){ .name = "cpu" }, processor.id, why);
    free(list.pmus.items);
    cores->count = status < 0 ? 0 : cores->count;
    return status;
}

int cores_identify(struct cores *cores, struct tally_error *why)
{
    struct tsv models;
    int status = cores_read(cores, why);
    if (status < 0 || cores->are_identified ||
        (status = core_models_load(&models, &cores->arena, why)) < 0)
        return status;
    for (size_t i = 0; i < cores->count; i++)
        core_identify(&cores->types[i], &models);
    const char *name, *description;
    struct core_type *only = cores->types, known = { 0 };
    if (cores->have_pmus && cores->count == 1 && !only->model &&
        native_core_pmu(&name, &description, NULL) == 0 && core_named(&known, &models, name)) {
        known.pmu = only->pmu;
        known.id = only->id;
        *only = known;
    }
    cores->are_identified = true;
    return 0;
}

int cores_choose(struct cores *cores, const char *name, struct tally_error *why)
{
    struct tsv models;
    int status = core_models_load(&models, &cores->arena, why);
    if (status < 0)
        return status;
    cores->count = 1;
    cores->have_pmus = cores->are_named = cores->are_identified = true;
    if (core_named(cores->types, &models, name))
        return 1;
    cores->types[0] = (struct core_type){ .pmu = "cpu", .id = "", .families = "unknown" };
    cores->folder_name = name;
    status = cores_load_vendor(cores, why);
    return status < 0 ? status : cores->vendor->folder != NULL;
}

int cores_load_tables(struct cores *cores, struct tally_error *why)
{
    int status = cores_read(cores, why);
    if (status < 0 || cores->tables.built_in)
        return status;
    return tables_load_with(&cores->tables,
                            cores->have_pmus ? core_table_for(cores->types[0].id) : "", why);
}

int cores_load_vendor(struct cores *cores, struct tally_error *why)
{
    int status = cores_read(cores, why);
    const struct vendor_choice choice = { cores->types, cores->count, cores->folder_name };
    return status < 0 || cores->vendor ? status : vendor_load(&cores->vendor, &choice, why);
}

void cores_free(struct cores *cores)
{
    tables_free(&cores->tables);
    arena_free(&cores->arena);
}

const struct core_type *cores_find(const struct cores *cores, const char *pmu)
{
    for (size_t i = 0; i < cores->count; i++)
        if (core_is_called(&cores->types[i], pmu))
            return &cores->types[i];
    return NULL;
}

static int match_pattern(struct cores *cores, const char *pattern, bool from_user,
                         const struct core_type *only, struct tally_error *why)
{
    char name[SYSFILE_NAME_SIZE];
    text_copy(name, sizeof name, pattern);
    *strchrnul(name, '+') = '\0';
    int best = CORE_DIFFERS;
    for (const struct core_type *type = cores->types; type < cores->types + cores->count; type++) {
        int match = !only || only == type ? (int)core_matches(type, name) : CORE_DIFFERS;
        best = match > best ? match : best;
    }
    /* Our own tables need libpfm4's other names only for the old processors. */
    if (!best && !cores->are_named && (from_user || (!only && !cores->types[0].model)))
        best = kernel_has_pmu(NULL, name, why);
    double has_smt = 1;
    int status = best > 0 && strchr(pattern, '+')
                     ? cores_constant(cores, "smt_on", false, &has_smt, why)
                     : 0;
    return status < 0 ? status : has_smt > 0 ? best : CORE_DIFFERS;
}

int cores_match(struct cores *cores, const struct definition *definition,
                const struct core_type *only, struct tally_error *why)
{
    if (definition->pmu) {
        const struct core_type *type = cores_find(cores, definition->pmu);
        if (type)
            return !only || only == type ? CORE_MATCHES_TYPE : CORE_DIFFERS;
        /* A folder that was chosen by name is shown for all its types of core. */
        bool is_absent = text_starts(definition->pmu, "cpu_") && !cores->folder_name;
        return is_absent ? CORE_DIFFERS : CORE_MATCHES_ID;
    }
    if (!definition->pmus)
        return CORE_MATCHES_ID;
    int best = cores_identify(cores, why);
    for (const char **pmu = definition->pmus; best == 0 && cores->have_pmus && *pmu; pmu++)
        best = match_pattern(cores, *pmu, definition->from_user, only, why);
    return best;
}

int cores_differ_in(struct cores *cores, const struct definition *first, struct tally_error *why)
{
    for (const struct definition *own = first; cores->count > 1 && own; own = own->next) {
        if (!text_equal(own->name, first->name) || (!own->formula.text && !own->fault))
            continue;
        int match = cores_match(cores, own, NULL, why);
        if (match < 0 || (match && own->from_user && !own->from_vendor))
            return match < 0 ? match : 0;
        if (match == CORE_MATCHES_TYPE)
            return 1;
    }
    return 0;
}
