#include "cli/plan/show.h"

#include "cli/verb.h"
#include "output/csv.h"
#include "output/grid.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <string.h>

json_t *json_of_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_append(&array, json_of_text(texts[i]));
    return array;
}

json_t *json_of_placement(const struct tally_placement *event)
{
    json_t *object = json_object();
    json_put(&object, "name", json_of_text(event->name));
    json_put(&object, "event", json_of_text(event->event));
    json_put(&object, "counter", event->counter < 0 ? json_null() : json_integer(event->counter));
    json_put(&object, "escr", json_of_text(event->escr));
    json_put(&object, "rings", json_of_text(tally_rings_name(event->rings)));
    return object;
}

static json_t *json_of_bits(uint64_t bits)
{
    json_t *array = json_array();
    for (int bit = 0; bit < 64; bit++)
        if (bits >> bit & 1)
            json_append(&array, json_integer(bit));
    return array;
}

static json_t *json_of_cover(const struct tally_range_cover *cover)
{
    if (!cover)
        return json_null();
    json_t *object = json_object();
    json_put(&object, "start", json_of_hex(cover->start));
    json_put(&object, "end", json_of_hex(cover->end));
    json_put(&object, "slack_before", json_of_count(cover->slack_before));
    json_put(&object, "slack_after", json_of_count(cover->slack_after));
    json_put(&object, "fine", json_boolean(cover->fine));
    json_put(&object, "inverted", json_boolean(cover->inverted));
    json_put(&object, "pairs", json_of_bits(cover->pairs));
    return object;
}

static json_t *json_of_pass(const struct tally_pass *pass)
{
    json_t *events = json_array();
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct tally_placement *event = pass->events[i];
        json_t *row = json_of_placement(event);
        json_put(&row, "perf_config",
                 event->has_perf_config ? json_of_hex(event->perf_config) : json_null());
        json_put(&row, "scale", json_integer(event->scale));
        json_put(&row, "companion", json_boolean(event->companion));
        json_put(&row, "aliased", json_boolean(event->aliased));
        json_append(&events, row);
    }
    json_t *registers = json_object();
    for (size_t i = 0; i < pass->register_count; i++)
        json_put(&registers, pass->registers[i].name, json_of_hex(pass->registers[i].value));

    json_t *object = json_object();
    json_put(&object, "events", events);
    json_put(&object, "registers", registers);
    json_put(&object, "irange", json_of_cover(pass->irange));
    json_put(&object, "drange", json_of_cover(pass->drange));
    json_put(&object, "pmds", pass->pmds ? json_of_bits(pass->pmds) : json_null());
    return object;
}

static json_t *json_of_plan(const struct tally_plan *plan, const char *model)
{
    json_t *conflict = plan->conflict ? json_object() : json_null();
    if (plan->conflict) {
        json_put(&conflict, "events",
                 json_of_texts(plan->conflict->events, plan->conflict->event_count));
        json_put(&conflict, "reason", json_of_text(plan->conflict->reason));
    }
    json_t *passes = json_array();
    for (size_t i = 0; i < plan->pass_count; i++)
        json_append(&passes, json_of_pass(plan->passes[i]));

    json_t *document = json_object();
    json_put(&document, "pmu", json_of_text(model));
    json_put(&document, "fits", json_boolean(!plan->conflict));
    json_put(&document, "conflict", conflict);
    json_put(&document, "least_passes", json_of_count(plan->least_passes));
    json_put(&document, "passes", passes);
    json_put(&document, "warnings", json_of_texts(plan->warnings, plan->warning_count));
    return document;
}

static void csv_hex(struct csv *csv, bool present, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, value);
    csv_text(csv, present ? text : NULL);
}

/* A row is an event, a companion or a register. */
static void write_csv(const struct tally_plan *plan, struct csv *csv)
{
    static const char *const titles[] = { "pass",    "kind", "name",        "event",
                                          "counter", "escr", "perf_config", "value" };
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        csv_text(csv, titles[i]);
    csv_end_row(csv);
    for (size_t number = 0; number < plan->pass_count; number++) {
        const struct tally_pass *pass = plan->passes[number];
        for (size_t i = 0; i < pass->event_count; i++) {
            const struct tally_placement *event = pass->events[i];
            csv_count(csv, number + 1);
            csv_text(csv, event->companion ? "companion" : "event");
            csv_text(csv, event->name);
            csv_text(csv, event->event);
            csv_count(csv, (uint64_t)event->counter);
            csv_text(csv, event->escr);
            csv_hex(csv, event->has_perf_config, event->perf_config);
            csv_text(csv, NULL);
            csv_end_row(csv);
        }
        for (size_t i = 0; i < pass->register_count; i++) {
            csv_count(csv, number + 1);
            csv_text(csv, "register");
            csv_text(csv, pass->registers[i].name);
            for (size_t empty = 3; empty + 1 < COUNT_OF(titles); empty++)
                csv_text(csv, NULL);
            csv_hex(csv, true, pass->registers[i].value);
            csv_end_row(csv);
        }
    }
}

static void add_remark(struct grid *grid, const struct tally_placement *event)
{
    if (event->companion)
        grid_text(grid, STYLE_DIM, "added as a companion");
    else if (event->scale != 1)
        grid_format(grid, STYLE_DIM, "%s, times %" PRIu32, event->event, event->scale);
    else if (strncasecmp(event->name, event->event, strcspn(event->event, ":")) != 0)
        grid_text(grid, STYLE_DIM, event->event);
    else
        grid_text(grid, STYLE_DIM, NULL);
}

