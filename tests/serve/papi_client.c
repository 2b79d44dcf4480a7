/* usage: papi_client THREADS EVENT...   Counts the known loop in the main thread and so many
 * others, by inheritance; or with a negative number, as the whole process. */
#include "work.h"

#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", PAPI_strerror(status));
        exit(1);
    }
}

static void *work(void *turns)
{
    turn_loop(*(const uint64_t *)turns);
    return NULL;
}

int main(int argc, char **argv)
{
    int set = PAPI_NULL;
    long threads = strtol(argv[1], NULL, 10);
    check(PAPI_library_init(PAPI_VER_CURRENT));
    puts(PAPI_get_component_info(0)->description);
    check(PAPI_create_eventset(&set));
    check(PAPI_assign_eventset_component(set, 0));
    if (threads < 0)
        check(PAPI_set_opt(PAPI_GRANUL,
                           &(PAPI_option_t){ .granularity = { 0, set, PAPI_GRN_PROC } }));
    if (threads > 0)
        check(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){ .inherit = { set, PAPI_INHERIT_ALL } }));
    for (int i = 2; i < argc; i++)
        check(PAPI_add_named_event(set, argv[i]));
    for (uint64_t turns = 1; turns <= 200001; turns += 100000) {
        long long values[8] = { 0 };
        check(PAPI_start(set));
        work(&turns);
        for (long i = 0; i < labs(threads); i++) {
            pthread_t thread;
            pthread_create(&thread, NULL, work, &turns);
            pthread_join(thread, NULL);
        }
        check(PAPI_stop(set, values));
        for (int i = 2; i < argc; i++)
            printf("%lld%c", values[i - 2], i + 1 < argc ? ' ' : '\n');
    }
    return 0;
}
