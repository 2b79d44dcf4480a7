/* The parts of a perf.data file around its records: the events before them, the features after. */
#include "perfdata/format.h"
#include "perfdata/reader.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    SECTION_SIZE = sizeof(struct perfdata_section),
    LARGEST_SECTION = 256 << 20,
    LARGEST_ATTR = 4096,
    MOST_IDS = 1 << 24,
};

struct header_parser {
    struct perfdata_reader *reader;
    struct arena loaded;
    int fd;
    uint64_t size;
    uint64_t place; /* what was being read when something failed */
    uint64_t attr_size;
    struct perfdata_section attrs;
    struct perfdata_section data;
    uint64_t features[PERFDATA_FEATURE_BITS / 64];
};

static struct perfdata_section read_section(struct cursor *cursor)
{
    struct perfdata_section section = { .offset = cursor_u64(cursor) };
    section.size = cursor_u64(cursor);
    return section;
}

static int check_section(struct header_parser *file, struct perfdata_section section,
                         const char *what, struct tally_error *why)
{
    file->place = section.offset < file->size ? section.offset : file->size;
    if (section.offset <= file->size && section.size <= file->size - section.offset)
        return 0;
    return fail(why, TALLY_E_DAMAGED,
                "the file ends before %s does (%" PRIu64 " bytes from byte %" PRIu64 ")", what,
                section.size, section.offset);
}

static int load(struct header_parser *file, struct perfdata_section section, const char *what,
                struct cursor *contents, struct tally_error *why)
{
    int status = check_section(file, section, what, why);
    if (status < 0)
        return status;
    if (section.size > LARGEST_SECTION)
        return fail(why, TALLY_E_LIMIT, "%s is larger than the limit of %d MiB", what,
                    LARGEST_SECTION >> 20);
    size_t size = (size_t)section.size;
    void *memory = arena_alloc(&file->loaded, size + 1, 1);
    if (!memory)
        return fail_memory(why);
    if (lseek(file->fd, (off_t)section.offset, SEEK_SET) < 0 ||
        read_fully(file->fd, memory, size) < 0)
        return fail_errno(why, "cannot read %s", what);
    *contents = cursor_over(memory, size, file->reader->decoder.swapped);
    return 0;
}

static bool has_feature(const struct header_parser *file, unsigned feature)
{
    return file->features[feature / 64] >> feature % 64 & 1;
}

static int load_fixed_part(struct header_parser *file, struct tally_error *why)
{
    struct cursor header;
    int status = load(file, (struct perfdata_section){ 0, PERFDATA_FILE_HEADER_SIZE }, "its header",
                      &header, why);
    if (status == 0) {
        cursor_take(&header, FIRST_BYTES, 1);
        file->attr_size = cursor_u64(&header);
        file->attrs = read_section(&header);
        file->data = read_section(&header);
        read_section(&header);
        for (size_t i = 0; i < COUNT_OF(file->features); i++)
            file->features[i] = cursor_u64(&header);
        /* The bits are an array of long, which a 32-bit big-endian machine orders differently. */
        if (header.swapped && !has_feature(file, PERFDATA_FEATURE_HOSTNAME) &&
            has_feature(file, PERFDATA_FEATURE_HOSTNAME + 32))
            file->features[0] = file->features[0] >> 32 | file->features[0] << 32;
    }
    return status;
}

static int load_event(struct header_parser *file, struct cursor entry, uint64_t *id_count,
                      struct tally_error *why)
{
    int status =
        reader_add_event(file->reader, cursor_part(&entry, entry.left - SECTION_SIZE, 1), why);
    if (status < 0)
        return status;
    struct cursor ids;
    status = load(file, read_section(&entry), "an event's list of ids", &ids, why);
    if (status == 0 && (*id_count += ids.left / 8) > MOST_IDS)
        status = fail(why, TALLY_E_LIMIT, "its events have more than %d ids", MOST_IDS);
    if (status == 0)
        status = reader_add_ids(file->reader, ids, why);
    return status;
}

static int load_events(struct header_parser *file, struct tally_error *why)
{
    file->place = FIRST_BYTES;
    if (file->attr_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || file->attr_size > LARGEST_ATTR)
        return fail(why, TALLY_E_DAMAGED, "the header gives an event's size as %" PRIu64 " bytes",
                    file->attr_size);
    struct cursor entries;
    uint64_t id_count = 0;
    int status = load(file, file->attrs, "its list of events", &entries, why);
    while (status == 0 && entries.left >= file->attr_size)
        status = load_event(file, cursor_part(&entries, file->attr_size, 1), &id_count, why);
    return status;
}

static int load_feature(struct header_parser *file, unsigned feature,
                        struct perfdata_section section, struct tally_error *why)
{
    const char *what = "the description after its data";
    if (!reader_wants_feature(feature) || !section.size)
        return check_section(file, section, what, why);
    struct cursor body;
    int status = load(file, section, what, &body, why);
    if (status == 0)
        status = reader_add_feature(file->reader, feature, body, why);
    return status;
}

static int load_features(struct header_parser *file, struct tally_error *why)
{
    struct perfdata_section index = { file->data.offset + file->data.size, 0 };
    for (unsigned feature = 0; feature < PERFDATA_FEATURE_BITS; feature++)
        index.size += has_feature(file, feature) ? SECTION_SIZE : 0;
    struct cursor sections;
    int status = load(file, index, "the index after its data", &sections, why);
    for (unsigned feature = 0; status == 0 && feature < PERFDATA_FEATURE_BITS; feature++)
        if (has_feature(file, feature))
            status = load_feature(file, feature, read_section(&sections), why);
    return status;
}

/* Damage after the data, or at its end, does not keep the data from being read. */
static void find_data(struct header_parser *file, struct input *input)
{
    struct tally_error cause;
    input->offset = file->data.offset;
    if (!file->data.size) {
        input->end = UINT64_MAX;
        error_set(&cause, TALLY_E_DAMAGED, NEVER_FINISHED);
        reader_note_damage(file->reader, file->reader->name, file->size, &cause);
        return;
    }
    if (__builtin_add_overflow(file->data.offset, file->data.size, &input->end))
        input->end = UINT64_MAX - 1;
    if (input->end <= file->size && load_features(file, &cause) < 0)
        reader_note_damage(file->reader, file->reader->name, file->place, &cause);
}

int reader_load_header(struct perfdata_reader *reader, uint64_t file_size, bool in_folder,
                       struct tally_error *why)
{
    struct input *input = &reader->streams.items[0].input;
    struct header_parser file = { .reader = reader, .fd = input->fd, .size = file_size };
    struct tally_error cause;
    bool readable = load_fixed_part(&file, &cause) == 0 && load_events(&file, &cause) == 0 &&
                    check_section(&file, (struct perfdata_section){ file.data.offset, 0 },
                                  "its data", &cause) == 0;
    if (readable)
        find_data(&file, input);
    arena_free(&file.loaded);
    if (!readable) {
        reader_note_damage(reader, reader->name, file.place, &cause);
        return error_negative(error_copy(why, &reader->damage));
    }
    if (has_feature(&file, PERFDATA_FEATURE_DIR_FORMAT) && !in_folder)
        return fail(why, TALLY_E_INVALID,
                    "%s is one part of a recording; name the folder that holds it", reader->name);
    if (lseek(file.fd, (off_t)file.data.offset, SEEK_SET) < 0)
        return fail_errno(why, "cannot read %s", reader->name);
    return 0;
}
