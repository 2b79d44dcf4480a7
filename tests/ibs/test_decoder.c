#include "support/test.h"

#include "base/array.h"
#include "base/tsv.h"
#include "sample/ibs/ibs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BIT(n) (UINT64_C(1) << (n))
#define LOAD BIT(0)
#define STORE BIT(1)
#define TLB_MISS BIT(2)
#define WALK (BIT(2) | BIT(3))
#define MISS BIT(7)
#define UNCACHED BIT(14)
#define NO_BUFFER BIT(16)
#define VIRTUAL BIT(17)
#define PHYSICAL BIT(18)
#define L2_MISS BIT(20)
#define PREFETCH BIT(21)
#define FAR_LOAD (LOAD | MISS | L2_MISS)
#define REMOTE BIT(4)
#define OWNED BIT(5)

struct cpu {
    uint32_t family;
    uint32_t model;
};

#define FAM10H ((struct cpu){ 0x10, 2 })
#define ZEN2 ((struct cpu){ 0x17, 0x31 })
#define MILAN ((struct cpu){ 0x19, 0x01 })
#define VERMEER ((struct cpu){ 0x19, 0x21 })
#define ZEN4 ((struct cpu){ 0x19, 0x11 })
#define ZEN5 ((struct cpu){ 0x1a, 0x02 })
#define ZEN6 ((struct cpu){ 0x1a, 0x50 })

static struct tally_error why;
static struct tally_ibs *ibs;
static struct tally_ibs_sample sample;

static void use(struct cpu cpu)
{
    tally_ibs_close(ibs);
    struct tally_ibs_opts opts = { .size = sizeof opts, .family = cpu.family, .model = cpu.model };
    assert_ok(tally_ibs_open(&ibs, &opts, &why));
}

static void op(uint64_t data, uint64_t data2, uint64_t data3)
{
    struct tally_ibs_registers registers = {
        .given = 7 << TALLY_IBS_DATA,
        .values = { [TALLY_IBS_DATA] = data, data2, data3 },
    };
    tally_ibs_decode(ibs, TALLY_IBS_OP, &registers, &sample);
}

static void fetch(uint64_t control)
{
    struct tally_ibs_registers registers = { .given = 1, .values = { control } };
    tally_ibs_decode(ibs, TALLY_IBS_FETCH, &registers, &sample);
}

/* "f100=1,f101=32", of the events with codes from `first` to `last`. */
static const char *coded_events(uint32_t first, uint32_t last)
{
    static char text[1024];
    size_t used = 0;
    uint64_t amount;
    text[0] = '\0';
    for (size_t i = 0; i < tally_ibs_event_count(ibs); i++) {
        uint32_t code = tally_ibs_event(ibs, i)->code;
        if (code >= first && code <= last && tally_ibs_counts(&sample, i, &amount))
            used += (size_t)snprintf(text + used, sizeof text - used, "%s%" PRIx32 "=%" PRIu64,
                                     used ? "," : "", code, amount);
    }
    return text;
}

static size_t index_of(const char *name)
{
    size_t index;
    assert_ok(tally_ibs_event_find(ibs, name, &index, &why));
    return index;
}

static uint64_t amount_of(const char *name)
{
    uint64_t amount;
    tally_ibs_counts(&sample, index_of(name), &amount);
    return amount;
}

static const char *absence_of(const char *name)
{
    return tally_ibs_event(ibs, index_of(name))->absent;
}

static struct tally_ibs_field field_of(const char *name)
{
    struct tally_ibs_field field;
    assert_true(tally_ibs_field_named(&sample, name, &field));
    return field;
}

static uint64_t hex_cell(const struct tsv *table, size_t row, const char *column)
{
    return strtoull(tsv_text(table, row, column), NULL, 16);
}

