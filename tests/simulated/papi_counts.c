/* Prints what PAPI says of the processor, and what 4,000 more turns of known_mix add to each event.
 */
#include "simulated/known.h"

#include <papi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int set = PAPI_NULL;
    long long counts[3][16];
    if (argc > 16 || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK)
        return 1;
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    printf("%s\n%d\n%d\n", hardware->model_string, hardware->cpuid_family, PAPI_num_hwctrs());
    for (int i = 1; i < argc; i++) {
        int status = PAPI_add_named_event(set, argv[i]);
        if (status != PAPI_OK) {
            puts(status == PAPI_ECNFLCT ? "conflict" : "refused");
            return 0;
        }
    }
    for (uint64_t run = 0; run < 3; run++) {
        if (PAPI_start(set) != PAPI_OK)
            return 1;
        known_mix(4000 * (run + 1));
        if (PAPI_stop(set, counts[run]) != PAPI_OK)
            return 1;
    }
    for (int i = 0; i + 1 < argc; i++)
        printf("%lld\n", counts[2][i] - counts[1][i]);
    return 0;
}
