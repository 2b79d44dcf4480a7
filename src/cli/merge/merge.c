/* tally merge: the files of many ranks as one table. */
#include "cli/merge/print.h"
#include "cli/verb.h"
#include "results/read.h"

extern const struct verb merge_verb;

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

static const char *const format_names[] = { "table", "json", "csv", "html" };
static int (*const printers[])(struct merge *, const struct output *,
                               struct tally_error *) = { merge_print_table, merge_print_json,
                                                         merge_print_csv, merge_print_html };

struct merge_options {
    const char *output;
    size_t format;
    bool exclusive;
};

static struct merge_options parse_options(int argc, char **argv)
{
    static const struct option known[] = { { "exclusive", no_argument, NULL, 'x' },
                                           { "format", required_argument, NULL, 'f' },
                                           { "output", required_argument, NULL, 'o' },
                                           { 0 } };
    struct merge_options options = { 0 };
    const char *format = NULL;
    for (int option; (option = next_option(&merge_verb, argc, argv, "o:", known)) != -1;) {
        options.exclusive |= option == 'x';
        format = option == 'f' ? optarg : format;
        options.output = option == 'o' ? optarg : options.output;
    }
    options.format =
        option_format_among(format, options.output, format_names, COUNT_OF(format_names));
    return options;
}

static void name_problems(struct merge *merge)
{
    for (size_t i = 0; i < merge->left_out.count; i++)
        complain("left out %s: %s", merge->left_out.items[i].path, merge->left_out.items[i].reason);
    const char *missing = merge_missing_text(merge);
    if (merge->missing_count && missing)
        complain("missing: rank%s %s", merge->missing_count > 1 ? "s" : "", missing);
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

static int merge_and_print(struct merge *merge, const struct path_list *files,
                           const struct merge_options *options, struct tally_error *why)
{
    struct output out = { 0 };
    int status = result_protect(options->output, why);
    if (status == 0)
        status = output_open(&out, options->output, stdout, why);
    for (size_t i = 0; status == 0 && i < files->paths.count; i++)
        status = add_file(merge, files, i, why);
    if (status == 0)
        status = merge_finish(merge, why);
    if (status == 0 && !merge->files.count)
        status = fail(why, TALLY_E_INVALID, "there is no result to merge");
    if (status == 0)
        status = printers[options->format](merge, &out, why);
    if (status == 0)
        status = output_close(&out, why);
    else
        output_discard(&out);
    name_problems(merge);
    return status;
}

static int run_merge(int argc, char **argv)
{
    struct merge_options options = parse_options(argc, argv);
    if (optind == argc)
        return complain("merge needs the files to merge; see tally merge --help");
    struct path_list files = { 0 };
    struct merge merge = { .result.is_exclusive = options.exclusive };
    struct tally_error why;
    int status = 0;
    for (int i = optind; status == 0 && i < argc; i++)
        status = path_list_add(&files, argv[i], &why);
    path_list_sort(&files);
    if (status == 0)
        status = merge_and_print(&merge, &files, &options, &why);
    bool is_partial = merge.result.is_partial;
    merge_free(&merge);
    path_list_free(&files);
    return status == 0 && is_partial ? EXIT_GATE : exit_status_of(status, &why);
}

const struct verb merge_verb = {
    .name = "merge",
    .summary = "show the results of many ranks as one table or heat map",
    .help = help,
    .run = run_merge,
};
