/* Sample buffers that are put together byte by byte, whole and damaged. */
#include "itanium/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <tally/itanium.h>

#define CODE UINT64_C(0x4000000000001000)
#define DATA UINT64_C(0x6000000000002008)
#define DEAR_PMDS 0x2000c
#define IEAR_PMDS 0x3
#define TRACE_PMDS 0x1ff00
#define LATE_DEAR_PMDS UINT64_C(0x1300000000)
#define LATE_IEAR_PMDS UINT64_C(0xc00000000)
#define LATE_TRACE_PMDS UINT64_C(0xffff00c000000000)

struct buffer {
    const char *model;
    uint64_t flags;
    struct tally_perfmon_counter counters[3];
    size_t counter_count;
    unsigned char bytes[4096];
    size_t size;
    uint64_t count;
    struct tally_samples *samples;
};

static void put(struct buffer *buffer, size_t offset, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer->bytes[offset + i] = (unsigned char)(value >> 8 * i);
}

/* `pmds` has the values by register number. */
static void add(struct buffer *buffer, uint32_t counter, uint64_t mask, const uint64_t *pmds)
{
    size_t known = 0;
    while (known < buffer->counter_count && buffer->counters[known].number != counter)
        known++;
    buffer->counters[known] = (struct tally_perfmon_counter){ "event", mask, counter, 0 };
    buffer->counter_count += known == buffer->counter_count;

    size_t at = buffer->size ? buffer->size : 128;
    put(buffer, at, 101, 4);
    put(buffer, at + 7, counter, 1);
    put(buffer, at + 8, -UINT64_C(1000), 8);
    put(buffer, at + 16, CODE + 0x902, 8);
    put(buffer, at + 24, 5000 + buffer->count, 8);
    put(buffer, at + 32, 3, 2);
    put(buffer, at + 36, 100, 4);
    at += 40;
    for (int pmd = 0; pmd < 64; pmd++) {
        if (mask >> pmd & 1) {
            put(buffer, at, pmds[pmd], 8);
            at += 8;
        }
    }
    buffer->size = at;
    put(buffer, 0, ++buffer->count, 8);
    put(buffer, 8, at, 8);
    put(buffer, 32, sizeof buffer->bytes, 8);
    put(buffer, 40, 0x20000, 4);
}

static int open_bytes(struct buffer *buffer, const void *bytes, size_t size,
                      struct tally_error *why)
{
    const struct tally_perfmon_opts opts = { sizeof opts,  buffer->model,    bytes,
                                             size,         buffer->counters, buffer->counter_count,
                                             buffer->flags };
    tally_samples_close(buffer->samples);
    return tally_perfmon_open(&buffer->samples, &opts, why);
}

static const struct tally_sample *next(struct buffer *buffer)
{
    struct tally_error why;
    if (!buffer->samples)
        assert_ok(open_bytes(buffer, buffer->bytes, sizeof buffer->bytes, &why));
    const struct tally_sample *sample;
    int status = tally_samples_next(buffer->samples, &sample, &why);
    assert_ok(status);
    assert_int_equal(status, 1);
    return sample;
}

static void finish(struct buffer *buffer)
{
    const struct tally_sample *sample;
    assert_int_equal(tally_samples_next(buffer->samples, &sample, NULL), 0);
    tally_samples_close(buffer->samples);
}

static void assert_branch(const struct tally_branch *branch, uint64_t from, uint64_t to,
                          uint32_t flags)
{
    assert_int_equal(branch->from, from);
    assert_int_equal(branch->to, to);
    assert_int_equal(branch->flags, flags);
}

static const uint64_t a_load[64] = { [2] = DATA, [3] = 0x4000 | 217, [17] = CODE | 0x8 | 0x4 | 1 };

/* Entries of 40, 112, 64 and 40 bytes, at 128, 168, 280 and 344. */
static void add_mixed(struct buffer *buffer)
{
    add(buffer, 4, 0, NULL);
    add(buffer, 5, TRACE_PMDS,
        (uint64_t[64]){ [8] = CODE | 0x5, [9] = (CODE + 0x80) | 2, [16] = 2 });
    add(buffer, 7, DEAR_PMDS, a_load);
    add(buffer, 4, 0, NULL);
}

