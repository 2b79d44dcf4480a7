#include "cli/repeatable.h"

#include "backend/simulated/session.h"
#include "backend/simulated/simulated.h"
#include "backend/soft/conditions.h"
#include "base/path_search.h"
#include "results/conditions.h"
#include "set/meter.h"
#include "set/set.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define SEARCH_PATH "/usr/local/bin:/usr/bin:/bin"

/* Part of the virtual machine's version. None of them leads a program to a file of the host's,
 * and without the last, Python would load the host's C.UTF-8 locale. */
static const char *const fixed_variables[] = { "HOME=/nonexistent", "LANG=C", "TZ=UTC0",
                                               "PYTHONCOERCECLOCALE=0" };

static const char *const disturbance_names[DISTURBANCE_KINDS] = {
    [DISTURBED_BY_THREADS] = "threads", [DISTURBED_BY_PROCESSES] = "processes",
    [DISTURBED_BY_SIGNALS] = "signals", [DISTURBED_BY_TIMERS] = "timers",
    [DISTURBED_BY_READS] = "reads",     [DISTURBED_BY_HOST_FILES] = "host files",
    [DISTURBED_BY_LAYOUT] = "layout",   [DISTURBED_BY_PROCESS_ID] = "process id",
};

bool repeatable_is_wanted;
static bool has_env_option;
static ARRAY(char *) variables;

static char **find_variable(const char *name, size_t length)
{
    for (size_t i = 0; i < variables.count; i++)
        if (strncmp(variables.items[i], name, length) == 0 && variables.items[i][length] == '=')
            return &variables.items[i];
    return NULL;
}

static void put_variable(const char *name, size_t length, const char *value)
{
    char *text;
    option_require(asprintf(&text, "%.*s=%s", (int)length, name, value) >= 0, "out of memory");
    char **known = find_variable(name, length);
    if (known) {
        free(*known);
        *known = text;
    } else {
        option_require(array_push(&variables, text), "out of memory");
    }
}

void repeatable_take_variable(void *context, const char *text)
{
    (void)context;
    size_t length = strcspn(text, "=");
    if (!length || strcspn(text, " ,") < length)
        exit(complain("--env takes one NAME or NAME=VALUE, not '%s'", text));
    const char *value = text[length] ? text + length + 1 : getenv(text);
    if (value)
        put_variable(text, length, value);
    has_env_option = true;
}

void repeatable_apply(struct tally_set_opts *opts)
{
    option_require(repeatable_is_wanted || !has_env_option, "--env goes with --repeatable");
    if (!repeatable_is_wanted)
        return;
    option_require(opts->backend <= TALLY_BACKEND_AUTO || opts->backend == TALLY_BACKEND_SOFT,
                   "--repeatable needs the soft PMU, and so no other --backend");
    option_require(
        opts->scope == TALLY_SCOPE_COMMAND,
        "--repeatable is for a command that tally starts, so drop -p, -t, -a, -C and -G");
    opts->backend = TALLY_BACKEND_SOFT;
    option_setting(&opts->settings, "repeatable", "1");
    for (size_t i = 0; i < COUNT_OF(fixed_variables); i++)
        if (!find_variable(fixed_variables[i], strcspn(fixed_variables[i], "=")))
            repeatable_take_variable(NULL, fixed_variables[i]);
}

const char *repeatable_take_warning(void)
{
    static bool is_given;
    if (!repeatable_is_wanted || is_given)
        return NULL;
    is_given = true;
    return "random bytes are fixed in a repeatable run, so keys made in it are not secret";
}

void repeatable_warn(void)
{
    const char *warning = repeatable_take_warning();
    if (warning)
        complain("%s", warning);
}

int repeatable_check(const struct tally_set *set, struct tally_error *why)
{
    size_t count = tally_set_event_count(set) + tally_set_metric_count(set);
    for (size_t i = 0; repeatable_is_wanted && i < count; i++)
        if (set_reading(set, i).source >= TALLY_SOURCE_SOFT)
            return 0;
    if (!repeatable_is_wanted || set_translates(set))
        return 0;
    struct tally_reading first = set_reading(set, 0);
    bool is_refused = first.source == TALLY_SOURCE_NONE && first.reason;
    return fail(why, TALLY_E_INVALID, "--repeatable needs an event that the soft PMU counts%s%s",
                is_refused ? ": " : "; add -e instructions", is_refused ? first.reason : "");
}

