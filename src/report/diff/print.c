#include "report/diff/print.h"

#include "output/markdown.h"
#include "output/marks.h"
#include "report/formats/formats.h"

#include <math.h>

enum {
    ROWS_ON_TERMINAL = 40,
    ROWS_IN_MARKDOWN = 20,
    WIDEST_KEY = 200, /* in bytes */
};

/* NaN if the whole is 0. */
static double percent_of(double change, uint64_t whole)
{
    return whole ? 100 * change / (double)whole : NAN;
}

static struct words amount_text(const struct diff_event *event, const char *sign, double amount)
{
    const char *unit = event->unit;
    struct number number = number_in_unit(fabs(amount), &unit);
    return words_of("%s%s%s%s",
                    sign         ? sign
                    : amount > 0 ? "+"
                    : amount < 0 ? "-"
                                 : "",
                    number.text, *unit ? " " : "", unit);
}

static struct words percent_text(double percent)
{
    if (isnan(percent))
        return (struct words){ 0 };
    return words_of("%+.*f%%", fabs(percent) >= 100 ? 0 : 2, percent);
}

static bool is_shown(const struct diff *diff, const struct diff_row *row)
{
    double whole = (double)diff->events.items[row->event].total.sides[BEFORE].amount;
    return 100 * fabs(diff_change(row)) >= diff->opts->least_share * whole;
}

static void add_measures(struct grid *grid, const struct diff_event *event,
                         const struct diff_row *row)
{
    double change = diff_change(row);
    bool is_noise = diff_is_noise(row);
    enum style style = is_noise || !row->keys ? STYLE_DIM : STYLE_PLAIN;
    grid_text(grid,
              style == STYLE_DIM ? style
              : change > 0       ? STYLE_BAD
                                 : STYLE_GOOD,
              amount_text(event, NULL, change).text);
    grid_text(grid, STYLE_DIM, row->margin > 0 ? amount_text(event, "± ", row->margin).text : NULL);
    grid_text(grid, STYLE_DIM, is_noise ? "noise" : NULL);
    grid_text(grid, style,
              percent_text(percent_of(change, event->total.sides[BEFORE].amount)).text);
    for (int side = 0; side < RECORDINGS; side++)
        grid_text(grid, style, amount_text(event, "", (double)row->sides[side].amount).text);
}

static void add_keys(struct grid *grid, const struct diff *diff, const struct diff_row *row)
{
    for (size_t i = 0; i < diff->keys.count; i++) {
        const struct column *column = &diff->keys.keys[i]->column;
        struct number room;
        const char *text = cell_text(column->type, row->keys[i], &room);
        if (!(column->roles & COLUMN_DETAIL))
            grid_text(grid, diff_is_noise(row) ? STYLE_DIM : STYLE_PLAIN,
                      words_cut(text ? text : UNKNOWN_NAME, WIDEST_KEY).text);
    }
}

int diff_print_rows(const struct diff *diff, const struct diff_event *event, size_t limit,
                    const struct output *out, struct tally_error *why)
{
    enum {
        MEASURES = 6
    };
    struct grid_column columns[MEASURES + MOST_KEYS] = {
        { "change", true },   { "margin", true }, { "verdict", false },
        { "of total", true }, { "A", true },      { "B", true },
    };
    struct grid grid = {
        .columns = columns, .column_count = MEASURES, .indent = 2, .first_code = MEASURES
    };
    for (size_t i = 0; i < diff->keys.count; i++) {
        const struct column *column = &diff->keys.keys[i]->column;
        if (!(column->roles & COLUMN_DETAIL))
            columns[grid.column_count++] = (struct grid_column){ column->name, false };
    }
    struct diff_row others = { 0 };
    size_t other_count = 0;
    for (size_t i = 0; i < event->row_count && diff_change(&event->rows[i]) != 0; i++) {
        const struct diff_row *row = &event->rows[i];
        if (i < limit && is_shown(diff, row)) {
            add_measures(&grid, event, row);
            add_keys(&grid, diff, row);
            continue;
        }
        other_count++;
        for (int side = 0; side < RECORDINGS; side++)
            sum_add(&others.sides[side].amount, row->sides[side].amount);
    }
    if (other_count && grid.column_count > MEASURES) {
        /* Inclusive amounts overlap, and have no sum. */
        if (diff->opts->view == VIEW_INCLUSIVE)
            grid_skip(&grid, MEASURES);
        else
            add_measures(&grid, event, &others);
        grid_skip(&grid, grid.column_count - MEASURES - 1);
        grid_format(&grid, STYLE_DIM, "%s more", number_count(other_count).text);
    }
    return grid_print(&grid, out, why);
}

