/* The planner's verdicts against a search that knows only the rules and the event tables. */
#include "itanium/support.h"

#include <stdio.h>

enum {
    EVENTS_MOST = 7
};

struct listed {
    const char *name, *group, *unit, *mode;
    uint64_t code, umask, counters, set;
    bool has_variants;
};

struct trial {
    const char *model;
    struct listed events[EVENTS_MOST];
    size_t count;
    const struct listed *on[16]; /* by counter */
};

static bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static struct listed listed_at(const struct tsv *table, size_t row)
{
    struct listed event = { tsv_text(table, row, "name"),
                            tsv_text(table, row, "group"),
                            tsv_text(table, row, "unit"),
                            tsv_text(table, row, "mode"),
                            tsv_number(table, row, "code"),
                            tsv_number(table, row, "umask"),
                            tsv_bits(table, row, "counters"),
                            tsv_number(table, row, "set"),
                            false };
    for (size_t other = 0; *event.group && other < table->row_count; other++)
        if (other != row && tsv_number(table, other, "code") == event.code &&
            same(tsv_text(table, other, "group"), event.group) &&
            tsv_number(table, other, "set") == event.set)
            event.has_variants = true;
    return event;
}

static bool can_pair(const struct trial *trial, const struct listed *a, const struct listed *b)
{
    if (strstr(a->name, "OZQ_CANCELS") && strstr(b->name, "OZQ_CANCELS"))
        return false;
    if (*a->mode && *b->mode && same(a->unit, b->unit))
        return same(a->mode, b->mode) && a->umask == b->umask;
    return same(trial->model, "merced") || !same(a->unit, "btb") || !same(b->unit, "dear") ||
           !*b->mode || same(b->mode, "cache");
}

static bool is_led(const struct trial *trial, int counter)
{
    static const int l2d_leaders[16] = { [4] = 4, 4, 6, 6, 4, 6 };
    const struct listed *event = trial->on[counter];
    const struct listed *leader = trial->on[same(event->group, "L1D")  ? 5
                                            : same(event->group, "L2") ? 4
                                                                       : l2d_leaders[counter]];
    if (!leader || !same(leader->group, event->group) || leader->set != event->set)
        return false;
    if (same(event->group, "L1D") ||
        (same(event->group, "L2") && (event->set == 1 || event->set == 2)))
        return true;
    return event->umask == leader->umask || (!event->umask && !event->has_variants);
}

static bool is_legal(const struct trial *trial)
{
    for (int counter = 4; counter < 16; counter++) {
        const struct listed *event = trial->on[counter];
        if (!event)
            continue;
        if (!(event->counters >> counter & 1) || (*event->group && !is_led(trial, counter)))
            return false;
        for (int other = 4; other < 16; other++)
            if (other != counter && trial->on[other] && !can_pair(trial, event, trial->on[other]))
                return false;
    }
    return true;
}

/* Counters 11 to 15 are alike, so only the lowest free one of them is tried. */
static bool can_place(struct trial *trial, unsigned members)
{
    if (!members)
        return is_legal(trial);
    const struct listed *event = &trial->events[__builtin_ctz(members)];
    bool found = false;
    for (int counter = 4; counter < 16 && !found; counter++) {
        if (trial->on[counter] || !(event->counters >> counter & 1))
            continue;
        trial->on[counter] = event;
        found = can_place(trial, members & (members - 1));
        trial->on[counter] = NULL;
        if (counter > 10)
            break;
    }
    return found;
}

static size_t fewest_passes(struct trial *trial)
{
    size_t fewest[1 << EVENTS_MOST] = { 0 };
    unsigned all = (1U << trial->count) - 1;
    for (unsigned members = 1; members <= all; members++) {
        fewest[members] = can_place(trial, members) ? 1 : trial->count;
        for (unsigned part = (members - 1) & members; part; part = (part - 1) & members)
            if (fewest[part] + fewest[members ^ part] < fewest[members])
                fewest[members] = fewest[part] + fewest[members ^ part];
    }
    return fewest[all];
}

static void check_passes(struct trial *trial, const struct tally_plan *plan, const char *list)
{
    size_t placed = 0;
    for (size_t i = 0; i < plan->pass_count; i++) {
        for (size_t j = 0; j < plan->passes[i]->event_count; j++, placed++) {
            const struct tally_placement *placement = plan->passes[i]->events[j];
            assert_null(trial->on[placement->counter]);
            trial->on[placement->counter] = &trial->events[placement->position];
        }
        if (!is_legal(trial))
            fail_msg("%s: pass %zu of %s breaks a rule", trial->model, i, list);
        memset(trial->on, 0, sizeof trial->on);
    }
    assert_int_equal(placed, trial->count);
}

static void check_conflict(struct trial *trial, const struct tally_conflict *conflict)
{
    unsigned members = 0;
    for (size_t i = 0; i < conflict->event_count; i++) {
        size_t at = 0;
        while (members >> at & 1 ||
               strncmp(trial->events[at].name, conflict->events[i],
                       strcspn(conflict->events[i], ":")) != 0 ||
               strlen(trial->events[at].name) != strcspn(conflict->events[i], ":"))
            at++;
        members |= 1U << at;
    }
    assert_false(can_place(trial, members));
    for (unsigned rest = members; rest; rest &= rest - 1)
        assert_true(can_place(trial, members & ~(rest & -rest)));
}

/* Mostly events that have rules, and often neighbours, which share their set. */
static size_t pick_row(const struct tsv *table, size_t before, uint64_t *seed)
{
    if (test_random(seed) % 5 < 2)
        return (before + test_random(seed) % 9) % table->row_count;
    for (;;) {
        size_t row = test_random(seed) % table->row_count;
        if (*tsv_text(table, row, "group") || *tsv_text(table, row, "unit") ||
            test_random(seed) % 8 == 0)
            return row;
    }
}

