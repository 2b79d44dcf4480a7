/*
 * Compiles the conditions of the tables. "A !B C=1,2 | D" holds if A is not zero, B is, and C is 1
 * or 2, or else if D is not zero. A term is about a field, about bits such as data2[2:0], about a
 * conclusion such as Access, or about the Source. One that ends in ? is left out on processors that
 * lack its subject; any other rules out its alternative there.
 */
#include "sample/ibs/decoder.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    TESTS_MOST = 16
};

/* Holds if any of its tests does. */
struct choice {
    struct ibs_test tests[TESTS_MOST];
    size_t count;
};

struct compiler {
    struct tally_ibs *ibs;
    struct ibs_condition *condition;
    const char *lacking;
    bool malformed;
};

/* What a term is about. */
struct subject {
    uint64_t facts; /* 0 if the processor lacks it */
    uint64_t needs;
};

uint64_t ibs_conclusion_named(const char *name)
{
    static const struct {
        const char *name;
        uint64_t fact;
    } conclusions[] = {
        { "Never", FACT_NEVER },      { "NoAddress", FACT_NO_ADDRESS }, { "Access", FACT_ACCESS },
        { "Local", FACT_LOCAL },      { "Remote", FACT_REMOTE },        { "Page4K", FACT_PAGE_4K },
        { "Page16K", FACT_PAGE_16K }, { "Page2M", FACT_PAGE_2M },       { "Page1G", FACT_PAGE_1G },
    };
    for (size_t i = 0; i < COUNT_OF(conclusions); i++)
        if (strcmp(name, conclusions[i].name) == 0)
            return conclusions[i].fact;
    return 0;
}

