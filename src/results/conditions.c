#include "results/conditions.h"

#include "base/text.h"
#include "results/json_reader.h"

#include <signal.h>
#include <string.h>

/* Far more than a run records; it bounds the time that a damaged file can take. */
enum {
    MOST_ITEMS = 2048
};

static const struct {
    const char *name;
    const char *words;
} disturbances[] = {
    { "threads", "threads that may race" },
    { "processes", "processes that run side by side" },
    { "signals", "signals from outside" },
    { "timers", "timers, which run on real time" },
    { "reads", "reads of varying size" },
    { "host files", "files in /proc or /sys that describe the host" },
    { "layout", "addresses that could not be fixed" },
    { "process id", "a use of its process id" },
    { "untranslated", "code that could not be translated" },
    { "variation", "counts that differed between its runs" },
};

static bool are_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void result_add_disturbance(struct result *result, const char *name)
{
    struct run_conditions *conditions = &result->conditions;
    name = result_keep(result, name);
    for (size_t i = 0; i < conditions->disturbances.count; i++)
        if (conditions->disturbances.items[i] == name)
            return;
    if (conditions->disturbances.count < MOST_ITEMS)
        result->exhausted |= !array_push(&conditions->disturbances, name);
}

void result_add_input(struct result *result, struct run_input input)
{
    struct run_conditions *conditions = &result->conditions;
    input.name = result_keep(result, input.name);
    input.value = result_keep(result, input.value);
    for (size_t i = 0; i < conditions->inputs.count; i++)
        if (conditions->inputs.items[i].name == input.name &&
            conditions->inputs.items[i].value == input.value)
            return;
    if (input.name && conditions->inputs.count < MOST_ITEMS)
        result->exhausted |= !array_push(&conditions->inputs, input);
}

void result_add_conditions(struct result *into, const struct run_conditions *from)
{
    struct run_conditions *all = &into->conditions;
    if (!from->are_known)
        return;
    bool is_mixed = all->are_known && !are_equal(all->machine, from->machine);
    all->machine = result_keep(into, is_mixed ? "mixed" : from->machine);
    all->are_known = true;
    all->watches_clock |= from->watches_clock;
    if (from->clock_reads > all->clock_reads)
        all->clock_reads = from->clock_reads;
    for (size_t i = 0; i < from->disturbances.count; i++)
        result_add_disturbance(into, from->disturbances.items[i]);
    for (size_t i = 0; i < from->inputs.count; i++)
        result_add_input(into, from->inputs.items[i]);
}

static bool was_killed_from_outside(int exit_status)
{
    static const int own[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (exit_status == 128 + own[i])
            return false;
    return exit_status > 128 && exit_status <= 128 + SIGSYS;
}

void result_note_variation(struct result *result)
{
    if (result->conditions.machine && was_killed_from_outside(result->exit_status))
        result_add_disturbance(result, "signals");
    for (size_t i = 0; i < result->whole.measures.count; i++) {
        const struct measure *measure = &result->whole.measures.items[i];
        if (conditions_are_repeatable(&result->conditions) && measure->kind == MEASURE_EVENT &&
            measure->reading.source >= TALLY_SOURCE_SOFT && measure->runs.deviation > 0)
            result_add_disturbance(result, "variation");
    }
}

static void read_inputs(struct result *result, const json_t *list, bool are_objects)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *name = json_text(entry, are_objects ? "path" : "name");
        const char *value = json_text(entry, are_objects ? "build_id" : "value");
        result_add_input(result,
                         (struct run_input){ result_keep_unescaped(result, name),
                                             result_keep_unescaped(result, value), are_objects });
    }
}

