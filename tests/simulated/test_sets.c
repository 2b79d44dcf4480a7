/* Sets and the pmc interface on simulated processors, in the calling thread. */
#include "simulated/known.h"
#include "support/sets.h"

#include "base/array.h"
#include "base/words.h"

#include <inttypes.h>
#include <tally/ibs.h>
#include <tally/overflow.h>
#include <tally/pmc.h>
#include <tally/sampling.h>

#define OPTS(list, ...)                                                                            \
    (&(struct tally_set_opts){ .size = sizeof(struct tally_set_opts),                              \
                               .events = (list),                                                   \
                               .settings = words_of("simulate=" __VA_ARGS__).text })

enum {
    TURNS = 40000,
    X86_MODELS = 5
};

static const char *const models[] = { "p5",         "p6",     "k7",       "netburst",
                                      "netburst_p", "merced", "itanium2", "montecito" };
static struct tally_error why;

static __attribute__((noinline)) void run_turns(struct tally_set *set, uint64_t turns)
{
    int started = tally_set_start(set, &why);
    known_mix(turns);
    int stopped = tally_set_stop(set, &why);
    assert_ok(started);
    assert_ok(stopped);
}

TEST(more_turns_add_their_exact_counts_on_every_model)
{
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        struct tally_set *set = open_set(OPTS("instructions,branches", "%s", models[i]));
        run_turns(set, 4);
        uint64_t instructions = exact_at(set, 0), branches = exact_at(set, 1);
        run_turns(set, TURNS + 4);
        assert_int_equal(exact_at(set, 0) - instructions, TURNS / 4 * INSTRUCTIONS_IN_4_TURNS);
        assert_int_equal(exact_at(set, 1) - branches, 4 * TURNS);
        assert_int_equal(reading_at(set, 0).source, TALLY_SOURCE_SIMULATED);
        assert_int_equal(reading_at(set, 0).rings, TALLY_RING_USER);
        tally_set_close(set);
    }
}

struct heard {
    uint64_t address;
    uint64_t periods;
    uint64_t strays;
};

static void hear(struct tally_set *set, const struct tally_overflow *overflow, void *context)
{
    (void)set;
    struct heard *heard = context;
    heard->periods += overflow->periods;
    heard->strays += overflow->address != heard->address;
}

TEST(an_overflow_interrupts_at_its_instruction_and_the_count_stays_exact)
{
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        /* The K7 has no event for FLOPs. */
        const char *event = i == 2 ? "branches" : i == 5 ? "FP_OPS_RETIRED_LO" : "PAPI_FP_OPS";
        struct tally_set *set =
            open_set(OPTS(event, "%s%s", models[i], i == 2 ? ",irange=known_mix" : ""));
        /* The last branch of a turn, or its add. */
        struct heard heard = { .address = i == 2 ? known_loop : known_multiply + 4 };
        const struct tally_overflow_opts opts = {
            .size = sizeof opts, .period = 1000, .callback = hear, .context = &heard
        };
        assert_int_equal(tally_set_overflow(set, 0, &opts, &why), TALLY_OVERFLOW_INTERRUPT);
        for (int run = 0; run < 2; run++) {
            heard.periods = 0;
            run_turns(set, TURNS + 100);
            uint64_t events = i == 2 ? 4 * (TURNS + 100) + 1 : 2 * (TURNS + 100);
            assert_int_equal(exact_at(set, 0), events);
            assert_int_equal(heard.periods, events / 1000);
            assert_int_equal(heard.strays, 0);
        }
        tally_set_close(set);
    }
}

TEST(a_range_has_the_slack_of_its_debug_registers)
{
    uintptr_t table = (uintptr_t)known_table;
    /* Beside a code range, data has one pair: the block of 4,096 bytes around these 1,000. */
    struct tally_set *set = open_set(
        OPTS("loads", "itanium2,irange=%#" PRIxPTR "-%#" PRIxPTR ",drange=%#" PRIxPTR "-%#" PRIxPTR,
             (uintptr_t)known_mix, known_mix_end, table + 1500, table + 2500));
    run_turns(set, TURNS);
    assert_int_equal(exact_at(set, 0), 2 * 4096 / 64);
    struct tally_derivation how = { .size = sizeof how };
    assert_ok(tally_set_derivation(set, 0, &how, &why));
    assert_int_equal(how.drange_slack.before, 1500);
    assert_int_equal(how.drange_slack.after, 4096 - 2500);
    assert_int_equal(how.irange_slack.before, 0);
    assert_int_equal(how.irange_slack.after, -known_mix_end % 32);

    /* Alone, it has four: 1,024 + 512 + 256 + 64 bytes. The model stays what it was. */
    assert_ok(tally_set_configure(
        set, words_of("drange=%#" PRIxPTR "-%#" PRIxPTR, table, table + 1856).text, &why));
    run_turns(set, TURNS);
    assert_int_equal(exact_at(set, 0), 2 * 1856 / 64);
    assert_null(reading_at(set, 0).reason);
    tally_set_close(set);
}