const char *command_getenv(const char *name)
{
    if (!repeatable_is_wanted)
        return getenv(name);
    char **variable = find_variable(name, strlen(name));
    return variable ? *variable + strlen(name) + 1 : NULL;
}

void command_setenv(const char *name, const char *value)
{
    if (repeatable_is_wanted)
        put_variable(name, strlen(name), value);
    else
        option_require(setenv(name, value, 1) == 0, "out of memory");
}

/* A program such as Python finds its own files by searching PATH for its name. */
static void choose_search_path(const char *program)
{
    char found[PATH_MAX], folder[PATH_MAX], path[PATH_MAX + sizeof SEARCH_PATH];
    bool is_searched = !strchr(program, '/') && path_search(found, program) == 0 &&
                       realpath(dirname(found), folder);
    snprintf(path, sizeof path, "%s%s" SEARCH_PATH, is_searched ? folder : "",
             is_searched ? ":" : "");
    command_setenv("PATH", path);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *const *command_environment(const char *program)
{
    static bool chooses_path;
    if (!repeatable_is_wanted)
        return NULL;
    chooses_path |= !command_getenv("PATH");
    if (chooses_path)
        choose_search_path(program);
    qsort(variables.items, variables.count, sizeof *variables.items, by_text);
    option_require(array_reserve(&variables, variables.count + 1), "out of memory");
    variables.items[variables.count] = NULL;
    return variables.items;
}

static void add_input(struct result *result, const struct soft_input *input)
{
    enum soft_input_kind kind = input->kind;
    struct words name = words_of("%.*s", SOFT_INPUT_SIZE, input->name);
    struct words value = words_of("%.*s", SOFT_INPUT_SIZE, input->value);
    if (kind != INPUT_UNFINISHED)
        result_add_input(result, (struct run_input){ name.text, value.length ? value.text : NULL,
                                                     kind == INPUT_OBJECT });
}

/* Not the values, which may be secret, while a baseline is public. */
static void add_environment_size(struct result *result)
{
    size_t size = 0;
    for (size_t i = 0; i < variables.count; i++)
        size += strlen(variables.items[i]) + 1;
    result_add_input(result, (struct run_input){ .name = "size of the environment",
                                                 .value = words_of("%zu", size).text });
}

/* NULL unless the soft PMU serves the part, directly or through a simulated processor. */
static struct session *soft_session_of(const struct part *part)
{
    if (part->backend == &simulated_backend && part->session)
        return ((const struct simulated_session *)part->session)->soft;
    return part->backend == &soft_backend ? part->session : NULL;
}

void result_add_set_conditions(struct result *result, const struct tally_set *set)
{
    struct soft_run run = { 0 };
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++)
        if (soft_session_of(part))
            run = soft_run_of(soft_session_of(part));
    const struct soft_conditions *met = run.met;
    if (!met)
        return;
    result_add_conditions(result, &(struct run_conditions){
                                      .are_known = true,
                                      .machine = run.is_virtual ? VIRTUAL_MACHINE_ID : NULL,
                                      .clock_reads = met->clock_reads,
                                      .watches_clock = met->watches_clock,
                                  });
    for (unsigned kind = 0; run.is_virtual && kind < DISTURBANCE_KINDS; kind++)
        if (met->disturbances >> kind & 1)
            result_add_disturbance(result, disturbance_names[kind]);
    if (run.is_virtual && run.was_untranslated)
        result_add_disturbance(result, "untranslated");
    for (size_t i = 0; i < met->input_count && i < SOFT_MOST_INPUTS; i++)
        add_input(result, &met->inputs[i]);
    if (repeatable_is_wanted)
        add_environment_size(result);
}

void repeatable_report(const struct tally_set *set)
{
    struct result result = { 0 };
    result_add_set_conditions(&result, set);
    if (result.conditions.disturbances.count)
        complain("the run was not repeatable, as it met %s",
                 disturbances_in_words(&result.conditions).text);
    result_free(&result);
}
