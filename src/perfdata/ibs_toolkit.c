/* The dumps of the AMD IBS Toolkit: lines of "Key: value", a line of equals signs, and then records
 * of one size. */
#include "base/text.h"
#include "perfdata/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_LINE = 1024,
    MOST_REGISTERS = 9,
    TAIL_SIZE = 32, /* time stamp, CR3, thread, process, CPU and ring */
};

static const struct dump_format {
    const char *title;
    const char *version_key;
    const char *pmu;
    size_t register_count;
    uint8_t registers[MOST_REGISTERS];
} formats[IBS_KINDS] = {
    [TALLY_IBS_FETCH] = { "IBS Fetch Sample File",
                          "IBS Fetch Structure Version",
                          "ibs_fetch",
                          4,
                          { TALLY_IBS_FETCH_CTL, TALLY_IBS_FETCH_EXTD_CTL, TALLY_IBS_FETCH_LINADDR,
                            TALLY_IBS_FETCH_PHYSADDR } },
    [TALLY_IBS_OP] = { "IBS Op Sample File",
                       "IBS Op Structure Version",
                       "ibs_op",
                       9,
                       { TALLY_IBS_OP_CTL, TALLY_IBS_OP_RIP, TALLY_IBS_DATA, TALLY_IBS_DATA2,
                         TALLY_IBS_DATA3, TALLY_IBS_DATA4, TALLY_IBS_DC_LINADDR,
                         TALLY_IBS_DC_PHYSADDR, TALLY_IBS_BR_TARGET } },
};

/* The header's other flags follow from family and model. */
static const struct {
    const char *key;
    uint32_t cap;
} cap_keys[] = {
    { "BrnTrgt", IBS_CAP_BRANCH_TARGET },   { "OpCntExt", IBS_CAP_LONG_PERIOD },
    { "RipInvalidChk", IBS_CAP_RIP_CHECK }, { "OpBrnFuse", IBS_CAP_FUSED_BRANCH },
    { "IbsOpData4", IBS_CAP_DATA4 },        { "IbsFetchCtlExtd", IBS_CAP_FETCH_EXTENSION },
};

struct dump_header {
    uint64_t family;
    uint64_t model;
    uint64_t stepping;
    uint64_t version;
    uint32_t caps_set;
    uint32_t caps_clear;
};

struct toolkit_dump {
    struct tally_samples samples;
    const char *name;
    FILE *file;
    enum tally_ibs_kind kind;
    uint32_t given; /* the registers that this processor has */
    struct tally_ibs *decoder;
    struct tally_ibs_sample sample;
    struct tally_branch branch;
};

static int damaged(struct toolkit_dump *dump, uint64_t offset, struct tally_error *why)
{
    dump->samples.damage_offset = offset;
    error_prefix(why, "%s is damaged at byte %" PRIu64 ": ", dump->name, offset);
    return TALLY_E_DAMAGED;
}

/* Reads on from the `known` bytes that `line` holds. NULL if the line has no end. */
static char *read_line(struct toolkit_dump *dump, char line[LONGEST_LINE], size_t known)
{
    if (!fgets(line + known, (int)(LONGEST_LINE - known), dump->file) || !strchr(line, '\n'))
        return NULL;
    dump->samples.bytes_read += strlen(line);
    return text_trim(line);
}

/* False if a value that matters is no number. */
static bool read_entry(struct toolkit_dump *dump, char *line, struct dump_header *header)
{
    const char *key = text_trim(strsep(&line, ":"));
    const char *value = line ? text_trim(line) : "";
    if (text_equal(key, "AMD Processor Name"))
        dump->samples.origin.cpu_name = arena_strdup(&dump->samples.arena, value);
    if (text_equal(key, "AMD Processor Family"))
        return text_to_u64(value, &header->family) && header->family <= UINT32_MAX;
    if (text_equal(key, "AMD Processor Model"))
        return text_to_u64(value, &header->model) && header->model <= UINT32_MAX;
    if (text_equal(key, "AMD Processor Stepping"))
        return text_to_u64(value, &header->stepping);
    if (text_equal(key, formats[dump->kind].version_key))
        return text_to_u64(value, &header->version);
    for (size_t i = 0; i < COUNT_OF(cap_keys); i++) {
        uint64_t flag;
        if (!text_equal(key, cap_keys[i].key))
            continue;
        if (!text_to_u64(value, &flag))
            return false;
        *(flag ? &header->caps_set : &header->caps_clear) |= cap_keys[i].cap;
    }
    return true;
}

static int read_header(struct toolkit_dump *dump, const unsigned char *first_bytes,
                       struct dump_header *header, struct tally_error *why)
{
    char room[LONGEST_LINE];
    char *line = read_line(dump, memcpy(room, first_bytes, FIRST_BYTES), FIRST_BYTES);
    dump->kind =
        line && text_equal(line, formats[TALLY_IBS_OP].title) ? TALLY_IBS_OP : TALLY_IBS_FETCH;
    if (line && !text_equal(line, formats[dump->kind].title))
        return fail(why, TALLY_E_INVALID, "%s is not a recording: its first line is '%.60s'",
                    dump->name, line);
    for (uint64_t start = dump->samples.bytes_read;
         line && (line = read_line(dump, room, 0)) && *line != '=';
         start = dump->samples.bytes_read) {
        if (!read_entry(dump, line, header)) {
            error_set(why, TALLY_E_DAMAGED, "'%s' is not followed by a number", line);
            return damaged(dump, start, why);
        }
    }
    if (!line || !header->family || !header->version) {
        error_set(why, TALLY_E_DAMAGED, "%s",
                  line ? "its header lacks the processor's family or the version"
                       : "its header has no end");
        return damaged(dump, dump->samples.bytes_read, why);
    }
    if (header->version != 1)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s is an IBS Toolkit dump of version %" PRIu64 "; only 1 is known", dump->name,
                    header->version);
    return 0;
}