static struct tally_samples *samples;

static struct tally_set *sample_turns(const struct tally_set_opts *opts, uint64_t period)
{
    struct tally_set *set;
    const struct tally_sampling_opts sampling = { .size = sizeof sampling, .period = period };
    assert_ok(tally_set_open_sampling(&set, &samples, opts, &sampling, &why));
    run_turns(set, TURNS);
    return set;
}

static const struct tally_sample *next_in_kernel(void)
{
    const struct tally_sample *sample;
    do
        assert_ok(tally_samples_next(samples, &sample, &why));
    while (sample &&
           sample->address - (uintptr_t)known_mix >= known_mix_end - (uintptr_t)known_mix);
    return sample;
}

static void finish(struct tally_set *set)
{
    tally_samples_close(samples);
    tally_set_close(set);
}

TEST(the_data_ear_names_the_load_its_line_and_its_latency)
{
    for (size_t i = X86_MODELS; i < COUNT_OF(models); i++) {
        struct tally_set *set = sample_turns(OPTS("DATA_EAR_CACHE_LAT128", "%s", models[i]), 100);
        uint64_t count = 0, before = 0;
        for (const struct tally_sample *sample; (sample = next_in_kernel()); count++) {
            assert_int_equal(sample->address, known_load);
            assert_int_equal(sample->latency, 194);
            assert_int_equal(sample->period, 100);
            assert_in_range(sample->data_address - (uintptr_t)known_table, 0, 64 * TURNS);
            assert_true(!before || before - sample->data_address == 100 * 64);
            before = sample->data_address;
        }
        assert_int_equal(count, TURNS / 100);
        assert_in_range(count_at(set, 0, TALLY_QUALITY_MODELLED), TURNS, TURNS + 50);
        finish(set);
    }
}

TEST(the_branch_trace_keeps_what_its_filter_lets_through)
{
    for (size_t i = X86_MODELS; i < COUNT_OF(models); i++) {
        struct tally_set *set =
            sample_turns(OPTS("BRANCH_EVENT", "%s,btb.tm=not-taken", models[i]), 1000);
        size_t count = 0;
        for (const struct tally_sample *sample; (sample = next_in_kernel()); count++) {
            assert_int_equal(sample->branch_count, i + 1 < COUNT_OF(models) ? 8 : 16);
            for (size_t at = 0; at < sample->branch_count; at++) {
                assert_int_equal(sample->branches[at].from, known_skip);
                assert_true(sample->branches[at].flags & TALLY_BRANCH_NOT_TAKEN);
            }
        }
        assert_int_equal(count, TURNS / 4 / 1000);
        finish(set);

        set = sample_turns(OPTS("BRANCH_EVENT", "%s", models[i]), 1001);
        for (count = 0; next_in_kernel(); count++) {
            const struct tally_sample *sample = next_in_kernel();
            for (size_t at = 0; sample && at + 1 < sample->branch_count; at++)
                if (sample->branches[at].from == known_loop)
                    assert_int_equal(sample->branches[at].to, known_load);
        }
        assert_in_range(count, 79, 80);
        finish(set);
    }
}

