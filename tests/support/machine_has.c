/* machine_has() for the tests in Python: exits with 0 for yes and 1 for no. */
#include "support/machine.h"

int main(int argc, char **argv)
{
    return argc == 2 ? !machine_has(argv[1]) : 2;
}
