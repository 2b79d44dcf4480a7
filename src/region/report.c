/* Where the results go: to a file, to the `tally stat` above, or to standard error. */
#include "region/process.h"

#include "output/safe_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Text that is written in one piece, so that the ranks' lines do not mix. */
struct draft {
    FILE *file;
    char *text;
    size_t size;
};

static int draft_open(struct draft *draft, struct tally_error *why)
{
    *draft = (struct draft){ 0 };
    draft->file = open_memstream(&draft->text, &draft->size);
    return draft->file ? 0 : fail_memory(why);
}

static void draft_to_stderr(struct draft *draft)
{
    if (fclose(draft->file) == 0) {
        fwrite(draft->text, 1, draft->size, stderr);
        fflush(stderr);
    }
    free(draft->text);
}

static void print_heading(const struct region_results *results, const struct output *out)
{
    fputs("\nRegions of ", out->file);
    styled_print(out, STYLE_BOLD, results->program);
    if (results->rank.known)
        fprintf(out->file, ", rank %" PRIu32, results->rank.number);
    if (results->is_child)
        fprintf(out->file, ", child process %d", (int)results->pid);
    fputs("\n\n", out->file);
}

static int show_table(const struct region_results *results, struct tally_error *why)
{
    struct output out;
    struct draft draft;
    int status = output_open(&out, NULL, stderr, why);
    if (status < 0 || (status = draft_open(&draft, why)) < 0)
        return status;
    out.file = draft.file;
    struct footnotes notes = { 0 };
    print_heading(results, &out);
    status = region_results_print_table(results, &out, &notes, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, &out, why);
    footnotes_free(&notes);
    if (results->hint) {
        fputs("\n  ", out.file);
        safe_print_wrapped(out.file, results->hint, 2, out.width);
        fputc('\n', out.file);
    }
    fputc('\n', out.file);
    draft_to_stderr(&draft);
    return status;
}

static int write_file(const struct region_results *results, const char *pattern,
                      struct tally_error *why)
{
    char *path;
    struct output out;
    int status = (results->is_child ? rank_expand_for_child : rank_expand)(&path, pattern, why);
    if (status < 0)
        return status;
    status = output_open(&out, path, stdout, why);
    free(path);
    if (status < 0)
        return status;
    status = region_results_print_json(results, out.file, why);
    if (status == 0)
        return output_close(&out, why);
    output_discard(&out);
    return status;
}

static bool send_to_listener(const struct region_results *results, pid_t listener)
{
    struct draft draft;
    if (!listener || draft_open(&draft, NULL) < 0)
        return false;
    bool whole = region_results_print_json(results, draft.file, NULL) == 0 && !ferror(draft.file);
    bool sent =
        fclose(draft.file) == 0 && whole && channel_send(listener, draft.text, draft.size + 1);
    free(draft.text);
    return sent;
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
static void mention_problems(const struct region_results *results)
{
    const char *quiet = getenv("TALLY_QUIET");
    struct draft draft;
    if ((quiet && *quiet) || draft_open(&draft, NULL) < 0)
        return;
    const struct region *first = results->regions.items;
    for (size_t i = 0; results->regions.count && i < first->total.count; i++) {
        const struct measure *measure = &first->total.measures[i];
        if (!measure->is_metric || measure->reading.source == TALLY_SOURCE_NONE)
            if (measure->reading.quality == TALLY_QUALITY_NONE)
                print_line(draft.file, measure->reading.name, measure->reading.reason);
    }
    for (size_t i = 0; i < results->warnings.count; i++)
        print_line(draft.file, NULL, results->warnings.items[i]);
    draft_to_stderr(&draft);
}

int process_report(struct process *process, const char *pattern, struct tally_error *why)
{
    struct region_results results;
    pattern = pattern ? pattern : process->output;
    int status = process_gather(process, &results, why);
    if (status == 0)
        status = pattern ? write_file(&results, pattern, why) : show_table(&results, why);
    region_results_free(&results);
    return status;
}

void process_report_at_exit(struct process *process)
{
    struct region_results results;
    struct tally_error why;
    if (process_gather(process, &results, &why) < 0) {
        print_line(stderr, NULL, "the regions are lost: out of memory");
    } else {
        bool saved = process->output && write_file(&results, process->output, &why) == 0;
        if (process->output && !saved)
            print_line(stderr, NULL, why.message);
        if (!send_to_listener(&results, process->listener)) {
            if (saved)
                mention_problems(&results);
            else
                show_table(&results, NULL);
        }
    }
    region_results_free(&results);
}
