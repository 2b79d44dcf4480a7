#include "backend/simulated/chips/chip.h"

#include "base/words.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

void chip_trace(const char *chip, const char *verb, const char *name, uint32_t address,
                uint64_t value)
{
    if (!chip)
        return;
    struct words line = words_of("%s: %-5s %-16s", chip, verb, name);
    if (address)
        words_format(&line, " %#-10" PRIx32, address);
    words_format(&line, " = 0x%" PRIx64 "\n", value);
    /* Not through stdio, whose lock the program may hold at an overflow. */
    int before = errno;
    if (write(STDERR_FILENO, line.text, line.length) < 0)
        errno = before;
}