const char *ibs_parse_bits(const char *text, uint64_t *mask)
{
    char *end;
    unsigned high = strtoul(text, &end, 10) & 63;
    unsigned low = *end == ':' ? strtoul(end + 1, &end, 10) & 63 : high;
    *mask = ibs_low_bits(high + 1) & ~ibs_low_bits(low);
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

static void note_lack(struct compiler *compiler, const char *what, const char *name)
{
    compiler->lacking = arena_printf(&compiler->ibs->arena, "%s has no %s%s",
                                     compiler->ibs->processor.title, what, name);
}

static struct subject find_field(struct compiler *compiler, const char *name)
{
    struct tally_ibs *ibs = compiler->ibs;
    const struct ibs_layout *layout = &ibs->layouts[compiler->condition->kind];
    const struct ibs_field *field =
        &layout->fields[ibs_field_index(ibs, compiler->condition->kind, name)];
    bool needs_validity = compiler->condition->needs_validity;
    if (!field->name) {
        compiler->malformed |= !is_listed(&ibs->all_fields, name);
        note_lack(compiler, "field ", name);
        return (struct subject){ 0 };
    }
    if (needs_validity && field->never_valid) {
        compiler->lacking = arena_printf(&ibs->arena, "%s is wrong on this processor (%s)", name,
                                         field->never_valid);
        return (struct subject){ 0 };
    }
    compiler->malformed |= !field->facts;
    return (struct subject){ field->facts, needs_validity ? field->facts : 0 };
}

static struct subject find_subject(struct compiler *compiler, const char *name)
{
    const char *bracket = strchr(name, '[');
    uint64_t facts = ibs_conclusion_named(name);
    if (bracket) {
        size_t which = ibs_register_named(name, (size_t)(bracket - name));
        bool closed = *ibs_parse_bits(bracket + 1, &facts) == ']';
        facts = closed && which < IBS_REGISTERS ? ibs_facts_in(which, facts) : 0;
        compiler->malformed |= !facts;
    } else if (facts) {
        facts &= compiler->ibs->layouts[compiler->condition->kind].conclusions;
        if (!facts)
            note_lack(compiler, "way to tell ", name);
    } else if (strcmp(name, "Absent") == 0) {
        note_lack(compiler, "use for this code", "");
    } else {
        return find_field(compiler, strcmp(name, "Source") == 0 ? "DataSrc" : name);
    }
    return (struct subject){ .facts = facts };
}

/* Spreads a number over the set bits of `mask`, lowest first. */
static uint64_t deposit(uint64_t number, uint64_t mask)
{
    uint64_t bits = 0;
    for (; mask; mask &= mask - 1, number >>= 1)
        bits |= number & 1 ? mask & -mask : 0;
    return bits;
}

static void offer(struct compiler *compiler, struct choice *choice, struct ibs_test test)
{
    if (choice->count < TESTS_MOST)
        choice->tests[choice->count++] = test;
    else
        compiler->malformed = true;
}

static bool find_source(struct compiler *compiler, const char *name, uint64_t *code)
{
    const struct ibs_source *sources = compiler->ibs->sources;
    for (*code = 0; *code < IBS_SOURCE_CODES; ++*code)
        if (sources[*code].name && strcmp(sources[*code].name, name) == 0)
            return true;
    compiler->malformed |= !is_listed(&compiler->ibs->all_sources, name);
    note_lack(compiler, "data source ", name);
    return false;
}

static struct choice compile_term(struct compiler *compiler, char *term)
{
    struct choice choice = { .count = 0 };
    bool negated = *term == '!';
    char *values = term + negated;
    const char *name = strsep(&values, "=");
    struct subject subject = find_subject(compiler, name);
    if (!subject.facts)
        return choice;

    struct ibs_test test = { .mask = subject.facts, .needs = subject.needs };
    compiler->malformed |= negated && values;
    if (negated)
        offer(compiler, &choice, test);
    for (uint64_t left = negated || values ? 0 : subject.facts; left; left &= left - 1)
        offer(compiler, &choice, (struct ibs_test){ left & -left, left & -left, subject.needs });
    while (values) {
        const char *word = strsep(&values, ",");
        uint64_t number;
        if (!text_to_u64(word, &number) && !find_source(compiler, word, &number))
            continue;
        test.value = deposit(number, subject.facts);
        offer(compiler, &choice, test);
    }
    return choice;
}

static struct choice both(struct compiler *compiler, const struct choice *first,
                          const struct choice *second)
{
    struct choice joined = { .count = 0 };
    for (const struct ibs_test *a = first->tests; a < first->tests + first->count; a++)
        for (const struct ibs_test *b = second->tests; b < second->tests + second->count; b++)
            if (!((a->value ^ b->value) & a->mask & b->mask))
                offer(compiler, &joined,
                      (struct ibs_test){ a->mask | b->mask, a->value | b->value,
                                         a->needs | b->needs });
    return joined;
}

static struct choice compile_alternative(struct compiler *compiler, char *terms)
{
    struct choice choice = { .count = 1 };
    while (terms) {
        char *term = strsep(&terms, " ");
        size_t length = strlen(term);
        if (!length)
            continue;
        bool optional = term[length - 1] == '?';
        term[length - optional] = '\0';
        struct choice own = compile_term(compiler, term);
        if (own.count || !optional)
            choice = both(compiler, &choice, &own);
    }
    return choice;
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
    struct compiler compiler = { .ibs = ibs, .condition = condition };
    /* Of page sizes the first rule wins; the results of all other lists add up. */
    bool may_share = rules != &ibs->layouts[condition->kind].page_sizes;
    bool can_hold = false;
    for (char *rest = arena_strdup(&ibs->arena, condition->text); rest;) {
        struct choice choice = compile_alternative(&compiler, strsep(&rest, "|"));
        for (size_t i = 0; i < choice.count; i++) {
            struct ibs_rule rule = condition->consequence;
            rule.test = choice.tests[i];
            if (!add_rule(rules, rule, may_share))
                return fail_memory(why);
            can_hold = true;
        }
    }
    if (ibs->arena.exhausted)
        return fail_memory(why);
    if (compiler.malformed || (!can_hold && !compiler.lacking))
        return fail(why, TALLY_E_INVALID, "an IBS table has the faulty condition '%s'",
                    condition->text);
    condition->lacking = can_hold ? NULL : compiler.lacking;
    return 0;
}
