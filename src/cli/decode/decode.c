/* tally decode: register values, or Linux's raw config, back to events and fields. */
#include "base/text.h"
#include "cli/decode/ibs.h"
#include "cli/plan/show.h"
#include "cli/verb.h"
#include "output/csv.h"
#include "output/grid.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct request {
    const char *model;
    char *settings;
    char *registers;
    const char *path;
    enum format format;
};

extern const struct verb decode_verb;

static const char help[] =
    "usage: tally decode --pmu MODEL [OPTIONS] REGISTER=0xVALUE...\n\n"
    "Shows the events and fields that register values stand for. A register goes by its name or\n"
    "its MSR address; config=0x... is Linux's raw config. Those not given count as zero.\n\n"
    "      --pmu MODEL        p5, p6, k7, netburst, netburst_p, merced, itanium2, montecito, ibs\n"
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

static json_t *json_of_decoding(const struct tally_decoding *decoding)
{
    json_t *events = json_array();
    for (size_t i = 0; i < decoding->event_count; i++)
        json_append(&events, json_of_placement(decoding->events[i]));
    json_t *fields = json_object();
    for (size_t i = 0; i < decoding->field_count;) {
        const char *name = decoding->fields[i]->register_name;
        json_t *own = json_object();
        do {
            const struct tally_field *field = decoding->fields[i++];
            json_put(&own, field->name,
                     field->width > 32 ? json_of_hex(field->value) : json_of_count(field->value));
        } while (i < decoding->field_count && !starts_register(decoding, i));
        json_put(&fields, name, own);
    }
    json_t *document = json_object();
    json_put(&document, "events", events);
    json_put(&document, "fields", fields);
    json_put(&document, "settings", json_of_text(*decoding->settings ? decoding->settings : NULL));
    json_put(&document, "warnings", json_of_texts(decoding->warnings, decoding->warning_count));
    return document;
}

static void write_row(struct csv *csv, const char *kind, const char *place, const char *name,
                      const char *value)
{
    csv_text(csv, kind);
    csv_text(csv, place);
    csv_text(csv, name);
    csv_text(csv, value);
    csv_end_row(csv);
}

/* An event's value is its counter. */
static void write_csv(const struct tally_decoding *decoding, struct csv *csv)
{
    char value[24];
    write_row(csv, "kind", "register", "name", "value");
    for (size_t i = 0; i < decoding->event_count; i++) {
        const struct tally_placement *event = decoding->events[i];
        snprintf(value, sizeof value, "%d", event->counter);
        write_row(csv, "event", event->escr, event->name, event->counter < 0 ? NULL : value);
    }
    if (*decoding->settings)
        write_row(csv, "settings", NULL, NULL, decoding->settings);
    for (size_t i = 0; i < decoding->field_count; i++) {
        const struct tally_field *field = decoding->fields[i];
        snprintf(value, sizeof value, "0x%" PRIx64, field->value);
        write_row(csv, "field", field->register_name, field->name, value);
    }
}

static int print_events(const struct tally_decoding *decoding, const struct output *out,
                        struct tally_error *why)
{
    static const struct grid_column columns[3] = { { NULL, false } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    fputs(decoding->event_count ? "Events\n" : "No event is selected.\n", out->file);
    for (size_t i = 0; i < decoding->event_count; i++) {
        const struct tally_placement *event = decoding->events[i];
        grid_text(&grid, STYLE_BOLD, event->name);
        grid_format(&grid, STYLE_PLAIN, "%s%s", event->escr ? "-> " : "",
                    event->escr ? event->escr : "");
        if (event->counter < 0)
            grid_text(&grid, STYLE_PLAIN, NULL);
        else
            grid_format(&grid, STYLE_PLAIN, "-> counter %d", event->counter);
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
    static const struct grid_column columns[] = { { NULL, false },
                                                  { NULL, false },
                                                  { NULL, true } };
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

static int show(const struct tally_decoding *decoding, enum format format, const struct output *out,
                struct tally_error *why)
{
    if (format == FORMAT_JSON)
        return json_print(out, json_of_decoding(decoding), false, why);
    int status = 0;
    if (format == FORMAT_CSV)
        write_csv(decoding, &(struct csv){ .file = out->file });
    else
        status = print_table(decoding, out, why);
    show_warnings(decoding->warnings, decoding->warning_count);
    return status;
}

static int decode_and_show(const struct request *request, const struct output *out,
                           struct tally_error *why)
{
    if (request->model && text_equal(request->model, "ibs"))
        return decode_ibs(request->settings, request->registers, request->format, out, why);
    const struct tally_pmu_opts opts = { .size = sizeof opts,
                                         .model = request->model,
                                         .settings = request->settings };
    struct tally_pmu *pmu;
    const struct tally_decoding *decoding = NULL;
    int status = tally_pmu_open(&pmu, &opts, why);
    if (status < 0 && !request->model)
        error_prefix(why, "--pmu: ");
    if (status >= 0)
        status = tally_decode(&decoding, pmu, request->registers, why);
    if (status >= 0)
        status = show(decoding, request->format, out, why);
    tally_decoding_free(decoding);
    tally_pmu_close(pmu);
    return status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = { { "pmu", required_argument, NULL, 'p' },
                                             { "set", required_argument, NULL, 's' },
                                             { "format", required_argument, NULL, 'f' },
                                             { "output", required_argument, NULL, 'o' },
                                             { 0 } };
    struct request request = { 0 };
    const char *format = NULL;
    for (int option; (option = next_option(&decode_verb, argc, argv, "o:", options)) != -1;) {
        if (option == 'p')
            request.model = optarg;
        else if (option == 's')
            option_setting(&request.settings, NULL, optarg);
        else if (option == 'f')
            format = optarg;
        else
            request.path = optarg;
    }
    request.format = option_format(format, request.path);
    for (int i = optind; i < argc; i++)
        option_join(&request.registers, argv[i]);

    struct tally_error why;
    struct output out;
    int status = output_open(&out, request.path, stdout, &why);
    if (status >= 0)
        status = show_end(&out, decode_and_show(&request, &out, &why), &why);
    free(request.settings);
    free(request.registers);
    return exit_status_of(status, &why);
}

const struct verb decode_verb = {
    .name = "decode",
    .summary = "turn register values back into events and fields",
    .help = help,
    .run = run,
};
