#include "results/comparison.h"

#include "base/text.h"
#include "results/accumulate.h"
#include "results/conditions.h"

#include <math.h>
#include <stdlib.h>

/* A count is rounded to a whole number, so even equal ones leave this much variance unseen. */
#define ROUNDING_VARIANCE (1.0 / 12)
/* By how much hash seeds and the environment usually move the soft count of a run that is not
 * repeatable. */
#define UNREPEATED_SHARE 0.002

struct uncertainty {
    double error;   /* the standard error of B - A; NaN if nothing tells it */
    double degrees; /* of freedom */
    double assumed; /* a margin that takes the place of both */
};

static double square(double value)
{
    return value * value;
}

static bool is_soft_count(const struct difference *row)
{
    return row->kind == MEASURE_EVENT && row->marks.source >= TALLY_SOURCE_SOFT &&
           row->marks.quality == TALLY_QUALITY_EXACT;
}

/* Events that follow from what a program does, and hardly from what else the machine does. */
static bool is_steady(const struct difference *row)
{
    static const char *const of_kernel[] = { "page-faults", "faults", "minor-faults",
                                             "mem:", "syscalls:" };
    static const char *const of_hardware[] = { "instructions", "branches", "PAPI_TOT_INS",
                                               "PAPI_BR_INS" };
    const struct tally_reading *marks = &row->marks;
    if (row->kind != MEASURE_EVENT || marks->quality != TALLY_QUALITY_EXACT)
        return false;
    for (size_t i = 0; i < COUNT_OF(of_kernel); i++)
        if (text_starts(marks->name, of_kernel[i]))
            return true;
    for (size_t i = 0; marks->rings == TALLY_RING_USER && i < COUNT_OF(of_hardware); i++)
        if (text_starts(marks->name, of_hardware[i]))
            return true;
    return false;
}

static bool never_varied(const struct difference *row)
{
    for (int side = 0; side < SIDES; side++)
        if ((row->rounds ? &row->rounds->counts[side] : &row->sides[side]->runs)->deviation > 0)
            return false;
    return true;
}

/* Of two repeatable results; NULL if there is none. Commands that run in turns share theirs. */
static const char *unlike_circumstance(const struct comparison *comparison,
                                       const struct difference *row)
{
    return row->rounds ? NULL
                       : differing_circumstance(&comparison->results[SIDE_A].conditions,
                                                &comparison->results[SIDE_B].conditions);
}

static bool is_repeatable(const struct comparison *comparison, const struct difference *row)
{
    return row->marks.source >= TALLY_SOURCE_SOFT &&
           conditions_are_repeatable(&comparison->results[SIDE_A].conditions) &&
           conditions_are_repeatable(&comparison->results[SIDE_B].conditions) &&
           never_varied(row) && (row->change == 0 || !unlike_circumstance(comparison, row));
}

static struct uncertainty of_single_runs(struct difference *row)
{
    if (row->is_repeatable)
        return (struct uncertainty){ .degrees = INFINITY };
    /* A warm-up may already have shown that the command's work varies, or that it does not. */
    if (is_soft_count(row) && (!row->rounds || paired_sample_repeats(row->rounds))) {
        bool is_confirmed =
            row->rounds && row->rounds->counts[SIDE_A].count > 1 && never_varied(row);
        double tiny = UNREPEATED_SHARE * fabs(difference_mean(row, SIDE_A));
        if (is_confirmed || row->change == 0 || fabs(row->change) > tiny)
            return (struct uncertainty){ .degrees = INFINITY };
        row->marks.reason = "one run each that may not repeat exactly, so a change of up to 0.2% "
                            "may be noise";
        return (struct uncertainty){ .assumed = tiny };
    }
    if (is_steady(row) && !is_soft_count(row)) {
        row->marks.reason = "one run each, so a count is assumed to vary by its square root";
        double sum = difference_mean(row, SIDE_A) + difference_mean(row, SIDE_B);
        return (struct uncertainty){ sqrt(fabs(sum)), INFINITY, 0 };
    }
    row->marks.reason = "one run each cannot tell a change from noise; repeat them, with -r";
    return (struct uncertainty){ NAN, NAN, 0 };
}

static struct uncertainty uncertainty_of(struct difference *row)
{
    const struct spread *a = &row->sides[SIDE_A]->runs;
    const struct spread *b = &row->sides[SIDE_B]->runs;
    double a_runs = (double)a->count;
    double b_runs = (double)b->count;
    if (a->count < 2 && b->count < 2)
        return of_single_runs(row);
    bool is_rounded = row->kind == MEASURE_EVENT && !*row->marks.unit && !is_soft_count(row);
    double least = is_rounded ? ROUNDING_VARIANCE : 0;
    if (row->rounds)
        return (struct uncertainty){
            sqrt(fmax(square(row->rounds->differences.deviation), 2 * least) / a_runs), a_runs - 1,
            0
        };
    if (a->count < 2 || b->count < 2) {
        /* The single run is taken to vary as the others do. */
        double variance = fmax(square(a->count < 2 ? b->deviation : a->deviation), least);
        return (struct uncertainty){ sqrt(variance * (1 / a_runs + 1 / b_runs)),
                                     a_runs + b_runs - 2, 0 };
    }
    /* Welch's test, with Satterthwaite's degrees of freedom. */
    double of_a = fmax(square(a->deviation), least) / a_runs;
    double of_b = fmax(square(b->deviation), least) / b_runs;
    double divisor = square(of_a) / (a_runs - 1) + square(of_b) / (b_runs - 1);
    return (struct uncertainty){ sqrt(of_a + of_b), divisor > 0 ? square(of_a + of_b) / divisor : 1,
                                 0 };
}

