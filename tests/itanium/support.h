/* What the Itanium tests share. */
#ifndef TALLY_TESTS_ITANIUM_SUPPORT_H
#define TALLY_TESTS_ITANIUM_SUPPORT_H

#include "support/test.h"

#include "base/array.h"
#include "base/tsv.h"

#include <tally/plan.h>

#define MODEL_COUNT 3
#define EACH_MODEL(model)                                                                          \
    for (const char *const *(model) = itanium_models; (model) < itanium_models + MODEL_COUNT;      \
         (model)++)
extern const char *const itanium_models[MODEL_COUNT];

/* A table below the top folder. It lasts until the program ends. */
struct tsv load_table(const char *format, ...) PRINTF_LIKE(1);

/* A PMU with one plan on it. `status` and `why` are those of the first step that failed. */
struct planned {
    struct tally_pmu *pmu;
    const struct tally_plan *plan;
    const struct tally_pass *pass; /* the first */
    int status;
    struct tally_error why;
};

/* Plans the events as given. `domain` is user, kernel or both. */
struct planned try_plan(const char *model, const char *events, const char *settings,
                        const char *domain);
/* The same for both rings; a refusal fails the test. */
struct planned must_plan(const char *model, const char *events, const char *settings);
void planned_free(struct planned *planned);

uint64_t register_value(const struct tally_pass *pass, const char *format, ...) PRINTF_LIKE(2);
/* "pmc4=0x1228 pmc5=0x828". It lasts until the next call. */
const char *registers_text(const struct tally_pass *pass);
bool any_holds(const char *const *sentences, size_t count, const char *words);

#endif
