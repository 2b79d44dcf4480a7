/* perf.data, as a file or a stream. */
#include "fuzz/reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct report_opts views[] = {
        { .view = VIEW_FLAT },
        { .view = VIEW_FLAT, .keys = "event,pid,tid,cpu,ring,file,line,address,offset" },
        { .view = VIEW_FLAT, .from_ns = 2000, .to_ns = 9000, .weight = WEIGHT_SAMPLES },
        { .view = VIEW_INCLUSIVE },
        { .view = VIEW_CALLEES },
        { .view = VIEW_CALLERS, .focus = "*" },
        { .view = VIEW_BRANCHES },
        { .view = VIEW_MEMORY },
        { .view = VIEW_MEMORY, .keys = "data_address,page,page_size,cache_line,tlb,latency" },
    };
    fuzz_report(data, size, views, COUNT_OF(views));
    return 0;
}
