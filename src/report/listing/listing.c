#include "report/listing/listing.h"

#include "base/suggest.h"
#include "report/formats/formats.h"

#include <string.h>

enum {
    MOST_NOTES = 20 /* on standard error; a listing also marks each source that it lacks */
};

struct chosen_functions {
    struct report *report;
    struct filter filter;
    bool drops_scopes; /* and template arguments, from the names that it tries */
    ARRAY(const struct costed_function *) list;
};

/* "parse" for a clone "parse.part.0", and perhaps "size" for "std::vector<int>::size". */
static const struct symbol_name *shorter_name(struct chosen_functions *chosen,
                                              const struct symbol_name *name)
{
    struct words text = { 0 };
    size_t depth = 0;
    for (const char *at = name->brief; *at && (depth || *at != '.'); at++) {
        depth += *at == '<' && chosen->drops_scopes;
        if (!depth && chosen->drops_scopes && at[0] == ':' && at[1] == ':') {
            text = (struct words){ 0 };
            at++;
        } else if (!depth) {
            words_format(&text, "%c", *at);
        }
        depth -= *at == '>' && depth;
    }
    return strcmp(text.text, name->brief) == 0 ? NULL
                                               : symbols_name(chosen->report->symbols, text.text);
}

static bool passes(struct chosen_functions *chosen, struct site *site,
                   const struct symbol_name *name)
{
    struct site_frame frame = { .name = name };
    return name && filter_passes(&chosen->filter, chosen->report,
                                 &(struct sample_point){ .site = site, .frame = &frame });
}

static bool is_named(struct chosen_functions *chosen, struct site *site,
                     const struct symbol_name *name)
{
    return passes(chosen, site, name) || (name && passes(chosen, site, shorter_name(chosen, name)));
}

static bool has_inlined(struct chosen_functions *chosen, const struct costed_function *function)
{
    for (size_t i = 0; i < function->cost_count; i++) {
        struct site *site = function->costs[i]->site;
        symbols_expand(chosen->report->symbols, site);
        for (size_t depth = 0; depth + 1 < site->frame_count; depth++)
            if (is_named(chosen, site, site->frames[depth].name))
                return true;
    }
    return false;
}

static void choose(struct chosen_functions *chosen, bool by_inlined)
{
    struct report *report = chosen->report;
    const char *typed = report->opts->functions;
    size_t limit = report->opts->limit ? report->opts->limit : typed ? SIZE_MAX : 1;
    for (size_t i = 0; i < report->costs->functions.count && chosen->list.count < limit; i++) {
        const struct costed_function *function = report->costs->ranking[i];
        struct site *site = function->site;
        if (site == &report->symbols->unknown.site || site == &report->symbols->truncated.site)
            continue;
        if (!typed || (by_inlined ? has_inlined(chosen, function)
                                  : is_named(chosen, site, function->name) ||
                                        strcmp(typed, function->title) == 0))
            pool_push(report->pool, &chosen->list, function);
    }
}

static int refuse(const struct report *report, struct tally_error *why)
{
    const char *typed = report->opts->functions;
    if (!report->passed.samples)
        error_set(why, TALLY_E_NOT_FOUND, "there are no samples to annotate");
    else if (!typed)
        error_set(why, TALLY_E_NOT_FOUND, "no sample has an address in any code that was mapped");
    else
        error_set(why, TALLY_E_NOT_FOUND, "no sample is in a function '%.200s'", typed);
    struct suggestions nearest = { .typed = typed };
    for (size_t i = 0; typed && i < report->costs->functions.count; i++)
        suggest_offer(&nearest, report->costs->ranking[i]->title);
    if (!suggest_append(&nearest, why))
        for (size_t i = 0; i < report->notes.list.count; i++)
            error_append(why, "; %s", report->notes.list.items[i]);
    return TALLY_E_NOT_FOUND;
}

static int choose_functions(struct chosen_functions *chosen, struct tally_error *why)
{
    struct report *report = chosen->report;
    const char *typed = report->opts->functions;
    int status = typed ? filter_parse(&chosen->filter, report, "symbol", typed, why) : 0;
    if (status < 0)
        return status;
    /* The surest meaning of the names that matches anything is taken. */
    for (int attempt = 0; report->passed.samples && attempt < (typed ? 4 : 1); attempt++) {
        bool by_inlined = attempt >= 2;
        chosen->drops_scopes = attempt % 2;
        choose(chosen, by_inlined);
        if (chosen->list.count && by_inlined)
            report_note(report, "%s is inlined, so the functions that hold it are shown", typed);
        if (chosen->list.count)
            return 0;
    }
    return refuse(report, why);
}

static void write_csv(const struct annotation *annotation, struct data_writer *csv)
{
    const struct report *report = annotation->report;
    for (size_t event = 0; event < report->events.count; event++) {
        for (size_t i = 0;
             report->events.items[event].samples && i < annotation->instructions.count; i++) {
            const struct annotated_instruction *row = &annotation->instructions.items[i];
            const struct site_frame *frame = row->site->frames;
            data_begin_object(csv, NULL);
            data_text(csv, NULL, report_event_name(report, event));
            data_text(csv, NULL, row->site->binary->name);
            data_text(csv, NULL, annotation->function->title);
            cell_write(csv, NULL, COLUMN_HEX, (union cell){ .count = row->address });
            data_text(csv, NULL, row->text);
            data_text(csv, NULL, frame->file);
            data_count_if(csv, NULL, frame->line, frame->line);
            data_text(csv, NULL, frame->inlined && frame->name ? frame->name->shown : NULL);
            data_count(csv, NULL, counts_at(row->cost.counts, event));
            data_count(csv, NULL, counts_at(row->cost.callees, event));
            data_end_object(csv);
        }
    }
}

static int write_functions(struct chosen_functions *chosen, struct data_writer *data,
                           struct tally_error *why)
{
    struct report *report = chosen->report;
    int status = 0;
    for (size_t i = 0; status == 0 && i < chosen->list.count; i++) {
        struct annotation annotation = annotation_build(report, chosen->list.items[i]);
        if (!data)
            status = annotation_print(&annotation, why);
        else if (data->csv)
            write_csv(&annotation, data);
        else
            annotation_write_json(&annotation, data);
        for (size_t k = 0; k < annotation.notes.list.count && report->notes.list.count < MOST_NOTES;
             k++)
            report_note(report, "%s", annotation.notes.list.items[k]);
        pool_free(annotation.pool);
    }
    return status;
}

int listing_write(struct report *report, struct tally_error *why)
{
    enum report_format format = report->opts->format;
    struct chosen_functions chosen = { .report = report };
    struct data_writer data = { .file = report->out->file,
                                .csv = format == REPORT_CSV,
                                .dense = format == REPORT_JSON };
    int status = choose_functions(&chosen, why);
    if (status == 0 && format == REPORT_TABLE) {
        table_write_heading(report, true);
        status = write_functions(&chosen, NULL, why);
    } else if (status == 0) {
        data_begin_rows(&data,
                        "event,dso,symbol,address,instruction,file,line,inlined,count,callees");
        data_begin_list(&data, "functions");
        status = write_functions(&chosen, &data, why);
        data_end_list(&data);
        if (!data.csv)
            summary_write_json(report, &data);
        data_end_object(&data);
    }
    return status;
}
