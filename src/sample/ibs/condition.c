/*
 * Compiles the conditions of the tables into tests of the flags word.
 *
 * "A !B C=1,2 | D" is true if A is not zero, B is zero and C is 1 or 2, or else if D is not zero.
 * A term's operand is a field, a range of bits such as data2[2:0], a derived flag such as Access,
 * or Source. On a processor that lacks the operand the term is false, unless it ends in "?": then
 * it is left out.
 */
#include "sample/ibs/decoder.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    TESTS_MOST = 16
};

/* True if any of its tests is. */
struct disjunction {
    struct ibs_test tests[TESTS_MOST];
    size_t count;
};

struct ibs_compiler {
    struct tally_ibs *ibs;
    struct ibs_condition *condition;
    const char *never_true;
    bool malformed;
};

struct ibs_operand {
    uint64_t flags; /* 0 if the processor lacks it */
    uint64_t needs;
};

uint64_t ibs_derived_flag_named(const char *name)
{
    static const struct {
        const char *name;
        uint64_t flag;
    } derived_flags[] = {
        { "Never", FLAG_NEVER },      { "NoAddress", FLAG_NO_ADDRESS }, { "Access", FLAG_ACCESS },
        { "Local", FLAG_LOCAL },      { "Remote", FLAG_REMOTE },        { "Page4K", FLAG_PAGE_4K },
        { "Page16K", FLAG_PAGE_16K }, { "Page2M", FLAG_PAGE_2M },       { "Page1G", FLAG_PAGE_1G },
    };
    for (size_t i = 0; i < COUNT_OF(derived_flags); i++)
        if (strcmp(name, derived_flags[i].name) == 0)
            return derived_flags[i].flag;
    return 0;
}

const char *ibs_parse_bits(const char *text, uint64_t *mask)
{
    char *end;
    unsigned high = strtoul(text, &end, 10) & 63;
    unsigned low = *end == ':' ? strtoul(end + 1, &end, 10) & 63 : high;
    *mask = bits_below(high + 1) & ~bits_below(low);
    return end;
}

size_t ibs_register_named(const char *name, size_t length)
{
    size_t which = 0;
    while (which < IBS_REGISTERS && (strncmp(ibs_register_names[which], name, length) != 0 ||
                                     ibs_register_names[which][length]))
        which++;
    return which;
}

static bool is_listed(const struct tsv *table, const char *name)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (strcmp(tsv_text(table, row, "name"), name) == 0)
            return true;
    return false;
}

static void note_missing(struct ibs_compiler *compiler, const char *what, const char *name)
{
    compiler->never_true = arena_printf(&compiler->ibs->arena, "%s has no %s%s",
                                        compiler->ibs->real_title, what, name);
}

const char *ibs_explain_missing(struct tally_ibs *ibs, const char *field)
{
    const struct tsv *table = &ibs->all_fields;
    for (size_t row = 0; ibs->is_simulated && row < table->row_count; row++)
        if (strcmp(tsv_text(table, row, "name"), field) == 0 && ibs_row_applies(ibs, table, row) &&
            strcmp(tsv_text(table, row, "simulated"), "no") == 0)
            return arena_printf(&ibs->arena, "nothing feeds the field %s in the simulator", field);
    return arena_printf(&ibs->arena, "%s has no field %s", ibs->real_title, field);
}

static struct ibs_operand find_field(struct ibs_compiler *compiler, const char *name)
{
    struct tally_ibs *ibs = compiler->ibs;
    const struct ibs_field *field = ibs_field_named(ibs, compiler->condition->kind, name);
    bool needs_validity = compiler->condition->needs_validity;
    if (!field->name) {
        compiler->malformed |= !is_listed(&ibs->all_fields, name);
        compiler->never_true = ibs_explain_missing(ibs, name);
        return (struct ibs_operand){ 0 };
    }
    if (needs_validity && field->never_valid) {
        compiler->never_true = arena_printf(&ibs->arena, "%s is wrong on this processor (%s)", name,
                                            field->never_valid);
        return (struct ibs_operand){ 0 };
    }
    compiler->malformed |= !field->flags;
    return (struct ibs_operand){ field->flags, needs_validity ? field->flags : 0 };
}

static struct ibs_operand find_operand(struct ibs_compiler *compiler, const char *name)
{
    const char *bracket = strchr(name, '[');
    uint64_t flags = ibs_derived_flag_named(name);
    if (bracket) {
        size_t which = ibs_register_named(name, (size_t)(bracket - name));
        bool closed = *ibs_parse_bits(bracket + 1, &flags) == ']';
        flags = closed && which < IBS_REGISTERS ? ibs_flags_in(which, flags) : 0;
        compiler->malformed |= !flags;
    } else if (flags) {
        flags &= compiler->ibs->layouts[compiler->condition->kind].derived_flags;
        if (!flags)
            note_missing(compiler, "way to tell ", name);
    } else if (strcmp(name, "Absent") == 0) {
        note_missing(compiler, "use for this code", "");
    } else {
        return find_field(compiler, strcmp(name, "Source") == 0 ? "DataSrc" : name);
    }
    return (struct ibs_operand){ .flags = flags };
}

