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
        if (definition->from_user)
            status = check_definition(&resolver, definition, &why);
    }
    if (status < 0)
        finding_add(diagnosis, "your tables", TALLY_HEALTH_MISSING, "%s", why.message);
    else if (own)
        finding_add(diagnosis, "your tables", TALLY_HEALTH_OK, "%zu definition%s from TALLY_PATH",
                    own, own == 1 ? "" : "s");
    resolver_free(&resolver);
}

int tally_diagnosis_open(struct tally_diagnosis **diagnosis, struct tally_error *why)
{
    struct tally_diagnosis *own = *diagnosis = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    kernel_check_up(own);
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
