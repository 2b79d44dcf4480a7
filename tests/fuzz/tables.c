/* A user's table, and the formulas in it. */
#include "catalog/tables.h"
#include "fuzz/fuzz.h"

static void use(const struct tables *tables, const struct definition *definition)
{
    require(tables_find(tables, definition->name, NULL));
    struct tally_event_info info = tables_describe(tables, definition);
    touch(info.description);
    touch(info.group);
    touch(info.unit);
    for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
        require(**pmu);

    const struct formula *formula = &definition->formula;
    if (!formula->text)
        return;
    require(formula->term_count <= FORMULA_MOST_TERMS);
    double terms[FORMULA_MOST_TERMS] = { 0 };
    for (size_t i = 0; i < formula->term_count; i++)
        terms[i] = (double)strlen(formula->terms[i]) - 1;
    formula_evaluate(formula, terms);
}

/* Returns how many definitions the text has, or its error. */
static int load(const char *text, size_t size)
{
    struct tables tables = { 0 };
    struct tally_error why = { 0 };
    int status = tables_parse(&tables, "user.tbl", text, size, true, &why);
    if (succeeded(status, &why) && succeeded(tables_finish(&tables, &why), &why)) {
        size_t cursor = 0;
        for (const struct definition *next; (next = tables_next_in_order(&tables, &cursor));)
            use(&tables, next);
        status = (int)tables.definitions.count;
    }
    tables_free(&tables);
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int outcome = load((const char *)data, size);
    if (memchr(data, '\r', size))
        return 0;

    char *from_windows = malloc(2 * size + 1);
    require(from_windows);
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n')
            from_windows[length++] = '\r';
        from_windows[length++] = (char)data[i];
    }
    require(load(from_windows, length) == outcome);
    free(from_windows);
    return 0;
}
