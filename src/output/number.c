#include "output/number.h"

#include "base/array.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct number number_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct number number = { { 0 } };
    char *out = number.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return number;
}

struct number number_real(double value)
{
    struct number number;
    double size = fabs(value);
    if (size == 0)
        return number_count(0);
    if (!(size >= 1e-6 && size < 9e18)) {
        snprintf(number.text, sizeof number.text, "%.2e", value);
        return number;
    }
    int decimals = 0;
    uint64_t one = 1;
    for (; size * (double)one < 99.95; decimals++)
        one *= 10;
    uint64_t scaled = ((uint64_t)(size * (double)one * 2) + 1) / 2;
    int length = snprintf(number.text, sizeof number.text, "%s%.26s", value < 0 ? "-" : "",
                          number_count(scaled / one).text);
    if (decimals)
        snprintf(number.text + length, sizeof number.text - (size_t)length, ".%0*" PRIu64, decimals,
                 scaled % one);
    return number;
}

struct number number_plain(double value)
{
    struct number number;
    bool is_whole = fabs(value) < 0x1p63 && value == (double)(int64_t)value;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    if (is_whole)
        snprintf(number.text, sizeof number.text, "%" PRId64, (int64_t)value);
    else
        snprintf(number.text, sizeof number.text, "%.15g", value);
    uselocale(before);
    freelocale(plain);
    return number;
}

/* Divides by 1000 until three digits are enough, and says how often. */
static size_t reduce(double *value, size_t most)
{
    size_t steps = 0;
    for (; steps < most && fabs(*value) >= 999.5; steps++)
        *value /= 1000;
    return steps;
}

struct number number_duration(double nanoseconds, const char **unit)
{
    static const char *const units[] = { "ns", "µs", "ms", "s" };
    *unit = units[reduce(&nanoseconds, COUNT_OF(units) - 1)];
    return number_real(nanoseconds);
}

struct number number_si(double value)
{
    static const char *const prefixes[] = { "", "k", "M", "G", "T", "P" };
    const char *prefix = prefixes[reduce(&value, COUNT_OF(prefixes) - 1)];
    struct number number = number_real(value);
    size_t length = strlen(number.text);
    snprintf(number.text + length, sizeof number.text - length, " %s", prefix);
    return number;
}
