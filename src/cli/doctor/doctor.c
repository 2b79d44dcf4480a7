/* tally doctor. */
#include "cli/doctor/verify.h"
#include "cli/options.h"
#include "output/data_writer.h"
#include "output/grid.h"

#include <tally/doctor.h>

static int print_table(const struct tally_diagnosis *diagnosis, const struct output *out,
                       struct tally_error *why)
{
    static const enum style styles[] = { [TALLY_HEALTH_OK] = STYLE_GOOD,
                                         [TALLY_HEALTH_LIMITED] = STYLE_WARNING,
                                         [TALLY_HEALTH_MISSING] = STYLE_BAD };
    struct grid grid = { .column_count = 3 };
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

static void print_data(const struct tally_diagnosis *diagnosis, FILE *file, bool as_csv)
{
    struct data_writer data = { .file = file, .csv = as_csv };
    data_begin_rows(&data, "topic,health,detail,fix");
    data_begin_list(&data, "findings");
    const struct tally_finding *finding;
    for (size_t i = 0; (finding = tally_diagnosis_get(diagnosis, i)); i++) {
        data_begin_object(&data, NULL);
        data_text(&data, "topic", finding->topic);
        data_text(&data, "health", tally_health_name(finding->health));
        data_text(&data, "detail", finding->detail);
        data_text(&data, "fix", finding->fix);
        data_end_object(&data);
    }
    data_end_list(&data);
    data_end_object(&data);
}

static int run_doctor(struct command_line *line)
{
    bool verifies = false;
    const char *events = NULL;
    const struct option_spec specs[] = {
        { "verify", .flag = &verifies },
        { "events", 'e', .list = &events },
        { 0 },
    };
    options_parse(line, specs, NULL);
    option_require(verifies || !events, "-e goes with --verify");
    if (*line->operands)
        return complain("doctor takes no '%s'; see tally doctor --help", *line->operands);

    struct tally_error why;
    struct tally_diagnosis *diagnosis = NULL;
    struct output out;
    int status = output_open(&out, line->output, stdout, &why);
    if (status == 0 && verifies) {
        int wrong = verify_and_print(events, (enum format)line->format, &out, &why);
        status = output_finish(&out, wrong < 0 ? wrong : 0, &why);
        return status == 0 && wrong ? EXIT_GATE : exit_status_of(status, &why);
    }
    if (status == 0)
        status = tally_diagnosis_open(&diagnosis, &why);
    if (status == 0 && line->format == FORMAT_TABLE)
        status = print_table(diagnosis, &out, &why);
    else if (status == 0)
        print_data(diagnosis, out.file, line->format == FORMAT_CSV);
    tally_diagnosis_close(diagnosis);
    return exit_status_of(output_finish(&out, status, &why), &why);
}

const struct verb doctor_verb = {
    .name = "doctor",
    .summary = "show what stands in the way of counting, and the fix",
    .help =
        "usage: tally doctor [OPTIONS]\n\n"
        "Names the processor and its free counters, tries what this user may count, and gives\n"
        "the smallest fix for each obstacle. It changes nothing.\n\n"
        "      --verify           instead, run loops of known make-up, and say which of the\n"
        "                         processor's events count what they claim\n"
        "  -e, --events LIST      verify these, and not the usual ones\n" OUTPUT_HELP FORMAT_HELP
        "\nExits with 1 if --verify finds an event that counts wrongly.\n",
    .formats = USUAL_FORMATS,
    .run = run_doctor,
};
