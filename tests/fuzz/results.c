/* Two saved results, parted by a zero byte, through merge and compare in every format. */
#include "cli/compare/call.h"
#include "cli/merge/print.h"
#include "fuzz/fuzz.h"
#include "results/accumulate.h"
#include "results/read.h"
#include "results/runs.h"

static void add_rank(struct merge *merge, const char *path, struct tally_error *why)
{
    struct result part;
    bool added = succeeded(result_load(&part, path, SIDES, why), why) &&
                 succeeded(merge_add(merge, path, &part, why), why);
    if (!added)
        merge_leave_out(merge, path, why->message);
    result_free(&part);
}

static void merge_files(const struct memory_file *files, bool exclusive, const struct output *out,
                        struct tally_error *why)
{
    struct merge merge = { .result.is_exclusive = exclusive };
    for (int side = 0; side < SIDES; side++)
        add_rank(&merge, files[side].path, why);
    if (succeeded(merge_finish(&merge, why), why) && merge.files.count) {
        succeeded(merge_print_table(&merge, out, why), why);
        merge_print_json(&merge, out);
        merge_print_csv(&merge, out);
        merge_print_html(&merge, out);
        touch(merge_missing_text(&merge).text);
    }
    merge_free(&merge);
}

/* The first file against both, as two runs. */
static void compare_files(const struct memory_file *files, const struct output *out,
                          struct tally_error *why)
{
    struct gate_limit limit = { .percent = 1 };
    struct compare_call call = { .operands = { "a", "b" },
                                 .gate.limits = { &limit, 1, 1 },
                                 .comparison.plan.confidence = 0.95 };
    struct comparison *comparison = &call.comparison;
    comparison->notes.arena = &comparison->arena;
    struct result *results = comparison->results;
    if (succeeded(result_load_runs(&results[SIDE_A], files[SIDE_A].path, why), why) &&
        succeeded(result_load_runs(&results[SIDE_B], files[SIDE_B].path, why), why) &&
        succeeded(result_accumulate(&results[SIDE_B], &results[SIDE_A], ADD_RUN, why), why) &&
        succeeded(comparison_pair(comparison, NULL, why), why) && comparison->rows.count) {
        comparison_judge(comparison);
        comparison_note_conditions(comparison);
        gate_apply(&call.gate, comparison);
        struct output markdown = { .file = out->file, .markdown = true };
        succeeded(compare_print_text(&call, out, why), why);
        succeeded(compare_print_text(&call, &markdown, why), why);
        compare_print_json(&call, out->file);
        compare_print_csv(&call, out->file);
    }
    comparison_free(comparison);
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
    merge_files(files, size % 2, &out, &why);
    compare_files(files, &out, &why);
    output_discard(&out);
    for (int side = 0; side < SIDES; side++)
        close(files[side].fd);
    return 0;
}
