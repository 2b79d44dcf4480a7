#include "report/html/sources.h"

#include "report/annotate/annotation.h"
#include "report/html/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 500,
    MOST_BYTES = 1500000,
    BYTES_OF_INSTRUCTION = 80,
    BYTES_OF_LINE = 10,   /* without its text */
    SHORT_FUNCTION = 200, /* instructions; of a longer one, those far from any count are left out */
    NEAR = 6,
};

/* Callers have their place too, but after the functions that are hot themselves. */
static const double weight_of_callees = 0.1;
static const double least_heat = 0.002; /* in percent */

/* The view that keeps what each instruction costs. */
struct page_sources {
    struct view view;
    struct series *series; /* of samples and period; a row's id is a site's number */
    struct map rows; /* by that number: its place among the rows that the page holds, plus one */
    ARRAY(struct annotation) annotations;
};

static bool has_cost(struct annotated_cost cost)
{
    return cost.counts || cost.callees;
}

static void write_lines(struct data_writer *json, const struct annotated_source *source)
{
    data_begin_object(json, NULL);
    data_text(json, "symbol", source->name ? source->name->shown : NULL);
    data_flag(json, "inlined", source->inlined);
    data_text(json, "file", source->file->path);
    data_begin_list(json, "lines");
    for (size_t i = 0; has_cost(source->cost) && i < source->lines.count; i++) {
        data_begin_list(json, NULL);
        data_count(json, NULL, source->lines.items[i].number);
        data_text(json, NULL, source->lines.items[i].text);
        data_end_list(json);
    }
    data_end_list(json);
    data_end_object(json);
}

static void write_places(struct data_writer *json, const struct annotation *annotation,
                         const struct site *site)
{
    data_begin_list(json, NULL);
    for (const struct site_frame *frame = site->frames; frame < site->frames + site->frame_count;
         frame++) {
        const struct source_file *file =
            frame->file ? source_file_of(annotation->report, site, frame->file) : NULL;
        for (size_t i = 0; file && i < annotation->sources.count; i++) {
            const struct annotated_source *source = &annotation->sources.items[i];
            if (source->file == file && source->name == frame->name &&
                source->inlined == frame->inlined) {
                data_count(json, NULL, i);
                data_count(json, NULL, frame->line);
            }
        }
    }
    data_end_list(json);
}

/* Those of the sites within the instruction. `next` is the first of the function's costs that no
 * earlier instruction has taken. */
static void write_series_rows(const struct page_sources *sources, struct data_writer *json,
                              const struct annotation *annotation, size_t row, size_t *next)
{
    const struct costed_function *function = annotation->function;
    bool is_last = row + 1 == annotation->instructions.count;
    uint64_t end = is_last ? UINT64_MAX : annotation->instructions.items[row + 1].site->offset;
    data_begin_list(json, NULL);
    for (uint64_t before = 0;
         *next < function->cost_count && function->costs[*next]->site->offset < end; ++*next) {
        uint64_t place = map_get(&sources->rows, function->costs[*next]->site->number);
        if (place && place != before)
            data_count(json, NULL, place - 1);
        before = place;
    }
    data_end_list(json);
}

static bool is_shown(const struct annotation *annotation, size_t row)
{
    size_t count = annotation->instructions.count;
    for (size_t i = row > NEAR ? row - NEAR : 0; i <= row + NEAR && i < count; i++)
        if (has_cost(annotation->instructions.items[i].cost))
            return true;
    return count <= SHORT_FUNCTION;
}

/* Each is a list, which is much shorter than an object; null stands for some that are left out. */
static void write_instructions(const struct page_sources *sources, struct data_writer *json,
                               const struct annotation *annotation)
{
    data_begin_list(json, "instructions");
    for (size_t row = 0, next = 0, end = 0; row < annotation->instructions.count; row++) {
        const struct annotated_instruction *own = &annotation->instructions.items[row];
        if (!is_shown(annotation, row))
            continue;
        if (end != row || (row && !own->follows_on))
            data_text(json, NULL, NULL);
        end = row + 1;
        data_begin_list(json, NULL);
        cell_write(json, NULL, COLUMN_HEX, (union cell){ .count = own->address });
        data_text(json, NULL, own->text);
        data_text(json, NULL, own->label);
        cell_write(json, NULL, COLUMN_HEX,
                   (union cell){ .count = own->target_row != NO_ROW ? own->target : ABSENT });
        data_count_if(json, NULL, own->loop != NO_ROW, own->loop);
        write_places(json, annotation, own->site);
        write_series_rows(sources, json, annotation, row, &next);
        data_begin_list(json, NULL);
        for (size_t event = 0; own->cost.callees && event < annotation->report->events.count;
             event++)
            data_count(json, NULL, own->cost.callees[event]);
        data_end_list(json);
        data_end_list(json);
    }
    data_end_list(json);
}

