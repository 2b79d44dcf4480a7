/* An MPI job in which the rank that is named does three times the work. */
#include "regions/known_work.h"

#include <mpi.h>
#include <tally/tally.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long share = argc > 1 && rank == strtol(argv[1], NULL, 10) ? 3 : 1;
    for (int step = 0; step < 2; step++) {
        tally_region_begin("even");
        fault(500);
        tally_region_end("even");
        tally_region_begin("solve");
        fault(500 * share);
        spin(100000 * share);
        tally_region_end("solve");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
