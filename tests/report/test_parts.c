/* The reader's and the symbols' pure parts, against plain models. */
#include "support/test.h"

#include "sample/perf_record.h"
#include "sample/sorter.h"
#include "symbol/machine_state.h"
#include "symbol/space.h"
#include "symbol/symtab.h"

#include <dwarf.h>
#include <stdlib.h>
#include <tally/recording.h>

/* Four CPUs are read one after the other while time goes on, as a recorder reads them. */
TEST(sorter_orders_rounds_and_holds_only_two)
{
    enum {
        CPUS = 4,
        ROUNDS = 200,
        MOST_AT_ONCE = 20
    };
    struct sorter sorter = { 0 };
    uint64_t seed = 1, now = 0, read_until[CPUS] = { 0 }, last = 0;
    size_t added = 0, taken = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        for (int cpu = 0; cpu < CPUS; cpu++) {
            now += 100;
            for (int i = 0; i < MOST_AT_ONCE && test_random(&seed) % 8; i++, added++) {
                read_until[cpu] += test_random(&seed) % (now - read_until[cpu]) / 4;
                assert_true(sorter_add(&sorter, (struct sorter_item){ .time = read_until[cpu] }));
            }
            read_until[cpu] = now;
        }
        assert_true(round < ROUNDS ? sorter_end_round(&sorter) : sorter_release_all(&sorter));
        for (const struct sorter_item *item; (item = sorter_take(&sorter)); taken++) {
            assert_true(item->time >= last);
            last = item->time;
        }
        assert_true(added - taken <= (size_t)2 * CPUS * MOST_AT_ONCE);
    }
    assert_int_equal(taken, added);
    sorter_free(&sorter);
}

TEST(spaces_agree_with_an_array_through_maps_and_forks)
{
    enum {
        SIZE = 64
    };
    struct space *spaces[2] = { 0 };
    uint64_t offsets[2][SIZE] = { 0 }, seed = 2;
    for (uint64_t turn = 1; turn < 2000; turn++) {
        size_t own = test_random(&seed) % 2;
        uint64_t start = test_random(&seed) % SIZE;
        uint64_t end = start + test_random(&seed) % (SIZE - start + 1);
        if (turn % 10 == 0) {
            space_release(spaces[own]);
            spaces[own] = space_share(spaces[!own]);
            memcpy(offsets[own], offsets[!own], sizeof offsets[own]);
        } else {
            struct mapped_range region = { .start = start, .end = end, .offset = turn * SIZE };
            assert_true(space_map(&spaces[own], region, turn));
            for (uint64_t at = start; at < end; at++)
                offsets[own][at] = region.offset + at - start;
        }
        for (size_t i = 0; i < (size_t)2 * SIZE; i++) {
            uint64_t at = i % SIZE;
            const struct mapped_range *found = space_floor(spaces[i / SIZE], at);
            assert_int_equal(found && at < found->end ? found->offset + at - found->start : 0,
                             offsets[i / SIZE][at]);
        }
    }
    space_release(spaces[0]);
    space_release(spaces[1]);
}

static const char *name_at(const struct symtab *table, uint64_t address)
{
    const struct symbol *symbol = symtab_find(table, address);
    return symbol ? symbol->name : "";
}

TEST(symbols_nest_reach_their_neighbour_and_keep_strong_aliases)
{
    const struct symbol symbols[] = {
        { 100, 200, .name = "weak", .binding = BINDING_WEAK },
        { 100, 200, .name = "outer", .binding = BINDING_GLOBAL },
        { 100, 200, .name = "alias", .binding = BINDING_GLOBAL },
        { 120, 999, .name = "marker", .binding = BINDING_GLOBAL, .unsized = true },
        { 120, 130, .name = "inner", .binding = BINDING_LOCAL },
        { 300, 999, .name = "label", .unsized = true },
        { 400, 410, .name = "last", .binding = BINDING_LOCAL },
        { 400, 999, .name = "section", .binding = BINDING_GLOBAL, .unsized = true },
    };
    struct symtab table = { 0 };
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        assert_true(symtab_add(&table, symbols[i]));
    symtab_finish(&table, false);
    assert_string_equal(name_at(&table, 99), "");
    assert_string_equal(name_at(&table, 129), "inner");
    assert_string_equal(name_at(&table, 130), "outer");
    assert_string_equal(name_at(&table, 200), "");
    assert_string_equal(name_at(&table, 399), "label");
    assert_string_equal(name_at(&table, 410), "");
    const struct symbol *outer = symtab_find(&table, 100);
    assert_true(outer[0].has_alias && !outer[1].has_alias);
    assert_string_equal(outer[1].name, "alias");
    symtab_free(&table);
}