TEST(every_vector_of_oprofile_matches)
{
    FILE *file = fopen(TALLY_SOURCE_DIR "/tests/ibs/oprofile-vectors.tsv", "r");
    char *text = NULL;
    size_t size = 0;
    assert_non_null(file);
    assert_true(getdelim(&text, &size, '\0', file) > 0);
    fclose(file);
    struct arena arena = { 0 };
    struct tsv table;
    assert_ok(tsv_parse(&table, "vectors", text, &arena, &why));
    assert_int_equal(table.row_count, 1400);

    /* Errata concern some of these models, and OProfile's results none. */
    for (uint32_t model = 0; model < 3; model++) {
        for (size_t row = 0, family = 0; row < table.row_count; row++) {
            if (family != hex_cell(&table, row, "family"))
                use((struct cpu){ (uint32_t)(family = hex_cell(&table, row, "family")), model });
            if (strcmp(tsv_text(&table, row, "sample"), "op") == 0)
                op(hex_cell(&table, row, "data"), hex_cell(&table, row, "data2"),
                   hex_cell(&table, row, "data3"));
            else
                fetch(hex_cell(&table, row, "fetch_ctl"));
            assert_string_equal(coded_events(1, 0xffff), tsv_text(&table, row, "events"));
        }
    }
    arena_free(&arena);
    free(text);
}

TEST(every_generation_loads_and_every_event_exists_on_one)
{
    struct ibs_event_set present = { { 0 } };
    struct tally_ibs *own;
    size_t generations = 0;
    int status;
    use(FAM10H);
    for (; (status = ibs_open_generation(&own, generations, &why)) > 0; generations++) {
        assert_int_equal(tally_ibs_event_count(own), tally_ibs_event_count(ibs));
        for (size_t i = 0; i < tally_ibs_event_count(own); i++)
            if (!tally_ibs_event(own, i)->absent)
                ibs_event_set_add(&present, i);
        tally_ibs_close(own);
    }
    assert_ok(status);
    assert_int_equal(generations, 13);

    size_t coded = 0;
    for (size_t i = 0; i < tally_ibs_event_count(ibs); i++) {
        const struct tally_ibs_event *event = tally_ibs_event(ibs, i);
        assert_true(ibs_event_set_has(&present, i));
        assert_int_equal(index_of(event->name), i);
        assert_int_equal(!event->absent, event->code != 0);
        coded += event->code != 0;
    }
    assert_int_equal(coded, 64);
}

TEST(every_model_of_a_family_with_ibs_has_a_generation)
{
    static const struct {
        struct cpu cpu;
        const char *name;
    } known[] = {
        { { 0x17, 0x2f }, "zen1" }, { { 0x17, 0x30 }, "zen2" }, { { 0x17, 0x50 }, "zen1" },
        { { 0x18, 0x00 }, "zen1" }, { { 0x19, 0x0f }, "zen3" }, { { 0x19, 0x10 }, "zen4" },
        { { 0x19, 0x5f }, "zen3" }, { { 0x19, 0x61 }, "zen4" }, { { 0x1a, 0xd7 }, "zen5" },
        { { 0x1a, 0xd8 }, "zen6" }, { { 0x1c, 0x00 }, "zen6" },
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        use(known[i].cpu);
        assert_string_equal(tally_ibs_processor(ibs)->name, known[i].name);
    }
    for (uint32_t family = 0x15; family <= 0x1a; family++)
        for (uint32_t model = 7; model <= 0xff; model += 8)
            use((struct cpu){ family, model });
}

TEST(processors_without_ibs_are_refused_and_unnamed_ones_guessed)
{
    struct tally_ibs_opts opts = { .size = sizeof opts, .family = 0x11 };
    struct tally_ibs *own;
    assert_refused(tally_ibs_open(&own, &opts, &why), TALLY_E_UNSUPPORTED, "has no IBS");
    assert_null(own);
    assert_refused(tally_ibs_open(&own, NULL, &why), TALLY_E_INVALID, "family");
    opts = (struct tally_ibs_opts){ .size = sizeof opts, .caps = 0xbff };
    assert_ok(tally_ibs_open(&own, &opts, &why));
    assert_true(tally_ibs_processor(own)->guessed);
    assert_string_equal(tally_ibs_processor(own)->name, "zen4");
    tally_ibs_close(own);
}

