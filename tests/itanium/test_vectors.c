/* Every row of vectors/, there and back. */
#include "itanium/support.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct vector {
    const char *model;
    struct tsv table;
    size_t row;
};

#define require(vector, condition)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s, row %zu: %s", (vector)->table.name, (vector)->row + 1, #condition);      \
    } while (0)

static const char *cell(const struct vector *vector, const char *column)
{
    return tsv_text(&vector->table, vector->row, column);
}

static uint64_t number(const struct vector *vector, const char *column)
{
    return tsv_number(&vector->table, vector->row, column);
}

static bool cell_is(const struct vector *vector, const char *column, const char *text)
{
    return strcmp(cell(vector, column), text) == 0;
}

static void for_each_vector(const char *kind, void (*check)(const struct vector *vector))
{
    EACH_MODEL (model) {
        struct vector vector = { *model,
                                 load_table("tests/itanium/vectors/%s_%s.tsv", *model, kind), 0 };
        for (; vector.row < vector.table.row_count; vector.row++)
            check(&vector);
    }
}

/* Takes the next NAME=VALUE of a list. */
static bool next_register(const char **list, char *name, uint64_t *value)
{
    *list += strspn(*list, " ");
    size_t length = strcspn(*list, "=");
    if (!length)
        return false;
    snprintf(name, 16, "%.*s", (int)length, *list);
    char *end;
    *value = strtoull(*list + length + 1, &end, 16);
    *list = end;
    return true;
}

static bool is_counter(const struct tally_pmu *pmu, const char *name)
{
    unsigned long counter = strtoul(name + 3, NULL, 10);
    return text_starts(name, "pmc") && counter < 32 &&
           tally_pmu_describe(pmu)->counters >> counter & 1;
}

/* Compares counters by event, since any legal placement is right. With
 * `other_cover`, the registers that follow the blocks of a
 * range are left out. */
static void compare_registers(const struct vector *vector, const struct planned *planned,
                              bool other_cover)
{
    const char *list = cell(vector, "regs");
    char name[16];
    uint64_t value;
    size_t expected = 0;
    uint64_t controls[16];
    size_t control_count = 0;
    for (; next_register(&list, name, &value); expected++) {
        if (is_counter(planned->pmu, name))
            controls[control_count++] = value;
        else if (!other_cover || !(strstr(name, "br") || strstr("pmc13,pmc14,pmc38,pmc41", name)))
            require(vector, register_value(planned->pass, "%s", name) == value);
    }
    require(vector, other_cover || expected == planned->pass->register_count);
    require(vector, control_count == planned->pass->event_count);
    for (size_t i = 0; i < planned->pass->event_count; i++) {
        value = register_value(planned->pass, "pmc%d", planned->pass->events[i]->counter);
        size_t at = 0;
        while (at < control_count && controls[at] != value)
            at++;
        require(vector, at < control_count);
        controls[at] = controls[--control_count];
    }
}

static void compare_pmds(const struct vector *vector, const struct planned *planned)
{
    uint64_t counters = tally_pmu_describe(planned->pmu)->counters;
    uint64_t expected = tsv_bits(&vector->table, vector->row, "pmds") & ~counters;
    for (size_t i = 0; i < planned->pass->event_count; i++)
        expected |= UINT64_C(1) << planned->pass->events[i]->counter;
    require(vector, planned->pass->pmds == expected);
}

/* The decoded events, on their counters and under the decoded settings, give the same values. */
static void check_way_back(const struct vector *vector, const struct planned *planned)
{
    struct tally_error why;
    const struct tally_decoding *decoding;
    assert_ok(tally_decode(&decoding, planned->pmu, registers_text(planned->pass), &why));
    require(vector, decoding->event_count == planned->pass->event_count);
    char events[2000];
    size_t length = 0;
    for (size_t i = 0; i < decoding->event_count; i++)
        length +=
            (size_t)snprintf(events + length, sizeof events - length, "%s%s:counter=%d",
                             i ? "," : "", decoding->events[i]->name, decoding->events[i]->counter);
    bool has_twin = any_holds(decoding->warnings, decoding->warning_count, "the same code");
    struct planned again = try_plan(vector->model, events, decoding->settings, "both");
    if (again.status < 0 && !has_twin)
        fail_msg("%s, row %zu: %s", vector->table.name, vector->row + 1, again.why.message);
    for (size_t i = 0; again.status >= 0 && i < planned->pass->register_count; i++) {
        const struct tally_register *reg = &planned->pass->registers[i];
        /* A threshold comes back as a modifier, and without settings the ties are left alone. */
        if (*decoding->settings || !text_equal(reg->name, "pmc15") || reg->value != 0xffffffff)
            require(vector, register_value(again.pass, "%s", reg->name) == reg->value);
    }
    planned_free(&again);
    tally_decoding_free(decoding);
}

static void check_single(const struct vector *vector)
{
    struct planned planned =
        try_plan(vector->model, cell(vector, "event"), NULL, cell(vector, "domain"));
    require(vector, planned.status >= 0);
    compare_registers(vector, &planned, false);
    compare_pmds(vector, &planned);
    check_way_back(vector, &planned);
    planned_free(&planned);
}

TEST(single_events)
{
    for_each_vector("single", check_single);
}

