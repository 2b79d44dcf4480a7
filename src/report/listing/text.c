/* An annotation for people: source lines, loops, and then instructions. */
#include "base/text.h"
#include "output/marks.h"
#include "output/safe_text.h"
#include "report/formats/formats.h"
#include "report/listing/arrows.h"
#include "report/listing/listing.h"

#include <inttypes.h>
#include <string.h>

enum {
    CONTEXT = 3,         /* cold rows that are shown around a warm one */
    SHORTEST_FOLD = 12,  /* fewer cold rows than this are all shown */
    LONGEST_WHOLE = 256, /* a function with more instructions folds those with tiny counts too */
    WIDEST_SOURCE = 200,
    WIDEST_NAME = 100,
    TAB_WIDTH = 8,
};

/* In percent of the function. */
static const double hot = 10, warm = 1, least_of_loop = 0.5, least_in_long = 0.05;

struct annotation_printer {
    struct annotation *annotation;
    const struct report *report;
    struct grid grid;
    struct grid_column *columns;
    size_t count_columns;
    double least_of_row;
    struct annotated_cost
        folded; /* the sum of the rows that were left out since the last one shown */
};

static const char *unit_of(const struct report *report, size_t event)
{
    return event_counts_time(report->samples->events.items[event]) &&
                   report->events.items[event].period
               ? "ns"
               : "";
}

/* Each event has its share, its count, and that of the callees. Empty columns take no room. */
static void begin_grid(struct annotation_printer *printer, const struct grid_column *own,
                       size_t count)
{
    memcpy(printer->columns + printer->count_columns, own, count * sizeof *own);
    printer->grid = (struct grid){ .columns = printer->columns,
                                   .column_count = printer->count_columns + count,
                                   .indent = 2 };
}

static void add_counts(struct annotation_printer *printer, struct annotated_cost cost)
{
    struct grid *grid = &printer->grid;
    for (size_t event = 0; event < printer->report->events.count; event++) {
        uint64_t own = counts_at(cost.counts, event), callees = counts_at(cost.callees, event);
        const char *unit = unit_of(printer->report, event);
        if (own) {
            double share = 100 * (double)own / (double)printer->annotation->cost.counts[event];
            enum style style = share >= hot    ? STYLE_BAD
                               : share >= warm ? STYLE_WARNING
                                               : STYLE_PLAIN;
            grid_format(grid, style, "%.2f%%", share);
            grid_amount(grid, style, (double)own, unit);
        } else {
            grid_skip(grid, 2);
        }
        if (callees)
            grid_amount(grid, STYLE_DIM, (double)callees, unit);
        else
            grid_skip(grid, 1);
    }
}

/* Turns the marks of the warm rows into those of the rows that are shown. */
static void add_context(bool *shown, size_t count)
{
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && !shown[end];)
            end++;
        for (size_t i = first; i < end; i++)
            shown[i] = end - first < SHORTEST_FOLD || (first && i - first < CONTEXT) ||
                       (end < count && end - i <= CONTEXT);
    }
}

/* Without tabs, and short enough for what the terminal has left. */
static struct words source_text(const char *line, size_t width)
{
    struct words text = { 0 };
    size_t column = 0;
    for (; *line && text.length + TAB_WIDTH + sizeof "…" < sizeof text.text; line++) {
        bool starts_character = (*line & 0xc0) != 0x80;
        if (column >= width && starts_character)
            break;
        size_t advance = *line == '\t' ? TAB_WIDTH - column % TAB_WIDTH : starts_character;
        if (*line == '\t')
            words_format(&text, "%*s", (int)advance, "");
        else
            words_format(&text, "%c", *line);
        column += advance;
    }
    words_add(&text, *line ? "…" : "");
    return text;
}

/* "std::vector<…>::size". A name that this would garble, as with operator<, stays whole. */
static struct words folded_name(const struct symbol_name *name)
{
    const char *whole = name ? name->brief : UNKNOWN_NAME;
    struct words text = { 0 };
    size_t depth = 0;
    for (const char *at = whole; *at; at++) {
        bool opens = *at == '<' && (depth || (at > whole && text_is_name_character(at[-1])));
        if (!depth)
            words_format(&text, opens ? "%c…>" : "%c", *at);
        if (opens)
            depth++;
        else if (*at == '>' && depth && at[-1] != '-')
            depth--;
    }
    return source_text(depth ? whole : text.text, WIDEST_NAME);
}

static void print_title(const struct annotation_printer *printer, const char *title,
                        const char *rest)
{
    const struct output *out = printer->report->out;
    fputc('\n', out->file);
    styled_print(out, STYLE_BOLD, title);
    safe_print(out->file, rest);
    fputc('\n', out->file);
}

