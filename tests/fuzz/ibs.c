/* Dumps of the IBS Toolkit, and IBS samples in perf.data. */
#include "fuzz/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct report_opts views[] = {
        { .view = VIEW_IBS },
        { .view = VIEW_IBS, .ibs_views = "all" },
        { .view = VIEW_IBS, .ibs_views = "samples" },
        { .view = VIEW_IBS, .keys = "pid,source" },
        { .view = VIEW_MEMORY },
        { .view = VIEW_BRANCHES },
    };
    fuzz_report(data, size, views, COUNT_OF(views));
    return 0;
}
