/* How large a change the sampling can cause by chance. */
#include "report/diff/diff.h"

#include <math.h>

/* The chance that two recordings of the same work have a row that is not marked as noise. */
static const double false_alarms = 0.05;

double diff_period(const struct diff_event *event, const struct diff_row *row, int side)
{
    const struct diff_amount *choices[] = { &row->sides[side], &event->total.sides[side],
                                            &event->total.sides[!side] };
    for (size_t i = 0; !event->is_counted[side] && i < COUNT_OF(choices); i++)
        if (choices[i]->amount)
            return choices[i]->squares / (double)choices[i]->amount;
    return 0;
}

/* Samples fall like Poisson's events. If nothing has changed, both sides estimate one amount, and
 * each varies by that amount times its period. Half a period each allows for samples being whole.
 */
static double margin_of(const struct diff *diff, const struct diff_row *row, double critical)
{
    const struct diff_event *event = &diff->events.items[row->event];
    double a = (double)row->sides[BEFORE].amount, b = (double)row->sides[AFTER].amount;
    double period_a = diff_period(event, row, BEFORE), period_b = diff_period(event, row, AFTER);
    bool are_sampled = period_a > 0 && period_b > 0;
    double variance =
        are_sampled ? a * period_b + b * period_a : (period_a > 0 ? b : a) * (period_a + period_b);
    return round(critical * sqrt(variance) + (are_sampled ? 0.5 : 1) * (period_a + period_b));
}

/* The distance from the mean beyond which a normal variable lies with that chance. */
static double critical_value(double chance)
{
    double low = 0, high = 10;
    while (high - low > 1e-4)
        *(erfc((low + high) / 2 / M_SQRT2) > chance ? &low : &high) = (low + high) / 2;
    return high;
}

bool diff_is_noise(const struct diff_row *row)
{
    return row->margin > 0 && fabs(diff_change(row)) <= row->margin;
}

/* The critical value for all rows at once. As Tarone has it, rows with too few samples ever to pass
 * it do not count. */
static double joint_critical_value(const struct diff *diff)
{
    for (size_t tests = 1;; tests += 1 + tests / 8) {
        double critical = critical_value(false_alarms / (double)tests);
        size_t able = 0;
        for (size_t i = 0; i < diff->rows.count; i++) {
            const struct diff_row *row = &diff->rows.items[i];
            double margin = margin_of(diff, row, critical);
            able += margin > 0 &&
                    (double)row->sides[BEFORE].amount + (double)row->sides[AFTER].amount > margin;
        }
        if (able <= tests)
            return critical;
    }
}

void diff_set_margins(struct diff *diff)
{
    diff->critical_value = joint_critical_value(diff);
    for (size_t i = 0; i < diff->rows.count; i++)
        diff->rows.items[i].margin = margin_of(diff, &diff->rows.items[i], diff->critical_value);
}