static int print_events(const struct tally_pass *pass, const struct output *out,
                        struct tally_error *why)
{
    bool has_escrs = false;
    bool has_configs = false;
    for (size_t i = 0; i < pass->event_count; i++) {
        has_escrs |= pass->events[i]->escr != NULL;
        has_configs |= pass->events[i]->has_perf_config;
    }
    const struct grid_column columns[] = { { "event", false },
                                           { has_escrs ? "   ESCR" : NULL, false },
                                           { "   counter", false },
                                           { has_configs ? "perf config" : NULL, false },
                                           { NULL, false } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct tally_placement *event = pass->events[i];
        grid_text(&grid, event->companion ? STYLE_DIM : STYLE_BOLD, event->name);
        grid_format(&grid, STYLE_PLAIN, "%s%s", has_escrs ? "-> " : "",
                    event->escr ? event->escr : "");
        grid_format(&grid, STYLE_PLAIN, "-> %d", event->counter);
        if (event->has_perf_config)
            grid_format(&grid, STYLE_PLAIN, "0x%" PRIx64, event->perf_config);
        else
            grid_text(&grid, STYLE_DIM, has_configs ? "none" : NULL);
        add_remark(&grid, event);
    }
    return grid_print(&grid, out, why);
}

static int print_registers(const struct tally_pass *pass, const struct output *out,
                           struct tally_error *why)
{
    const struct grid_column columns[] = { { "register", false },
                                           { pass->pmds ? NULL : "address", true },
                                           { "value", true } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t i = 0; i < pass->register_count; i++) {
        grid_text(&grid, STYLE_PLAIN, pass->registers[i].name);
        if (pass->pmds)
            grid_text(&grid, STYLE_DIM, NULL);
        else
            grid_format(&grid, STYLE_DIM, "0x%" PRIx32, pass->registers[i].address);
        grid_format(&grid, STYLE_PLAIN, "0x%08" PRIx64, pass->registers[i].value);
    }
    return grid_print(&grid, out, why);
}

static void print_cover(const char *what, const struct tally_range_cover *cover, FILE *file)
{
    if (cover)
        fprintf(file,
                "\n  %s %s 0x%" PRIx64 "-0x%" PRIx64 "%s, with a slack of %" PRIu64
                " bytes before and %" PRIu64 " after\n",
                what, cover->inverted ? "outside" : "in", cover->start, cover->end,
                cover->fine ? " (fine mode)" : "", cover->slack_before, cover->slack_after);
}

static void print_verdict(const struct tally_plan *plan, const struct tally_pmu_info *info,
                          const struct output *out)
{
    fprintf(out->file, "%s (%s): ", info->model, info->title);
    if (!plan->conflict) {
        styled_print(out, STYLE_GOOD, "everything fits in one pass");
        fputc('\n', out->file);
        return;
    }
    char verdict[32];
    snprintf(verdict, sizeof verdict, "%zu passes", plan->pass_count);
    styled_print(out, STYLE_WARNING, verdict);
    if (plan->least_passes < plan->pass_count)
        fprintf(out->file, "; the search limit was hit, and %zu may be enough\n",
                plan->least_passes);
    else
        fputs(", and no plan has fewer\n", out->file);
    fputs("\nThese cannot count together, though all but any one of them can:\n", out->file);
    for (size_t i = 0; i < plan->conflict->event_count; i++) {
        fputs("  ", out->file);
        styled_print(out, STYLE_BOLD, plan->conflict->events[i]);
        fputc('\n', out->file);
    }
    fputs("Why: ", out->file);
    safe_print(out->file, plan->conflict->reason);
    fputs(".\n", out->file);
}

static int print_table(const struct tally_plan *plan, const struct tally_pmu *pmu,
                       const struct output *out, struct tally_error *why)
{
    print_verdict(plan, tally_pmu_describe(pmu), out);
    int status = 0;
    for (size_t i = 0; i < plan->pass_count && status >= 0; i++) {
        fputc('\n', out->file);
        if (plan->pass_count > 1)
            fprintf(out->file, "Pass %zu\n", i + 1);
        status = print_events(plan->passes[i], out, why);
        fputc('\n', out->file);
        if (status >= 0)
            status = print_registers(plan->passes[i], out, why);
        print_cover("Instructions", plan->passes[i]->irange, out->file);
        print_cover("Data", plan->passes[i]->drange, out->file);
    }
    return status;
}

void show_warnings(const char *const *warnings, size_t count)
{
    fflush(stdout);
    for (size_t i = 0; i < count; i++)
        complain("warning: %s", warnings[i]);
}

int show_plan(const struct tally_plan *plan, const struct tally_pmu *pmu, enum format format,
              const struct output *out, struct tally_error *why)
{
    if (format == FORMAT_JSON)
        return json_print(out, json_of_plan(plan, tally_pmu_describe(pmu)->model), false, why);
    int status = 0;
    if (format == FORMAT_CSV)
        write_csv(plan, &(struct csv){ .file = out->file });
    else
        status = print_table(plan, pmu, out, why);
    show_warnings(plan->warnings, plan->warning_count);
    return status;
}

int show_end(struct output *out, int status, struct tally_error *why)
{
    if (status >= 0)
        return output_close(out, why);
    output_discard(out);
    return status;
}
