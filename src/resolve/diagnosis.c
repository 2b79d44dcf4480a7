/* The doctor: the kernel's part, then the soft PMU and the users' tables. */
#include "backend/kernel/diagnosis/diagnosis.h"
#include "resolve/resolver.h"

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

static void check_tables(struct tally_diagnosis *diagnosis, struct resolver *resolver)
{
    struct tally_error why;
    int status = cores_load_tables(&resolver->cores, &why);
    size_t count = resolver->cores.tables.definitions.count;
    /* A definition that this machine cannot count is no fault of the table. */
    for (size_t i = 0; (status == 0 || is_refusal(status)) && i < count; i++) {
        const struct definition *definition = &resolver->cores.tables.definitions.items[i];
        struct item item = { 0 };
        if (!definition->threshold)
            status = resolve_name(resolver, &item, definition->name, "",
                                  definition->is_metric ? RESOLVE_METRIC : 0U, &why);
        item_free(&item);
    }
    if (status < 0 && !is_refusal(status))
        finding_add(diagnosis, "your tables", TALLY_HEALTH_MISSING, "%s", why.message);
    else if (count)
        finding_add(diagnosis, "your tables", TALLY_HEALTH_OK, "%zu definition%s from TALLY_PATH",
                    count, count == 1 ? "" : "s");
}

/* Resolving all of a vendor's metrics would take seconds, so only their syntax is checked. */
static void check_vendor(struct tally_diagnosis *diagnosis, struct cores *cores)
{
    static const char topic[] = "vendor's events";
    struct tally_error why;
    int status = cores_load_vendor(cores, &why);
    const struct tables *vendor = cores->vendor;
    size_t metrics = 0, count = vendor ? vendor->definitions.count : 0;
    for (size_t i = 0; status == 0 && i < count; i++) {
        const struct definition *definition = &vendor->definitions.items[i];
        metrics += definition->is_metric;
        if (definition->fault)
            status = fail(&why, TALLY_E_INVALID, "%s", definition->fault);
    }
    if (status < 0 || !vendor) {
        finding_check_error(diagnosis, &why);
        finding_add(diagnosis, topic, TALLY_HEALTH_MISSING, "%s", why.message);
    } else if (vendor->folder) {
        finding_add(diagnosis, topic, TALLY_HEALTH_OK, "%zu events and %zu metrics from %s",
                    count - metrics, metrics, vendor->folder);
    } else if (vendor->mapfile) {
        finding_add(diagnosis, topic, TALLY_HEALTH_LIMITED,
                    "%s has no line for %s; take tools/perf/pmu-events from a newer Linux",
                    vendor->mapfile, cores->types[0].id);
    } else {
        finding_add(diagnosis, topic, TALLY_HEALTH_LIMITED,
                    "TALLY_PATH leads to no mapfile.csv, so the vendor's full lists of events and "
                    "metrics are missing; install Linux's source (apt install linux-source), "
                    "unpack its tools/perf/pmu-events, and put that folder in TALLY_PATH");
    }
}

static void check_models(struct tally_diagnosis *diagnosis, struct cores *cores)
{
    int status = cores_read(cores, &diagnosis->failure);
    if (status == 0 && cores->have_pmus)
        status = cores_identify(cores, &diagnosis->failure);
    for (size_t i = 0; status == 0 && cores->have_pmus && i < cores->count; i++) {
        const struct core_type *core = &cores->types[i];
        if (core->model)
            finding_add(diagnosis, "presets", TALLY_HEALTH_OK, "%s (%s) on the PMU %s", core->model,
                        core->description, core->pmu);
        else
            finding_add(diagnosis, "presets", TALLY_HEALTH_LIMITED,
                        "tally has no table for %s, so presets and metrics use the kernel's events",
                        core->id);
    }
}

int tally_diagnosis_open(struct tally_diagnosis **diagnosis, struct tally_error *why)
{
    struct tally_diagnosis *own = *diagnosis = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    struct resolver resolver;
    struct tally_error cause;
    bool is_ready = resolver_init(&resolver, &(struct tally_set_opts){ 0 }, &cause) == 0;
    kernel_check_up(own);
    check_models(own, &resolver.cores);
    check_vendor(own, &resolver.cores);
    check_soft_pmu(own);
    if (is_ready)
        check_tables(own, &resolver);
    else
        finding_add(own, "environment", TALLY_HEALTH_MISSING, "%s", cause.message);
    resolver_free(&resolver);
    int status = own->failure.code      ? error_copy(why, &own->failure)
                 : own->arena.exhausted ? fail_memory(why)
                                        : 0;
    if (status == 0)
        return 0;
    tally_diagnosis_close(own);
    *diagnosis = NULL;
    return status;
}