TEST(entries_differ_in_length_by_counter)
{
    struct buffer buffer = { .model = "itanium2" };
    add_mixed(&buffer);
    const struct tally_sample *sample = next(&buffer);
    assert_int_equal(sample->fields, TALLY_SAMPLE_ADDRESS | TALLY_SAMPLE_THREAD |
                                         TALLY_SAMPLE_TIME | TALLY_SAMPLE_CPU |
                                         TALLY_SAMPLE_PERIOD);
    assert_int_equal(sample->address, CODE + 0x902);
    assert_true(sample->pid == 100 && sample->tid == 101 && sample->cpu == 3 && !sample->flags);
    assert_true(sample->period == 1000 && sample->time == 5000 && sample->ring == TALLY_RING_USER);

    sample = next(&buffer);
    assert_true(sample->event == 1 && sample->branch_count == 1 && sample->raw_size == 72);
    assert_branch(sample->branches, CODE + 1, CODE + 0x80, TALLY_BRANCH_PREDICTED);

    sample = next(&buffer);
    assert_true(sample->event == 2 && sample->flags == TALLY_SAMPLE_EXACT);
    assert_int_equal(sample->address, CODE + 0x10 + 1);
    assert_int_equal(sample->data_address, DATA);
    assert_int_equal(sample->latency, 217);
    assert_true(sample->data_source.missed && sample->data_source.level == TALLY_LEVEL_L1);

    assert_int_equal(next(&buffer)->time, 5003);
    assert_true(tally_samples_origin(buffer.samples)->time_in_ticks);
    assert_string_equal(tally_samples_event(buffer.samples, 2)->pmu, "itanium2");
    finish(&buffer);
}

TEST(a_dear_record_counts_only_where_it_is_valid)
{
    struct buffer buffer = { .model = "montecito" };
    add(&buffer, 15, LATE_DEAR_PMDS, (uint64_t[64]){ [32] = DATA, [33] = 9, [36] = CODE | 0x1 });
    add(&buffer, 15, LATE_DEAR_PMDS, (uint64_t[64]){ [32] = DATA, [33] = 0x5fff, [36] = CODE });
    add(&buffer, 15, LATE_DEAR_PMDS, (uint64_t[64]){ [32] = DATA, [33] = 0x6001, [36] = CODE | 8 });
    const struct tally_sample *sample = next(&buffer);
    assert_true(sample->address == CODE + 0x902 && !sample->flags && !sample->data_address);
    assert_false(sample->fields & (TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_LATENCY));
    sample = next(&buffer);
    assert_true(!sample->flags && sample->data_address == DATA && sample->latency == 8191);
    sample = next(&buffer);
    assert_true(sample->address == CODE && !(sample->fields & TALLY_SAMPLE_LATENCY));
    finish(&buffer);
}

TEST(merced_has_records_of_its_own)
{
    struct buffer buffer = { .model = "merced" };
    add(&buffer, 4, DEAR_PMDS, (uint64_t[64]){ [2] = DATA, [3] = 0x3fff, [17] = CODE | 0x8 | 1 });
    add(&buffer, 4, DEAR_PMDS, (uint64_t[64]){ [2] = DATA, [3] = 5, [17] = CODE | 0x8 });
    add(&buffer, 5, IEAR_PMDS, (uint64_t[64]){ (CODE + 0x20) | 1, 0x1011 });
    add(&buffer, 6, TRACE_PMDS, (uint64_t[64]){ [8] = CODE | 0x3, [16] = 0x11 });
    buffer.counters[1].scale = 4;
    const struct tally_sample *sample = next(&buffer);
    assert_true(sample->address == CODE + 2 && sample->latency == 0xfff);
    assert_false(next(&buffer)->fields & TALLY_SAMPLE_DATA_ADDRESS);
    sample = next(&buffer);
    assert_true(sample->address == CODE + 0x20 && sample->latency == 0x11 &&
                sample->period == 4000);
    assert_branch(next(&buffer)->branches, CODE, 0, TALLY_BRANCH_MISPREDICTED);
    finish(&buffer);
}

TEST(the_mode_decides_what_an_ear_record_says)
{
    struct buffer tlb = { "montecito", .flags = TALLY_PERFMON_DEAR_TLB | TALLY_PERFMON_IEAR_TLB };
    add(&tlb, 4, LATE_DEAR_PMDS, (uint64_t[64]){ [32] = DATA, [33] = 0x4007, [36] = CODE | 8 });
    add(&tlb, 5, LATE_IEAR_PMDS, (uint64_t[64]){ [34] = UINT64_C(0xa000000100000040) | 2, 7 });
    const struct tally_sample *sample = next(&tlb);
    assert_true(sample->data_source.tlb == TALLY_TLB_L2 &&
                !(sample->fields & TALLY_SAMPLE_LATENCY));
    sample = next(&tlb);
    assert_true(sample->data_source.tlb == TALLY_TLB_MISS && sample->ring == TALLY_RING_KERNEL);
    assert_int_equal(sample->data_source.access, TALLY_ACCESS_FETCH);
    finish(&tlb);

    struct buffer alat = { "itanium2", .flags = TALLY_PERFMON_DEAR_ALAT };
    add(&alat, 4, DEAR_PMDS, a_load);
    sample = next(&alat);
    assert_true(sample->flags && !(sample->fields & TALLY_SAMPLE_DATA_ADDRESS));
    finish(&alat);
}

