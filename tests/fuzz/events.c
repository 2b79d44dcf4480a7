/*
 * What users type. Five lines: a model, then events, settings, taken registers and register
 * values. The model "ibs" takes derived events, and any unknown one means a set on this machine's
 * stand-in, for which the last two lines are CPUs and metrics.
 */
#include "base/array.h"
#include "fuzz/fuzz.h"
#include "sample/ibs/ibs.h"
#include "support/scripted_kernel.h"

#include <tally/itanium.h>
#include <tally/plan.h>
#include <tally/tally.h>

enum line {
    MODEL,
    EVENTS,
    SETTINGS,
    TAKEN,
    REGISTERS,
    LINES,
    CPUS = TAKEN,
    METRICS = REGISTERS
};

static void check_pass(const struct tally_pass *pass, const struct tally_pmu *pmu)
{
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct tally_placement *placement = pass->events[i];
        require(placement->counter >= 0 &&
                (tally_pmu_describe(pmu)->counters >> placement->counter & 1));
        touch(placement->name);
        touch(placement->event);
    }
    for (size_t i = 0; i < pass->register_count; i++)
        touch(pass->registers[i].name);
}

static void plan(const struct tally_pmu *pmu, char *const *lines, struct tally_error *why)
{
    const struct tally_plan *made;
    if (succeeded(tally_plan_make(&made, pmu, lines[EVENTS], why), why)) {
        require(made->least_passes <= made->pass_count);
        for (size_t i = 0; i < made->pass_count; i++)
            check_pass(made->passes[i], pmu);
        tally_plan_free(made);
    }
    struct tally_schedule *schedule;
    if (succeeded(tally_schedule_open(&schedule, pmu, why), why)) {
        bool fits;
        if (succeeded(tally_schedule_start(schedule, lines[EVENTS], &fits, why), why))
            check_pass(tally_schedule_pass(schedule), pmu);
        tally_schedule_close(schedule);
    }
    uint32_t code;
    char name[256];
    if (succeeded(tally_itanium_code(pmu, lines[EVENTS], &code, why), why))
        succeeded(tally_itanium_name(pmu, code, name, sizeof name, why), why);
}

static void decode(const struct tally_pmu *pmu, const char *registers, struct tally_error *why)
{
    const struct tally_decoding *decoding;
    if (!succeeded(tally_decode(&decoding, pmu, registers, why), why))
        return;
    for (size_t i = 0; i < decoding->event_count; i++)
        touch(decoding->events[i]->name);
    for (size_t i = 0; i < decoding->warning_count; i++)
        touch(decoding->warnings[i]);
    touch(decoding->settings);
    tally_decoding_free(decoding);
}

static void use_model(char *const *lines, struct tally_error *why)
{
    const struct tally_pmu_opts opts = { .size = sizeof opts,
                                         .model = lines[MODEL],
                                         .settings = lines[SETTINGS],
                                         .taken = lines[TAKEN],
                                         .search_limit = 200 };
    struct tally_pmu *pmu;
    if (!succeeded(tally_pmu_open(&pmu, &opts, why), why))
        return;
    if (lines[EVENTS])
        plan(pmu, lines, why);
    if (lines[REGISTERS])
        decode(pmu, lines[REGISTERS], why);
    tally_pmu_close(pmu);
}

static void use_set(char *const *lines, struct tally_error *why)
{
    if (!script.pmu_count)
        script_x86();
    script.event_count = 0;
    const struct tally_set_opts opts = {
        .size = sizeof opts,
        .events = lines[EVENTS],
        .metrics = lines[METRICS],
        .settings = lines[SETTINGS],
        .cpus = lines[CPUS],
        .scope = lines[CPUS] ? TALLY_SCOPE_SYSTEM : TALLY_SCOPE_THREAD,
        .backend = TALLY_BACKEND_KERNEL,
        .flags = TALLY_SET_KEEP_REFUSED,
    };
    struct tally_set *set;
    if (succeeded(tally_set_open(&set, &opts, why), why)) {
        struct tally_derivation derivation = { .size = sizeof derivation };
        for (size_t i = 0; i < tally_set_event_count(set); i++)
            succeeded(tally_set_derivation(set, i, &derivation, why), why);
        tally_set_close(set);
    }
    require(script_open_count() == 0);
}

static bool is_model(const char *name)
{
    for (size_t i = 0; name && tally_pmu_model(i); i++)
        if (strcmp(tally_pmu_model(i), name) == 0)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    require(text);
    /* Each line has memory of its own, so that a read past its end shows. */
    char *lines[LINES];
    char *rest = text;
    for (size_t i = 0; i < LINES; i++) {
        const char *line = strsep(&rest, "\n");
        lines[i] = line && *line ? strdup(line) : NULL;
    }
    struct tally_error why = { 0 };
    if (is_model(lines[MODEL]))
        use_model(lines, &why);
    else if (strcmp(text, "ibs") == 0 && lines[EVENTS])
        succeeded(ibs_choose_events(&(struct ibs_choice){ 0 }, lines[EVENTS], &why), &why);
    else
        use_set(lines, &why);
    for (size_t i = 0; i < LINES; i++)
        free(lines[i]);
    free(text);
    return 0;
}
