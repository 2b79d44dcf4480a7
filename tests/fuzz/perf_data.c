/* perf.data, as a file or a stream. */
#include "fuzz/reports.h"
#include "report/diff/print.h"

/* A recording does not differ from itself. */
static void fuzz_diff(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size - 2);
    enum diff_format format = (enum diff_format)(data[size - 1] % (DIFF_HTML + 1));
    bool has_stacks = format >= DIFF_FOLDED || data[size - 2] & 1;
    struct report_opts opts = { .view = has_stacks ? VIEW_INCLUSIVE : VIEW_FLAT,
                                .keys = format >= DIFF_FOLDED ? NULL : "comm,tid,symbol,line",
                                .root = "/dev/null" };
    struct tally_error why = { 0 };
    struct output out;
    require(output_open(&out, "/dev/null", stdout, &why) == 0);
    struct diff diff;
    if (succeeded(diff_open(&diff, &opts, (const char *[]){ file.path, file.path }, &why), &why) &&
        succeeded(report_read(diff.reports[BEFORE], &out, &why), &why) &&
        succeeded(report_read(diff.reports[AFTER], &out, &why), &why) &&
        succeeded(diff_match(&diff, &why), &why) &&
        succeeded(diff_print(&diff, format, &out, &why), &why))
        for (size_t i = 0; i < diff.rows.count; i++)
            require(diff_change(&diff.rows.items[i]) == 0);
    diff_close(&diff);
    output_discard(&out);
    close(file.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct report_opts views[] = {
        { .view = VIEW_FLAT },
        { .view = VIEW_FLAT, .keys = "event,pid,tid,cpu,ring,file,line,address,offset" },
        { .view = VIEW_FLAT, .from_ns = 2000, .to_ns = 9000, .weight = WEIGHT_SAMPLES },
        { .view = VIEW_INCLUSIVE },
        { .view = VIEW_CALLEES },
        { .view = VIEW_CALLERS, .focus = "*" },
        { .view = VIEW_ANNOTATION, .limit = SIZE_MAX },
        { .view = VIEW_BRANCHES },
        { .view = VIEW_MEMORY },
        { .view = VIEW_MEMORY, .keys = "data_address,page,page_size,cache_line,tlb,latency" },
    };
    if (size >= 2 && data[size - 2] % (COUNT_OF(views) + 2) >= COUNT_OF(views))
        fuzz_diff(data, size);
    else
        fuzz_report(data, size, views, COUNT_OF(views));
    return 0;
}