static int print_source(struct annotation_printer *printer, const struct annotated_source *source,
                        struct tally_error *why)
{
    static const struct grid_column columns[] = { { "line", true }, { NULL, false } };
    static const char *const states[] = { "", " (missing)", " (changed since the build)" };
    const struct annotated_line *lines = source->lines.items;
    size_t count = source->lines.count;
    bool *shown = pool_alloc(printer->annotation->pool, count, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = annotation_is_warm(printer->annotation, lines[i].cost, printer->least_of_row);
    if (source->file->line_count)
        add_context(shown, count);
    print_title(printer,
                source->inlined ? words_of("Inlined %s", folded_name(source->name).text).text
                                : "Source",
                words_of(": %s%s", source->file->path, states[source->file->state]).text);
    begin_grid(printer, columns, COUNT_OF(columns));
    for (size_t i = 0, last = 0; i <= count; i++) {
        if (i < count && !shown[i]) {
            counts_add(printer->annotation, &printer->folded.counts, lines[i].cost.counts);
            continue;
        }
        if (printer->folded.counts ||
            (i < count && last && lines[i].number > last + 1 && lines[i].text)) {
            add_counts(printer, printer->folded);
            grid_text(&printer->grid, STYLE_DIM, "…");
            grid_skip(&printer->grid, 1);
        }
        printer->folded.counts = NULL;
        if (i == count)
            break;
        last = lines[i].number;
        add_counts(printer, lines[i].cost);
        grid_format(&printer->grid, STYLE_DIM, last ? "%zu" : "none", last);
        grid_text(&printer->grid,
                  lines[i].cost.counts || lines[i].cost.callees ? STYLE_PLAIN : STYLE_DIM,
                  lines[i].text ? source_text(lines[i].text, WIDEST_SOURCE).text : NULL);
    }
    return grid_print(&printer->grid, printer->report->out, why);
}

static struct words loop_place(const struct annotation *annotation,
                               const struct annotated_loop *loop)
{
    const struct site *header = annotation->instructions.items[loop->header].site;
    const struct site_frame *outer = &header->frames[header->frame_count - 1];
    struct words place = { 0 };
    if (loop->file)
        words_format(&place, "%s:%" PRIu32, basename(loop->file), loop->first_line);
    if (loop->last_line > loop->first_line)
        words_format(&place, "-%" PRIu32, loop->last_line);
    if (loop->is_inlined && outer->line)
        words_format(&place, ", inlined at %s:%" PRIu32, basename(outer->file), outer->line);
    return place;
}

static int print_loops(struct annotation_printer *printer, struct tally_error *why)
{
    static const struct grid_column columns[] = {
        { "iterations", true }, { "length", true }, { "address", true },
        { "loop", false },      { "lines", false },
    };
    const struct annotation *annotation = printer->annotation;
    struct grid *grid = &printer->grid;
    begin_grid(printer, columns, COUNT_OF(columns));
    for (size_t i = 0; i < annotation->loops.count; i++) {
        const struct annotated_loop *loop = &annotation->loops.items[i];
        if (!annotation_is_warm(printer->annotation, loop->cost, least_of_loop))
            continue;
        add_counts(printer, loop->cost);
        grid_text(grid, STYLE_PLAIN,
                  loop->iterations == ABSENT ? NULL : number_count(loop->iterations).text);
        grid_text(grid, STYLE_PLAIN, number_count(loop->instructions).text);
        grid_format(grid, STYLE_DIM, "%" PRIx64,
                    annotation->instructions.items[loop->header].address);
        grid_format(grid, STYLE_PLAIN, "%*s%zu", 2 * (int)loop->depth, "", i + 1);
        grid_text(grid, STYLE_PLAIN, loop_place(annotation, loop).text);
    }
    if (grid->cells.count)
        print_title(printer, "Loops", "");
    return grid_print(grid, printer->report->out, why);
}

/* A line between instructions. */
static void add_remark(struct annotation_printer *printer, const struct jump_arrows *arrows,
                       size_t row, enum style style, const char *text)
{
    add_counts(printer, printer->folded);
    printer->folded.counts = NULL;
    grid_skip(&printer->grid, 1);
    grid_text(&printer->grid, STYLE_PLAIN, arrows_draw(arrows, row, true).text);
    grid_text(&printer->grid, style, text);
}

/* "vector.h:12 (size, inlined at main.c:30)  return n;", or "" without a line. */
static struct words line_remark(const struct annotated_instruction *row)
{
    const struct site_frame *frame = row->site->frames, *outer = frame + row->site->frame_count - 1;
    struct words remark = { 0 };
    if (!frame->line)
        return remark;
    words_format(&remark, "%s:%" PRIu32, basename(frame->file), frame->line);
    if (frame->inlined) {
        words_format(&remark, " (%s, inlined", folded_name(frame->name).text);
        if (outer->line)
            words_format(&remark, " at %s:%" PRIu32, basename(outer->file), outer->line);
        words_add(&remark, ")");
    }
    if (row->source)
        words_format(&remark, "  %s",
                     source_text(row->source + strspn(row->source, " \t"), 100).text);
    return remark;
}

static void add_instruction(struct annotation_printer *printer, const struct jump_arrows *arrows,
                            size_t index)
{
    const struct annotated_instruction *row = &printer->annotation->instructions.items[index];
    const char *text = row->text ? row->text : "?";
    add_counts(printer, row->cost);
    grid_format(&printer->grid, STYLE_DIM, "%" PRIx64, row->address);
    grid_text(&printer->grid, STYLE_PLAIN, arrows_draw(arrows, index, false).text);
    grid_format(&printer->grid, STYLE_PLAIN, row->label ? "  %s <%s>" : "  %s", text,
                row->label ? source_text(row->label, WIDEST_SOURCE).text : NULL);
}

static int print_instructions(struct annotation_printer *printer, struct tally_error *why)
{
    static const struct grid_column columns[] = { { "address", true },
                                                  { NULL, false },
                                                  { NULL, false } };
    const struct annotation *annotation = printer->annotation;
    const struct annotated_instruction *rows = annotation->instructions.items;
    size_t count = annotation->instructions.count;
    bool *shown = pool_alloc(printer->annotation->pool, count, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = annotation_is_warm(printer->annotation, rows[i].cost, printer->least_of_row);
    add_context(shown, count);
    struct jump_arrows arrows = arrows_lay_out(annotation, shown);

    print_title(printer, "Instructions", "");
    begin_grid(printer, columns, COUNT_OF(columns));
    struct words last_line = { 0 };
    for (size_t i = 0, folded = 0; i < count; i++) {
        folded = shown[i] ? 0 : folded + 1;
        if (folded)
            counts_add(printer->annotation, &printer->folded.counts, rows[i].cost.counts);
        if (folded && (i + 1 == count || shown[i + 1])) {
            add_remark(printer, &arrows, i, STYLE_DIM,
                       words_of("… %s colder instructions", number_count(folded).text).text);
            last_line.text[0] = '\0';
        }
        if (folded)
            continue;
        if (i && shown[i - 1] && rows[i].text && !rows[i].follows_on)
            add_remark(printer, &arrows, i, STYLE_DIM, "…");
        const struct annotated_loop *loop =
            rows[i].loop == NO_ROW ? NULL : &annotation->loops.items[rows[i].loop];
        if (loop && loop->header == i &&
            annotation_is_warm(printer->annotation, loop->cost, least_of_loop))
            add_remark(printer, &arrows, i, STYLE_BOLD,
                       words_of("loop %zu", rows[i].loop + 1).text);
        struct words line = line_remark(&rows[i]);
        if (line.length && strcmp(line.text, last_line.text) != 0)
            add_remark(printer, &arrows, i, STYLE_GOOD, line.text);
        last_line = line;
        add_instruction(printer, &arrows, i);
    }
    return grid_print(&printer->grid, printer->report->out, why);
}

static void print_heading(struct annotation_printer *printer)
{
    const struct report *report = printer->report;
    const struct costed_function *function = printer->annotation->function;
    struct words rest = words_of(" in %.200s", function->site->binary->name);
    const char *separator = ":";
    for (uint32_t event = 0; event < report->events.count; event++) {
        const char *name = report_event_name(report, event);
        struct weight own = costed_function_weight(function, event);
        struct grid_column *columns = printer->columns + printer->count_columns;
        printer->count_columns += 3;
        columns[0] = (struct grid_column){ "share", true };
        columns[1] = (struct grid_column){ name, true };
        columns[2] = (struct grid_column){ report->sampled_events > 1
                                               ? pool_printf(printer->annotation->pool,
                                                             "%s in callees", name)
                                               : "in callees",
                                           true };
        if (!report->events.items[event].samples)
            continue;
        words_format(&rest, "%s %.2f%% of %s", separator, report_share(report, event, own), name);
        separator = ",";
    }
    print_title(printer, function->title, rest.text);
}

int annotation_print(struct annotation *annotation, struct tally_error *why)
{
    const size_t most_own_columns = 5;
    struct annotation_printer printer = { annotation, .report = annotation->report };
    printer.columns =
        pool_alloc(annotation->pool, 3 * printer.report->events.count + most_own_columns,
                   sizeof *printer.columns);
    printer.least_of_row = annotation->instructions.count > LONGEST_WHOLE ? least_in_long : 0;
    print_heading(&printer);
    int status = 0;
    for (size_t i = 0; status == 0 && i < annotation->sources.count; i++) {
        const struct annotated_source *source = &annotation->sources.items[i];
        if (annotation_shows(annotation, source))
            status = print_source(&printer, source, why);
    }
    if (status == 0)
        status = print_loops(&printer, why);
    if (status == 0 && !printer.report->opts->hides_instructions)
        status = print_instructions(&printer, why);
    return status;
}
