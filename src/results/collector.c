#include "results/collector.h"

#include "results/combine.h"

#include <stdlib.h>
#include <unistd.h>

static int add_processes(struct saved *run, FILE *file, struct tally_error *why)
{
    char *text = NULL;
    size_t capacity = 0;
    int status = 0;
    for (ssize_t size; status == 0 && (size = getdelim(&text, &capacity, '\0', file)) > 0;) {
        struct saved process;
        struct tally_error cause;
        if (saved_parse(&process, text, (size_t)size - 1, &cause) < 0)
            region_results_warn(&run->results, "one process's regions are lost: %s", cause.message);
        else
            status = saved_combine(run, &process, COMBINE_PROCESSES, why);
        saved_free(&process);
    }
    free(text);
    return status;
}

int regions_collect(struct saved *runs, int channel, struct tally_error *why)
{
    if (channel < 0)
        return 0;
    FILE *file = fdopen(channel, "r");
    if (!file) {
        close(channel);
        return fail_memory(why);
    }
    struct saved run = { 0 };
    int status = add_processes(&run, file, why);
    if (status == 0)
        status = saved_combine(runs, &run, COMBINE_RUNS, why);
    saved_free(&run);
    fclose(file);
    return status;
}

/* By way of the library's own writer, so that there is one. */
void json_put_regions(json_t **document, const struct region_results *results)
{
    if (!results->regions.count && !results->warnings.count)
        return;
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    bool printed = file && region_results_print_json(results, file, NULL) == 0;
    json_t *own = file && fclose(file) == 0 && printed ? json_loadb(text, size, 0, NULL) : NULL;
    json_put(document, "regions", json_incref(json_object_get(own, "regions")));
    json_put(document, "warnings", json_incref(json_object_get(own, "warnings")));
    json_decref(own);
    free(text);
}