void result_read_conditions(struct result *result, const json_t *head)
{
    struct run_conditions *conditions = &result->conditions;
    const json_t *repeatable = json_object_get(head, "repeatable");
    conditions->are_known = json_is_boolean(repeatable);
    conditions->machine = result_keep_unescaped(result, json_text(head, "machine"));
    conditions->clock_reads = (uint64_t)json_integer_value(json_object_get(head, "clock_reads"));
    conditions->watches_clock = json_is_true(json_object_get(head, "watches_clock"));
    const json_t *names = json_object_get(head, "disturbances");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)))
            result_add_disturbance(result, json_string_value(json_array_get(names, i)));
    if (conditions_are_repeatable(conditions) && !json_is_true(repeatable))
        result_add_disturbance(result, "something that it does not name");
    read_inputs(result, json_object_get(head, "objects"), true);
    read_inputs(result, json_object_get(head, "circumstances"), false);
}

struct words disturbances_in_words(const struct run_conditions *conditions)
{
    struct words words = { 0 };
    for (size_t at = 0; at < conditions->disturbances.count; at++) {
        const char *text = conditions->disturbances.items[at];
        for (size_t i = 0; i < COUNT_OF(disturbances); i++)
            if (strcmp(text, disturbances[i].name) == 0)
                text = disturbances[i].words;
        words_item(&words, text, at, conditions->disturbances.count, "and");
    }
    return words;
}

static const char *file_name(const struct run_input *object)
{
    const char *slash = strrchr(object->name, '/');
    return slash ? slash + 1 : object->name;
}

/* The versions of a library differ behind ".so". */
static size_t stem_length(const char *name)
{
    const char *ending = strstr(name, ".so");
    return ending ? (size_t)(ending - name) + strlen(".so") : strlen(name) + 1;
}

/* The other side's object of that name; of several, one of the same build. */
static const struct run_input *counterpart(const struct run_input *object,
                                           const struct run_conditions *other)
{
    const struct run_input *found = NULL;
    const char *name = file_name(object);
    for (size_t i = 0; i < other->inputs.count; i++) {
        const struct run_input *input = &other->inputs.items[i];
        if (input->is_object && strncmp(name, file_name(input), stem_length(name)) == 0 &&
            (!found || are_equal(input->value, object->value)))
            found = input;
    }
    return found;
}

bool next_object_change(const struct run_conditions *a, const struct run_conditions *b,
                        size_t *position, struct object_change *change)
{
    while (a->inputs.count && b->inputs.count && *position < a->inputs.count + b->inputs.count) {
        size_t at = (*position)++;
        bool is_of_a = at < a->inputs.count;
        const struct run_input *own =
            is_of_a ? &a->inputs.items[at] : &b->inputs.items[at - a->inputs.count];
        const struct run_input *other = own->is_object ? counterpart(own, is_of_a ? b : a) : NULL;
        /* That the programs under test differ is the point of a comparison. */
        bool is_of_interest =
            strstr(file_name(own), ".so") || (other && text_starts(own->name, "/usr/"));
        if (own->is_object && is_of_interest &&
            (!other || (is_of_a && !are_equal(own->value, other->value)))) {
            *change = (struct object_change){ file_name(own), is_of_a ? own : NULL,
                                              is_of_a ? other : own };
            return true;
        }
    }
    return false;
}

static const char *circumstance_unknown_to(const struct run_conditions *own,
                                           const struct run_conditions *other)
{
    for (size_t at = 0; at < own->inputs.count; at++) {
        const struct run_input *input = &own->inputs.items[at];
        bool is_asked = false;
        bool is_equal = false;
        for (size_t i = 0; !input->is_object && i < other->inputs.count; i++) {
            bool is_namesake = are_equal(input->name, other->inputs.items[i].name);
            is_asked |= is_namesake;
            is_equal |= is_namesake && are_equal(input->value, other->inputs.items[i].value);
        }
        if (is_asked && !is_equal)
            return input->name;
    }
    return NULL;
}

const char *differing_circumstance(const struct run_conditions *a, const struct run_conditions *b)
{
    const char *name = circumstance_unknown_to(a, b);
    return name ? name : circumstance_unknown_to(b, a);
}