TEST(a_wrapped_trace_comes_newest_first)
{
    /* Oldest first: a target whose source is gone, an empty entry, then three branches. */
    const uint64_t pmds[64] = { [11] = (CODE + 0x10) | 0x2,
                                [13] = (CODE + 0x20) | 0xb,
                                [14] = (CODE + 0x30) | 0x2,
                                [15] = (CODE + 0x40) | 0xd,
                                [8] = (CODE + 0x50) | 0x1,
                                [9] = (CODE + 0x60) | 0x2,
                                [16] = 0x10 /* b1 of entry 0 */ | 0x8 | 2 };
    for (uint64_t ds = 0; ds <= 1; ds++) {
        struct buffer buffer = { "itanium2", .flags = ds * TALLY_PERFMON_NO_TARGETS };
        add(&buffer, 4, TRACE_PMDS, pmds);
        const struct tally_sample *sample = next(&buffer);
        assert_int_equal(sample->branch_count, 3);
        assert_branch(&sample->branches[0], CODE + 0x60, ds ? 0 : CODE + 0x60,
                      TALLY_BRANCH_PREDICTED);
        assert_branch(&sample->branches[1], CODE + 0x40, 0,
                      TALLY_BRANCH_PREDICTED | TALLY_BRANCH_NOT_TAKEN);
        assert_branch(&sample->branches[2], CODE + 0x22, ds ? 0 : CODE + 0x30,
                      TALLY_BRANCH_MISPREDICTED);
        finish(&buffer);
    }
}

TEST(montecito_interleaves_the_extensions_of_its_sixteen_entries)
{
    for (uint64_t marked = 0; marked < 16; marked++) {
        uint64_t pmds[64] = { [38] = 0x20 | 5 };
        pmds[39] = UINT64_C(1) << (marked < 8 ? 8 * marked : 8 * (marked - 8) + 4);
        for (uint64_t i = 0; i < 16; i++)
            pmds[48 + i] = (CODE + 0x100 * i) | 1;
        struct buffer buffer = { .model = "montecito" };
        add(&buffer, 9, LATE_TRACE_PMDS, pmds);
        const struct tally_sample *sample = next(&buffer);
        assert_true(sample->branch_count == 16 && sample->raw_size == 144);
        for (uint64_t age = 0, i = 4; age < 16; age++, i = (i + 15) % 16)
            assert_int_equal(sample->branches[age].from,
                             CODE + 0x100 * i + (i == marked ? 16U : 0));
        finish(&buffer);
    }
}

TEST(the_ip_ear_gives_bundles_and_cycles)
{
    struct buffer buffer = { "montecito", .flags = TALLY_PERFMON_IPEAR };
    add(&buffer, 4, LATE_TRACE_PMDS,
        (uint64_t[64]){ [38] = 3,
                        [39] = 0x080200,
                        [48] = CODE >> 4 | UINT64_C(3) << 60,
                        [49] = (CODE + 0x10) >> 4 | UINT64_C(5) << 60,
                        [50] = CODE >> 4 | 0x77 });
    const struct tally_sample *sample = next(&buffer);
    assert_int_equal(sample->branch_count, 2);
    assert_true(sample->branches[0].from == CODE + 0x10 && sample->branches[0].cycles == 0x25);
    assert_true(sample->branches[1].from == CODE && sample->branches[1].cycles == 3);
    finish(&buffer);
}

/* Reads a copy of exactly that size, so that the sanitizer sees any step beyond it. */
static int read_all(struct buffer *buffer, size_t size, size_t *count, struct tally_error *why)
{
    void *copy = malloc(size + !size);
    assert_non_null(copy);
    memcpy(copy, buffer->bytes, size);
    assert_int_equal(open_bytes(buffer, copy, size, why), 0);
    const struct tally_sample *sample;
    int status;
    for (*count = 0; (status = tally_samples_next(buffer->samples, &sample, why)) > 0;)
        ++*count;
    tally_samples_close(buffer->samples);
    buffer->samples = NULL;
    free(copy);
    return status;
}

