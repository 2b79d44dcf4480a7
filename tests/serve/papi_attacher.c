/* Counts the known loop in children that are stopped at once. On one CPU, most of them have not
 * yet run an instruction when the set is attached. */
#include "work.h"

#include <papi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static long long count_in_child(void)
{
    int set = PAPI_NULL, go[2];
    long long count;
    char byte;
    if (pipe(go) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        close(go[1]);
        if (read(go[0], &byte, 1) == 0)
            turn_loop(1000);
        _exit(0);
    }
    kill(child, SIGSTOP);
    int status = PAPI_create_eventset(&set);
    status = status ? status : PAPI_add_named_event(set, "PAPI_FML_INS");
    status = status ? status : PAPI_attach(set, (unsigned long)child);
    status = status ? status : PAPI_start(set);
    close(go[0]);
    close(go[1]);
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    status = status ? status : PAPI_stop(set, &count);
    return status ? status : count;
}

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    PAPI_library_init(PAPI_VER_CURRENT);
    long long count = 1000;
    for (int i = 0; i < 20 && count == 1000; i++)
        printf("%lld\n", count = count_in_child());
    return 0;
}
