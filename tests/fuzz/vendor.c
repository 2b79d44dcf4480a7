/* A vendor's JSON file, and the formulas in it. */
#include "catalog/vendor.h"
#include "fuzz/fuzz.h"

static int answer(struct formula_facts *facts, char kind, const char *name, double *value,
                  struct tally_error *why)
{
    (void)facts, (void)why;
    *value = (double)((strlen(name) + (size_t)kind) % 3);
    return 0;
}

/* A bound formula reads back from its text, and keeps no fact. */
static void bind(const struct formula *formula, struct arena *arena)
{
    struct formula bound;
    struct tally_error why = { 0 };
    if (!formula || !formula->text ||
        !succeeded(formula_bind(&bound, formula, 2, &(struct formula_facts){ answer }, arena, &why),
                   &why))
        return;
    require(!bound.has_facts && bound.term_count <= formula->term_count);
    double terms[FORMULA_MOST_TERMS] = { 0 };
    int links[FORMULA_MOST_TERMS];
    formula_evaluate(&bound, terms);
    formula_link_ratios(&bound, links);
    for (size_t i = 0; i < bound.term_count; i++)
        require(links[i] <= (int)i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tables tables = { 0 };
    struct tally_error why = { 0 };
    char *text = calloc(size + 1, 1);
    require(text);
    memcpy(text, data, size);
    int status = vendor_parse(&tables, &(struct tables){ 0 }, "a.json", text, size, NULL, &why);
    free(text);
    for (size_t i = 0; succeeded(status, &why) && i < tables.definitions.count; i++) {
        const struct definition *definition = &tables.definitions.items[i];
        require(definition->encoding || definition->formula.text || definition->fault);
        touch(definition->description);
        touch(definition->unit);
        touch(definition->pmu);
        bind(&definition->formula, &tables.arena);
        bind(definition->threshold, &tables.arena);
    }
    tables_free(&tables);
    return 0;
}