static void assert_damaged(struct buffer *buffer, size_t size, size_t samples, size_t offset)
{
    struct tally_error why;
    size_t count;
    char place[32];
    snprintf(place, sizeof place, "at offset %zu:", offset);
    assert_refused(read_all(buffer, size, &count, &why), TALLY_E_DAMAGED, place);
    assert_int_equal(count, samples);
}

TEST(every_cut_gives_the_samples_before_it_and_its_offset)
{
    static const size_t starts[] = { 128, 168, 280, 344, 384 };
    struct buffer buffer = { .model = "itanium2" };
    add_mixed(&buffer);
    for (size_t size = 0, whole = 0; size < buffer.size; size++) {
        whole += size == starts[whole + 1];
        assert_damaged(&buffer, size, whole, size < 128 ? 0 : starts[whole]);
    }
}

TEST(an_inconsistent_buffer_gives_the_samples_before_the_fault)
{
    static const struct {
        size_t at, size;
        uint64_t value;
        size_t samples, offset;
    } faults[] = {
        { 0, 8, 3, 3, 344 },          /* too few entries are counted */
        { 0, 8, UINT64_MAX, 4, 384 }, /* too many */
        { 8, 8, 300, 2, 280 },        /* the end lies inside an entry */
        { 8, 8, 127, 0, 8 },          /* ... in the header */
        { 8, 8, 4097, 0, 8 },         /* ... beyond the buffer */
        { 40, 4, 0x10000, 0, 40 },    /* another version */
        { 287, 1, 6, 2, 280 },        /* a counter that was not sampled */
        { 287, 1, 255, 2, 280 },      /* ... or does not exist */
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct buffer buffer = { .model = "itanium2" };
        add_mixed(&buffer);
        put(&buffer, faults[i].at, faults[i].value, faults[i].size);
        assert_damaged(&buffer, sizeof buffer.bytes, faults[i].samples, faults[i].offset);
    }
}

TEST(random_damage_ends_in_samples_or_an_error)
{
    uint64_t seed = 11;
    size_t errors = 0;
    for (int round = 0; round < 5000; round++) {
        struct buffer buffer = { .model = itanium_models[round % 3] };
        add_mixed(&buffer);
        buffer.counters[2].pmds |= round % 2 ? 0 : test_random(&seed);
        for (int i = 0; i < 8; i++)
            buffer.bytes[test_random(&seed) % buffer.size] = (unsigned char)test_random(&seed);
        size_t count;
        int status = read_all(&buffer, buffer.size, &count, NULL);
        assert_true(status == 0 || status == TALLY_E_DAMAGED);
        assert_in_range(count, 0, 6);
        errors += status < 0;
    }
    assert_in_range(errors, 100, 4900);
}

TEST(bad_options_are_refused)
{
    struct tally_error why;
    struct buffer buffer = { .model = "p6" };
    add_mixed(&buffer);
    assert_refused(open_bytes(&buffer, buffer.bytes, 1, &why), TALLY_E_NOT_FOUND, "or montecito");
    buffer.model = "merced";
    assert_refused(open_bytes(&buffer, NULL, 1, &why), TALLY_E_INVALID, "give none");
    buffer.counters[0].number = 8;
    assert_refused(open_bytes(&buffer, buffer.bytes, 1, &why), TALLY_E_INVALID, "no counter 8");
    buffer.counters[0].number = 5;
    assert_refused(open_bytes(&buffer, buffer.bytes, 1, &why), TALLY_E_INVALID, "listed twice");
    buffer.flags = TALLY_PERFMON_IPEAR;
    assert_refused(open_bytes(&buffer, buffer.bytes, 1, &why), TALLY_E_INVALID, "merced lacks");
}

TEST_MAIN(cmocka_unit_test(entries_differ_in_length_by_counter),
          cmocka_unit_test(a_dear_record_counts_only_where_it_is_valid),
          cmocka_unit_test(merced_has_records_of_its_own),
          cmocka_unit_test(the_mode_decides_what_an_ear_record_says),
          cmocka_unit_test(a_wrapped_trace_comes_newest_first),
          cmocka_unit_test(montecito_interleaves_the_extensions_of_its_sixteen_entries),
          cmocka_unit_test(the_ip_ear_gives_bundles_and_cycles),
          cmocka_unit_test(every_cut_gives_the_samples_before_it_and_its_offset),
          cmocka_unit_test(an_inconsistent_buffer_gives_the_samples_before_the_fault),
          cmocka_unit_test(random_damage_ends_in_samples_or_an_error),
          cmocka_unit_test(bad_options_are_refused))
