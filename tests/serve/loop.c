/* usage: loop TURNS [MILLISECONDS]   Runs the known loop; with a pause, three times in children. */
#include "work.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    uint64_t turns = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    for (int i = 0; argc > 2 && i < 3; i++) {
        if (!fork()) {
            turn_loop(turns);
            _exit(0);
        }
        wait(NULL);
        usleep(1000 * (unsigned)strtoul(argv[2], NULL, 10));
    }
    if (argc <= 2)
        turn_loop(turns);
    return 0;
}