TEST(vanished_events_are_absent_with_a_reason)
{
    use(ZEN2);
    assert_contains(absence_of("IBS_OP_RESYNC"), "Zen 2 has no field BrnResync");
    assert_non_null(absence_of("IBS_OP_BANK_CONF_LOAD"));
    assert_non_null(absence_of("IBS_OP_BANK_CONF_STORE"));
    assert_non_null(absence_of("IBS_OP_FORWARD"));
    assert_non_null(absence_of("IBS_OP_CANCELLED"));
    assert_non_null(absence_of("IBS_OP_NB_LOCAL_L3"));
    assert_non_null(absence_of("IBS_FETCH_OP_CACHE_MISSES"));
    op(BIT(32), 0, LOAD | 0x1e00);
    assert_string_equal(coded_events(0xf109, 0xf20c), "f200=1,f201=1,f207=1");
    use(MILAN);
    assert_contains(absence_of("IBS_FETCH_ICACHE_MISSES"), "erratum 1238");
    assert_non_null(absence_of("IBS_FETCH_ICACHE_HITS"));
    use(VERMEER);
    assert_null(absence_of("IBS_FETCH_ICACHE_MISSES"));
    assert_non_null(absence_of("IBS_OP_NB_CACHE_MODIFIED"));
    assert_non_null(absence_of("IBS_OP_NB_CACHE_OWNED"));
}

static const char *northbridge(uint64_t data2, uint64_t data3)
{
    op(0, data2, data3 | UINT64_C(90) << 32);
    return coded_events(0xf240, 0xf24c);
}

TEST(sources_have_the_meaning_of_their_generation)
{
    use(ZEN2);
    assert_string_equal(northbridge(2 | REMOTE, FAR_LOAD), "f240=1,f243=1,f249=1,f24b=90");
    assert_string_equal(northbridge(2 | OWNED, FAR_LOAD), "f240=1,f243=1,f24a=1,f24b=90");
    assert_string_equal(northbridge(3 | REMOTE, FAR_LOAD), "f241=1,f246=1,f24c=90");
    assert_string_equal(northbridge(4, FAR_LOAD), "f241=1,f244=1,f24c=90");
    assert_string_equal(northbridge(1, FAR_LOAD), "");
    assert_string_equal(northbridge(0x43, FAR_LOAD), "f240=1,f245=1,f24b=90");
    assert_string_equal(northbridge(3, LOAD | MISS), "");
    assert_string_equal(northbridge(3, STORE | MISS | L2_MISS), "");

    use(ZEN4);
    assert_string_equal(northbridge(1 | OWNED, FAR_LOAD), "f240=1,f242=1,f24a=1,f24b=90");
    assert_string_equal(northbridge(5, FAR_LOAD), "f241=1,f244=1,f249=1,f24c=90");
    assert_true(sample.data_source.remote && sample.data_source.modified);
    assert_string_equal(northbridge(4, FAR_LOAD), "");
    assert_string_equal(northbridge(0x40 | REMOTE, FAR_LOAD), "f241=1,f24c=90");
    assert_int_equal(field_of("DataSrc").value, 8);
    assert_int_equal(amount_of("IBS_OP_SOURCE_EXTENSION"), 1);
    assert_int_equal(sample.data_source.level, TALLY_LEVEL_CXL);
    northbridge(0x44, FAR_LOAD);
    assert_int_equal(amount_of("IBS_OP_SOURCE_PEER_DEVICE"), 1);
}

TEST(an_access_gets_the_level_that_answered_it)
{
    static const struct {
        uint64_t data2;
        uint64_t data3;
        enum tally_level level;
        bool missed;
    } cases[] = {
        { 3, LOAD, TALLY_LEVEL_L1, false },
        { 3, LOAD | MISS, TALLY_LEVEL_L2, false },
        { 3, FAR_LOAD | NO_BUFFER, TALLY_LEVEL_DRAM, false },
        { 0, FAR_LOAD | NO_BUFFER, TALLY_LEVEL_FILL_BUFFER, false },
        { 3, STORE | MISS | L2_MISS, TALLY_LEVEL_L2, true },
        { 3, FAR_LOAD | UNCACHED, TALLY_LEVEL_UNCACHED, false },
        { 7, FAR_LOAD | UNCACHED, TALLY_LEVEL_IO, false },
        { 3, MISS, TALLY_LEVEL_UNKNOWN, false },
    };
    use(ZEN4);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        op(0, cases[i].data2, cases[i].data3);
        assert_int_equal(sample.data_source.level, cases[i].level);
        assert_int_equal(sample.data_source.missed, cases[i].missed);
    }
    use(FAM10H);
    op(0, 0, LOAD | MISS);
    assert_true(sample.data_source.level == TALLY_LEVEL_L1 && sample.data_source.missed);
}

