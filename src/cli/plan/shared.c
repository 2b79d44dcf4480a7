#include "cli/plan/shared.h"

#include <stdlib.h>

void command_take_option(struct model_command *command, int option)
{
    if (option == 'p')
        command->model = optarg;
    else if (option == 's')
        option_setting(&command->settings, NULL, optarg);
    else if (option == 'f')
        command->format_name = optarg;
    else
        command->path = optarg;
}

int command_open_output(struct model_command *command, struct tally_error *why)
{
    command->format = option_format(command->format_name, command->path);
    int status = output_open(&command->out, command->path, stdout, why);
    if (status < 0)
        command->out.file = NULL;
    return status;
}

int command_open_pmu(struct tally_pmu **pmu, const struct model_command *command,
                     struct tally_pmu_opts opts, struct tally_error *why)
{
    opts.size = sizeof opts;
    opts.model = command->model;
    opts.settings = command->settings;
    int status = tally_pmu_open(pmu, &opts, why);
    if (status < 0 && !command->model)
        error_prefix(why, "--pmu: ");
    return status;
}

void command_warn(const struct model_command *command, const char *const *warnings, size_t count)
{
    fflush(stdout);
    for (size_t i = 0; i < count && command->format != FORMAT_JSON; i++)
        complain("warning: %s", warnings[i]);
}

int command_finish(struct model_command *command, int status, struct tally_error *why)
{
    if (status >= 0)
        status = output_close(&command->out, why);
    else if (command->out.file)
        output_discard(&command->out);
    free(command->settings);
    return exit_status_of(status, why);
}

void json_write_placement(struct json_writer *json, const struct tally_placement *event)
{
    json_write_text(json, "name", event->name);
    json_write_text(json, "event", event->event);
    json_write_count_if(json, "counter", event->counter >= 0, (uint64_t)event->counter);
    json_write_text(json, "escr", event->escr);
    json_write_text(json, "rings", tally_rings_name(event->rings));
}

void csv_write_row(const struct output *out, const char *const *cells, size_t count)
{
    struct csv csv = { .file = out->file };
    for (size_t i = 0; i < count; i++)
        csv_text(&csv, cells[i]);
    csv_end_row(&csv);
}
