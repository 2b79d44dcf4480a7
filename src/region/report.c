#include "region/report.h"

#include "output/safe_text.h"
#include "region/gather.h"
#include "results/print.h"

#include <inttypes.h>
#include <stdlib.h>

static const char hint[] =
    "The processor's counters are not available here. On x86-64, to count instructions "
    "all the same, set TALLY_EVENTS=instructions; 'tally doctor' says more.";

/* Text that is written in one piece, so that the ranks' lines do not mix. */
struct buffered_text {
    FILE *file;
    char *bytes;
    size_t size;
};

static int text_open(struct buffered_text *text, struct tally_error *why)
{
    *text = (struct buffered_text){ 0 };
    text->file = open_memstream(&text->bytes, &text->size);
    return text->file ? 0 : fail_memory(why);
}

static void text_to_stderr(struct buffered_text *text)
{
    if (fclose(text->file) == 0) {
        fwrite(text->bytes, 1, text->size, stderr);
        fflush(stderr);
    }
    free(text->bytes);
}

static void print_heading(const struct result *result, const struct output *out)
{
    fputs("\nRegions of ", out->file);
    styled_print(out, STYLE_BOLD, result->program);
    if (result->rank.known)
        fprintf(out->file, ", rank %" PRIu32, result->rank.number);
    if (result->is_child)
        fprintf(out->file, ", child process %d", (int)result->pid);
    fputs("\n\n", out->file);
}

static int show_table(const struct result *result, struct tally_error *why)
{
    struct output out;
    struct buffered_text text;
    int status = output_open(&out, NULL, stderr, why);
    if (status < 0 || (status = text_open(&text, why)) < 0)
        return status;
    out.file = text.file;
    struct interner notes = { 0 };
    print_heading(result, &out);
    status = result_print_regions(result, &out, &notes, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, &out, why);
    interner_free(&notes);
    if (result->hint) {
        fputc('\n', out.file);
        paragraph_print(&out, result->hint);
    }
    fputc('\n', out.file);
    text_to_stderr(&text);
    return status;
}

static int write_file(const struct result *result, const char *pattern, struct tally_error *why)
{
    char *path;
    struct output out;
    int status = (result->is_child ? rank_expand_for_child : rank_expand)(&path, pattern, why);
    if (status < 0)
        return status;
    status = output_open(&out, path, stdout, why);
    free(path);
    if (status < 0)
        return status;
    result_print_json(result, out.file);
    return output_close(&out, why);
}

static void print_line(FILE *file, const char *subject, const char *text)
{
    fputs("tally: ", file);
    if (subject) {
        safe_print(file, subject);
        fputs(" was not counted: ", file);
    }
    safe_print(file, text);
    fputc('\n', file);
}

/* A file may lie unread for hours, so what is wrong in it is also said at once. */
static void mention_problems(const struct result *result)
{
    const char *quiet = getenv("TALLY_QUIET");
    struct buffered_text text;
    if ((quiet && *quiet) || text_open(&text, NULL) < 0)
        return;
    const struct scope *first = result->regions.items;
    for (size_t i = 0; result->regions.count && i < first->measures.count; i++) {
        const struct measure *measure = &first->measures.items[i];
        if (measure->kind == MEASURE_EVENT || measure->reading.source == TALLY_SOURCE_NONE)
            if (measure->reading.quality == TALLY_QUALITY_NONE)
                print_line(text.file, measure->reading.name, measure->reading.reason);
    }
    for (size_t i = 0; i < result->warnings.count; i++)
        print_line(text.file, NULL, result->warnings.items[i]);
    text_to_stderr(&text);
}

/* Free the result whatever this returns. */
static int gather(const struct region_process *process, struct result *result,
                  struct tally_error *why)
{
    *result = (struct result){ .is_child = process->is_child,
                               .hint = process->lacks_hardware ? hint : NULL };
    result_set_origin(result);
    if (process->store.exhausted)
        result_warn(result, "some regions or threads are missing, for lack of memory");
    return gather_regions(&process->store, result, why);
}

int report_now(const struct region_process *process, const char *pattern, struct tally_error *why)
{
    struct result result;
    pattern = pattern ? pattern : process->output;
    int status = gather(process, &result, why);
    if (status == 0)
        status = pattern ? write_file(&result, pattern, why) : show_table(&result, why);
    result_free(&result);
    return status;
}

void report_at_exit(const struct region_process *process)
{
    bool stat_will_read = process->store.path && channel_will_read(process->store.path);
    if (stat_will_read && !process->output)
        return;
    struct result result;
    struct tally_error why;
    if (gather(process, &result, &why) < 0) {
        print_line(stderr, NULL, "the regions are lost: out of memory");
    } else {
        bool saved = process->output && write_file(&result, process->output, &why) == 0;
        if (process->output && !saved)
            print_line(stderr, NULL, why.message);
        if (!stat_will_read && saved)
            mention_problems(&result);
        else if (!stat_will_read)
            show_table(&result, NULL);
    }
    result_free(&result);
}
