/* Two saved results, parted by a zero byte, through merge and compare in every format. */
#include "cli/compare/compare.h"
#include "cli/merge/print.h"
#include "fuzz/fuzz.h"
#include "results/combine.h"

static void merge_files(const struct memory_file *files, bool exclusive, const struct output *out,
                        struct tally_error *why)
{
    struct merge merge = { .exclusive = exclusive };
    if (succeeded(merge_add_file(&merge, files[SIDE_A].path, why), why) &&
        succeeded(merge_add_file(&merge, files[SIDE_B].path, why), why) &&
        succeeded(merge_finish(&merge, why), why) && merge.files.count) {
        succeeded(merge_print_table(&merge, out, why), why);
        succeeded(merge_print_json(&merge, out, why), why);
        succeeded(merge_print_csv(&merge, out, why), why);
        succeeded(merge_print_html(&merge, out, why), why);
        touch(merge_missing_text(&merge));
    }
    merge_free(&merge);
}

static bool add_run(struct saved *runs, const char *path, struct tally_error *why)
{
    struct saved run;
    bool added = succeeded(saved_load(&run, path, why), why) &&
                 succeeded(saved_combine(runs, &run, COMBINE_RUNS, why), why);
    saved_free(&run);
    return added;
}

/* The first file against both, as two runs. */
static void compare_files(const struct memory_file *files, const struct output *out,
                          struct tally_error *why)
{
    static outcome_printer *const printers[] = { compare_print_table, compare_print_json,
                                                 compare_print_csv, compare_print_markdown };
    struct limit limit = { .percent = 1 };
    const struct compare_options options = { .operands = { "a", "b" },
                                             .confidence = 0.95,
                                             .limits = { .items = &limit, .count = 1 } };
    struct outcome outcome = { .comparison.confidence = options.confidence };
    struct saved saved[SIDES] = { 0 };
    if (add_run(&saved[SIDE_A], files[SIDE_A].path, why) &&
        add_run(&saved[SIDE_B], files[SIDE_A].path, why) &&
        add_run(&saved[SIDE_B], files[SIDE_B].path, why) &&
        succeeded(comparison_add_saved(&outcome.comparison, saved, NULL, why), why) &&
        outcome.comparison.rows.count) {
        comparison_judge(&outcome.comparison);
        apply_gate(&options, &outcome);
        for (size_t i = 0; i < COUNT_OF(printers); i++)
            succeeded(printers[i](&options, &outcome, out, why), why);
    }
    comparison_free(&outcome.comparison);
    for (int side = 0; side < SIDES; side++)
        saved_free(&saved[side]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t first = strnlen((const char *)data, size);
    size_t second = first < size ? first + 1 : 0;
    const struct memory_file files[SIDES] = { memory_file(data, first),
                                              memory_file(data + second, size - second) };
    struct tally_error why = { 0 };
    struct output out;
    require(output_open(&out, "/dev/null", stdout, &why) == 0);
    struct saved saved;
    char *text = strndup((const char *)data, first);
    require(text);
    succeeded(saved_parse(&saved, text, first, &why), &why);
    saved_free(&saved);
    free(text);
    merge_files(files, size % 2, &out, &why);
    compare_files(files, &out, &why);
    output_discard(&out);
    for (int side = 0; side < SIDES; side++)
        close(files[side].fd);
    return 0;
}
