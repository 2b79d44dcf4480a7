#include "cli/subject.h"

#include <limits.h>
#include <stdlib.h>

void option_require(bool holds, const char *complaint)
{
    if (!holds)
        exit(complain("%s", complaint));
}

static void choose_scope(struct tally_set_opts *set, enum tally_scope scope)
{
    option_require(set->scope == TALLY_SCOPE_COMMAND, "give only one of -p, -t, -a and -G");
    set->scope = scope;
}

bool subject_take(struct subject *subject, int option)
{
    static const char *const keys[] = { "irange", "drange", "opcode", NULL };
    struct tally_set_opts *set = &subject->set;
    switch (option) {
    case 'e':
        option_join(&subject->events, optarg);
        return true;
    case SUBJECT_BACKEND:
        set->backend = option_backend(optarg);
        return true;
    case SUBJECT_IRANGE:
    case SUBJECT_DRANGE:
    case SUBJECT_OPCODE:
    case SUBJECT_SET:
        option_setting(&subject->settings, keys[option - SUBJECT_IRANGE], optarg);
        return true;
    case 'p':
    case 't':
        choose_scope(set, option == 'p' ? TALLY_SCOPE_PROCESS : TALLY_SCOPE_THREAD);
        set->pid = (pid_t)option_number(option == 'p' ? "-p" : "-t", optarg, 1, INT_MAX);
        return true;
    case SUBJECT_TREE:
        subject->tree = true;
        return true;
    case 'a':
        choose_scope(set, TALLY_SCOPE_SYSTEM);
        return true;
    case 'C':
        set->cpus = optarg;
        return true;
    case 'G':
        choose_scope(set, TALLY_SCOPE_CGROUP);
        set->cgroup = optarg;
        return true;
    case SUBJECT_PIN:
        subject->pin = optarg;
        return true;
    default:
        return false;
    }
}

void subject_finish(struct subject *subject, int argc, char **argv)
{
    struct tally_set_opts *set = &subject->set;
    set->events = subject->events;
    set->settings = subject->settings;
    subject->command = optind < argc ? argv + optind : NULL;
    if (set->cpus && set->scope == TALLY_SCOPE_COMMAND)
        set->scope = TALLY_SCOPE_SYSTEM;
    option_require(!subject->tree || set->scope == TALLY_SCOPE_PROCESS,
                   "--tree goes with -p; a command's children are always included");
    if (subject->tree)
        set->scope = TALLY_SCOPE_TREE;
    if (optind == argc && set->scope == TALLY_SCOPE_COMMAND)
        exit(complain("%s needs a command, or -p, -t, -a, -C or -G; see tally %s --help", argv[0],
                      argv[0]));
    option_require(subject->command || !subject->pin, "--pin needs a command");
}

void subject_free(struct subject *subject)
{
    free(subject->events);
    free(subject->settings);
}