static void check_set(const struct vector *vector)
{
    struct planned planned =
        try_plan(vector->model, cell(vector, "events"), NULL, cell(vector, "domain"));
    require(vector, planned.status >= 0);
    require(vector, (planned.plan->pass_count == 1) == cell_is(vector, "verdict", "ok"));
    require(vector, planned.plan->least_passes == planned.plan->pass_count);
    if (planned.plan->conflict) {
        require(vector, planned.plan->conflict->event_count >= 2);
    } else {
        if (cell_is(vector, "libpfm3_valid", "yes"))
            compare_registers(vector, &planned, false);
        check_way_back(vector, &planned);
    }
    planned_free(&planned);
}

TEST(sets)
{
    for_each_vector("sets", check_set);
}

static void check_feature(const struct vector *vector)
{
    struct planned planned = try_plan(vector->model, cell(vector, "events"), cell(vector, "config"),
                                      cell(vector, "domain"));
    require(vector, (planned.status >= 0) == cell_is(vector, "libpfm3", "ok"));
    if (planned.status >= 0) {
        compare_registers(vector, &planned, false);
        compare_pmds(vector, &planned);
        check_way_back(vector, &planned);
    }
    planned_free(&planned);
}

TEST(features)
{
    for_each_vector("features", check_feature);
}

/* Works the covered bytes out from the registers alone. */
static void check_blocks(const struct vector *vector, const struct tally_pass *pass,
                         const struct tally_range_cover *cover, const char *file)
{
    uint64_t plm = cell_is(vector, "domain", "user")   ? 8
                   : cell_is(vector, "domain", "both") ? 9
                                                       : 1;
    uint64_t next = number(vector, "start") - cover->slack_before;
    for (int pair = 0; pair < 4; pair++) {
        if (!(cover->pairs >> pair & 1))
            continue;
        uint64_t block = register_value(pass, "%s%d", file, 2 * pair + 1);
        uint64_t size = (UINT64_C(1) << 56) - (block << 8 >> 8);
        require(vector, block >> 56 == plm && !(size & (size - 1)) && next % size == 0);
        require(vector, register_value(pass, "%s%d", file, 2 * pair) == next);
        next += size;
    }
    require(vector, next == number(vector, "end") + cover->slack_after);
    require(vector, cover->slack_before + cover->slack_after == number(vector, "best_slack"));
    require(vector, (unsigned)__builtin_popcount(cover->pairs) <= number(vector, "max_pairs"));
}

/* The registers that switch the pairs on, by the rule and not by the row. */
static void check_switches(const struct vector *vector, const struct tally_pass *pass,
                           const struct tally_range_cover *cover)
{
    if (text_equal(vector->model, "merced")) {
        require(vector, !pass->irange || register_value(pass, "pmc13") == 0);
        return;
    }
    uint64_t code = 0xdb6;
    uint64_t data = 0x0078fefefefe;
    for (int pair = 0; pair < 4; pair++) {
        if (cover->pairs >> pair & 1) {
            code &= ~(UINT64_C(2) << 3 * pair);
            data &= ~((pass->irange ? UINT64_C(0x10) : UINT64_C(0x08)) << 8 * pair);
            data |= UINT64_C(1) << (45 + pair);
        }
    }
    bool late = text_equal(vector->model, "montecito");
    require(vector, register_value(pass, late ? "pmc41" : "pmc13") == data);
    require(vector, !pass->irange || register_value(pass, late ? "pmc38" : "pmc14") == code);
}

static void check_range(const struct vector *vector)
{
    bool code = strstr(vector->table.name, "irange.tsv");
    char settings[200];
    snprintf(settings, sizeof settings, "%s=%s-%s %s%s%s", code ? "irange" : "drange",
             cell(vector, "start"), cell(vector, "end"), *cell(vector, "flags") ? "irange." : "",
             cell(vector, "flags"), *cell(vector, "flags") ? "=1" : "");
    struct planned planned =
        try_plan(vector->model, cell(vector, "events"), settings, cell(vector, "domain"));
    require(vector, (planned.status >= 0) == cell_is(vector, "verdict", "ok"));
    if (planned.status < 0) {
        assert_contains(planned.why.message, cell_is(vector, "verdict", "empty") ? "is empty"
                                             : cell_is(vector, "verdict", "unaligned")
                                                 ? "not aligned"
                                                 : "cannot be limited");
        planned_free(&planned);
        return;
    }

    const struct tally_range_cover *cover = code ? planned.pass->irange : planned.pass->drange;
    require(vector, cover && cover->fine == number(vector, "fine"));
    require(vector, cover->inverted == cell_is(vector, "flags", "invert"));
    if (cover->fine) {
        require(vector, cover->slack_before == number(vector, "soff"));
        require(vector, cover->slack_after == number(vector, "eoff"));
    } else {
        check_blocks(vector, planned.pass, cover, code ? "ibr" : "dbr");
        check_switches(vector, planned.pass, cover);
    }
    if (*cell(vector, "regs"))
        compare_registers(vector, &planned, !cover->fine);
    /* A fine range that was widened to the end of its page no longer qualifies for fine mode. */
    if (!cover->fine || (cover->end + cover->slack_after) % 0x1000)
        check_way_back(vector, &planned);
    planned_free(&planned);
}

TEST(instruction_ranges)
{
    for_each_vector("irange", check_range);
}

TEST(data_ranges)
{
    for_each_vector("drange", check_range);
}

TEST_MAIN(cmocka_unit_test(single_events), cmocka_unit_test(sets), cmocka_unit_test(features),
          cmocka_unit_test(instruction_ranges), cmocka_unit_test(data_ranges))
