/* tally merge: the files of many ranks as one table. */
#include "cli/merge/print.h"
#include "cli/options.h"
#include "results/read.h"

static const char help[] =
    "usage: tally merge [OPTIONS] FILE...\n\n"
    "Gives total, minimum, mean, maximum, imbalance and the outlying ranks for each region and\n"
    "event. A FILE is the JSON of regions, of tally stat or of PAPI_hl_*, or a folder of such\n"
    "files, such as papi_hl_output.\n\n"
    "      --exclusive        count each region without the regions inside it\n" OUTPUT_HELP
    "      --format FORMAT    table (the default), json, csv, or html with a heat map\n\n"
    "Exits with 1 if a rank is missing or a file was left out, and 2 if no file could be used.\n\n"
    "Example:\n"
    "  TALLY_OUTPUT=run.%r.json mpirun -n 4 ./solver && tally merge run.*.json\n";

static void name_problems(struct merge *merge)
{
    for (size_t i = 0; i < merge->left_out.count; i++)
        complain("left out %s: %s", merge->left_out.items[i].path, merge->left_out.items[i].reason);
    if (merge->missing_count)
        complain("missing: rank%s %s", merge->missing_count > 1 ? "s" : "",
                 merge_missing_text(merge).text);
}

/* A file that cannot be used is left out, and the rest are merged all the same. */
static int add_file(struct merge *merge, const struct path_list *files, size_t index,
                    struct tally_error *why)
{
    const char *path = files->paths.items[index];
    struct result part;
    int status = result_load(&part, path, files->paths.count, why);
    if (status == 0)
        status = merge_add(merge, path, &part, why);
    result_free(&part);
    if (status < 0)
        merge_leave_out(merge, path, why->message);
    return merge->result.exhausted ? fail_memory(why) : 0;
}

static int print(struct merge *merge, size_t format, const struct output *out,
                 struct tally_error *why)
{
    if (format == FORMAT_TABLE)
        return merge_print_table(merge, out, why);
    if (format == FORMAT_JSON)
        merge_print_json(merge, out);
    else if (format == FORMAT_CSV)
        merge_print_csv(merge, out);
    else
        merge_print_html(merge, out);
    return 0;
}

static int merge_and_print(struct merge *merge, const struct path_list *files,
                           const struct command_line *line, struct tally_error *why)
{
    struct output out = { 0 };
    int status = result_protect(line->output, why);
    if (status == 0)
        status = output_open(&out, line->output, stdout, why);
    for (size_t i = 0; status == 0 && i < files->paths.count; i++)
        status = add_file(merge, files, i, why);
    if (status == 0)
        status = merge_finish(merge, why);
    if (status == 0 && !merge->files.count)
        status = fail(why, TALLY_E_INVALID, "there is no result to merge");
    if (status == 0)
        status = print(merge, line->format, &out, why);
    status = output_finish(&out, status, why);
    name_problems(merge);
    return status;
}

static int run_merge(struct command_line *line)
{
    struct merge merge = { 0 };
    const struct option_spec specs[] = { { "exclusive", .flag = &merge.result.is_exclusive },
                                         { 0 } };
    options_parse(line, specs, NULL);
    option_require(*line->operands, "merge needs the files to merge; see tally merge --help");
    struct path_list files = { 0 };
    struct tally_error why;
    int status = 0;
    for (char **path = line->operands; status == 0 && *path; path++)
        status = path_list_add(&files, *path, &why);
    path_list_sort(&files);
    if (status == 0)
        status = merge_and_print(&merge, &files, line, &why);
    bool is_partial = merge.result.is_partial;
    merge_free(&merge);
    path_list_free(&files);
    return status == 0 && is_partial ? EXIT_GATE : exit_status_of(status, &why);
}

const struct verb merge_verb = {
    .name = "merge",
    .summary = "show the results of many ranks as one table or heat map",
    .help = help,
    .formats = USUAL_FORMATS ",html",
    .run = run_merge,
};
