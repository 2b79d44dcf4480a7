/* usage: spin TURNS */
#include "pmu/spin.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    spin(strtoull(argv[1], NULL, 10));
    return 0;
}
