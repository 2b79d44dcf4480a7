#include "base/opts.h"

#include "base/error.h"

#include <string.h>

enum {
    LARGEST_OPTS = 4096
};

int opts_import(void *ours, size_t our_size, const void *theirs, struct tally_error *why)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return 0;

    size_t their_size;
    memcpy(&their_size, theirs, sizeof their_size);
    if (their_size < sizeof their_size || their_size > LARGEST_OPTS)
        return fail(why, TALLY_E_INVALID, "the options' size is %zu; set .size = sizeof opts",
                    their_size);
    for (size_t offset = our_size; offset < their_size; offset++)
        if (((const unsigned char *)theirs)[offset])
            return fail(why, TALLY_E_UNSUPPORTED,
                        "an option at byte %zu is newer than this library (%s); upgrade it", offset,
                        tally_version());
    memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    return 0;
}