TEST(zen5_tells_page_sizes_in_one_field)
{
    use(ZEN5);
    op(0, 0, LOAD | VIRTUAL | PHYSICAL | 2 << 4);
    assert_string_equal(coded_events(0xf211, 0xf218), "f213=1");
    op(0, 0, LOAD | VIRTUAL | PHYSICAL | TLB_MISS | 1 << 4 | BIT(19));
    assert_string_equal(coded_events(0xf211, 0xf218), "f216=1");
    op(0, 0, LOAD | VIRTUAL | PHYSICAL | WALK | 1 << 4);
    assert_int_equal(amount_of("IBS_OP_DTLB_MISS_2M"), 1);
    assert_int_equal(field_of("DcPageSize").value, 2 << 20);
    op(0, 0, LOAD | VIRTUAL);
    assert_string_equal(coded_events(0xf203, 0xf218), "f207=1");
    assert_int_equal(sample.data_source.tlb, TALLY_TLB_UNKNOWN);
}

TEST(errata_hide_their_fields)
{
    const uint64_t translated = BIT(50) | BIT(52);
    use(MILAN);
    for (uint64_t code = 0; code < 4; code++) {
        fetch(translated | BIT(51) | code << 53);
        assert_int_equal(sample.page_size, ((uint32_t[]){ 4096, 16384, 2 << 20, 1 << 30 })[code]);
        assert_int_equal(amount_of("IBS_FETCH_2M_PAGE"), code == 2);
        assert_int_equal(field_of("IcMiss").validity, TALLY_IBS_ERRATUM);
    }
    op(0, 3, FAR_LOAD | PREFETCH);
    assert_string_equal(field_of("DataSrc").erratum, "erratum 1293");
    assert_int_equal(field_of("DataSrc").value, 0);
    assert_int_equal(field_of("DataSrc").bits, 3);
    assert_string_equal(coded_events(0xf240, 0xf24c), "");
    op(0, 3, LOAD | MISS | NO_BUFFER);
    assert_int_equal(sample.data_source.level, TALLY_LEVEL_FILL_BUFFER);
    assert_int_equal(amount_of("IBS_OP_L2_HIT"), 0);

    struct tally_ibs_registers registers = { .given = 3, .values = { translated, 0 } };
    tally_ibs_decode(ibs, TALLY_IBS_FETCH, &registers, &sample);
    assert_string_equal(sample.void_reason, "erratum 1197");
    assert_string_equal(coded_events(1, 0xffff), "");

    use(VERMEER);
    op(0, 3, FAR_LOAD | PREFETCH);
    assert_int_equal(field_of("DataSrc").value, 3);
    use((struct cpu){ 0x14, 1 });
    op(0, 3, LOAD | MISS | BIT(13));
    assert_string_equal(field_of("DataSrc").erratum, "erratum 484");
    use(ZEN6);
    fetch(BIT(50) | BIT(51));
    assert_int_equal(field_of("IcMiss").validity, TALLY_IBS_STALE);
}

TEST(long_fields_are_joined_and_scaled)
{
    use(ZEN5);
    struct tally_ibs_registers registers = { .given = 1 << TALLY_IBS_OP_CTL };
    registers.values[TALLY_IBS_OP_CTL] = BIT(63) | UINT64_C(3) << 59 | BIT(58) | 0x7f0ffff;
    tally_ibs_decode(ibs, TALLY_IBS_OP, &registers, &sample);
    assert_int_equal(sample.period, 0x7fffff0);
    assert_int_equal(field_of("CurCnt").value, 1 << 26);
    assert_int_equal(field_of("ldlatthrsh").value, 512);
    assert_int_equal(field_of("LdOp").validity, TALLY_IBS_MISSING);
    use(FAM10H);
    tally_ibs_decode(ibs, TALLY_IBS_OP, &registers, &sample);
    assert_int_equal(sample.period, 0xffff0);
}

static void assert_same_meaning(const struct tally_ibs_sample *a, const struct tally_ibs_sample *b)
{
    uint64_t totals[2][IBS_EVENTS_MOST] = { { 0 } };
    tally_ibs_add(a, totals[0]);
    tally_ibs_add(b, totals[1]);
    assert_memory_equal(totals[0], totals[1], sizeof totals[0]);
    assert_memory_equal(a, b, offsetof(struct tally_ibs_sample, registers));
    struct tally_ibs_field first, second;
    for (size_t i = 0; tally_ibs_field(a, i, &first) && tally_ibs_field(b, i, &second); i++) {
        assert_int_equal(first.validity, second.validity);
        assert_int_equal(first.value, second.value);
        assert_true(first.validity == TALLY_IBS_VALID || !first.value);
    }
}