/* The linker's rule for a stub on x86-64: from its 11th byte on, it has pushed one more word. */
TEST(expression_of_a_stub)
{
    enum {
        RSP = 7,
        RIP = 16
    };
    const Dwarf_Op ops[] = {
        { .atom = DW_OP_breg7, .number = 8 },
        { .atom = DW_OP_breg16 },
        { .atom = DW_OP_lit15 },
        { .atom = DW_OP_and },
        { .atom = DW_OP_lit11 },
        { .atom = DW_OP_ge },
        { .atom = DW_OP_lit3 },
        { .atom = DW_OP_shl },
        { .atom = DW_OP_plus },
    };
    struct machine_state machine = { .registers = { 1 << RSP | 1 << RIP, { [RSP] = 0x100 } } };
    uint64_t value;
    for (uint64_t byte = 0; byte < 16; byte++) {
        machine.registers.values[RIP] = 0x4000 + byte;
        assert_true(machine_evaluate(&machine, ops, COUNT_OF(ops), false, &value));
        assert_int_equal(value, byte < 11 ? 0x108 : 0x110);
    }
    assert_false(machine_evaluate(&machine, ops + 2, COUNT_OF(ops) - 2, false, &value));
}

/* Each record has memory of exactly its size, so that the sanitizers see any read past it. */
TEST(random_records_decode_or_fail_alike_in_both_passes)
{
    uint64_t seed = 3;
    size_t decoded = 0, refused = 0;
    for (int turn = 0; turn < 20000; turn++) {
        uint64_t sparse = test_random(&seed);
        struct perf_event_attr attr = { .sample_type = test_random(&seed) & sparse,
                                        .read_format = test_random(&seed) % 32,
                                        .branch_sample_type = test_random(&seed),
                                        .sample_regs_user = test_random(&seed) % 16,
                                        .sample_id_all = 1 };
        struct perf_decoder decoder = { 0 };
        assert_int_equal(perf_decoder_add_event(&decoder, &attr, NULL), 0);
        uint64_t words[64] = { turn % 4 ? PERF_RECORD_SAMPLE : test_random(&seed) % 22 };
        for (size_t i = 1; i < COUNT_OF(words); i++)
            words[i] = test_random(&seed) >> (test_random(&seed) % 8 ? 62 : 0);
        size_t size = 1 + test_random(&seed) % sizeof words;
        void *bytes = malloc(size);
        assert_non_null(bytes);
        memcpy(bytes, words, size);

        struct tally_record record;
        int status = perf_inspect(&decoder, bytes, size, &record, NULL);
        assert_int_equal(perf_decode(&decoder, bytes, size, &record, NULL), status);
        decoded += status == PERF_DECODED_RECORD;
        refused += status == TALLY_E_DAMAGED;
        free(bytes);
        perf_decoder_free(&decoder);
    }
    assert_true(decoded > 1000 && refused > 1000);
}

TEST(opening_says_what_is_wrong)
{
    struct tally_error why;
    struct tally_samples *samples;
    struct tally_recording_opts opts = { .size = sizeof opts, .path = TALLY_SOURCE_DIR "/none" };
    assert_refused(tally_recording_open(&samples, &opts, &why), TALLY_E_NOT_FOUND, "/none");
    opts.path = TALLY_SOURCE_DIR "/LICENSE";
    assert_refused(tally_recording_open(&samples, &opts, &why), TALLY_E_INVALID, "not a recording");
    opts.path = TALLY_SOURCE_DIR;
    assert_refused(tally_recording_open(&samples, &opts, &why), TALLY_E_INVALID, "is a folder");
    assert_null(samples);
}

TEST_MAIN(cmocka_unit_test(sorter_orders_rounds_and_holds_only_two),
          cmocka_unit_test(spaces_agree_with_an_array_through_maps_and_forks),
          cmocka_unit_test(symbols_nest_reach_their_neighbour_and_keep_strong_aliases),
          cmocka_unit_test(expression_of_a_stub),
          cmocka_unit_test(random_records_decode_or_fail_alike_in_both_passes),
          cmocka_unit_test(opening_says_what_is_wrong))
