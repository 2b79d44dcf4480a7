/* An annotation as JSON. */
#include "report/listing/listing.h"

static void write_counts(const struct annotation *annotation, struct data_writer *json,
                         const char *key, const uint64_t *counts)
{
    data_begin_list(json, key);
    for (size_t event = 0; event < annotation->report->samples->events.count; event++)
        data_count(json, NULL, counts_at(counts, event));
    data_end_list(json);
}

static void write_cost(const struct annotation *annotation, struct data_writer *json,
                       struct annotated_cost cost)
{
    write_counts(annotation, json, "counts", cost.counts);
    if (cost.callees)
        write_counts(annotation, json, "callees", cost.callees);
    else
        data_text(json, "callees", NULL);
}

static void write_address(struct data_writer *json, const char *key, uint64_t address)
{
    cell_write(json, key, COLUMN_HEX, (union cell){ .count = address });
}

static void write_source(const struct annotation *annotation, struct data_writer *json,
                         const struct annotated_source *source)
{
    static const char *const states[] = { "found", "missing", "changed" };
    data_begin_object(json, NULL);
    data_text(json, "symbol", source->name ? source->name->shown : NULL);
    data_flag(json, "inlined", source->inlined);
    data_text(json, "file", source->file->path);
    data_text(json, "state", states[source->file->state]);
    write_cost(annotation, json, source->cost);
    data_begin_list(json, "lines");
    for (size_t i = 0; i < source->lines.count; i++) {
        const struct annotated_line *line = &source->lines.items[i];
        data_begin_object(json, NULL);
        data_count(json, "line", line->number);
        data_text(json, "text", line->text);
        write_cost(annotation, json, line->cost);
        write_counts(annotation, json, "self", line->self);
        data_end_object(json);
    }
    data_end_list(json);
    data_end_object(json);
}

static void write_loop(const struct annotation *annotation, struct data_writer *json,
                       const struct annotated_loop *loop)
{
    data_begin_object(json, NULL);
    write_address(json, "header", annotation->instructions.items[loop->header].address);
    data_count_if(json, "parent", loop->parent != NO_ROW, loop->parent);
    data_count(json, "depth", loop->depth);
    data_count(json, "length", loop->instructions);
    data_count_if(json, "iterations", loop->iterations != ABSENT, loop->iterations);
    write_cost(annotation, json, loop->cost);
    data_text(json, "file", loop->file);
    data_count_if(json, "first_line", loop->file, loop->first_line);
    data_count_if(json, "last_line", loop->file, loop->last_line);
    data_end_object(json);
}

static void write_instruction(const struct annotation *annotation, struct data_writer *json,
                              const struct annotated_instruction *row)
{
    data_begin_object(json, NULL);
    write_address(json, "address", row->address);
    data_text(json, "text", row->text);
    write_cost(annotation, json, row->cost);
    write_address(json, "target", row->target ? row->target : ABSENT);
    data_text(json, "label", row->label);
    data_count_if(json, "loop", row->loop != NO_ROW, row->loop);
    data_begin_list(json, "frames");
    for (size_t i = 0; i < row->site->frame_count; i++) {
        const struct site_frame *frame = &row->site->frames[i];
        data_begin_object(json, NULL);
        data_text(json, "symbol", frame->name ? frame->name->shown : NULL);
        data_text(json, "file", frame->file);
        data_count_if(json, "line", frame->line, frame->line);
        data_end_object(json);
    }
    data_end_list(json);
    data_end_object(json);
}

void annotation_write_json(const struct annotation *annotation, struct data_writer *json)
{
    data_begin_object(json, NULL);
    data_text(json, "dso", annotation->function->site->binary->name);
    data_text(json, "symbol", annotation->function->title);
    write_cost(annotation, json, annotation->cost);
    data_texts(json, "notes", annotation->notes.list.items, annotation->notes.list.count);
    data_begin_list(json, "sources");
    for (size_t i = 0; i < annotation->sources.count; i++)
        write_source(annotation, json, &annotation->sources.items[i]);
    data_end_list(json);
    data_begin_list(json, "loops");
    for (size_t i = 0; i < annotation->loops.count; i++)
        write_loop(annotation, json, &annotation->loops.items[i]);
    data_end_list(json);
    data_begin_list(json, "instructions");
    for (size_t i = 0; i < annotation->instructions.count; i++)
        write_instruction(annotation, json, &annotation->instructions.items[i]);
    data_end_list(json);
    data_end_object(json);
}