/* Scrambles reserved bits, and the registers in which nothing is valid. */
static void scramble(struct tally_ibs_registers *registers, uint64_t *seed)
{
    uint32_t in_use = 0;
    struct tally_ibs_field field;
    for (size_t i = 0; tally_ibs_field(&sample, i, &field); i++)
        in_use |= (uint32_t)(field.validity == TALLY_IBS_VALID) << field.in;
    for (size_t i = 0; i < IBS_REGISTERS; i++)
        registers->values[i] ^=
            test_random(seed) &
            (in_use >> i & 1 ? tally_ibs_processor(ibs)->reserved_bits[i] : UINT64_MAX);
}

TEST(stale_and_reserved_bits_change_nothing)
{
    const struct cpu cpus[] = { FAM10H, { 0x15, 0x60 }, ZEN2, MILAN, ZEN4, ZEN5, ZEN6 };
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        use(cpus[i]);
        for (size_t round = 0; round < 3000; round++) {
            enum tally_ibs_kind kind = round % 3 ? TALLY_IBS_OP : TALLY_IBS_FETCH;
            struct tally_ibs_registers registers = { .given = (1 << IBS_REGISTERS) - 1 };
            for (size_t k = 0; k < IBS_REGISTERS; k++)
                registers.values[k] = test_random(&seed);
            tally_ibs_decode(ibs, kind, &registers, &sample);
            scramble(&registers, &seed);
            struct tally_ibs_sample other;
            tally_ibs_decode(ibs, kind, &registers, &other);
            assert_same_meaning(&sample, &other);
        }
    }
}

TEST(a_raw_sample_of_any_other_size_is_refused)
{
    use(ZEN4);
    for (enum tally_ibs_kind kind = TALLY_IBS_FETCH; kind <= TALLY_IBS_OP; kind++) {
        size_t right = kind == TALLY_IBS_OP ? 68 : 36;
        for (size_t size = 0; size < 100; size++) {
            /* Of just that size, for the sanitizer to watch. */
            unsigned char *raw = calloc(size + !size, 1);
            assert_non_null(raw);
            memcpy(raw, (unsigned char[]){ 0xff, 0x0b }, size < 2 ? size : 2);
            int status = tally_ibs_decode_raw(ibs, kind, raw, size, &sample, &why);
            if (size == right)
                assert_ok(status);
            else
                assert_refused(status, TALLY_E_DAMAGED, size < right ? "too short" : "too long");
            free(raw);
        }
    }
    const unsigned char of_zen2[68] = { 0xff, 0x03 };
    assert_refused(tally_ibs_decode_raw(ibs, TALLY_IBS_OP, of_zen2, 68, &sample, &why),
                   TALLY_E_DAMAGED, "0x3ff, and not 0xbff");
}

TEST(events_are_found_by_name_or_code)
{
    size_t index;
    use(ZEN4);
    assert_int_equal(index_of("ibs_op_load"), index_of("0xF201"));
    assert_refused(tally_ibs_event_find(ibs, "IBS_OP_LAOD", &index, &why), TALLY_E_NOT_FOUND,
                   "did you mean IBS_OP_LOAD");
    assert_refused(tally_ibs_event_find(ibs, "0", &index, &why), TALLY_E_NOT_FOUND, "tally list");
}

TEST_MAIN(cmocka_unit_test(every_vector_of_oprofile_matches),
          cmocka_unit_test(every_generation_loads_and_every_event_exists_on_one),
          cmocka_unit_test(every_model_of_a_family_with_ibs_has_a_generation),
          cmocka_unit_test(processors_without_ibs_are_refused_and_unnamed_ones_guessed),
          cmocka_unit_test(vanished_events_are_absent_with_a_reason),
          cmocka_unit_test(sources_have_the_meaning_of_their_generation),
          cmocka_unit_test(an_access_gets_the_level_that_answered_it),
          cmocka_unit_test(zen5_tells_page_sizes_in_one_field),
          cmocka_unit_test(errata_hide_their_fields),
          cmocka_unit_test(long_fields_are_joined_and_scaled),
          cmocka_unit_test(stale_and_reserved_bits_change_nothing),
          cmocka_unit_test(a_raw_sample_of_any_other_size_is_refused),
          cmocka_unit_test(events_are_found_by_name_or_code))
