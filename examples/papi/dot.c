/* An ordinary PAPI program: cc dot.c $(pkg-config --cflags --libs tally-papi) */
#include <papi.h>
#include <stdio.h>

enum {
    LENGTH = 100000,
    EVENTS = 4
};

static volatile double left[LENGTH], right[LENGTH];

int main(void)
{
    const char *names[EVENTS] = { "PAPI_TOT_INS", "PAPI_LD_INS", "PAPI_DP_OPS", "PAPI_L1_DCM" };
    int set = PAPI_NULL;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_create_eventset(&set) != PAPI_OK)
        return 1;
    /* An event that this machine cannot count is left out. */
    int count = 0;
    for (int i = 0; i < EVENTS; i++)
        if (PAPI_add_named_event(set, names[i]) == PAPI_OK)
            names[count++] = names[i];

    for (int i = 0; i < LENGTH; i++) {
        left[i] = i + 1;
        right[i] = 1 / left[i];
    }

    long long values[EVENTS];
    double sum = 0;
    if (PAPI_start(set) != PAPI_OK)
        return 1;
    for (int i = 0; i < LENGTH; i++)
        sum += left[i] * right[i];
    if (PAPI_stop(set, values) != PAPI_OK)
        return 1;

    printf("The dot product of 1 to %d and their reciprocals is %.0f\n", LENGTH, sum);
    for (int i = 0; i < count; i++)
        printf("%-14s %10lld\n", names[i], values[i]);
    PAPI_shutdown();
    return 0;
}