static int open_decoder(struct toolkit_dump *dump, const struct dump_header *header,
                        struct tally_error *why)
{
    uint32_t family = (uint32_t)header->family, model = (uint32_t)header->model;
    struct tally_ibs *usual;
    int status = ibs_open(&usual, family, model, 0, why);
    if (status < 0) {
        error_prefix(why, "%s: ", dump->name);
        return status;
    }
    uint32_t caps = (tally_ibs_processor(usual)->caps | header->caps_set) & ~header->caps_clear;
    tally_ibs_close(usual);
    dump->given = ibs_raw_registers(dump->kind, caps);
    return ibs_open(&dump->decoder, family, model, caps, why);
}

static int describe(struct toolkit_dump *dump, const struct dump_header *header,
                    struct tally_error *why)
{
    struct tally_samples *samples = &dump->samples;
    struct tally_sampled_event *event = samples_add_event(samples, formats[dump->kind].pmu);
    if (!event)
        return fail_memory(why);
    event->pmu = formats[dump->kind].pmu;
    event->source = TALLY_SOURCE_HARDWARE;
    samples->origin.architecture = "x86_64";
    samples->origin.time_in_ticks = true;
    samples->origin.cpu_id =
        arena_printf(&samples->arena, "AuthenticAMD,%" PRIu64 ",%" PRIu64 ",%" PRIu64,
                     header->family, header->model, header->stepping);
    return samples->arena.exhausted ? fail_memory(why) : 0;
}

static void read_record(struct toolkit_dump *dump, struct cursor bytes, struct tally_record *record)
{
    const struct dump_format *format = &formats[dump->kind];
    struct tally_ibs_sample *ibs = &dump->sample;
    ibs->registers.given = dump->given;
    for (size_t i = 0; i < format->register_count; i++)
        ibs->registers.values[format->registers[i]] = cursor_u64(&bytes);
    ibs_decode(dump->decoder, dump->kind, ibs);

    *record = (struct tally_record){ .kind = TALLY_RECORD_SAMPLE, .time = cursor_u64(&bytes) };
    struct tally_sample *sample = &record->sample;
    bool has_address = ibs->has & TALLY_IBS_HAS_ADDRESS;
    *sample = (struct tally_sample){
        .fields = TALLY_SAMPLE_THREAD | TALLY_SAMPLE_TIME | TALLY_SAMPLE_CPU | TALLY_SAMPLE_PERIOD |
                  (has_address ? TALLY_SAMPLE_ADDRESS : 0),
        .flags = has_address ? TALLY_SAMPLE_EXACT : 0,
        .address = ibs->address,
        .time = record->time,
        .period = ibs->period,
    };
    cursor_u64(&bytes);
    sample->tid = cursor_i32(&bytes);
    sample->pid = cursor_i32(&bytes);
    sample->cpu = cursor_u32(&bytes);
    sample->ring = cursor_u32(&bytes) ? TALLY_RING_KERNEL : TALLY_RING_USER;
    ibs_enrich(sample, ibs, &dump->branch);
}

static int dump_next(struct tally_samples *samples, struct tally_record *record,
                     struct tally_error *why)
{
    struct toolkit_dump *dump = (struct toolkit_dump *)samples;
    size_t size = formats[dump->kind].register_count * sizeof(uint64_t) + TAIL_SIZE;
    char bytes[MOST_REGISTERS * sizeof(uint64_t) + TAIL_SIZE];
    size_t left = fread(bytes, 1, size, dump->file);
    if (ferror(dump->file))
        return fail_errno(why, "cannot read %s", dump->name);
    if (!left)
        return 0;
    if (left < size) {
        error_set(why, TALLY_E_DAMAGED, "its last IBS sample is too short: %zu bytes of %zu", left,
                  size);
        return damaged(dump, samples->bytes_read, why);
    }
    bool swapped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    read_record(dump, cursor_over(bytes, size, swapped), record);
    samples->bytes_read += size;
    return 1;
}

static void dump_close(struct tally_samples *samples)
{
    struct toolkit_dump *dump = (struct toolkit_dump *)samples;
    tally_ibs_close(dump->decoder);
    fclose(dump->file);
    free(dump);
}

int ibs_toolkit_open(struct tally_samples **samples, struct opened_file *opened,
                     struct tally_error *why)
{
    static const struct sample_source source = { dump_next, dump_close };
    struct toolkit_dump *dump = calloc(1, sizeof *dump);
    if (!dump || !(dump->file = fdopen(opened->fd, "r"))) {
        free(dump);
        return fail_memory(why);
    }
    opened->fd = -1;
    *samples = &dump->samples;
    dump->samples.source = &source;
    dump->name = arena_strdup(&dump->samples.arena, opened->name);

    struct dump_header header = { 0 };
    int status = dump->name ? read_header(dump, opened->bytes, &header, why) : fail_memory(why);
    if (status == 0)
        status = open_decoder(dump, &header, why);
    return status < 0 ? status : describe(dump, &header, why);
}
