/*
 * Each event counts each loop alone, so that nothing is multiplexed. What a run costs beside its
 * turns drops out of the difference between a long and a short one. The soft PMU, counting the
 * same name in the same way, says what is right; where there is none, the loop's make-up does.
 */
#include "cli/doctor/verify.h"

#include "backend/kernel/naming/pmu.h"
#include "backend/kernel/system/os.h"
#include "base/processor.h"
#include "base/words.h"
#include "catalog/event_list.h"
#include "cli/doctor/known_loops.h"
#include "output/data_writer.h"
#include "output/marks.h"
#include "resolve/resolver.h"

#include <math.h>
#include <stdlib.h>

enum {
    TURNS = 50000,
    HARDWARE_TRIES = 3, /* interrupts and wrong guesses only ever add, so the least is taken */
};

/* Of the expected count, and beside that of one turn. */
#define TOLERANCE 0.02

/* An event's count for one turn of each loop. NaN for a loop that cannot run. */
struct turn_counts {
    double of_loop[MOST_KNOWN_LOOPS];
    const char *failure; /* why there are none, or NULL */
};

struct event_check {
    const char *event;
    const char *pmu; /* on a hybrid processor, the type of core; otherwise NULL */
    const char *reference;
    struct turn_counts expected, counted;
    const char *verdict;
    const char *detail;
};

struct verifier {
    ARRAY(struct event_check) checks;
    struct processor processor;
    size_t right, wrong;
    struct arena arena;
};

static int count_run(struct tally_set *set, const struct known_loop *loop, uint64_t turns,
                     double *least, struct tally_error *why)
{
    struct tally_reading reading;
    int status = tally_set_start(set, why);
    if (status < 0)
        return status;
    known_loop_run(loop, turns);
    if ((status = tally_set_stop(set, why)) < 0 ||
        (status = tally_set_read(set, &reading, 1, why)) < 0)
        return status;
    if (reading.quality != TALLY_QUALITY_EXACT)
        return fail(why, TALLY_E_UNSUPPORTED, "%s",
                    reading.quality == TALLY_QUALITY_NONE     ? reading.reason
                    : reading.quality == TALLY_QUALITY_SCALED ? "it had to share its counters"
                                                              : "it is only modelled");
    *least = reading.value < *least ? reading.value : *least;
    return 0;
}

/* Fails only for a name that the backend does not know, and for lack of memory. */
static int count_loops(struct verifier *verifier, const char *event, enum tally_backend backend,
                       struct turn_counts *counts, struct tally_error *why)
{
    const struct tally_set_opts opts = { .size = sizeof opts,
                                         .events = event,
                                         .backend = backend,
                                         .rings = TALLY_RING_USER,
                                         .flags = TALLY_SET_KEEP_REFUSED };
    struct tally_set *set;
    struct tally_derivation derivation = { .size = sizeof derivation };
    int opened = tally_set_open(&set, &opts, why), status = opened;
    if (status == 0 && backend == TALLY_BACKEND_SOFT &&
        (status = tally_set_derivation(set, 0, &derivation, why)) == 0 &&
        derivation.source != TALLY_SOURCE_SOFT)
        status = fail(why, TALLY_E_UNSUPPORTED, "the soft PMU does not count it here");
    for (size_t i = 0; known_loops[i].name; i++) {
        const struct known_loop *loop = &known_loops[i];
        bool can_run = !loop->feature || processor_has(&verifier->processor, loop->feature);
        double of_short = INFINITY, of_long = INFINITY;
        for (int tries = backend == TALLY_BACKEND_SOFT ? 1 : HARDWARE_TRIES;
             can_run && status == 0 && tries--;)
            if ((status = count_run(set, loop, TURNS, &of_short, why)) == 0)
                status = count_run(set, loop, 2 * (uint64_t)TURNS, &of_long, why);
        counts->of_loop[i] = can_run && status == 0 ? (of_long - of_short) / TURNS : NAN;
    }
    counts->failure = status < 0 ? arena_strdup(&verifier->arena, why->message) : NULL;
    tally_set_close(set);
    return is_refusal(opened) ? 0 : opened;
}

static void find_expected(struct verifier *verifier, struct event_check *check)
{
    struct tally_error unused;
    count_loops(verifier, check->event, TALLY_BACKEND_SOFT, &check->expected, &unused);
    check->reference = "soft";
    int known = list_find(KNOWN_EVENTS, check->event);
    if (!check->expected.failure)
        return;
    check->reference = known < 0 ? NULL : "make-up";
    for (size_t i = 0; known >= 0 && known_loops[i].name; i++)
        check->expected.of_loop[i] = known_loops[i].per_turn[known];
}

static void judge(struct verifier *verifier, struct event_check *check)
{
    check->verdict = "unchecked";
    check->detail = check->counted.failure ? check->counted.failure
                                           : "there is nothing to compare it with: the soft PMU "
                                             "does not count it exactly here";
    if (check->counted.failure || !check->reference)
        return;
    struct words faults = { 0 };
    size_t loops = 0, showing = 0;
    for (size_t i = 0; known_loops[i].name; i++) {
        double expected = check->expected.of_loop[i], counted = check->counted.of_loop[i];
        loops += isnan(counted) ? 0U : 1U;
        showing += !isnan(counted) && expected > TOLERANCE ? 1U : 0U;
        if (fabs(counted - expected) > TOLERANCE * (expected + 1))
            words_format(&faults, "%s%.3g in place of %.3g for each turn of %s",
                         faults.length ? "; " : "", counted, expected, known_loops[i].name);
    }
    if (!faults.length && !showing) {
        check->detail = "it happens in none of the loops";
        return;
    }
    check->verdict = faults.length ? "wrong" : "right";
    *(faults.length ? &verifier->wrong : &verifier->right) += 1;
    check->detail = faults.length ? arena_strdup(&verifier->arena, faults.text)
                                  : arena_printf(&verifier->arena, "in all %zu loops", loops);
}

