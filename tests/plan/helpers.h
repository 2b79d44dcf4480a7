/* Short ways to plan and to look at plans. Whatever goes wrong fails the test. */
#ifndef TALLY_TESTS_PLAN_HELPERS_H
#define TALLY_TESTS_PLAN_HELPERS_H

#include "support/test.h"

#include "base/array.h"
#include "base/tsv.h"

#include <tally/plan.h>

/* Takes fields of struct tally_pmu_opts after the model. What these return lasts for the test. */
#define PMU(...) open_pmu((struct tally_pmu_opts){ .model = __VA_ARGS__ })
const struct tally_pmu *open_pmu(struct tally_pmu_opts opts);
const struct tally_plan *plan_of(const struct tally_pmu *pmu, const char *events);
/* The same, for events that must fit one pass. */
const struct tally_pass *pass_of(const struct tally_pmu *pmu, const char *events);
const struct tally_decoding *decoding_of(const struct tally_pmu *pmu, const char *registers);
/* A table of the folder `reference`. */
const struct tsv *reference(const char *name);
const char *text_of(const char *format, ...) PRINTF_LIKE(1);

void assert_plan_refused(const struct tally_pmu *pmu, const char *events, int code,
                         const char *words);
bool mentions(const char *const *sentences, size_t count, const char *words);
#define warns(result, words) mentions((result)->warnings, (result)->warning_count, words)

/* 0 for a register that the pass does not write. */
uint64_t register_of(const struct tally_pass *pass, const char *name);
uint64_t register_at(const struct tally_pass *pass, uint64_t address);
/* As tally_decode takes them. */
const char *registers_text(const struct tally_pass *pass);

#endif
