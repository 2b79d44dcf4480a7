#include "cli/list/print.h"

#include "output/csv.h"
#include "output/json_writer.h"
#include "output/marks.h"

static const char *const availability_names[] = {
    [TALLY_AVAILABLE] = "yes", [TALLY_UNAVAILABLE] = "no", [TALLY_UNTRIED] = NULL
};

/* Steps to the next entry that the view shows. Start with *cursor 0. */
static const struct tally_event_info *next_shown(const struct list_view *view, size_t *cursor)
{
    const struct tally_event_info *info;
    do
        info = tally_list_get(view->list, (*cursor)++);
    while (info && !view->all && info->availability == TALLY_UNAVAILABLE);
    return info;
}

static const char *heading_of(enum tally_event_kind kind)
{
    switch (kind) {
    case TALLY_KIND_GENERIC:
        return "Generic events";
    case TALLY_KIND_SOFTWARE:
        return "The kernel's software events";
    case TALLY_KIND_CACHE:
        return "Cache events";
    case TALLY_KIND_SYSFS:
        return "Events that the kernel's drivers name";
    case TALLY_KIND_TRACEPOINT:
        return "Tracepoints";
    case TALLY_KIND_NATIVE:
        return "Native events";
    case TALLY_KIND_PRESET:
        return "Presets";
    default:
        return "Metrics, with their groups (-M)";
    }
}

static void add_detail(struct grid *grid, const char *label, const char *lead, const char *text)
{
    if (!text)
        return;
    grid_format(grid, STYLE_PLAIN, "%s%s", *label ? "  :" : "", label);
    grid_text(grid, STYLE_PLAIN, NULL);
    grid_text(grid, STYLE_PLAIN, NULL);
    grid_format(grid, STYLE_DIM, "%s%s", lead, text);
}

static void add_entry(const struct list_view *view, struct grid *grid,
                      const struct tally_event_info *info, struct footnotes *notes)
{
    bool refused = info->availability == TALLY_UNAVAILABLE;
    grid_text(grid, refused ? STYLE_DIM : STYLE_BOLD, info->name);
    grid_text(grid, STYLE_PLAIN, info->group ? info->group : view->detailed ? info->code : NULL);
    struct tally_reading marks = {
        .source = info->source,
        .quality = refused ? TALLY_QUALITY_NONE : TALLY_QUALITY_EXACT,
        .reason = info->reason,
    };
    grid_marks(grid, &marks, notes);
    grid_format(grid, refused ? STYLE_DIM : STYLE_PLAIN, "%s%s%s%s",
                info->description ? info->description : "", info->unit ? " [" : "",
                info->unit ? info->unit : "", info->unit ? "]" : "");
    if (!view->detailed)
        return;
    add_detail(grid, "", "= ", info->formula);
    add_detail(grid, "", "supports ", info->supports);
    for (size_t i = 0; i < info->mask_count; i++)
        add_detail(grid, info->masks[i].name, "",
                   info->masks[i].description ? info->masks[i].description : "");
}

static int print_table(const struct list_view *view, struct tally_error *why)
{
    static const struct grid_column columns[4] = { { 0 } };
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    struct footnotes notes = { 0 };
    FILE *file = view->out.file;
    size_t cursor = 0;
    size_t shown = 0;
    int status = 0;
    for (const struct tally_event_info *info = next_shown(view, &cursor); info && status == 0;) {
        enum tally_event_kind kind = info->kind;
        fprintf(file, "%s%s\n", shown ? "\n" : "", heading_of(kind));
        for (; info && info->kind == kind; info = next_shown(view, &cursor), shown++)
            add_entry(view, &grid, info, &notes);
        status = grid_print(&grid, &view->out, why);
    }
    if (status == 0)
        status = footnotes_print(&notes, 0, &view->out, why);
    footnotes_free(&notes);

    size_t hidden = tally_list_count(view->list) - shown;
    if (hidden)
        fprintf(file, "%s%zu %scannot be counted here; --all shows which, and why.\n",
                shown ? "\n" : "", hidden,
                shown         ? "more "
                : hidden == 1 ? "match "
                              : "matches ");
    else if (!shown)
        fputs("Nothing matches.\n", file);
    return status;
}

static void print_json_entry(struct json_writer *json, const struct tally_event_info *info)
{
    json_begin_object(json, NULL);
    json_write_text(json, "name", info->name);
    json_write_text(json, "kind", tally_event_kind_name(info->kind));
    if (info->availability == TALLY_UNTRIED)
        json_write_text(json, "available", NULL);
    else
        json_write_flag(json, "available", info->availability == TALLY_AVAILABLE);
    json_write_text(json, "source", tally_source_name(info->source));
    json_write_text(json, "reason", info->reason);
    json_write_text(json, "description", info->description);
    json_write_text(json, "pmu", info->pmu);
    json_write_text(json, "group", info->group);
    json_write_text(json, "formula", info->formula);
    json_write_text(json, "unit", info->unit);
    json_write_text(json, "code", info->code);
    json_write_text(json, "supports", info->supports);
    json_begin_list(json, "masks");
    for (size_t i = 0; i < info->mask_count; i++) {
        json_begin_object(json, NULL);
        json_write_text(json, "name", info->masks[i].name);
        json_write_text(json, "description", info->masks[i].description);
        json_end_object(json);
    }
    json_end_list(json);
    json_end_object(json);
}

static void print_json(const struct list_view *view)
{
    struct json_writer json = { .file = view->out.file };
    json_begin_document(&json);
    for (int of_metrics = 0; of_metrics <= 1; of_metrics++) {
        json_begin_list(&json, of_metrics ? "metrics" : "events");
        size_t cursor = 0;
        for (const struct tally_event_info *info; (info = next_shown(view, &cursor));)
            if ((info->kind == TALLY_KIND_METRIC) == of_metrics)
                print_json_entry(&json, info);
        json_end_list(&json);
    }
    json_end_object(&json);
}

static void print_csv_row(struct csv *csv, const struct tally_event_info *info,
                          const struct tally_mask_info *mask)
{
    const char *const fields[] = {
        info->name,
        mask ? mask->name : NULL,
        tally_event_kind_name(info->kind),
        availability_names[info->availability],
        tally_source_name(info->source),
        info->reason,
        mask ? mask->description : info->description,
        info->pmu,
        info->group,
        info->formula,
        info->unit,
        info->code,
        info->supports,
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        csv_text(csv, fields[i]);
    csv_end_row(csv);
}

static void print_csv(const struct list_view *view)
{
    struct csv csv = { .file = view->out.file };
    fputs("name,mask,kind,available,source,reason,description,pmu,group,formula,unit,code,supports",
          csv.file);
    csv_end_row(&csv);
    size_t cursor = 0;
    for (const struct tally_event_info *info; (info = next_shown(view, &cursor));) {
        print_csv_row(&csv, info, NULL);
        for (size_t i = 0; i < info->mask_count; i++)
            print_csv_row(&csv, info, &info->masks[i]);
    }
}

int list_print(const struct list_view *view, enum format format, struct tally_error *why)
{
    if (format != FORMAT_CSV && format != FORMAT_JSON)
        return print_table(view, why);
    (format == FORMAT_CSV ? print_csv : print_json)(view);
    return 0;
}
