// Regions from C++: in an OpenMP team, through an exception, and in a destructor at exit.
#include "known_work.h"

#include <tally/tally.h>

static struct last_words {
    ~last_words()
    {
        tally_scoped_region region("destructor");
    }
} last;

int main()
{
    tally_scoped_region whole("main");
#pragma omp parallel for num_threads(4) schedule(static, 1)
    for (int i = 0; i < 8; i++) {
        tally_scoped_region region("loop");
        fault(100);
        spin(50000);
    }
    try {
        tally_scoped_region region("thrown");
        throw 1;
    } catch (int) {
    }
}
