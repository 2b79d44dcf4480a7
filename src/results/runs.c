#include "results/runs.h"

#include "results/accumulate.h"
#include "results/merge.h"
#include "results/read.h"

#include <stdlib.h>

struct run_sorter {
    struct result *mean;
    ARRAY(struct merge) runs;
    struct map files_of_rank; /* how many there have been, not counting those of children */
};

/* If ranks counted an event in different ways, each of its measures is only a part of the total. */
static void withdraw_partial_sums(struct result *merged)
{
    const struct scope *scope;
    for (size_t at = 0; (scope = result_scope(merged, at)); at++) {
        for (size_t i = 0; i < scope->measures.count; i++) {
            struct measure *measure = &scope->measures.items[i];
            if (scope_find(scope, measure, i + 1) != measure)
                measure_withdraw(merged, measure, "not every rank counted it in the same way");
        }
    }
}

static int add_merged_run(struct result *mean, struct result *merged, size_t rank_count,
                          struct tally_error *why)
{
    bool is_first = !mean->rank.count;
    if (!is_first && merged->is_exclusive != mean->is_exclusive)
        return fail(why, TALLY_E_CONFLICT, "only some of the runs were merged with --exclusive");
    mean->is_exclusive = merged->is_exclusive;
    mean->is_partial |= merged->is_partial || (!is_first && mean->rank.count != rank_count);
    if (rank_count > mean->rank.count)
        mean->rank.count = (uint32_t)rank_count;
    withdraw_partial_sums(merged);
    result_add_origin(mean, merged);
    return result_accumulate(mean, merged, ADD_RUN, why);
}

static int add_file(struct run_sorter *sorter, const char *path, struct result *part,
                    struct tally_error *why)
{
    if (part->is_merged)
        return add_merged_run(sorter->mean, part, part->rank.count, why);
    part->rank.known = true; /* a program without a launcher is rank 0 */
    if (!part->is_child && !map_add(&sorter->files_of_rank, part->rank.number, 1))
        return fail_memory(why);
    size_t files = (size_t)map_get(&sorter->files_of_rank, part->rank.number);
    size_t run = files ? files - 1 : 0;
    if (run == sorter->runs.count && !array_push(&sorter->runs, (struct merge){ 0 }))
        return fail_memory(why);
    return merge_add(&sorter->runs.items[run], path, part, why);
}

int result_load_runs(struct result *result, const char *path, struct tally_error *why)
{
    *result = (struct result){ 0 };
    struct run_sorter sorter = { .mean = result };
    struct path_list files = { 0 };
    int status = path_list_add(&files, path, why);
    path_list_sort(&files);
    for (size_t i = 0; status == 0 && i < files.paths.count; i++) {
        struct result part;
        status = result_load(&part, files.paths.items[i], files.paths.count, why);
        if (status == 0)
            status = add_file(&sorter, files.paths.items[i], &part, why);
        if (status < 0)
            error_prefix(why, "%s: ", files.paths.items[i]);
        result_free(&part);
    }
    for (size_t i = 0; i < sorter.runs.count; i++) {
        struct merge *run = &sorter.runs.items[i];
        if (status == 0)
            status = merge_finish(run, why);
        if (status == 0)
            status = add_merged_run(result, &run->result, run->rank_count, why);
        merge_free(run);
    }
    free(sorter.runs.items);
    map_free(&sorter.files_of_rank);
    path_list_free(&files);
    return status;
}
