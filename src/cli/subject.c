#include "cli/subject.h"

#include <limits.h>
#include <stdlib.h>

static void choose_scope(struct tally_set_opts *set, bool is_chosen, enum tally_scope scope)
{
    if (!is_chosen)
        return;
    option_require(set->scope == TALLY_SCOPE_COMMAND, "give only one of -p, -t, -a and -G");
    set->scope = scope;
}

void subject_parse(struct subject *subject, struct command_line *line,
                   const struct option_spec *own, void *context)
{
    *subject =
        (struct subject){ .set = { .size = sizeof subject->set, .scope = TALLY_SCOPE_COMMAND } };
    struct tally_set_opts *set = &subject->set;
    const char *pid = NULL, *tid = NULL;
    bool tree = false, all = false;
    const struct option_spec specs[] = {
        { "events", 'e', .list = &set->events },
        { "backend", .backend = &set->backend },
        { "irange", .settings = &set->settings },
        { "drange", .settings = &set->settings },
        { "opcode", .settings = &set->settings },
        { "set", .settings = &set->settings },
        PMU_OPTIONS(&subject->pmu),
        REPEATABLE_OPTIONS,
        { "pid", 'p', .text = &pid, .once = true },
        { "tree", .flag = &tree },
        { "tid", 't', .text = &tid, .once = true },
        { "all-cpus", 'a', .flag = &all },
        { "cpu", 'C', .text = &set->cpus },
        { "cgroup", 'G', .text = &set->cgroup, .once = true },
        { "pin", .text = &subject->pin },
        { .more = own },
    };
    options_parse(line, specs, context);
    subject->command = *line->operands ? line->operands : NULL;

    choose_scope(set, pid, tree ? TALLY_SCOPE_TREE : TALLY_SCOPE_PROCESS);
    choose_scope(set, tid, TALLY_SCOPE_THREAD);
    choose_scope(set, set->cgroup, TALLY_SCOPE_CGROUP);
    choose_scope(set, all || (set->cpus && set->scope == TALLY_SCOPE_COMMAND), TALLY_SCOPE_SYSTEM);
    if (pid || tid)
        set->pid = (pid_t)option_number(pid ? "-p" : "-t", pid ? pid : tid, 1, INT_MAX);
    option_require(!tree || pid, "--tree goes with -p; a command's children are always included");
    if (!subject->command && set->scope == TALLY_SCOPE_COMMAND)
        exit(complain("%s needs a command, or -p, -t, -a, -C or -G; see tally %s --help",
                      line->verb->name, line->verb->name));
    option_require(subject->command || !subject->pin, "--pin needs a command");
    pmu_choice_apply(&subject->pmu, set, subject->command);
    repeatable_apply(set);
}
