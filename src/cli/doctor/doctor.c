/* tally doctor. */
#include "cli/verb.h"
#include "output/csv.h"
#include "output/grid.h"
#include "output/json_writer.h"

#include <tally/doctor.h>

extern const struct verb doctor_verb;

static int print_table(const struct tally_diagnosis *diagnosis, const struct output *out,
                       struct tally_error *why)
{
    static const struct grid_column columns[3] = { { 0 } };
    static const enum style styles[] = { [TALLY_HEALTH_OK] = STYLE_GOOD,
                                         [TALLY_HEALTH_LIMITED] = STYLE_WARNING,
                                         [TALLY_HEALTH_MISSING] = STYLE_BAD };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns) };
    const struct tally_finding *finding;
    for (size_t i = 0; (finding = tally_diagnosis_get(diagnosis, i)); i++) {
        grid_text(&grid, STYLE_BOLD, finding->topic);
        grid_text(&grid, styles[finding->health], tally_health_name(finding->health));
        grid_text(&grid, STYLE_PLAIN, finding->detail);
        if (finding->fix) {
            grid_text(&grid, STYLE_PLAIN, NULL);
            grid_text(&grid, STYLE_DIM, "fix");
            grid_text(&grid, STYLE_PLAIN, finding->fix);
        }
    }
    return grid_print(&grid, out, why);
}

static void print_json(const struct tally_diagnosis *diagnosis, const struct output *out)
{
    struct json_writer json = { .file = out->file };
    json_begin_document(&json);
    json_begin_list(&json, "findings");
    const struct tally_finding *finding;
    for (size_t i = 0; (finding = tally_diagnosis_get(diagnosis, i)); i++) {
        json_begin_object(&json, NULL);
        json_write_text(&json, "topic", finding->topic);
        json_write_text(&json, "health", tally_health_name(finding->health));
        json_write_text(&json, "detail", finding->detail);
        json_write_text(&json, "fix", finding->fix);
        json_end_object(&json);
    }
    json_end_list(&json);
    json_end_object(&json);
}

static void print_csv(const struct tally_diagnosis *diagnosis, const struct output *out)
{
    struct csv csv = { .file = out->file };
    fputs("topic,health,detail,fix", out->file);
    csv_end_row(&csv);
    const struct tally_finding *finding;
    for (size_t i = 0; (finding = tally_diagnosis_get(diagnosis, i)); i++) {
        csv_text(&csv, finding->topic);
        csv_text(&csv, tally_health_name(finding->health));
        csv_text(&csv, finding->detail);
        csv_text(&csv, finding->fix);
        csv_end_row(&csv);
    }
}

static int run_doctor(int argc, char **argv)
{
    static const struct option options[] = { { "format", required_argument, NULL, 'f' },
                                             { "output", required_argument, NULL, 'o' },
                                             { 0 } };
    const char *format_name = NULL;
    const char *output = NULL;
    for (int option; (option = next_option(&doctor_verb, argc, argv, "o:", options)) != -1;)
        *(option == 'f' ? &format_name : &output) = optarg;
    enum format format = option_format(format_name, output);
    if (optind < argc)
        return complain("doctor takes no '%s'; see tally doctor --help", argv[optind]);

    struct tally_error why;
    struct tally_diagnosis *diagnosis = NULL;
    struct output out;
    int status = output_open(&out, output, stdout, &why);
    if (status == 0)
        status = tally_diagnosis_open(&diagnosis, &why);
    if (status == 0 && format == FORMAT_CSV)
        print_csv(diagnosis, &out);
    else if (status == 0 && format == FORMAT_JSON)
        print_json(diagnosis, &out);
    else if (status == 0)
        status = print_table(diagnosis, &out, &why);
    if (status == 0)
        status = output_close(&out, &why);
    output_discard(&out);
    tally_diagnosis_close(diagnosis);
    return exit_status_of(status, &why);
}

const struct verb doctor_verb = {
    .name = "doctor",
    .summary = "show what stands in the way of counting, and the fix",
    .help = "usage: tally doctor [OPTIONS]\n\n"
            "Names the processor and its free counters, tries what this user may count, and gives\n"
            "the smallest fix for each obstacle. It changes nothing.\n\n" OUTPUT_HELP FORMAT_HELP,
    .run = run_doctor,
};
