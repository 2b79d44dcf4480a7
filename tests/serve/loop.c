/* usage: loop TURNS [BYTES]   Runs the known loop. With BYTES it runs three times, in children, and
 * that many bytes of input are awaited after each. */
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
        for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
            if (read(STDIN_FILENO, &(char){ 0 }, 1) != 1)
                return 1;
    }
    if (argc <= 2)
        turn_loop(turns);
    return 0;
}
