/* The tables of `report --ibs`, in terms of derived events. */
#include "report/ibs/parts.h"

#define ACCESSES "IBS_OP_ALL_LOAD_STORE"
#define DTLB_MISSES "IBS_OP_L1_DTLB_MISS_L2_DTLB_HIT+IBS_OP_L1_L2_DTLB_MISS"
#define DTLB_LOOKUPS "IBS_OP_L1_DTLB_HITS+" DTLB_MISSES
#define ITLB_HITS_IN_L2 "IBS_FETCH_L1_ITLB_MISSES_L2_ITLB_HITS"
#define ITLB_WALKS "IBS_FETCH_L1_ITLB_MISSES_L2_ITLB_MISSES"
#define ITLB_MISSES ITLB_HITS_IN_L2 "+" ITLB_WALKS
#define ITLB_LOOKUPS "IBS_FETCH_ITLB_HITS+" ITLB_MISSES
#define LOCAL "IBS_OP_NB_LOCAL_ONLY"
#define REMOTE "IBS_OP_NB_REMOTE_ONLY"

#define MINOR true
#define MAJOR false

/* clang-format off */
#define LATENCIES                                                                                  \
    { "latency_mean", MEASURE_MEAN, "cycles", "timed", MAJOR },                                    \
    { "p50", MEASURE_PERCENTILE, "50", NULL, MAJOR },                                              \
    { "p90", MEASURE_PERCENTILE, "90", NULL, MINOR },                                              \
    { "p99", MEASURE_PERCENTILE, "99", NULL, MAJOR },                                              \
    { "latency_max", MEASURE_PERCENTILE, "100", NULL, MINOR }
/* clang-format on */

static const struct ibs_column of_ops[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "ops", MEASURE_SUM, "samples", NULL, MAJOR },
    { "loads", MEASURE_SUM, "IBS_OP_LOAD", NULL, MINOR },
    { "stores", MEASURE_SUM, "IBS_OP_STORE", NULL, MINOR },
    { "branches", MEASURE_SUM, "IBS_OP_BRANCH_RETIRED", NULL, MINOR },
    { "l1_miss", MEASURE_RATE, "IBS_OP_DATA_CACHE_MISS", ACCESSES, MAJOR },
    { "l2_miss", MEASURE_RATE, "IBS_OP_L2_MISS", "IBS_OP_DATA_HITS+IBS_OP_L2_HIT+IBS_OP_L2_MISS",
      MAJOR },
    { "tlb_miss", MEASURE_RATE, DTLB_MISSES, DTLB_LOOKUPS, MAJOR },
    { "page_walk", MEASURE_RATE, "IBS_OP_L1_L2_DTLB_MISS", DTLB_LOOKUPS, MINOR },
    { "mispredict", MEASURE_RATE, "IBS_OP_MISPREDICTED_BRANCH", "IBS_OP_BRANCH_RETIRED", MAJOR },
    LATENCIES,
    { "remote", MEASURE_RATE, REMOTE, LOCAL "+" REMOTE, MINOR },
    { "retire_mean", MEASURE_MEAN, "IBS_OP_TAG_TO_RETIRE", "samples", MINOR },
    { 0 },
};

static const struct ibs_column of_fetches[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "fetches", MEASURE_SUM, "samples", NULL, MAJOR },
    { "aborted", MEASURE_RATE, "IBS_FETCH_ABORTED", "samples", MAJOR },
    { "op_cache_miss", MEASURE_RATE, "IBS_FETCH_OP_CACHE_MISSES", "samples", MINOR },
    { "l1_miss", MEASURE_RATE, "IBS_FETCH_ICACHE_MISSES",
      "IBS_FETCH_ICACHE_MISSES+IBS_FETCH_ICACHE_HITS", MAJOR },
    { "l2_miss", MEASURE_RATE, "IBS_FETCH_L2_MISSES", "IBS_FETCH_COMPLETED", MAJOR },
    { "tlb_miss", MEASURE_RATE, ITLB_MISSES, ITLB_LOOKUPS, MAJOR },
    { "page_walk", MEASURE_RATE, ITLB_WALKS, ITLB_LOOKUPS, MINOR },
    LATENCIES,
    { 0 },
};

static const struct ibs_column of_sources[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "loads", MEASURE_SUM, "samples", NULL, MAJOR },
    { "wait_share", MEASURE_SHARE, "cycles", NULL, MAJOR },
    LATENCIES,
    { 0 },
};

static const struct ibs_column of_nodes[] = {
    { "remote_share", MEASURE_RATE, REMOTE, LOCAL "+" REMOTE, MAJOR },
    { "local", MEASURE_SUM, LOCAL, NULL, MAJOR },
    { "remote", MEASURE_SUM, REMOTE, NULL, MAJOR },
    { "local_latency", MEASURE_MEAN, "IBS_OP_NB_LOCAL_CACHE_LAT", LOCAL, MAJOR },
    { "remote_latency", MEASURE_MEAN, "IBS_OP_NB_REMOTE_CACHE_LAT", REMOTE, MAJOR },
    { 0 },
};

