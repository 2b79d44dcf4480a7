/* The rate that follows a count in the table: per second, or against a related event. */
#include "base/text.h"
#include "catalog/event_options.h"
#include "cli/stat/call.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *event;
    const char *base;
    double factor;
    const char *unit;
} ratios[] = {
    { "instructions", "cycles", 1, "per cycle" },
    { "cycles", "task-clock", 1, "GHz" },
    { "branch-misses", "branches", 100, "% of branches" },
    { "cond-branches", "branches", 100, "% of branches" },
    { "taken-branches", "branches", 100, "% of branches" },
    { "cache-misses", "cache-references", 100, "% of references" },
    { "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of L1 loads" },
    { "LLC-load-misses", "LLC-loads", 100, "% of LLC loads" },
    { "dTLB-load-misses", "dTLB-loads", 100, "% of TLB loads" },
    { "stalled-cycles-frontend", "cycles", 100, "% of cycles" },
    { "stalled-cycles-backend", "cycles", 100, "% of cycles" },
};

static bool is_called(const struct tally_reading *reading, const char *name)
{
    return text_equal(event_take_modifiers(NULL, reading->name).text, name);
}

/* The value of the event of that name, if it was counted in the same rings; else NaN. */
static double base_value(const struct scope *scope, const char *name, uint32_t rings)
{
    for (size_t i = 0; i < scope->measures.count; i++) {
        const struct tally_reading *base = &scope->measures.items[i].reading;
        if (is_called(base, name) && base->rings == rings && !base->translated)
            return base->value;
    }
    return NAN;
}

static bool add_rate(struct grid *grid, double rate, const char *unit)
{
    if (!isfinite(rate))
        return false;
    grid_text(grid, STYLE_PLAIN, number_real(rate).text);
    grid_text(grid, STYLE_DIM, unit);
    return true;
}

static bool add_per_second(struct grid *grid, double rate, const char *unit)
{
    if (!isfinite(rate) || rate == 0)
        return false;
    if (text_equal(unit, "Joules"))
        return add_rate(grid, rate, "W");
    if (*unit)
        return add_rate(grid, rate, arena_printf(&grid->arena, "%s/s", unit));
    struct number number = number_si(rate);
    char *prefix = strchr(number.text, ' ');
    *prefix++ = '\0';
    grid_text(grid, STYLE_PLAIN, number.text);
    grid_format(grid, STYLE_DIM, "%s/s", prefix);
    return true;
}

static bool add_best_rate(struct grid *grid, const struct scope *scope,
                          const struct tally_reading *reading, double elapsed_ns)
{
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        if (!is_called(reading, ratios[i].event))
            continue;
        double base = base_value(scope, ratios[i].base, reading->rings);
        if (add_rate(grid, ratios[i].factor * reading->value / base, ratios[i].unit))
            return true;
    }
    if (reading->source >= TALLY_SOURCE_SOFT && !is_called(reading, "instructions"))
        return add_rate(grid, reading->value / base_value(scope, "instructions", reading->rings),
                        "per instruction");
    if (is_called(reading, "task-clock") || is_called(reading, "cpu-clock"))
        return add_rate(grid, reading->value / elapsed_ns, "CPUs");
    return strcmp(reading->unit, "ns") != 0 &&
           add_per_second(grid, 1e9 * reading->value / elapsed_ns, reading->unit);
}

void grid_rate(struct grid *grid, const struct scope *scope, const struct tally_reading *reading,
               double elapsed_ns)
{
    if (!add_best_rate(grid, scope, reading, elapsed_ns))
        grid_skip(grid, 2);
}