/* Each type of core has counters, and faults, of its own. */
static int check_event(struct verifier *verifier, const char *event, const struct pmu_list *cores,
                       struct tally_error *why)
{
    struct event_check check = { .event = arena_strdup(&verifier->arena, event) };
    find_expected(verifier, &check);
    bool is_hybrid = cores->pmus.count > 1;
    int status = 0;
    for (size_t i = 0; status == 0 && i < (is_hybrid ? cores->pmus.count : 1); i++) {
        check.pmu = is_hybrid ? arena_strdup(&verifier->arena, cores->pmus.items[i].name) : NULL;
        if (is_hybrid && os_set_affinity(&cores->pmus.items[i].cpus) != 0)
            continue;
        status = count_loops(verifier, event, TALLY_BACKEND_KERNEL, &check.counted, why);
        judge(verifier, &check);
        if (verifier->arena.exhausted || !array_push(&verifier->checks, check))
            status = fail_memory(why);
    }
    return status;
}

static int print_table(const struct verifier *verifier, const struct output *out,
                       struct tally_error *why)
{
    struct grid grid = { .column_count = 4 };
    struct interner notes = { 0 };
    bool by_soft = false;
    for (size_t i = 0; i < verifier->checks.count; i++) {
        const struct event_check *check = &verifier->checks.items[i];
        char first = *check->verdict;
        grid_text(&grid, STYLE_BOLD, check->event);
        grid_text(&grid, STYLE_PLAIN, check->pmu);
        grid_text(&grid,
                  first == 'r'   ? STYLE_GOOD
                  : first == 'w' ? STYLE_BAD
                                 : STYLE_DIM,
                  check->verdict);
        if (first == 'u')
            grid_marks(
                &grid,
                &(struct tally_reading){ .quality = TALLY_QUALITY_NONE, .reason = check->detail },
                &notes);
        else
            grid_text(&grid, STYLE_PLAIN, check->detail);
        by_soft |= first != 'u' && *check->reference == 's';
    }
    int status = grid_print(&grid, out, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, out, why);
    interner_free(&notes);
    if (!verifier->right && !verifier->wrong)
        fputs("\nNo hardware event could be checked here.\n", out->file);
    else
        fprintf(out->file, "\n%zu right and %zu wrong, by %s.\n", verifier->right, verifier->wrong,
                by_soft ? "the soft PMU's counts" : "the loops' known make-up");
    return status;
}

/* JSON lists the loops inside the check. */
static void print_data(const struct verifier *verifier, FILE *file, bool as_csv)
{
    struct data_writer data = { .file = file, .csv = as_csv };
    data_begin_rows(&data, "event,pmu,verdict,detail,reference");
    data_begin_list(&data, "checks");
    for (size_t i = 0; i < verifier->checks.count; i++) {
        const struct event_check *check = &verifier->checks.items[i];
        data_begin_object(&data, NULL);
        data_text(&data, "event", check->event);
        data_text(&data, "pmu", check->pmu);
        data_text(&data, "verdict", check->verdict);
        data_text(&data, "detail", check->detail);
        data_text(&data, "reference", check->reference);
        data_begin_list(&data, "loops");
        for (size_t loop = 0; !as_csv && known_loops[loop].name; loop++) {
            data_begin_object(&data, NULL);
            data_text(&data, "name", known_loops[loop].name);
            data_real(&data, "expected", check->expected.of_loop[loop]);
            data_real(&data, "counted", check->counted.of_loop[loop]);
            data_end_object(&data);
        }
        data_end_list(&data);
        data_end_object(&data);
    }
    data_end_list(&data);
    data_end_object(&data);
}

int verify_and_print(const char *events, enum format format, const struct output *out,
                     struct tally_error *why)
{
    if (!known_loops[0].name)
        return fail(why, TALLY_E_UNSUPPORTED, "--verify has loops for x86-64 and arm64 only");
    struct verifier verifier = { 0 };
    struct event_list list;
    struct pmu_list cores = { 0 };
    int status = event_list_parse(&list, events ? events : KNOWN_EVENTS, why);
    if (status == 0)
        status = processor_read(&verifier.processor, why);
    if (status == 0)
        status = pmu_list_cores(&cores, why);
    for (size_t i = 0; status == 0 && i < list.events.count; i++)
        status = check_event(&verifier, list.events.items[i].name, &cores, why);
    if (status == 0 && format == FORMAT_TABLE)
        status = print_table(&verifier, out, why);
    else if (status == 0)
        print_data(&verifier, out->file, format == FORMAT_CSV);
    free(cores.pmus.items);
    event_list_free(&list);
    free(verifier.checks.items);
    arena_free(&verifier.arena);
    return status < 0 ? status : (int)verifier.wrong;
}
