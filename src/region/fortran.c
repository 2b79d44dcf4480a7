/* The routines of include/tally/fortran/tally.f90, as Fortran compilers on Linux name and call
 * them: with an underscore, and with each string's length after all other arguments. */
#include "backend/uncounted.h"

#include <stdlib.h>
#include <string.h>
#include <tally/region.h>

enum {
    SHORT_NAME = 256
};

void tally_region_begin_(const char *name, int length);
void tally_region_end_(const char *name, int length);
void tally_region_report_(const char *path, int *status, int length);

static int report(const char *path)
{
    return tally_region_report(path && *path ? path : NULL, NULL);
}

/* Without memory for a long name, the call gets none, and says so in the results. */
static int call_with(int (*function)(const char *), const char *string, int length)
{
    while (length > 0 && string[length - 1] == ' ')
        length--;
    size_t size = length > 0 ? (size_t)length : 0;
    char room[SHORT_NAME];
    char *text = size < sizeof room ? room : malloc(size + 1);
    if (text) {
        memcpy(text, string, size);
        text[size] = '\0';
    }
    int status = function(text);
    if (text != room)
        free(text);
    return status;
}

void tally_region_begin_(const char *name, int length)
{
    call_with(tally_region_begin, name, length);
}

void tally_region_end_(const char *name, int length)
{
    call_with(tally_region_end, name, length);
}

void tally_region_report_(const char *path, int *status, int length)
{
    *status = call_with(report, path, length);
}

UNCOUNTED(tally_region_begin_);
UNCOUNTED(tally_region_end_);
UNCOUNTED(tally_region_report_);
