/* tally list. */
#include "cli/options.h"
#include "output/data_writer.h"
#include "output/marks.h"

#include <string.h>
#include <tally/list.h>

static const char help[] =
    "usage: tally list [OPTIONS] [WORD...]\n\n"
    "Shows the events and metrics that can be counted here: each was opened to check.\n"
    "Every WORD must occur in the name, a mask or the description, or be the kind: generic,\n"
    "software, cache, sysfs, tracepoint, native, preset or metric. A WORD may hold * and ?.\n"
    "Tracepoints appear only in a search, and are tried only if it finds at most 40.\n\n"
    "  -a, --all              also what cannot be counted, with the reason\n"
    "  -v, --verbose          with masks, codes and formulas, as in a search\n"
    "      --pmu MODEL        another processor's: netburst, montecito, ibs, gnr, arm_v3...\n"
    "      --supports WORDS   only events that can be combined with these, such as "
    "drange\n" BACKEND_HELP OUTPUT_HELP FORMAT_HELP "\n"
    "Example:\n"
    "  tally list --all tlb\n";

struct list_view {
    struct tally_list *list;
    struct output out;
    bool all;      /* also what cannot be counted */
    bool detailed; /* masks and formulas in the table */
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
    grid_skip(grid, 2);
    grid_format(grid, STYLE_DIM, "%s%s", lead, text);
}

static void add_entry(const struct list_view *view, struct grid *grid,
                      const struct tally_event_info *info, struct interner *notes)
{
    bool refused = info->availability == TALLY_UNAVAILABLE;
    grid_text(grid, refused ? STYLE_DIM : STYLE_BOLD, info->name);
    /* A vendor's metric can be in a dozen groups. */
    if (info->group)
        grid_format(grid, STYLE_PLAIN, "%.*s", (int)strcspn(info->group, ";"), info->group);
    else
        grid_text(grid, STYLE_PLAIN, view->detailed ? info->code : NULL);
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
    add_detail(grid, "", "in ", info->group && strchr(info->group, ';') ? info->group : NULL);
    add_detail(grid, "", "supports ", info->supports);
    for (size_t i = 0; i < info->mask_count; i++)
        add_detail(grid, info->masks[i].name, "",
                   info->masks[i].description ? info->masks[i].description : "");
}

static int print_table(const struct list_view *view, struct tally_error *why)
{
    struct grid grid = { .column_count = 4, .indent = 2 };
    struct interner notes = { 0 };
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
    interner_free(&notes);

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

/* JSON lists the masks inside the entry. CSV gives each a row of its own, with `mask` set. */
static void write_entry(struct data_writer *data, const struct tally_event_info *info,
                        const struct tally_mask_info *mask)
{
    bool available = info->availability == TALLY_AVAILABLE;
    data_begin_object(data, NULL);
    data_text(data, "name", info->name);
    if (data->csv)
        data_text(data, "mask", mask ? mask->name : NULL);
    data_text(data, "kind", tally_event_kind_name(info->kind));
    if (info->availability == TALLY_UNTRIED)
        data_text(data, "available", NULL);
    else if (data->csv)
        data_text(data, "available", available ? "yes" : "no");
    else
        data_flag(data, "available", available);
    data_text(data, "source", tally_source_name(info->source));
    data_text(data, "reason", info->reason);
    data_text(data, "description", mask ? mask->description : info->description);
    data_text(data, "pmu", info->pmu);
    data_text(data, "group", info->group);
    data_text(data, "formula", info->formula);
    data_text(data, "unit", info->unit);
    data_text(data, "code", info->code);
    data_text(data, "supports", info->supports);
    data_begin_list(data, "masks");
    for (size_t i = 0; !data->csv && i < info->mask_count; i++) {
        data_begin_object(data, NULL);
        data_text(data, "name", info->masks[i].name);
        data_text(data, "description", info->masks[i].description);
        data_end_object(data);
    }
    data_end_list(data);
    data_end_object(data);
}

static void print_data(const struct list_view *view, bool as_csv)
{
    struct data_writer data = { .file = view->out.file, .csv = as_csv };
    data_begin_rows(
        &data,
        "name,mask,kind,available,source,reason,description,pmu,group,formula,unit,code,supports");
    for (int of_metrics = 0; of_metrics <= 1; of_metrics++) {
        data_begin_list(&data, of_metrics ? "metrics" : "events");
        size_t cursor = 0;
        for (const struct tally_event_info *info; (info = next_shown(view, &cursor));) {
            if ((info->kind == TALLY_KIND_METRIC) != of_metrics)
                continue;
            write_entry(&data, info, NULL);
            for (size_t i = 0; as_csv && i < info->mask_count; i++)
                write_entry(&data, info, &info->masks[i]);
        }
        data_end_list(&data);
    }
    data_end_object(&data);
}

static int run_list(struct command_line *line)
{
    struct tally_list_opts opts = { .size = sizeof opts };
    struct list_view view = { 0 };
    const struct option_spec specs[] = {
        { "all", 'a', .flag = &view.all },
        { "verbose", 'v', .flag = &view.detailed },
        { "pmu", .text = &opts.pmu },
        { "supports", .text = &opts.supports },
        { "backend", .backend = &opts.backend },
        { 0 },
    };
    options_parse(line, specs, NULL);
    opts.search = options_join_operands(line);
    opts.kinds = opts.search ? 0 : ~(uint32_t)TALLY_KIND_TRACEPOINT;
    view.detailed |= opts.search != NULL;
    /* A model's list is its reference too, so it keeps what a simulated one cannot count. */
    view.all |= opts.pmu != NULL;

    struct tally_error why;
    int status = tally_list_open(&view.list, &opts, &why);
    if (status == 0)
        status = output_open(&view.out, line->output, stdout, &why);
    if (status == 0 && line->format == FORMAT_TABLE)
        status = print_table(&view, &why);
    else if (status == 0)
        print_data(&view, line->format == FORMAT_CSV);
    tally_list_close(view.list);
    return exit_status_of(output_finish(&view.out, status, &why), &why);
}

const struct verb list_verb = {
    .name = "list",
    .summary = "show the events and metrics that can be counted",
    .help = help,
    .formats = USUAL_FORMATS,
    .run = run_list,
};
