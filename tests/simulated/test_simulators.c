/* A simulated chip knows only its bits, and a session gets every count through its registers. */
#include "support/sets.h"

#include "backend/registers/device.h"
#include "backend/simulated/session.h"
#include "backend/simulated/simulated.h"
#include "base/array.h"
#include "set/set.h"

#include <tally/plan.h>

static struct tally_error why;

/* The classes that feed the first counter of a plan, after one bit of one register is flipped. */
static uint64_t classes_after_flip(const char *model, const char *event, const char *name, int bit)
{
    struct tally_pmu *pmu;
    const struct tally_plan *plan;
    struct simulation simulation;
    struct simulator simulator;
    assert_ok(
        tally_pmu_open(&pmu,
                       &(struct tally_pmu_opts){ .size = sizeof(struct tally_pmu_opts),
                                                 .model = model,
                                                 .settings = *model == 'n' ? "thread=0" : NULL },
                       &why));
    assert_ok(tally_plan_make(&plan, pmu, event, &why));
    assert_ok(simulation_open(&simulation, model, NULL, &why));
    assert_ok(simulator_open(&simulator, &simulation, 0, false, &why));
    const struct tally_pass *pass = plan->passes[0];
    for (size_t i = 0; i < pass->register_count; i++) {
        const struct tally_register *reg = &pass->registers[i];
        uint64_t flipped = name && strstr(reg->name, name) ? BIT(bit) : 0;
        assert_int_equal(
            simulator.target.msr->write(simulator.target.msr, reg->address, reg->value ^ flipped),
            0);
    }
    struct event_selection selection;
    int status = simulator.ops->decode(&simulator, pass->events[0]->counter, &selection, &why);
    simulator_close(&simulator, false);
    simulation_close(&simulation);
    tally_plan_free(plan);
    tally_pmu_close(pmu);
    return status < 0 ? 0 : selection.event.classes;
}

TEST(one_wrong_bit_gives_another_count)
{
    static const struct {
        const char *model, *event, *name;
        int bit;
        uint64_t right, wrong;
    } cases[] = {
        { "netburst", "loads", "RAT_ESCR", 11, CLASS_BIT(CLASS_LOADS),
          CLASS_BIT(CLASS_LOADS) | CLASS_BIT(CLASS_STORES) },
        { "netburst", "loads", "RAT_ESCR", 2, CLASS_BIT(CLASS_LOADS), 0 },
        { "netburst", "instructions", "CCCR", 14, CLASS_BIT(CLASS_INSTRUCTIONS), 0 },
        { "netburst", "instructions", "CCCR", 12, CLASS_BIT(CLASS_INSTRUCTIONS), 0 },
        { "netburst", "FPU_X87", "FIRM_ESCR", 4, CLASS_BIT(CLASS_X87_FLOPS), 0 },
        { "netburst", "PAPI_L1_LDM", "PEBS_ENABLE", 24, CLASS_BIT(CLASS_L1_LOAD_MISSES), 0 },
        { "p6", "instructions", "EVNTSEL", 2, CLASS_BIT(CLASS_INSTRUCTIONS),
          CLASS_BIT(CLASS_BRANCHES) },
        { "p6", "instructions:counter=1", "EVNTSEL0", 22, CLASS_BIT(CLASS_INSTRUCTIONS), 0 },
        { "k7", "instructions", "EVNTSEL", 16, CLASS_BIT(CLASS_INSTRUCTIONS), 0 },
        { "p5", "DATA_READ:counter=0", "CESR", 0, CLASS_BIT(CLASS_LOADS), CLASS_BIT(CLASS_STORES) },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(classes_after_flip(cases[i].model, cases[i].event, NULL, 0),
                         cases[i].right);
        assert_int_equal(
            classes_after_flip(cases[i].model, cases[i].event, cases[i].name, cases[i].bit),
            cases[i].wrong);
    }
}

TEST(one_wrong_bit_of_a_pmc_gives_another_count)
{
    static const struct {
        const char *model;
        unsigned counter;
        uint64_t pmc; /* counts loads in user mode */
        int bit;
        uint64_t wrong;
    } cases[] = {
        { "merced", 4, 0x6c28, 8, CLASS_BIT(CLASS_STORES) },
        { "merced", 4, 0x6c28, 3, 0 },
        { "itanium2", 5, 0xcd28, 16, 0 },
        { "montecito", 5, 0xcd28, 24, 0 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct simulation simulation;
        struct itanium_chip chip;
        assert_ok(simulation_open(&simulation, cases[i].model, NULL, &why));
        itanium_chip_power_up(&chip, (enum itanium_family)simulation.signature);
        for (uint64_t flips = 0; flips < 2; flips++) {
            chip.pmc[cases[i].counter] = cases[i].pmc ^ flips << cases[i].bit;
            struct chip_input input = itanium_chip_input(&chip, (int)cases[i].counter, false);
            struct soft_event event;
            const char *caveat;
            int status = feed_find(&event, &caveat, &simulation, &input, &why);
            assert_int_equal(status < 0 ? 0 : event.classes,
                             flips ? cases[i].wrong : CLASS_BIT(CLASS_LOADS));
        }
        simulation_close(&simulation);
    }
}

TEST(a_counter_that_is_disabled_behind_the_driver_gets_no_events)
{
    enum {
        EVNTSEL0 = 0x186,
        PERFCTR0 = 0xc1,
        USER_INSTRUCTIONS = 0x100c0,
        ENABLE = 1 << 22
    };
    struct simulation simulation;
    struct simulator simulator;
    assert_ok(simulation_open(&simulation, "p6", NULL, &why));
    assert_ok(simulator_open(&simulator, &simulation, 0, false, &why));
    struct msr_device *device = simulator.target.msr;
    assert_ok(device->write(device, EVNTSEL0, USER_INSTRUCTIONS | ENABLE));
    simulator.ops->add(simulator.chip, 0, BIT(40) + 5);
    assert_ok(device->write(device, EVNTSEL0, USER_INSTRUCTIONS));
    simulator.ops->add(simulator.chip, 0, 100);
    uint64_t count;
    assert_ok(device->read(device, PERFCTR0, &count));
    assert_int_equal(count, 5);
    simulator_close(&simulator, false);
    simulation_close(&simulation);
}

/* No test can run 2^49 instructions, so it tells the session that it has yet to feed them. */
TEST(counts_survive_the_wraps_of_every_width)
{
    static const char *const settings[] = { "simulate=p5", "simulate=p6", "simulate=k7",
                                            "simulate=netburst", "simulate=merced" };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct tally_set *set =
            open_set(&(struct tally_set_opts){ .size = sizeof(struct tally_set_opts),
                                               .events = "instructions",
                                               .settings = settings[i] });
        struct simulated_session *session = (struct simulated_session *)set->parts->session;
        assert_ptr_equal(set->parts->backend, &simulated_backend);
        session->feeds->fed -= BIT(49);
        stop_set(start_set(set));
        assert_in_range(reading_at(set, 0).raw, BIT(49), BIT(49) + 1000);
        tally_set_close(set);
    }
}

TEST_MAIN(cmocka_unit_test(one_wrong_bit_gives_another_count),
          cmocka_unit_test(one_wrong_bit_of_a_pmc_gives_another_count),
          cmocka_unit_test(a_counter_that_is_disabled_behind_the_driver_gets_no_events),
          cmocka_unit_test(counts_survive_the_wraps_of_every_width))
