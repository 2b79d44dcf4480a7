/* This process's place in a parallel job, and output names that keep the ranks apart. */
#ifndef TALLY_BASE_RANK_H
#define TALLY_BASE_RANK_H

#include <tally/common.h>

enum {
    RANK_HOST_SIZE = 65
};

struct rank {
    bool known;      /* a launcher started this process */
    uint32_t number; /* 0 without a launcher */
    uint32_t count;  /* 0 if the launcher does not say */
    char host[RANK_HOST_SIZE];
};

/* Reads the variables that mpirun, srun and their like set. */
struct rank rank_detect(void);

/*
 * Replaces %r, %h, %p and %% by rank, host, process id and a percent sign. In a job of several
 * ranks, a file's name that could be another rank's too gets the rank before its extension:
 * out.json becomes out.3.json. *path is from malloc, and NULL for a NULL pattern.
 */
int rank_expand(char **path, const char *pattern, struct tally_error *why);
/* The same for a process whose parent has the same pattern: its id is added, if it is missing. */
int rank_expand_for_child(char **path, const char *pattern, struct tally_error *why);

#endif
