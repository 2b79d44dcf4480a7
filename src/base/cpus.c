#include "base/cpus.h"

#include "base/array.h"
#include "base/system_files.h"

#include <stdlib.h>
#include <string.h>

#define WORD_BITS (8 * sizeof(unsigned long))

static bool take_number(const char **cursor, unsigned long *number)
{
    *cursor += strspn(*cursor, " \t");
    if (**cursor < '0' || **cursor > '9')
        return false;
    char *end;
    *number = strtoul(*cursor, &end, 10);
    *cursor = end + strspn(end, " \t\n");
    return true;
}

void cpus_add(struct cpus *cpus, int cpu)
{
    cpus->bits[(size_t)cpu / WORD_BITS] |= 1UL << (size_t)cpu % WORD_BITS;
}

int cpus_parse(struct cpus *cpus, const char *list, struct tally_error *why)
{
    memset(cpus, 0, sizeof *cpus);
    for (const char *cursor = list;; cursor++) {
        unsigned long first = 0;
        bool valid = take_number(&cursor, &first);
        unsigned long last = first;
        if (valid && *cursor == '-') {
            cursor++;
            valid = take_number(&cursor, &last) && first <= last;
        }
        if (!valid || (*cursor && *cursor != ','))
            return fail(why, TALLY_E_INVALID, "'%s' is not a list of CPUs; write one like 0-3,8",
                        list);
        if (last >= CPUS_MOST)
            return fail(why, TALLY_E_LIMIT, "'%s' names a CPU above %d", list, CPUS_MOST - 1);
        for (unsigned long cpu = first; cpu <= last; cpu++)
            cpus_add(cpus, (int)cpu);
        if (!*cursor)
            return 0;
    }
}

int cpus_read(struct cpus *cpus, const char *path, struct tally_error *why)
{
    char list[4096];
    int found = sysfile_text(why, list, sizeof list, "%s", path);
    if (found <= 0 || cpus_parse(cpus, list, NULL) < 0)
        *cpus = (struct cpus){ 0 };
    return found;
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
    return cpu >= 0 && cpu < CPUS_MOST &&
           cpus->bits[(size_t)cpu / WORD_BITS] >> (size_t)cpu % WORD_BITS & 1;
}

int cpus_next(const struct cpus *cpus, int cpu)
{
    for (size_t next = cpu < 0 ? 0 : (size_t)cpu + 1; next < CPUS_MOST;) {
        unsigned long rest = cpus->bits[next / WORD_BITS] >> next % WORD_BITS;
        if (rest)
            return (int)next + __builtin_ctzl(rest);
        next += WORD_BITS - next % WORD_BITS;
    }
    return -1;
}

size_t cpus_count(const struct cpus *cpus)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(cpus->bits); i++)
        count += (size_t)__builtin_popcountl(cpus->bits[i]);
    return count;
}

void cpus_intersect(struct cpus *cpus, const struct cpus *with)
{
    for (size_t i = 0; i < COUNT_OF(cpus->bits); i++)
        cpus->bits[i] &= with->bits[i];
}
