#include "cli/plan/show.h"

#include "base/bits.h"
#include "output/grid.h"
#include "output/safe_text.h"

#include <string.h>

/* A list of their numbers, or null if there are none. */
static void write_bits(struct data_writer *json, const char *key, uint64_t bits)
{
    if (!bits) {
        data_text(json, key, NULL);
        return;
    }
    data_begin_list(json, key);
    EACH_BIT (bit, bits)
        data_count(json, NULL, (uint64_t)bit);
    data_end_list(json);
}

static void write_cover(struct data_writer *json, const char *key,
                        const struct tally_range_cover *cover)
{
    if (!cover) {
        data_text(json, key, NULL);
        return;
    }
    data_begin_object(json, key);
    data_text(json, "start", HEX_TEXT(cover->start));
    data_text(json, "end", HEX_TEXT(cover->end));
    data_count(json, "slack_before", cover->slack_before);
    data_count(json, "slack_after", cover->slack_after);
    data_flag(json, "fine", cover->fine);
    data_flag(json, "inverted", cover->inverted);
    write_bits(json, "pairs", cover->pairs);
    data_end_object(json);
}

static void write_pass(struct data_writer *json, const struct tally_pass *pass)
{
    data_begin_object(json, NULL);
    data_begin_list(json, "events");
    for (size_t i = 0; i < pass->event_count; i++) {
        const struct tally_placement *event = pass->events[i];
        data_begin_object(json, NULL);
        json_write_placement(json, event);
        data_text(json, "perf_config",
                  event->has_perf_config ? HEX_TEXT(event->perf_config) : NULL);
        data_count(json, "scale", event->scale);
        data_flag(json, "companion", event->companion);
        data_flag(json, "aliased", event->aliased);
        data_end_object(json);
    }
    data_end_list(json);
    data_begin_object(json, "registers");
    for (size_t i = 0; i < pass->register_count; i++)
        data_text(json, pass->registers[i].name, HEX_TEXT(pass->registers[i].value));
    data_end_object(json);
    write_cover(json, "irange", pass->irange);
    write_cover(json, "drange", pass->drange);
    write_bits(json, "pmds", pass->pmds);
    data_end_object(json);
}

static void write_json(struct data_writer *json, const struct tally_plan *plan, const char *model)
{
    data_begin_document(json);
    data_text(json, "pmu", model);
    data_flag(json, "fits", !plan->conflict);
    if (plan->conflict) {
        data_begin_object(json, "conflict");
        data_texts(json, "events", plan->conflict->events, plan->conflict->event_count);
        data_text(json, "reason", plan->conflict->reason);
        data_end_object(json);
    } else {
        data_text(json, "conflict", NULL);
    }
    data_count(json, "least_passes", plan->least_passes);
    data_begin_list(json, "passes");
    for (size_t i = 0; i < plan->pass_count; i++)
        write_pass(json, plan->passes[i]);
    data_end_list(json);
    data_texts(json, "warnings", plan->warnings, plan->warning_count);
    data_end_object(json);
}

static void write_csv(const struct tally_plan *plan, const struct output *out)
{
    CSV_ROW(out, "pass", "kind", "name", "event", "counter", "escr", "perf_config", "value");
    for (size_t index = 0; index < plan->pass_count; index++) {
        const struct tally_pass *pass = plan->passes[index];
        const struct words number = words_of("%zu", index + 1);
        for (size_t i = 0; i < pass->event_count; i++) {
            const struct tally_placement *event = pass->events[i];
            CSV_ROW(out, number.text, event->companion ? "companion" : "event", event->name,
                    event->event, words_of("%d", event->counter).text, event->escr,
                    event->has_perf_config ? HEX_TEXT(event->perf_config) : NULL, NULL);
        }
        for (size_t i = 0; i < pass->register_count; i++)
            CSV_ROW(out, number.text, "register", pass->registers[i].name, NULL, NULL, NULL, NULL,
                    HEX_TEXT(pass->registers[i].value));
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
        grid_text(&grid, STYLE_PLAIN, event->escr ? words_of("-> %s", event->escr).text : NULL);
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
        grid_text(&grid, STYLE_DIM, pass->pmds ? NULL : HEX_TEXT(pass->registers[i].address));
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
    styled_print(out, STYLE_WARNING, words_of("%zu passes", plan->pass_count).text);
    if (plan->least_passes < plan->pass_count)
        fprintf(out->file, "; the search limit was hit, and %zu may be enough\n",
                plan->least_passes);
    else
        fputs(", and no plan has fewer\n", out->file);
    fputs("\nThese cannot count together. Without any one of them, the others can:\n", out->file);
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

int show_plan(const struct tally_plan *plan, const struct tally_pmu *pmu,
              const struct model_command *command, struct tally_error *why)
{
    const struct output *out = &command->out;
    int status = 0;
    if (command->format == FORMAT_JSON)
        write_json(&(struct data_writer){ .file = out->file }, plan,
                   tally_pmu_describe(pmu)->model);
    else if (command->format == FORMAT_CSV)
        write_csv(plan, out);
    else
        status = print_table(plan, pmu, out, why);
    command_warn(command, plan->warnings, plan->warning_count);
    return status;
}
