#include "cli/plan/shared.h"

void command_parse(struct model_command *command, struct command_line *line,
                   const struct option_spec *own)
{
    *command = (struct model_command){ .opts.size = sizeof command->opts };
    const struct option_spec specs[] = {
        { "pmu", .text = &command->opts.model },
        { "set", .settings = &command->opts.settings },
        { .more = own },
    };
    options_parse(line, specs, NULL);
    command->format = (enum format)line->format;
}

int command_open_pmu(struct tally_pmu **pmu, const struct model_command *command,
                     struct tally_error *why)
{
    int status = tally_pmu_open(pmu, &command->opts, why);
    if (status < 0 && !command->opts.model)
        error_prefix(why, "--pmu: ");
    return status;
}

void command_warn(const struct model_command *command, const char *const *warnings, size_t count)
{
    fflush(stdout);
    for (size_t i = 0; i < count && command->format != FORMAT_JSON; i++)
        complain("warning: %s", warnings[i]);
}

void json_write_placement(struct data_writer *json, const struct tally_placement *event)
{
    data_text(json, "name", event->name);
    data_text(json, "event", event->event);
    data_count_if(json, "counter", event->counter >= 0, (uint64_t)event->counter);
    data_text(json, "escr", event->escr);
    data_text(json, "rings", tally_rings_name(event->rings));
}