TEST(ibs_tags_every_op_of_a_loop_although_the_period_is_a_multiple_of_it)
{
    static const char *const generations[] = { "fam10h", "zen2", "zen3", "zen4", "zen5" };
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        struct tally_set *set =
            sample_turns(OPTS("ibs_op/cnt_ctl=1/", "ibs,family=%s", generations[i]),
                         16 * INSTRUCTIONS_IN_4_TURNS);
        uint64_t offsets = 0, periods = 0;
        for (const struct tally_sample *sample; (sample = next_in_kernel());) {
            const struct tally_ibs_sample *op = sample->ibs;
            offsets |= UINT64_C(1) << (op->address - (uintptr_t)known_mix);
            periods += sample->period;
            assert_string_equal(tally_ibs_processor(op->decoder)->name, generations[i]);
            assert_in_range(sample->period, op->period - 127, op->period);
            bool misses = op->address == known_load;
            assert_int_equal(op->latency, misses ? 194 : 0);
            assert_true(!misses ||
                        (op->data_source.level == TALLY_LEVEL_DRAM && op->data_address % 64 == 0));
            assert_true(op->address != known_multiply ||
                        !(op->has & (TALLY_IBS_HAS_BRANCH | TALLY_IBS_HAS_DATA_ADDRESS)));
            if (op->address == known_loop && i && !(op->branch & TALLY_BRANCH_NOT_TAKEN))
                assert_int_equal(op->branch_target, known_load);
        }
        assert_in_range(__builtin_popcountll(offsets), 11, 12);
        assert_in_range(periods, TURNS / 4 * INSTRUCTIONS_IN_4_TURNS - 700,
                        TURNS / 4 * INSTRUCTIONS_IN_4_TURNS + 700);
        finish(set);
    }
}

static int switch_counter(struct tally_pmc *pmc, const char *event, int counter, uint64_t flags)
{
    const struct tally_pmc_setup setup = { sizeof setup, event, 7, counter, 0, flags };
    return tally_pmc_startstop(pmc, &setup, &why);
}

static __attribute__((noinline)) uint64_t added_by(struct tally_pmc *pmc, int counter,
                                                   uint64_t turns)
{
    uint64_t before = 0, after = 0;
    int first = tally_pmc_read(pmc, counter, &before, NULL, &why);
    known_mix(turns);
    int second = tally_pmc_read(pmc, counter, &after, NULL, &why);
    assert_ok(first);
    assert_ok(second);
    return after - before;
}

TEST(pmc_counters_start_and_stop_beside_each_other)
{
    for (size_t i = 0; i < X86_MODELS; i++) {
        struct tally_pmc *pmc;
        assert_ok(tally_pmc_simulate(&pmc, models[i], &why));
        assert_string_equal(tally_pmc_info(pmc)->model, models[i]);
        int first = switch_counter(pmc, "instructions", TALLY_PMC_ANY_COUNTER, TALLY_PMC_USER);
        int second = switch_counter(pmc, "branches", TALLY_PMC_ANY_COUNTER,
                                    TALLY_PMC_USER | TALLY_PMC_KERNEL);
        assert_ok(first);
        assert_ok(second);
        assert_int_equal(added_by(pmc, first, 404) - added_by(pmc, first, 4),
                         100 * INSTRUCTIONS_IN_4_TURNS);
        assert_int_equal(switch_counter(pmc, NULL, first, 0), first);
        assert_int_equal(added_by(pmc, first, 400), 0);
        assert_refused(switch_counter(pmc, "instructions", first,
                                      TALLY_PMC_USER | TALLY_PMC_EDGE | (i ? 0U : TALLY_PMC_INV)),
                       i ? TALLY_E_UNSUPPORTED : TALLY_E_INVALID, i ? "in which cycle" : "");
        assert_refused(switch_counter(pmc, "instructions", first, TALLY_PMC_KERNEL),
                       TALLY_E_UNSUPPORTED, "user mode only");
        assert_int_equal(added_by(pmc, second, 404) - added_by(pmc, second, 4), 1600);
        tally_pmc_close(pmc);
    }
    struct tally_pmc *pmc;
    assert_refused(tally_pmc_simulate(&pmc, "itanium2", &why), TALLY_E_UNSUPPORTED,
                   "is for the Pentium");
    assert_refused(tally_pmc_simulate(&pmc, "p7", &why), TALLY_E_NOT_FOUND, "cannot simulate");
}

TEST_MAIN(cmocka_unit_test(more_turns_add_their_exact_counts_on_every_model),
          cmocka_unit_test(an_overflow_interrupts_at_its_instruction_and_the_count_stays_exact),
          cmocka_unit_test(a_range_has_the_slack_of_its_debug_registers),
          cmocka_unit_test(the_data_ear_names_the_load_its_line_and_its_latency),
          cmocka_unit_test(the_branch_trace_keeps_what_its_filter_lets_through),
          cmocka_unit_test(ibs_tags_every_op_of_a_loop_although_the_period_is_a_multiple_of_it),
          cmocka_unit_test(pmc_counters_start_and_stop_beside_each_other))
