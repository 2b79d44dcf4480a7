#include "base/rank.h"

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* MPI's own launchers come first, since their ranks also inherit the scheduler's variables. */
static const struct {
    const char *number;
    const char *count[2];
} launchers[] = {
    { "OMPI_COMM_WORLD_RANK", { "OMPI_COMM_WORLD_SIZE" } },
    { "MV2_COMM_WORLD_RANK", { "MV2_COMM_WORLD_SIZE" } },
    { "PMI_RANK", { "PMI_SIZE" } },
    { "PMIX_RANK", { "SLURM_STEP_NUM_TASKS" } },
    { "PALS_RANKID", { NULL } },
    { "ALPS_APP_PE", { NULL } },
    { "FLUX_TASK_RANK", { "FLUX_JOB_SIZE" } },
    { "SLURM_PROCID", { "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS" } },
};

static bool number_in(const char *variable, uint32_t *number)
{
    const char *text = variable ? getenv(variable) : NULL;
    uint64_t value;
    if (!text || !text_to_u64(text, &value) || value > INT32_MAX)
        return false;
    *number = (uint32_t)value;
    return true;
}

/* Slurm calls a batch script task 0 as well, though no other task runs beside it. */
static bool is_batch_script(const char *variable, uint32_t number)
{
    return strcmp(variable, "SLURM_PROCID") == 0 && number == 0 && getenv("SLURM_JOB_ID") &&
           !getenv("SLURM_STEP_ID");
}

struct rank rank_detect(void)
{
    struct rank rank = { 0 };
    gethostname(rank.host, sizeof rank.host - 1);
    for (size_t i = 0; i < COUNT_OF(launchers) && !rank.known; i++) {
        rank.known = number_in(launchers[i].number, &rank.number) &&
                     !is_batch_script(launchers[i].number, rank.number);
        if (rank.known && !number_in(launchers[i].count[0], &rank.count))
            number_in(launchers[i].count[1], &rank.count);
    }
    if (rank.count <= rank.number)
        rank.count = 0;
    return rank;
}

static bool has_field(const char *pattern, char letter)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == letter)
            return true;
    return false;
}

/* Only regular files get a rank in their name, not streams or devices. */
static bool names_a_file(const char *pattern)
{
    struct stat existing;
    if (strcmp(pattern, "-") == 0 || text_starts(pattern, "/dev/std") ||
        text_starts(pattern, "/dev/fd/") || text_starts(pattern, "/proc/self/"))
        return false;
    return stat(pattern, &existing) < 0 || S_ISREG(existing.st_mode);
}

/* The extension's dot, or the end. */
static const char *extension_of(const char *pattern)
{
    const char *name = basename(pattern);
    const char *dot = strrchr(name, '.');
    return dot && dot != name ? dot : name + strlen(name);
}

static void print_expanded(FILE *file, const char *at, const char *end, const struct rank *rank)
{
    for (; at < end; at++) {
        int field = *at == '%' && at[1] && strchr("rhp%", at[1]) ? *++at : 0;
        if (field == 'r')
            fprintf(file, "%" PRIu32, rank->number);
        else if (field == 'h')
            fputs(rank->host, file);
        else if (field == 'p')
            fprintf(file, "%d", (int)getpid());
        else
            fputc(*at, file);
    }
}

static int expand(char **path, const char *pattern, bool is_child, struct tally_error *why)
{
    *path = NULL;
    if (!pattern)
        return 0;
    size_t size;
    FILE *file = open_memstream(path, &size);
    if (!file)
        return fail_memory(why);

    struct rank rank = rank_detect();
    bool has_pid = has_field(pattern, 'p');
    bool is_unique = has_field(pattern, 'r') || (has_pid && has_field(pattern, 'h'));
    const char *extension = extension_of(pattern);
    print_expanded(file, pattern, extension, &rank);
    if (rank.known && rank.count != 1 && !is_unique && names_a_file(pattern))
        fprintf(file, ".%" PRIu32, rank.number);
    if (is_child && !has_pid && names_a_file(pattern))
        fprintf(file, ".pid%d", (int)getpid());
    print_expanded(file, extension, extension + strlen(extension), &rank);
    if (fclose(file) == 0)
        return 0;
    free(*path);
    *path = NULL;
    return fail_memory(why);
}

int rank_expand(char **path, const char *pattern, struct tally_error *why)
{
    return expand(path, pattern, false, why);
}

int rank_expand_for_child(char **path, const char *pattern, struct tally_error *why)
{
    return expand(path, pattern, true, why);
}