/* Spreads a number over the set bits of `mask`, lowest first. */
static uint64_t deposit(uint64_t number, uint64_t mask)
{
    uint64_t bits = 0;
    for (; mask; mask &= mask - 1, number >>= 1)
        bits |= number & 1 ? mask & -mask : 0;
    return bits;
}

static void add_test(struct ibs_compiler *compiler, struct disjunction *any, struct ibs_test test)
{
    if (any->count < TESTS_MOST)
        any->tests[any->count++] = test;
    else
        compiler->malformed = true;
}

static bool find_source(struct ibs_compiler *compiler, const char *name, uint64_t *code)
{
    const struct ibs_source *sources = compiler->ibs->sources;
    for (*code = 0; *code < IBS_SOURCE_CODES; ++*code)
        if (sources[*code].name && strcmp(sources[*code].name, name) == 0)
            return true;
    compiler->malformed |= !is_listed(&compiler->ibs->all_sources, name);
    note_missing(compiler, "data source ", name);
    return false;
}

static struct disjunction compile_term(struct ibs_compiler *compiler, char *term)
{
    struct disjunction any = { .count = 0 };
    bool negated = *term == '!';
    char *values = term + negated;
    const char *name = strsep(&values, "=");
    struct ibs_operand operand = find_operand(compiler, name);
    if (!operand.flags)
        return any;

    struct ibs_test test = { .mask = operand.flags, .needs = operand.needs };
    compiler->malformed |= negated && values;
    if (negated)
        add_test(compiler, &any, test);
    for (uint64_t left = negated || values ? 0 : operand.flags; left; left &= left - 1)
        add_test(compiler, &any, (struct ibs_test){ left & -left, left & -left, operand.needs });
    while (values) {
        const char *word = strsep(&values, ",");
        uint64_t number;
        if (!text_to_u64(word, &number) && !find_source(compiler, word, &number))
            continue;
        test.value = deposit(number, operand.flags);
        add_test(compiler, &any, test);
    }
    return any;
}

static struct disjunction both(struct ibs_compiler *compiler, const struct disjunction *first,
                               const struct disjunction *second)
{
    struct disjunction joined = { .count = 0 };
    for (const struct ibs_test *a = first->tests; a < first->tests + first->count; a++)
        for (const struct ibs_test *b = second->tests; b < second->tests + second->count; b++)
            if (!((a->value ^ b->value) & a->mask & b->mask))
                add_test(compiler, &joined,
                         (struct ibs_test){ a->mask | b->mask, a->value | b->value,
                                            a->needs | b->needs });
    return joined;
}

static struct disjunction compile_alternative(struct ibs_compiler *compiler, char *terms)
{
    struct disjunction any = { .count = 1 };
    while (terms) {
        char *term = strsep(&terms, " ");
        size_t length = strlen(term);
        if (!length)
            continue;
        bool optional = term[length - 1] == '?';
        term[length - optional] = '\0';
        struct disjunction own = compile_term(compiler, term);
        if (own.count || !optional)
            any = both(compiler, &any, &own);
    }
    return any;
}

static bool add_rule(ibs_rules *rules, struct ibs_rule rule, bool may_share)
{
    for (size_t i = 0; may_share && i < rules->count; i++) {
        struct ibs_rule *known = &rules->items[i];
        if (known->reason == rule.reason && !memcmp(&known->test, &rule.test, sizeof rule.test)) {
            known->result[0] |= rule.result[0];
            known->result[1] |= rule.result[1];
            return true;
        }
    }
    return array_push(rules, rule);
}

int ibs_compile(struct tally_ibs *ibs, struct ibs_condition *condition, ibs_rules *rules,
                struct tally_error *why)
{
    struct ibs_compiler compiler = { .ibs = ibs, .condition = condition };
    /* For page sizes the first true rule wins, so those rules cannot be merged. */
    bool may_share = rules != &ibs->layouts[condition->kind].page_sizes;
    bool can_hold = false;
    for (char *rest = arena_strdup(&ibs->arena, condition->text); rest;) {
        struct disjunction any = compile_alternative(&compiler, strsep(&rest, "|"));
        for (size_t i = 0; i < any.count; i++) {
            struct ibs_rule rule = condition->rule;
            rule.test = any.tests[i];
            if (!add_rule(rules, rule, may_share))
                return fail_memory(why);
            can_hold = true;
        }
    }
    if (ibs->arena.exhausted)
        return fail_memory(why);
    if (compiler.malformed || (!can_hold && !compiler.never_true))
        return fail(why, TALLY_E_INVALID, "an IBS table has the faulty condition '%s'",
                    condition->text);
    condition->never_true = can_hold ? NULL : compiler.never_true;
    return 0;
}
