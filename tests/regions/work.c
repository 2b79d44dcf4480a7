/* usage: work TURNS PAGES */
#include "regions/known_work.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    spin(strtol(argv[1], NULL, 10));
    fault(strtol(argv[2], NULL, 10));
    return 0;
}
