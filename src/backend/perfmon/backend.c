#include "backend/perfmon/perfmon.h"
#include "backend/perfmon/session.h"
#include "backend/planned/placement.h"
#include "plan/catalog.h"
#include "plan/itanium/itanium.h"

const char *perfmon_model(const struct target *target)
{
    return identify_itanium(target->perfmon ? target->perfmon->family : perfmon_family());
}

static int has_pmu(const struct target *target, const char *pattern, struct tally_error *why)
{
    (void)why;
    return model_matches(pattern, perfmon_model(target));
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    struct tally_pmu *pmu;
    int status = perfmon_open_pmu(&pmu, target, why);
    if (status >= 0)
        status = catalog_list(pmu, listing, why);
    tally_pmu_close(pmu);
    return status;
}

static int check_options(const struct target *target, const struct tally_pmu *pmu,
                         const struct event_spec *spec, struct tally_error *why)
{
    if (itanium_of(pmu)->settings.system)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "system=1 is for system-wide sessions, and a set counts one thread");
    if (target->sampling && !target->sampling->period && !spec->period)
        return fail(why, TALLY_E_UNSUPPORTED, "perfmon cannot adapt to a frequency; give a period");
    return 0;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct tally_pmu *pmu;
    struct event_spec spec;
    int status = perfmon_open_pmu(&pmu, target, why);
    if (status >= 0)
        status = planned_probe(&spec, pmu, counter, why);
    if (status >= 0) {
        counter->scale = itanium_scale(&spec);
        status = check_options(target, pmu, &spec, why);
    }
    tally_pmu_close(pmu);
    return status;
}

static const struct sampling_ops sampling = { .rewind = perfmon_rewind,
                                              .next_record = perfmon_next_record };

const struct backend perfmon_backend = {
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = perfmon_open,
    .start = perfmon_start,
    .stop = perfmon_stop,
    .read = perfmon_read,
    .close = perfmon_close,
    .sampling = &sampling,
};
