/* The counts of instructions, added up by source line. An inlined instruction counts at its own
 * line, and again at each call through which it was inlined. */
#include "report/annotate/annotation.h"

#include <stdlib.h>

enum {
    LINES_BEFORE = 2, /* without code, that are shown around those with code */
    LINES_AFTER = 1,
    LONGEST_GAP = 12,
};

static const double least_of_inlined = 0.5; /* in percent of the function */

struct line_index {
    struct annotation *annotation;
    struct interner sources;
    struct map lines; /* by source and number: the position, plus one */
};

static struct annotated_source *source_of(struct line_index *index, const struct site *site,
                                          const struct site_frame *frame)
{
    struct annotation *annotation = index->annotation;
    const struct source_file *file = source_file_of(annotation->report, site, frame->file);
    uint64_t key[] = { (uintptr_t)frame->name, (uintptr_t)file, frame->inlined };
    size_t number = pool_intern(annotation->pool, &index->sources, key, sizeof key);
    if (number == annotation->sources.count)
        pool_push(annotation->pool, &annotation->sources,
                  (struct annotated_source){
                      .name = frame->name, .inlined = frame->inlined, .file = file });
    return &annotation->sources.items[number];
}

static void add_frame(struct line_index *index, size_t row, size_t depth)
{
    struct annotation *annotation = index->annotation;
    struct annotated_instruction *instruction = &annotation->instructions.items[row];
    const struct site_frame *frame = &instruction->site->frames[depth];
    struct annotated_source *source = source_of(index, instruction->site, frame);
    uint64_t key = (uint64_t)(source - annotation->sources.items) << 32 | frame->line;
    if (!map_get(&index->lines, key)) {
        pool_push(annotation->pool, &source->lines,
                  (struct annotated_line){ .number = frame->line });
        pool_put(annotation->pool, &index->lines, key, source->lines.count);
    }
    struct annotated_line *line = &source->lines.items[map_get(&index->lines, key) - 1];
    if (!depth) {
        counts_add(annotation, &line->self, instruction->cost.counts);
        annotated_cost_add(annotation, &source->innermost, instruction->cost);
        instruction->source = source_file_line(source->file, frame->line);
    }
    /* A function can be inlined into itself. */
    if (line->last_row != row + 1)
        annotated_cost_add(annotation, &line->cost, instruction->cost);
    if (source->last_row != row + 1)
        annotated_cost_add(annotation, &source->cost, instruction->cost);
    line->last_row = source->last_row = row + 1;
}

static int by_number(const void *left, const void *right)
{
    return compare_counts(((const struct annotated_line *)left)->number,
                          ((const struct annotated_line *)right)->number);
}

static void add_context(struct annotated_source *source, struct pool *pool)
{
    size_t count = source->lines.count;
    qsort(source->lines.items, count, sizeof *source->lines.items, by_number);
    for (size_t i = 0; i <= count; i++) {
        uint64_t before = i ? source->lines.items[i - 1].number : 0;
        uint64_t after = i < count ? source->lines.items[i].number : UINT32_MAX;
        for (uint64_t number = before + 1; number < after && number <= source->file->line_count;
             number++) {
            bool is_near =
                (before && (number - before <= LINES_AFTER || after - before <= LONGEST_GAP)) ||
                after - number <= LINES_BEFORE;
            if (!is_near)
                number = after - LINES_BEFORE - 1;
            else
                pool_push(pool, &source->lines,
                          (struct annotated_line){ .number = (uint32_t)number });
        }
    }
    qsort(source->lines.items, source->lines.count, sizeof *source->lines.items, by_number);
    for (size_t i = 0; i < source->lines.count; i++)
        source->lines.items[i].text = source_file_line(source->file, source->lines.items[i].number);
}

static int by_heat(const void *left, const void *right, void *annotation)
{
    const struct annotated_source *a = left, *b = right;
    double heat = annotation_heat(annotation, a->cost),
           other = annotation_heat(annotation, b->cost);
    if (a->inlined != b->inlined)
        return a->inlined ? 1 : -1;
    return heat != other ? (heat < other ? 1 : -1) : compare_counts(a->last_row, b->last_row);
}

bool annotation_shows(const struct annotation *annotation, const struct annotated_source *source)
{
    return source->inlined ? annotation_is_warm(annotation, source->innermost, least_of_inlined)
                           : annotation_is_warm(annotation, source->cost, 0);
}

static void add_notes(struct annotation *annotation)
{
    const struct binary *binary = annotation->function->site->binary;
    if (!annotation->sources.count && binary->image)
        warnings_add(
            &annotation->notes,
            "%s has no source lines for this code; compile with -g, or install its debug file",
            binary->name);
    for (size_t i = 0; i < annotation->sources.count; i++) {
        const struct annotated_source *source = &annotation->sources.items[i];
        if (source->file->note && annotation_shows(annotation, source))
            warnings_add(&annotation->notes, "%s", source->file->note);
        uint32_t last = source->lines.items[source->lines.count - 1].number;
        if (source->file->state == SOURCE_FOUND && last > source->file->line_count)
            warnings_add(&annotation->notes, "the source %s has changed: it has no line %u",
                         source->file->path, last);
    }
}

void lines_gather(struct annotation *annotation)
{
    struct line_index index = { .annotation = annotation };
    for (size_t row = 0; row < annotation->instructions.count; row++) {
        const struct site *site = annotation->instructions.items[row].site;
        for (size_t depth = 0; depth < site->frame_count; depth++)
            if (site->frames[depth].file)
                add_frame(&index, row, depth);
    }
    for (size_t i = 0; i < annotation->sources.count; i++)
        add_context(&annotation->sources.items[i], annotation->pool);
    if (annotation->sources.count)
        qsort_r(annotation->sources.items, annotation->sources.count,
                sizeof *annotation->sources.items, by_heat, annotation);
    add_notes(annotation);
}