static const struct ibs_column of_histogram[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "samples", MEASURE_SUM, "samples", NULL, MAJOR },
    { "wait_share", MEASURE_SHARE, "cycles", NULL, MAJOR },
    { 0 },
};

static const struct ibs_column of_data_tlb[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "l1_hits", MEASURE_SUM, "IBS_OP_L1_DTLB_HITS", NULL, MAJOR },
    { "l2_hits", MEASURE_SUM, "IBS_OP_L1_DTLB_MISS_L2_DTLB_HIT", NULL, MAJOR },
    { "walks", MEASURE_WALKS, "IBS_OP_L1_L2_DTLB_MISS", NULL, MAJOR },
    { "refill_mean", MEASURE_MEAN, "IBS_OP_DTLB_REFILL_LAT", DTLB_MISSES, MAJOR },
    { "pages", MEASURE_PAGES, NULL, NULL, MAJOR },
    { "megabytes", MEASURE_MEGABYTES, NULL, NULL, MAJOR },
    { 0 },
};

static const struct ibs_column of_code_tlb[] = {
    { "share", MEASURE_SHARE, "samples", NULL, MAJOR },
    { "l1_hits", MEASURE_SUM, "IBS_FETCH_ITLB_HITS", NULL, MAJOR },
    { "l2_hits", MEASURE_SUM, ITLB_HITS_IN_L2, NULL, MAJOR },
    { "walks", MEASURE_SUM, ITLB_WALKS, NULL, MAJOR },
    { "refill_mean", MEASURE_MEAN, "IBS_FETCH_ITLB_REFILL_LAT", ITLB_MISSES, MAJOR },
    { "pages", MEASURE_PAGES, NULL, NULL, MAJOR },
    { "megabytes", MEASURE_MEGABYTES, NULL, NULL, MAJOR },
    { 0 },
};

static const struct ibs_column of_loads[] = {
    { "wait_share", MEASURE_SHARE, "cycles", NULL, MAJOR },
    { "loads", MEASURE_SUM, "samples", NULL, MAJOR },
    { "l1_miss", MEASURE_RATE, "timed", "samples", MAJOR },
    { "tlb_miss", MEASURE_RATE, DTLB_MISSES, DTLB_LOOKUPS, MINOR },
    { "latency_sum", MEASURE_SUM, "cycles", NULL, MINOR },
    LATENCIES,
    { "remote", MEASURE_RATE, REMOTE, LOCAL "+" REMOTE, MAJOR },
    { 0 },
};

static const struct ibs_column of_data[] = {
    { "wait_share", MEASURE_SHARE, "cycles", NULL, MAJOR },
    { "loads", MEASURE_SUM, "IBS_OP_LOAD", NULL, MAJOR },
    { "stores", MEASURE_SUM, "IBS_OP_STORE", NULL, MAJOR },
    { "l1_miss", MEASURE_RATE, "IBS_OP_DATA_CACHE_MISS", "samples", MAJOR },
    { "tlb_miss", MEASURE_RATE, DTLB_MISSES, DTLB_LOOKUPS, MAJOR },
    { "latency_sum", MEASURE_SUM, "cycles", NULL, MINOR },
    LATENCIES,
    { "remote", MEASURE_RATE, REMOTE, LOCAL "+" REMOTE, MAJOR },
    { 0 },
};

const struct table_spec table_specs[] = {
    { "ops", "Ops", "IBS_OP_ALL", "dso,symbol", NULL, NULL, ORDER_BY_SAMPLES, of_ops },
    { "fetches", "Fetches", "IBS_FETCH_ALL", "dso,symbol", NULL, NULL, ORDER_BY_SAMPLES,
      of_fetches },
    { "sources", "Where loads were answered", "IBS_OP_LOAD", NULL, NULL, "source", ORDER_BY_SAMPLES,
      of_sources },
    { "nodes", "Local and remote loads", LOCAL "+" REMOTE, NULL, NULL, NULL, ORDER_BY_CYCLES,
      of_nodes },
    { "latency", "Latency of load misses", "IBS_OP_DC_LOAD_LAT", NULL, &key_ibs_latency, NULL,
      ORDER_BY_KEYS, of_histogram },
    { "fetch_latency", "Latency of fetches", "IBS_FETCH_COMPLETED", NULL, &key_ibs_latency, NULL,
      ORDER_BY_KEYS, of_histogram },
    { "tlb", "Data TLB reach", DTLB_LOOKUPS, NULL, &key_ibs_page_size, NULL, ORDER_BY_KEYS,
      of_data_tlb },
    { "fetch_tlb", "Instruction TLB reach", ITLB_LOOKUPS, NULL, &key_ibs_page_size, NULL,
      ORDER_BY_KEYS, of_code_tlb },
    { "loads", "Costliest loads", "IBS_OP_LOAD", NULL, NULL, "dso,symbol,address", ORDER_BY_CYCLES,
      of_loads },
    { "data", "Costliest data", ACCESSES, NULL, NULL, "data_symbol", ORDER_BY_CYCLES, of_data },
};

const size_t table_spec_count = COUNT_OF(table_specs);