TEST(random_sets_agree_with_brute_force)
{
    uint64_t seed = 5;
    EACH_MODEL (model) {
        struct tsv table = load_table("data/pmu/%s/events.tsv", *model);
        struct planned base = must_plan(*model, "instructions", NULL);
        size_t fitting = 0;
        for (int round = 0; round < 600; round++) {
            struct trial trial = { .model = *model };
            trial.count = 2 + test_random(&seed) % (same(*model, "montecito") ? 5 : 4);
            char list[1000];
            size_t length = 0;
            for (size_t i = 0, row = 0; i < trial.count; i++) {
                row = pick_row(&table, row, &seed);
                trial.events[i] = listed_at(&table, row);
                length += (size_t)snprintf(list + length, sizeof list - length, "%s%s%s",
                                           i ? "," : "", trial.events[i].name,
                                           *tsv_text(&table, row, "masks") ? ":M" : "");
            }
            struct tally_error why;
            const struct tally_plan *plan;
            assert_ok(tally_plan_make(&plan, base.pmu, list, &why));
            if (plan->pass_count != fewest_passes(&trial))
                fail_msg("%s: the number of passes for %s is wrong", *model, list);
            check_passes(&trial, plan, list);
            if (plan->conflict)
                check_conflict(&trial, plan->conflict);
            fitting += !plan->conflict;
            tally_plan_free(plan);
        }
        assert_in_range(fitting, 100, 500);
        planned_free(&base);
    }
}

static void assert_fits(const char *model, const char *events)
{
    struct planned planned = must_plan(model, events, NULL);
    assert_int_equal(planned.plan->pass_count, 1);
    planned_free(&planned);
}

static void assert_conflict(const char *model, const char *events, const char *words)
{
    struct planned planned = must_plan(model, events, NULL);
    assert_int_equal(planned.plan->pass_count, 2);
    assert_contains(planned.plan->conflict->reason, words);
    planned_free(&planned);
}

TEST(one_l1d_event_fits_beside_two_l2d_events_of_one_set)
{
    assert_fits("montecito", "LOADS_RETIRED,L2D_OZQ_RELEASE,L2D_BYPASS_L2_DATA1");
}

TEST(an_l2d_event_follows_the_leader_of_its_own_set)
{
    struct planned planned =
        must_plan("montecito", "L2D_FILLB_FULL_THIS,L2D_BYPASS_L2_DATA2,L2D_OZQ_RELEASE", NULL);
    int leader = planned.pass->events[1]->counter;
    int follower = planned.pass->events[2]->counter;
    assert_true(leader == 4 ? follower == 5 || follower == 8
                            : leader == 6 && (follower == 7 || follower == 9));
    planned_free(&planned);
}

TEST(the_order_of_the_list_does_not_matter)
{
    assert_fits("itanium2", "L2_OZQ_ACQUIRE,L2_IFET_CANCELS_BYPASS");
    assert_fits("itanium2", "L2_IFET_CANCELS_BYPASS,L2_OZQ_ACQUIRE");
}

TEST(events_of_one_ear_must_agree)
{
    EACH_MODEL (model)
        assert_conflict(*model, "DATA_EAR_CACHE_LAT4,DATA_EAR_CACHE_LAT8", "one D-EAR");
    assert_conflict("itanium2", "L1I_EAR_CACHE_LAT4,L1I_EAR_TLB_ALL", "one I-EAR");
    assert_fits("itanium2", "DATA_EAR_CACHE_LAT4,DATA_EAR_EVENTS,L1I_EAR_TLB_ALL");
}

TEST(conflicts_name_their_rule)
{
    assert_conflict("itanium2", "LOADS_RETIRED,STORES_RETIRED", "L1D cache reports one set");
    assert_conflict("itanium2", "L2_IFET_CANCELS_ANY,L2_IFET_CANCELS_BYPASS", "unit mask of all");
    assert_conflict("itanium2", "BRANCH_EVENT,DATA_EAR_ALAT", "shuts out the branch trace");
    assert_conflict("montecito", "L2D_OZQ_CANCELS0_RECIRC,L2D_OZQ_CANCELS1_ANY", "only one OZQ");
    assert_conflict("merced", "IA64_INST_RETIRED,NOPS_RETIRED,INST_DISPERSED", "counters 4, 5");
    assert_fits("merced", "BRANCH_EVENT,DATA_EAR_TLB_VHPT");
}

TEST(a_leader_stays_while_its_followers_run)
{
    struct planned base = must_plan("itanium2", "cycles", NULL);
    struct tally_error why;
    struct tally_schedule *schedule;
    assert_ok(tally_schedule_open(&schedule, base.pmu, &why));
    int leader = tally_schedule_start(schedule, "LOADS_RETIRED", NULL, &why);
    assert_ok(tally_schedule_start(schedule, "UC_LOADS_RETIRED", NULL, &why));
    assert_ok(tally_schedule_stop(schedule, leader, &why));
    assert_int_equal(register_value(tally_schedule_pass(schedule), "pmc5"), 0xcd29);
    tally_schedule_close(schedule);
    planned_free(&base);
}

TEST_MAIN(cmocka_unit_test(random_sets_agree_with_brute_force),
          cmocka_unit_test(one_l1d_event_fits_beside_two_l2d_events_of_one_set),
          cmocka_unit_test(an_l2d_event_follows_the_leader_of_its_own_set),
          cmocka_unit_test(the_order_of_the_list_does_not_matter),
          cmocka_unit_test(events_of_one_ear_must_agree),
          cmocka_unit_test(conflicts_name_their_rule),
          cmocka_unit_test(a_leader_stays_while_its_followers_run))