static void print_total(const struct diff *diff, const struct diff_event *event,
                        const struct output *out)
{
    const struct diff_row *total = &event->total;
    const struct tally_sampled_event *sampled =
        diff->reports[AFTER]->samples->events.items[event->numbers[AFTER]];
    double change = diff_change(total);
    fputc('\n', out->file);
    styled_print(out, STYLE_BOLD, event->name);
    fprintf(out->file, ": %s in A, %s in B, %s",
            amount_text(event, "", (double)total->sides[BEFORE].amount).text,
            amount_text(event, "", (double)total->sides[AFTER].amount).text,
            change != 0 ? amount_text(event, NULL, change).text : "no change");
    if (change != 0 && total->sides[BEFORE].amount)
        fprintf(out->file, " or %s",
                percent_text(percent_of(change, total->sides[BEFORE].amount)).text);
    fprintf(out->file, " (%s, %s)\n\n", tally_source_name(sampled->source),
            event->is_counted[BEFORE] && event->is_counted[AFTER]
                ? tally_quality_name(sampled->quality)
            : sampled->quality == TALLY_QUALITY_MODELLED ? "modelled, sampled"
                                                         : "sampled");
}

static int print_text(const struct diff *diff, const struct output *out, struct tally_error *why)
{
    for (int side = 0; side < RECORDINGS; side++) {
        fprintf(out->file, "%s%c: ", out->markdown ? "- " : "", 'A' + side);
        styled_print(out, STYLE_BOLD, diff->opts[side].path);
        fputs(report_damage(diff->reports[side]) ? " (partial)\n" : "\n", out->file);
    }
    size_t limit = diff->opts->limit ? diff->opts->limit
                   : out->markdown   ? ROWS_IN_MARKDOWN
                   : out->width      ? ROWS_ON_TERMINAL
                                     : SIZE_MAX;
    int status = 0;
    for (size_t i = 0; status == 0 && i < diff->events.count; i++) {
        print_total(diff, &diff->events.items[i], out);
        status = diff_print_rows(diff, &diff->events.items[i], limit, out, why);
    }
    /* The reader of a pull request does not see standard error. */
    for (size_t i = 0; out->markdown && i < diff->notes.list.count; i++) {
        fputs(i ? "- " : "\n- ", out->file);
        markdown_prose(out->file, diff->notes.list.items[i], false);
        fputc('\n', out->file);
    }
    return status;
}

static void write_amounts(const struct diff_row *row, struct data_writer *data)
{
    data_count(data, "a", row->sides[BEFORE].amount);
    data_count(data, "b", row->sides[AFTER].amount);
    data_real(data, "difference", diff_change(row));
    data_real(data, "percent", percent_of(diff_change(row), row->sides[BEFORE].amount));
}

void diff_write_row(const struct diff *diff, const struct diff_row *row, struct data_writer *data)
{
    data_begin_object(data, NULL);
    data_text(data, "event", diff->events.items[row->event].name);
    for (size_t i = 0; i < diff->keys.count; i++)
        cell_write(data, diff->keys.keys[i]->column.name, diff->keys.keys[i]->column.type,
                   row->keys[i]);
    write_amounts(row, data);
    data_real(data, "margin", row->margin);
    data_flag(data, "noise", diff_is_noise(row));
    data_end_object(data);
}

static void write_summary(const struct diff *diff, struct data_writer *json)
{
    for (int side = 0; side < RECORDINGS; side++) {
        data_begin_object(json, side == BEFORE ? "a" : "b");
        summary_write_json(diff->reports[side], json);
        data_end_object(json);
    }
    data_texts(json, "notes", diff->notes.list.items, diff->notes.list.count);
    data_begin_list(json, "events");
    for (size_t i = 0; i < diff->events.count; i++) {
        const struct diff_event *event = &diff->events.items[i];
        data_begin_object(json, NULL);
        data_text(json, "name", event->name);
        write_amounts(&event->total, json);
        data_flag(json, "sampled", !event->is_counted[BEFORE] || !event->is_counted[AFTER]);
        data_end_object(json);
    }
    data_end_list(json);
}

static void print_data(const struct diff *diff, bool as_csv, FILE *file)
{
    struct data_writer data = { .file = file, .csv = as_csv, .dense = !as_csv };
    struct words header = words_of("event,");
    for (size_t i = 0; i < diff->keys.count; i++)
        words_format(&header, "%s,", diff->keys.keys[i]->column.name);
    words_add(&header, "a,b,difference,percent,margin,noise");
    data_begin_rows(&data, header.text);
    if (!as_csv)
        write_summary(diff, &data);
    data_begin_list(&data, "rows");
    for (size_t i = 0; i < diff->rows.count; i++) {
        const struct diff_row *row = &diff->rows.items[i];
        size_t rank = (size_t)(row - diff->events.items[row->event].rows);
        if (is_shown(diff, row) && (!diff->opts->limit || rank < diff->opts->limit))
            diff_write_row(diff, row, &data);
    }
    data_end_list(&data);
    data_end_object(&data);
}

int diff_print(struct diff *diff, enum diff_format format, const struct output *out,
               struct tally_error *why)
{
    if (format == DIFF_TABLE || format == DIFF_MARKDOWN)
        return print_text(diff, out, why);
    if (format >= DIFF_FOLDED)
        diff_print_stacks(diff, format, out);
    else
        print_data(diff, format == DIFF_CSV, out->file);
    return 0;
}
