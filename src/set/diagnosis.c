/* The doctor: the kernel's part, then the soft PMU and the users' tables. */
#include "backend/kernel/diagnosis/checkup.h"
#include "set/resolver.h"

#include <stdlib.h>

static void check_soft_pmu(struct tally_diagnosis *diagnosis)
{
    char name[] = "instructions";
    struct counter counter = { .name = name, .scale = 1 };
    struct tally_error why;
    const struct target target = { .scope = TALLY_SCOPE_COMMAND, .chosen = TALLY_BACKEND_SOFT };
    if (soft_backend.probe(&target, &counter, &why) < 0)
        finding_add(diagnosis, "soft PMU", TALLY_HEALTH_MISSING, "%s", why.message);
    else
        finding_add(diagnosis, "soft PMU", TALLY_HEALTH_OK,
                    "counts instructions, branches, loads, stores and FLOPs exactly, without "
                    "counters or privileges: tally stat -e instructions,flops -- COMMAND");
    free(counter.encoding);
}

/* A definition that this machine cannot count is no fault of the table. */
static int check_definition(struct resolver *resolver, const struct definition *definition,
                            struct tally_error *why)
{
    struct item item = { 0 };
    int status = resolve_name(resolver, &item, definition->name, "", definition->is_metric, why);
    item_free(&item);
    return is_refusal(status) ? 0 : status;
}

static void check_tables(struct tally_diagnosis *diagnosis)
{
    struct resolver resolver;
    struct tally_error why;
    int status = resolver_init(&resolver, &(struct tally_set_opts){ 0 }, &why);
    if (status == 0)
        status = resolver_load_tables(&resolver, &why);
    size_t own = 0;
    for (size_t i = 0; status == 0 && i < resolver.tables.definitions.count; i++) {
        const struct definition *definition = &resolver.tables.definitions.items[i];
        own += definition->from_user;
        if (definition->from_user && !definition->threshold)
            status = check_definition(&resolver, definition, &why);
    }
    if (status < 0)
        finding_add(diagnosis, "your tables", TALLY_HEALTH_MISSING, "%s", why.message);
    else if (own)
        finding_add(diagnosis, "your tables", TALLY_HEALTH_OK, "%zu definition%s from TALLY_PATH",
                    own, own == 1 ? "" : "s");
    resolver_free(&resolver);
}

/* Resolving all of a vendor's metrics would take seconds, so only their syntax is checked. */
static void check_vendor(struct tally_diagnosis *diagnosis)
{
    static const char topic[] = "vendor's events";
    static const char how[] =
        "install Linux's source (apt install linux-source), unpack its tools/perf/pmu-events, and "
        "put that folder in TALLY_PATH";
    struct cores cores = { 0 };
    struct tally_error why;
    int status = cores_read(&cores, &why);
    if (status == 0)
        status = cores_load_vendor(&cores, &why);
    size_t metrics = 0, count = cores.vendor.definitions.count;
    for (size_t i = 0; status == 0 && i < count; i++) {
        const struct definition *definition = &cores.vendor.definitions.items[i];
        metrics += definition->is_metric;
        if (definition->fault)
            status = fail(&why, TALLY_E_INVALID, "%s", definition->fault);
    }
    if (status < 0) {
        finding_check_error(diagnosis, &why);
        finding_add(diagnosis, topic, TALLY_HEALTH_MISSING, "%s", why.message);
    } else if (cores.found.folder) {
        finding_add(diagnosis, topic, TALLY_HEALTH_OK, "%zu events and %zu metrics from %s",
                    count - metrics, metrics, cores.found.folder);
    } else if (cores.found.mapfile) {
        finding_add(diagnosis, topic, TALLY_HEALTH_LIMITED,
                    "%s has no line for %s; take tools/perf/pmu-events from a newer Linux",
                    cores.found.mapfile, cores.types[0].id);
    } else {
        finding_add(diagnosis, topic, TALLY_HEALTH_LIMITED,
                    "TALLY_PATH leads to no mapfile.csv, so the vendor's full lists of events and "
                    "metrics are missing; %s",
                    how);
    }
    cores_free(&cores);
}

static void check_models(struct tally_diagnosis *diagnosis)
{
    struct cores cores = { 0 };
    int status = cores_read(&cores, &diagnosis->failure);
    if (status == 0 && cores.have_pmus)
        status = cores_identify(&cores, &diagnosis->failure);
    for (size_t i = 0; status == 0 && cores.have_pmus && i < cores.count; i++) {
        const struct core_type *core = &cores.types[i];
        if (core->model)
            finding_add(diagnosis, "presets", TALLY_HEALTH_OK, "%s (%s) on the PMU %s", core->model,
                        core->description, core->pmu);
        else
            finding_add(diagnosis, "presets", TALLY_HEALTH_LIMITED,
                        "tally has no table for %s, so presets and metrics use the kernel's events",
                        core->id);
    }
    cores_free(&cores);
}

int tally_diagnosis_open(struct tally_diagnosis **diagnosis, struct tally_error *why)
{
    struct tally_diagnosis *own = *diagnosis = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    kernel_check_up(own);
    check_models(own);
    check_vendor(own);
    check_soft_pmu(own);
    check_tables(own);
    int status = own->failure.code      ? error_copy(why, &own->failure)
                 : own->arena.exhausted ? fail_memory(why)
                                        : 0;
    if (status == 0)
        return 0;
    tally_diagnosis_close(own);
    *diagnosis = NULL;
    return status;
}
