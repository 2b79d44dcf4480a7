/* What the writer encodes, the reader gives back. */
#include "perfdata/writer.h"
#include "support/test.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <tally/recording.h>
#include <unistd.h>

enum {
    RECORDS = 3000,
    ALL_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY |
                 TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_BRANCHES,
};

static struct tally_error why;

struct made_up {
    struct tally_record record;
    uint64_t chain[20];
    struct tally_branch branches[8];
    char text[40];
};

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(test_random(seed) % limit);
}

static void make_sample(struct made_up *made, uint64_t *seed)
{
    struct tally_sample *sample = &made->record.sample;
    sample->fields = TALLY_SAMPLE_CPU;
    sample->event = below(seed, 2);
    sample->flags = below(seed, 2) ? TALLY_SAMPLE_EXACT : 0;
    sample->ring = 1 + below(seed, 2);
    sample->cpu = below(seed, 99);
    sample->pid = (int32_t)below(seed, 99);
    sample->tid = (int32_t)below(seed, 99);
    sample->address = test_random(seed);
    sample->time = made->record.time;
    sample->period = test_random(seed);
    sample->call_chain = made->chain;
    sample->depth = below(seed, COUNT_OF(made->chain));
    sample->kernel_depth = below(seed, (uint32_t)sample->depth + 1);
    for (size_t i = 0; i < sample->depth; i++)
        made->chain[i] = test_random(seed) >> 1;
    sample->data_address = test_random(seed);
    sample->latency = below(seed, 999);
    struct tally_data_source *source = &sample->data_source;
    source->access = (uint8_t)below(seed, 16);
    source->level = (uint8_t)below(seed, TALLY_LEVEL_UNCACHED + 1);
    source->tlb = (uint8_t)below(seed, TALLY_TLB_MISS + 1);
    source->missed = source->level && below(seed, 2);
    source->remote = below(seed, 2);
    source->modified = below(seed, 2);
    source->locked = below(seed, 2);
    sample->branches = made->branches;
    sample->branch_count = below(seed, COUNT_OF(made->branches));
    for (size_t i = 0; i < sample->branch_count; i++)
        made->branches[i] = (struct tally_branch){ test_random(seed), test_random(seed),
                                                   below(seed, 3), below(seed, 999) };
}

static void make_record(struct made_up *made, uint64_t index)
{
    uint64_t seed = index;
    struct tally_record *record = &made->record;
    memset(made, 0, sizeof *made);
    record->kind = index % 3 ? TALLY_RECORD_SAMPLE : below(&seed, TALLY_RECORD_THROTTLE + 1);
    record->time = 1000 + index;
    memset(made->text, 'x', below(&seed, sizeof made->text));
    struct tally_mapping *mapping = &record->mapping;
    if (record->kind == TALLY_RECORD_SAMPLE) {
        make_sample(made, &seed);
    } else if (record->kind == TALLY_RECORD_MAPPING) {
        *mapping = (struct tally_mapping){ .pid = 7, .ring = TALLY_RING_USER, .path = made->text };
        mapping->start = test_random(&seed);
        mapping->size = test_random(&seed);
        mapping->offset = test_random(&seed);
        mapping->executable = below(&seed, 2);
        mapping->build_id.size = (uint8_t)(10 * below(&seed, 3));
        memset(mapping->build_id.bytes, 0xab, mapping->build_id.size);
        mapping->device = mapping->build_id.size ? 0 : makedev(259, 3);
        mapping->inode = mapping->build_id.size ? 0 : test_random(&seed);
    } else if (record->kind == TALLY_RECORD_LOST) {
        record->lost = 1 + below(&seed, 99);
    } else if (record->kind == TALLY_RECORD_NAME) {
        record->task = (struct tally_task){ 1, 2, .name = made->text, .exec = below(&seed, 2) };
    } else {
        record->task = (struct tally_task){ 1, 2, 3, 4, NULL, false };
    }
}

#define assert_same(field) assert_int_equal(got->field, wanted->field)

static void compare_samples(const struct tally_sample *got, const struct tally_sample *wanted)
{
    assert_memory_equal(&got->event, &wanted->event,
                        offsetof(struct tally_sample, call_chain) - sizeof got->fields);
    /* Only the second event has the further fields. */
    if (!got->event)
        return;
    assert_same(depth);
    assert_same(kernel_depth);
    assert_same(data_address);
    assert_same(latency);
    assert_same(branch_count);
    assert_memory_equal(&got->data_source, &wanted->data_source, sizeof got->data_source);
    for (size_t i = 0; i < got->depth; i++)
        assert_same(call_chain[i]);
    for (size_t i = 0; i < got->branch_count; i++)
        assert_memory_equal(&got->branches[i], &wanted->branches[i], sizeof *got->branches);
}

