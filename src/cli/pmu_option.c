#include "cli/pmu_option.h"

#include "backend/simulated/simulated.h"
#include "base/path_search.h"
#include "base/settings.h"
#include "cli/range.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct settings_rewrite {
    const char *program;
    const char *settings;
};

/* Debug registers take addresses. They are those that nm shows, as for `tally plan`. */
static int resolve_range(void *context, const char *key, const char *value, struct tally_error *why)
{
    struct settings_rewrite *rewrite = context;
    struct words range;
    bool is_range = list_find("irange,drange", key) >= 0 && strcmp(value, "none") != 0;
    int status = is_range ? range_resolve(&range, value, rewrite->program, why) : 0;
    if (status == 0)
        option_setting(&rewrite->settings, key, is_range ? range.text : value);
    return status;
}

static const char *copy_of(const char *text)
{
    return option_copy(text, strlen(text));
}

static int choose(struct pmu_choice *choice, struct tally_set_opts *opts, char *const *command,
                  struct tally_error *why)
{
    struct simulation simulation;
    int status = simulation_open(&simulation, choice->model, NULL, why);
    bool has_debug_registers = simulation.family == SIMULATED_ITANIUM;
    simulation_close(&simulation);
    if (status == 0 && has_debug_registers && command) {
        char path[PATH_MAX];
        struct settings_rewrite rewrite = { path_search(path, *command) ? *command : path, NULL };
        status = settings_parse(opts->settings, resolve_range, &rewrite, why);
        opts->settings = rewrite.settings;
    }
    if (choice->traces)
        option_setting(&opts->settings, "trace-registers", "1");
    if (status == 0)
        status = simulated_check(
            &(struct target){ .simulated = choice->model, .settings = opts->settings }, why);
    if (status < 0)
        return status;
    status = simulation_open(&simulation, choice->model, opts->settings, why);
    if (status == 0) {
        choice->notice = copy_of(words_of(SIMULATED_NOTICE, simulation.title).text);
        choice->sampled_event = copy_of(simulation.sampled_event);
        choice->has_branch_trace = simulation.family == SIMULATED_ITANIUM;
        choice->memory_event = copy_of(simulation.memory_event);
    }
    simulation_close(&simulation);
    return status;
}

void pmu_choice_apply(struct pmu_choice *choice, struct tally_set_opts *opts, char *const *command)
{
    option_require(!choice->model || opts->backend <= TALLY_BACKEND_AUTO ||
                       opts->backend == TALLY_BACKEND_REGISTERS,
                   "--pmu simulates a processor's registers, so drop --backend");
    struct arena arena = { 0 };
    const char *implied = simulation_asked_for(opts->settings, opts->backend, &arena);
    choice->model = choice->model ? choice->model : implied ? copy_of(implied) : NULL;
    arena_free(&arena);
    option_require(choice->model || !choice->traces, "--trace-registers goes with --pmu");
    if (!choice->model)
        return;
    /* TALLY_PMU may have settings after the name. */
    const char *settings = opts->settings;
    opts->settings = NULL;
    option_setting(&opts->settings, "simulate", choice->model);
    if (settings)
        option_join(&opts->settings, settings);
    choice->model = option_copy(choice->model, strcspn(choice->model, ","));
    struct tally_error why;
    if (choose(choice, opts, command, &why) < 0)
        exit(complain("%s", why.message));
}

int pmu_choose_events(const struct pmu_choice *choice, struct tally_set_opts *opts, bool is_memory,
                      uint64_t fields, struct tally_error *why)
{
    if (fields & (TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_BRANCHES) && !*choice->memory_event)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "no register of the simulated %s holds a data address or a branch, so drop "
                    "--mem, -d and -b; those of itanium2 and ibs do",
                    choice->model);
    if (!opts->events)
        opts->events = is_memory ? choice->memory_event : choice->sampled_event;
    if (fields & TALLY_SAMPLE_BRANCHES && choice->has_branch_trace &&
        !strstr(opts->settings, "btb."))
        option_setting(&opts->settings, "btb.tm", "taken");
    return 0;
}
