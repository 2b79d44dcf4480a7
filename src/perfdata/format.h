/* The numbers of the perf.data format that are perf's own and not the kernel's. */
#ifndef TALLY_PERFDATA_FORMAT_H
#define TALLY_PERFDATA_FORMAT_H

#include <stdint.h>

#define PERFDATA_MAGIC "PERFILE2"
#define PERFDATA_MAGIC_SWAPPED "2ELIFREP"

enum {
    PERFDATA_PIPE_HEADER_SIZE = 16,
    PERFDATA_FILE_HEADER_SIZE = 104,
    PERFDATA_FEATURE_BITS = 256,
};

struct perfdata_section {
    uint64_t offset;
    uint64_t size;
};

enum perfdata_record {
    PERFDATA_FIRST_RECORD = 64,
    PERFDATA_RECORD_ATTR = 64,
    PERFDATA_RECORD_TRACING_DATA = 66,
    PERFDATA_RECORD_BUILD_ID = 67,
    PERFDATA_RECORD_FINISHED_ROUND = 68,
    PERFDATA_RECORD_AUXTRACE = 71,
    PERFDATA_RECORD_THREAD_MAP = 73,
    PERFDATA_RECORD_EVENT_UPDATE = 78,
    PERFDATA_RECORD_FEATURE = 80,
    PERFDATA_RECORD_COMPRESSED = 81,
    PERFDATA_RECORD_COMPRESSED_ALIGNED = 83,
    PERFDATA_LAST_RECORD = 255, /* far above any that exists; what is past it is not a record */
};

enum perfdata_feature {
    PERFDATA_FEATURE_TRACING_DATA = 1,
    PERFDATA_FEATURE_BUILD_ID = 2,
    PERFDATA_FEATURE_HOSTNAME = 3,
    PERFDATA_FEATURE_OSRELEASE = 4,
    PERFDATA_FEATURE_VERSION = 5,
    PERFDATA_FEATURE_ARCH = 6,
    PERFDATA_FEATURE_NRCPUS = 7,
    PERFDATA_FEATURE_CPUDESC = 8,
    PERFDATA_FEATURE_CPUID = 9,
    PERFDATA_FEATURE_CMDLINE = 11,
    PERFDATA_FEATURE_EVENT_DESC = 12,
    PERFDATA_FEATURE_PMU_MAPPINGS = 16,
    PERFDATA_FEATURE_DIR_FORMAT = 24,
};

enum {
    PERFDATA_UPDATE_NAME = 2,          /* a kind of PERFDATA_RECORD_EVENT_UPDATE */
    PERFDATA_BUILD_ID_SIZED = 1 << 15, /* in `misc`: the byte after the id is its size */
};

/* perf's pipe format has no end mark. tally adds one as values of `misc` in records where perf
 * ignores that field. They are not single bits, because old versions of perf leave garbage there.
 */
enum {
    PERFDATA_ATTR_PROMISES_END = 0xe7d0, /* the stream is whole only if it has the next one */
    PERFDATA_ROUND_IS_END = 0xe7d8,
};

/* Values of attr.type that tally gives to events which the kernel did not sample. */
enum {
    PERFDATA_TYPE_SOFT = 0x736f6674, /* attr.config is 1 if the event is modelled */
    PERFDATA_TYPE_REGISTERS = 0x72656773,
    /* attr.config as for the soft PMU. Readers tell IBS's two kinds by their PMUs' numbers. */
    PERFDATA_TYPE_SIMULATED = 0x73696d30,
    PERFDATA_TYPE_SIMULATED_FETCH,
    PERFDATA_TYPE_SIMULATED_OP,
};

/* In attr.config1 of the soft PMU's events. */
enum {
    PERFDATA_IS_COUNTED = 1 << 0,
    PERFDATA_HAS_CALL_GRAPH = 1 << 1,
};

#endif
