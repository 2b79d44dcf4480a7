#include "sample/perf_fields.h"

#include "base/array.h"

/* The general registers and the program counter, by the numbers of <asm/perf_regs.h>. */
#if defined(__x86_64__)
#define USER_REGISTERS UINT64_C(0xff0fff)
#elif defined(__i386__)
#define USER_REGISTERS UINT64_C(0xfff)
#else
#define USER_REGISTERS UINT64_C(0x1ffffffff)
#endif

static const struct {
    uint64_t field;
    uint64_t sample_type;
} counterparts[] = {
    { TALLY_SAMPLE_PERIOD, PERF_SAMPLE_PERIOD },
    { TALLY_SAMPLE_CALL_CHAIN, PERF_SAMPLE_CALLCHAIN },
    { TALLY_SAMPLE_DATA_ADDRESS, PERF_SAMPLE_ADDR },
    { TALLY_SAMPLE_PHYSICAL_ADDRESS, PERF_SAMPLE_PHYS_ADDR },
    { TALLY_SAMPLE_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE },
    { TALLY_SAMPLE_LATENCY, PERF_SAMPLE_WEIGHT },
    { TALLY_SAMPLE_DATA_SOURCE, PERF_SAMPLE_DATA_SRC },
    { TALLY_SAMPLE_BRANCHES, PERF_SAMPLE_BRANCH_STACK },
    { TALLY_SAMPLE_USER_STATE, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER },
    { TALLY_SAMPLE_RAW, PERF_SAMPLE_RAW },
};

void perf_ask_for_fields(struct perf_event_attr *attr, uint64_t fields, size_t stack_size)
{
    attr->sample_id_all = 1;
    attr->sample_type |= PERF_COMMON_FIELDS | PERF_SAMPLE_IP;
    for (size_t i = 0; i < COUNT_OF(counterparts); i++)
        if (fields & counterparts[i].field)
            attr->sample_type |= counterparts[i].sample_type;
    if (fields & TALLY_SAMPLE_BRANCHES)
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
    if (fields & TALLY_SAMPLE_USER_STATE) {
        attr->sample_regs_user = USER_REGISTERS;
        attr->sample_stack_user = (uint32_t)(stack_size + 7) & ~7U;
        /* The copy of the stack gives the callers in user mode. */
        attr->exclude_callchain_user = 1;
    }
    attr->exclude_callchain_kernel = fields & TALLY_SAMPLE_CALL_CHAIN && attr->exclude_kernel;
}