static void write_function(const struct page_sources *sources, struct data_writer *json,
                           const struct annotation *annotation)
{
    const struct costed_function *function = annotation->function;
    data_begin_object(json, NULL);
    data_text(json, "dso", function->site->binary->name);
    data_text(json, "symbol", function->name ? function->title : NULL);
    data_text(json, "title", function->title);
    data_texts(json, "notes", annotation->notes.list.items, annotation->notes.list.count);
    data_begin_list(json, "sources");
    for (size_t i = 0; i < annotation->sources.count; i++)
        write_lines(json, &annotation->sources.items[i]);
    data_end_list(json);
    data_begin_list(json, "loop_parents");
    for (size_t i = 0; i < annotation->loops.count; i++)
        data_count_if(json, NULL, annotation->loops.items[i].parent != NO_ROW,
                      annotation->loops.items[i].parent);
    data_end_list(json);
    write_instructions(sources, json, annotation);
    data_end_object(json);
}

struct ranked_function {
    const struct costed_function *function;
    double heat; /* its shares of all events */
};

static int by_falling_heat(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    if (a->heat != b->heat)
        return a->heat < b->heat ? 1 : -1;
    return (a->function > b->function) - (a->function < b->function);
}

static struct ranked_function *rank_functions(struct report *report)
{
    size_t count = report->costs->functions.count;
    struct ranked_function *ranking = pool_alloc(report->pool, count + 1, sizeof *ranking);
    for (size_t i = 0; i < count; i++) {
        const struct costed_function *function = &report->costs->functions.items[i];
        ranking[i].function = function;
        for (size_t k = 0; k < function->cost_count; k++) {
            const struct site_cost *cost = function->costs[k];
            ranking[i].heat +=
                fmax(0, report_share(report, cost->event, cost->own) +
                            weight_of_callees * report_share(report, cost->event, cost->callees));
        }
    }
    qsort(ranking, count, sizeof *ranking, by_falling_heat);
    return ranking;
}

/* Bare addresses, as the kernel's are, would say nothing. */
static bool has_code(const struct annotation *annotation)
{
    return annotation->sources.count ||
           (annotation->instructions.count && annotation->instructions.items[0].text);
}

static size_t bytes_in_page(const struct annotation *annotation)
{
    size_t bytes = 0;
    for (size_t row = 0; row < annotation->instructions.count; row++)
        bytes += is_shown(annotation, row) ? BYTES_OF_INSTRUCTION : 0;
    for (size_t i = 0; i < annotation->sources.count; i++) {
        const struct annotated_source *source = &annotation->sources.items[i];
        for (size_t k = 0; has_cost(source->cost) && k < source->lines.count; k++)
            bytes += BYTES_OF_LINE +
                     (source->lines.items[k].text ? strlen(source->lines.items[k].text) : 0);
    }
    return bytes;
}

/* Annotating meets more overloads, which changes how names are shown. So it comes before the other
 * views' sheets are made, and nothing is written yet. */
static int finish(struct view *view, struct report *report,
                  struct tally_error *why __attribute__((unused)))
{
    struct page_sources *sources = (struct page_sources *)view;
    const struct ranked_function *ranking = rank_functions(report);
    ARRAY(uint64_t) row_ids = { 0 };
    for (size_t i = 0, bytes = 0;
         i < report->costs->functions.count && ranking[i].heat >= least_heat &&
         sources->annotations.count < MOST_FUNCTIONS && bytes < MOST_BYTES;
         i++) {
        const struct costed_function *function = ranking[i].function;
        struct annotation annotation = annotation_build(report, function);
        if (!has_code(&annotation)) {
            pool_free(annotation.pool);
            continue;
        }
        pool_push(report->pool, &sources->annotations, annotation);
        bytes += bytes_in_page(&annotation);
        for (size_t k = 0; k < function->cost_count; k++) {
            uint32_t site = function->costs[k]->site->number;
            if (function->costs[k]->own.samples &&
                pool_number(report->pool, &sources->rows, site) == row_ids.count)
                pool_push(report->pool, &row_ids, site);
        }
    }
    series_renumber(sources->series, report->pool, row_ids.items, row_ids.count);
    return 0;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    series_add(((struct page_sources *)view)->series, report, point, point->site->number,
               (uint64_t[]){ point->weight.samples, point->weight.period });
}

void page_sources_add(struct report *report)
{
    static const struct view view = { .add = add, .finish = finish };
    site_costs_add(report);
    report->sources = report_add_view(report, &view, sizeof *report->sources);
    report->sources->series = series_open(report, 2, 0);
}

struct series *page_sources_series(const struct page_sources *sources)
{
    return sources->series;
}

void page_sources_write(const struct page_sources *sources, struct data_writer *json)
{
    if (!sources)
        return;
    data_begin_object(json, "code");
    page_series_write(json, "series", sources->series);
    data_begin_list(json, "functions");
    for (size_t i = 0; i < sources->annotations.count; i++)
        write_function(sources, json, &sources->annotations.items[i]);
    data_end_list(json);
    data_end_object(json);
}
