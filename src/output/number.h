/* Numbers for people: "1,234,567", "3.14", "12.5 ms". The same in every locale. */
#ifndef TALLY_OUTPUT_NUMBER_H
#define TALLY_OUTPUT_NUMBER_H

#include <stdint.h>

/* Returned by value, so that number_count(n).text can be an argument. */
struct number {
    char text[80];
};

struct number number_count(uint64_t count);
/* Three significant digits, and all those before the point. */
struct number number_real(double value);
/* For programs: no separators, and all the digits of a whole number or else 15. */
struct number number_plain(double value);
/* Chooses among ns, µs, ms and s; *unit names the choice. */
struct number number_duration(double nanoseconds, const char **unit);
/* Three digits and a prefix for thousands: "1.23 M". Ends in a space if there is no prefix. */
struct number number_si(double value);

#endif
