/* Runs a measured program: passes signals on to it, waits for it, and keeps its exit status. */
#ifndef TALLY_CLI_SUPERVISOR_H
#define TALLY_CLI_SUPERVISOR_H

#include <signal.h>
#include <sys/resource.h>
#include <tally/sampling.h>

#define NO_DEADLINE UINT64_MAX

struct supervisor {
    pid_t child;     /* 0 while there is none */
    int exit_status; /* of the last child, as a shell gives it */
    double user_ns;  /* of the last child */
    double system_ns;
    double elapsed_ns; /* from *started_ns to the end of supervisor_follow's wait */
    bool interrupted;  /* someone has asked us to end */

    int streams[3]; /* the descriptors that a child gets as its standard streams */

    uint64_t *started_ns; /* when the last child called exec; it writes that itself */
    int signal_fd;
    int watched_fd; /* a process whose end ends the wait, or -1 */
    sigset_t earlier_mask;
    struct sigaction earlier_sigchld;
    struct rlimit earlier_files;
};

enum wake {
    WAKE_ENDED,    /* the child ended; without a child, the watched process did, or a signal came */
    WAKE_DEADLINE, /* the deadline passed, or the other descriptor is ready */
};

/* Blocks the signals that would end this process, also after the close, and raises the limit on
 * descriptors. */
int supervisor_open(struct supervisor *supervisor, struct tally_error *why);
void supervisor_close(struct supervisor *supervisor);
/* In a child: restores the signals and limits that we were started with, and sets its streams. */
void supervisor_restore(void *supervisor);

/* Runs a command under a set. If it cannot be run, exit_status becomes 126 or 127. */
int supervisor_launch(struct supervisor *supervisor, struct tally_set *set, char *const *argv,
                      const char *pin, struct tally_error *why);
/* Also wait for the end of a process or thread that is not our child. */
void supervisor_watch(struct supervisor *supervisor, pid_t pid);
/* Passes signals on to the child meanwhile. `deadline` is on clock_now_ns; `other_fd` may be -1. */
enum wake supervisor_wait(struct supervisor *supervisor, uint64_t deadline, int other_fd);

/* What to do while a set counts. All zero is nothing. */
struct polling {
    int (*poll)(void *context, struct tally_error *why);
    void *context;
    uint64_t period_ns;            /* from *started_ns on */
    struct tally_samples *samples; /* those that `poll` reads, which also wake us; or NULL */
};

/* Waits for the end, and stops the set. The child runs to its end even if polling fails. */
int supervisor_follow(struct supervisor *supervisor, struct tally_set *set, struct polling polling,
                      struct tally_error *why);

#endif