static void compare(const struct tally_record *got, const struct tally_record *wanted)
{
    assert_same(kind);
    assert_same(time);
    if (got->kind == TALLY_RECORD_SAMPLE) {
        compare_samples(&got->sample, &wanted->sample);
    } else if (got->kind == TALLY_RECORD_MAPPING) {
        assert_memory_equal(&got->mapping, &wanted->mapping, offsetof(struct tally_mapping, path));
        assert_memory_equal(&got->mapping.build_id, &wanted->mapping.build_id,
                            sizeof got->mapping.build_id);
        assert_string_equal(got->mapping.path, wanted->mapping.path);
        assert_same(mapping.executable);
        assert_same(mapping.device);
        assert_same(mapping.inode);
    } else if (got->kind == TALLY_RECORD_LOST) {
        assert_same(lost);
    } else if (got->kind != TALLY_RECORD_THROTTLE) {
        assert_memory_equal(&got->task, &wanted->task, offsetof(struct tally_task, name));
        assert_same(task.exec);
        if (got->kind == TALLY_RECORD_NAME)
            assert_string_equal(got->task.name, wanted->task.name);
    }
}

static int write_recording(bool is_stream, bool finish)
{
    struct tally_sampled_event soft = { .source = TALLY_SOURCE_SOFT,
                                        .quality = TALLY_QUALITY_MODELLED };
    struct tally_sampled_event direct = { .source = TALLY_SOURCE_HARDWARE };
    struct written_event events[] = {
        { "CPU_CYCLES", NULL, encode_attr(&direct, 0), (uint64_t[]){ 1 }, 1 },
        { "L1-dcache-load-misses", NULL, encode_attr(&soft, ALL_FIELDS), (uint64_t[]){ 2 }, 1 },
    };
    char verb[] = "record";
    struct perfdata_description description = { .events = events,
                                                .event_count = 2,
                                                .origin =
                                                    &(struct tally_origin){ .host = "eight ch" },
                                                .command = (char *[]){ verb, NULL } };
    struct perfdata_writer writer;
    int fd = memfd_create("recording", 0);
    assert_ok(writer_begin(&writer, fd, is_stream, &description, &why));
    for (uint64_t i = 0; i < RECORDS; i++) {
        struct made_up made;
        make_record(&made, i);
        assert_ok(writer_add(&writer, &made.record, &why));
    }
    assert_ok(finish ? writer_finish(&writer, &why) : writer_flush(&writer, &why));
    writer_free(&writer);
    return fd;
}

/* Returns how many records came before `ending`. */
static uint64_t read_back(int fd, int ending)
{
    lseek(fd, 0, SEEK_SET);
    struct tally_samples *samples;
    struct tally_recording_opts opts = { .size = sizeof opts, .fd = fd };
    assert_ok(tally_recording_open(&samples, &opts, &why));
    uint64_t count = 0;
    int status;
    for (const struct tally_record *record;
         (status = tally_samples_next_record(samples, &record, &why)) > 0; count++) {
        struct made_up made;
        make_record(&made, count);
        compare(record, &made.record);
    }
    assert_int_equal(status, ending);
    const struct tally_sampled_event *event = tally_samples_event(samples, 1);
    assert_string_equal(event->name, "L1-dcache-load-misses");
    assert_true(event->source == TALLY_SOURCE_SOFT && event->quality == TALLY_QUALITY_MODELLED);
    if (!ending) {
        assert_string_equal(tally_samples_origin(samples)->host, "eight ch");
        assert_string_equal(tally_samples_origin(samples)->command, "tally record");
    }
    tally_samples_close(samples);
    return count;
}

TEST(files_and_streams_give_every_field_back)
{
    for (int is_stream = 0; is_stream <= 1; is_stream++) {
        int fd = write_recording(is_stream, true);
        assert_int_equal(read_back(fd, 0), RECORDS);
        close(fd);
    }
}

TEST(an_unfinished_file_reads_up_to_any_cut)
{
    int fd = write_recording(false, false);
    uint64_t before = read_back(fd, TALLY_E_DAMAGED);
    assert_int_equal(before, RECORDS);
    for (off_t size = lseek(fd, 0, SEEK_END); (size -= 9973) > 1000;) {
        assert_int_equal(ftruncate(fd, size), 0);
        uint64_t count = read_back(fd, TALLY_E_DAMAGED);
        assert_in_range(before - count, 1, 200);
        before = count;
    }
    close(fd);
}

TEST_MAIN(cmocka_unit_test(files_and_streams_give_every_field_back),
          cmocka_unit_test(an_unfinished_file_reads_up_to_any_cut))
