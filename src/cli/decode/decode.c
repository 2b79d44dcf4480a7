/* tally decode: register values, or Linux's raw config, back to events and fields. */
#include "base/text.h"
#include "cli/decode/ibs.h"
#include "output/grid.h"

#include <inttypes.h>
#include <string.h>

static const char help[] =
    "usage: tally decode --pmu MODEL [OPTIONS] REGISTER=0xVALUE...\n\n"
    "Shows the events and fields that register values stand for. A register goes by its name or\n"
    "its MSR address; config=0x... is Linux's raw config. Those not given count as zero.\n\n"
    "      --pmu MODEL        p5, p6, k7, netburst (or pentium4), netburst_p, merced,\n"
    "                         itanium2, montecito or ibs\n"
    "      --set KEY=VALUE    a setting of the model; ibs takes family, model and "
    "caps\n" OUTPUT_HELP FORMAT_HELP "\n"
    "Examples:\n"
    "  tally decode --pmu netburst CRU_ESCR0=0x0400020f IQ_CCCR0=0x39000\n"
    "  tally decode --pmu ibs --set family=0x19 --set model=0x11 data2=0x3 data3=0x1dc14d700a1\n";

static bool starts_register(const struct tally_decoding *decoding, size_t field)
{
    return !field || strcmp(decoding->fields[field]->register_name,
                            decoding->fields[field - 1]->register_name) != 0;
}

static void write_json(struct data_writer *json, const struct tally_decoding *decoding)
{
    data_begin_document(json);
    data_begin_list(json, "events");
    for (size_t i = 0; i < decoding->event_count; i++) {
        data_begin_object(json, NULL);
        json_write_placement(json, decoding->events[i]);
        data_end_object(json);
    }
    data_end_list(json);
    data_begin_object(json, "fields");
    for (size_t i = 0; i < decoding->field_count; i++) {
        const struct tally_field *field = decoding->fields[i];
        if (starts_register(decoding, i))
            data_begin_object(json, field->register_name);
        if (field->width > 32)
            data_text(json, field->name, HEX_TEXT(field->value));
        else
            data_count(json, field->name, field->value);
        if (i + 1 == decoding->field_count || starts_register(decoding, i + 1))
            data_end_object(json);
    }
    data_end_object(json);
    data_text(json, "settings", *decoding->settings ? decoding->settings : NULL);
    data_texts(json, "warnings", decoding->warnings, decoding->warning_count);
    data_end_object(json);
}

/* An event's value is its counter. */
static void write_csv(const struct tally_decoding *decoding, const struct output *out)
{
    CSV_ROW(out, "kind", "register", "name", "value");
    for (size_t i = 0; i < decoding->event_count; i++) {
        const struct tally_placement *event = decoding->events[i];
        CSV_ROW(out, "event", event->escr, event->name,
                event->counter < 0 ? NULL : words_of("%d", event->counter).text);
    }
    if (*decoding->settings)
        CSV_ROW(out, "settings", NULL, NULL, decoding->settings);
    for (size_t i = 0; i < decoding->field_count; i++) {
        const struct tally_field *field = decoding->fields[i];
        CSV_ROW(out, "field", field->register_name, field->name, HEX_TEXT(field->value));
    }
}

static int print_events(const struct tally_decoding *decoding, const struct output *out,
                        struct tally_error *why)
{
    struct grid grid = { .column_count = 3, .indent = 2 };
    fputs(decoding->event_count ? "Events\n" : "No event is selected.\n", out->file);
    for (size_t i = 0; i < decoding->event_count; i++) {
        const struct tally_placement *event = decoding->events[i];
        grid_text(&grid, STYLE_BOLD, event->name);
        grid_text(&grid, STYLE_PLAIN, event->escr ? words_of("-> %s", event->escr).text : NULL);
        grid_text(&grid, STYLE_PLAIN,
                  event->counter < 0 ? NULL : words_of("-> counter %d", event->counter).text);
    }
    return grid_print(&grid, out, why);
}

static int print_table(const struct tally_decoding *decoding, const struct output *out,
                       struct tally_error *why)
{
    int status = print_events(decoding, out, why);
    if (status < 0)
        return status;
    if (*decoding->settings)
        fprintf(out->file, "\nSettings\n  %s\n", decoding->settings);
    static const struct grid_column columns[3] = { [2] = { NULL, true } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    fputs("\nFields\n", out->file);
    for (size_t i = 0; i < decoding->field_count; i++) {
        const struct tally_field *field = decoding->fields[i];
        enum style style = field->value ? STYLE_PLAIN : STYLE_DIM;
        grid_text(&grid, STYLE_BOLD, starts_register(decoding, i) ? field->register_name : NULL);
        grid_text(&grid, style, field->name);
        grid_format(&grid, style, field->width > 4 ? "0x%" PRIx64 : "%" PRIu64, field->value);
    }
    return grid_print(&grid, out, why);
}

static int decode_and_show(const struct model_command *command, const char *registers,
                           struct tally_error *why)
{
    if (command->opts.model && text_equal(command->opts.model, "ibs"))
        return decode_ibs(command, registers, why);
    struct tally_pmu *pmu;
    const struct tally_decoding *decoding = NULL;
    int status = command_open_pmu(&pmu, command, why);
    if (status >= 0 && (status = tally_decode(&decoding, pmu, registers, why)) >= 0) {
        if (command->format == FORMAT_JSON)
            write_json(&(struct data_writer){ .file = command->out.file }, decoding);
        else if (command->format == FORMAT_CSV)
            write_csv(decoding, &command->out);
        else
            status = print_table(decoding, &command->out, why);
        command_warn(command, decoding->warnings, decoding->warning_count);
    }
    tally_decoding_free(decoding);
    tally_pmu_close(pmu);
    return status;
}

static int run(struct command_line *line)
{
    struct model_command command;
    command_parse(&command, line, NULL);
    const char *registers = options_join_operands(line);
    struct tally_error why;
    int status = output_open(&command.out, line->output, stdout, &why);
    if (status >= 0)
        status = decode_and_show(&command, registers, &why);
    return exit_status_of(output_finish(&command.out, status, &why), &why);
}

const struct verb decode_verb = {
    .name = "decode",
    .summary = "turn register values back into events and fields",
    .help = help,
    .formats = USUAL_FORMATS,
    .run = run,
};