static struct words way_of(const struct tally_reading *reading)
{
    const char *source = tally_source_name(reading->source);
    const char *rings = tally_rings_name(reading->rings);
    return words_of("%s, %s, rings: %s%s%s", source ? source : "no source",
                    tally_quality_name(reading->quality), rings ? rings : "none",
                    *reading->unit ? ", in " : "", reading->unit);
}

/* Sets the row's marks. False, with a reason, if the sides cannot be compared. */
static bool check_sides(struct difference *row, struct arena *arena)
{
    const struct measure *first = difference_measure(row);
    const struct measure *last = row->sides[SIDE_B] ? row->sides[SIDE_B] : first;
    const struct tally_reading *a = &first->reading;
    const struct tally_reading *b = &last->reading;
    row->marks = b->quality > a->quality ? *b : *a;
    row->marks.name = a->name;
    row->kind = first->kind;
    if (first == last) {
        row->marks.reason = row->sides[SIDE_A] ? "only A has it" : "only B has it";
    } else if (row->marks.quality == TALLY_QUALITY_NONE) {
        row->is_mismatch = a->quality != b->quality;
    } else if (a->translated || b->translated) {
        row->marks.translated = true;
        row->marks.reason = "it was counted in a translated run, and includes the translator's "
                            "work; count it in a run of its own, as stat --passes does";
    } else if (!readings_alike(a, b)) {
        row->is_mismatch = true;
        row->marks.reason = arena_printf(arena, "A (%s) and B (%s) have different sources",
                                         way_of(a).text, way_of(b).text);
    } else if (row->objection) {
        row->is_mismatch = true;
        row->marks.reason = row->objection;
    } else {
        return true;
    }
    return false;
}

static enum verdict verdict_of(const struct difference *row)
{
    if (isnan(row->low))
        return VERDICT_UNKNOWN;
    if (row->low > 0 || row->high < 0)
        return row->low > 0 ? VERDICT_HIGHER : VERDICT_LOWER;
    bool varied = row->sides[SIDE_A]->runs.deviation > 0 || row->sides[SIDE_B]->runs.deviation > 0;
    return row->change == 0 && !varied ? VERDICT_SAME : VERDICT_NOISE;
}

void comparison_judge(struct comparison *comparison)
{
    struct difference *rows = comparison->rows.items;
    size_t uncertain = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        struct difference *row = &rows[i];
        row->change = row->low = row->high = NAN;
        row->is_repeatable = false;
        if (!check_sides(row, &comparison->arena))
            continue;
        row->change = difference_mean(row, SIDE_B) - difference_mean(row, SIDE_A);
        row->is_repeatable = is_repeatable(comparison, row);
        uncertain += uncertainty_of(row).error > 0;
    }
    /* Bonferroni: the rows that could raise a false alarm share the probability of one. */
    double alpha = 1 - comparison->plan.confidence;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        struct difference *row = &rows[i];
        if (!isnan(row->change)) {
            struct uncertainty own = uncertainty_of(row);
            double margin = own.error;
            double share = row->rounds ? rounds_alpha_share(&comparison->plan, row->rounds) : 1;
            if (margin > 0)
                margin *= student_critical_value(&comparison->critical_values,
                                                 alpha * share / (double)uncertain, own.degrees);
            row->low = row->change - margin - own.assumed;
            row->high = row->change + margin + own.assumed;
        }
        row->verdict = verdict_of(row);
    }
}

static const char *build_of(const struct run_input *object)
{
    return object->value ? object->value : "none";
}

void comparison_note_conditions(struct comparison *comparison)
{
    struct warnings *notes = &comparison->notes;
    const struct run_conditions *a = &comparison->results[SIDE_A].conditions;
    const struct run_conditions *b = &comparison->results[SIDE_B].conditions;
    for (int side = 0; side < SIDES; side++)
        if ((side ? b : a)->disturbances.count)
            warnings_add(notes, "%c was not repeatable, as it met %s.", 'A' + side,
                         disturbances_in_words(side ? b : a).text);
    const char *circumstance = unlike_circumstance(comparison, comparison->rows.items);
    if (circumstance)
        warnings_add(notes, "The %s differs between A and B, which can move a count a little.",
                     circumstance);
    struct object_change change;
    for (size_t at = 0; next_object_change(a, b, &at, &change);) {
        if (change.a && change.b)
            warnings_add(notes, "%s differs; its build id is %s in A, and %s in B.", change.name,
                         build_of(change.a), build_of(change.b));
        else
            warnings_add(notes, "Only %c loads %s.", change.a ? 'A' : 'B', change.name);
    }
}

void comparison_free(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++)
        result_free(&comparison->results[side]);
    free(comparison->rows.items);
    free(comparison->notes.list.items);
    arena_free(&comparison->arena);
}

double difference_mean(const struct difference *row, enum side side)
{
    return row->sides[side] ? row->sides[side]->reading.value : NAN;
}

double difference_percent(const struct difference *row, double amount)
{
    double base = fabs(difference_mean(row, SIDE_A));
    return amount == 0 ? 0 : base > 0 ? 100 * amount / base : NAN;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = { "unknown", "same", "noise", "lower", "higher" };
    return names[verdict];
}
