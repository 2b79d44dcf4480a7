/* What blocking does to a matrix multiply, counted with or without a PMU. */
#include <tally/tally.h>

#include <stdio.h>
#include <string.h>

enum {
    N = 256,
    TILE = 4
};

static double a[N][N], b[N][N], c[N][N];

static void naive(void)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            double sum = 0;
            for (int k = 0; k < N; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
    }
}

/* A tile of the result stays in registers, so each value that is loaded is used four times. */
static void multiply_tile(int top, int left)
{
    double sums[TILE][TILE] = { 0 };
    for (int k = 0; k < N; k++) {
#pragma GCC unroll 4
        for (int i = 0; i < TILE; i++) {
#pragma GCC unroll 4
            for (int j = 0; j < TILE; j++)
                sums[i][j] += a[top + i][k] * b[k][left + j];
        }
    }
    for (int i = 0; i < TILE; i++)
        memcpy(&c[top + i][left], sums[i], sizeof sums[i]);
}

static void blocked(void)
{
    for (int top = 0; top < N; top += TILE)
        for (int left = 0; left < N; left += TILE)
            multiply_tile(top, left);
}

static int show(struct tally_set *set, const char *name, void (*multiply)(void),
                struct tally_error *why)
{
    struct tally_reading counts[3];
    if (tally_set_start(set, why) < 0)
        return -1;
    multiply();
    if (tally_set_stop(set, why) < 0 || tally_set_read(set, counts, 3, why) < 0)
        return -1;
    printf("%-8s %13.0f %12.0f %12.0f  %-9s %.0f\n", name, counts[0].value, counts[1].value,
           counts[2].value, tally_source_name(counts[2].source), c[N - 1][N - 1]);
    return 0;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            a[i][j] = i + j;
            b[i][j] = i - j;
        }
    }
    /* With "naive" or "blocked" it only multiplies, for tally stat and tally record. */
    if (argc > 1) {
        bool is_naive = strcmp(argv[1], "naive") == 0;
        if (!is_naive && strcmp(argv[1], "blocked") != 0) {
            fputs("usage: multiply [naive|blocked]\n", stderr);
            return 2;
        }
        (is_naive ? naive : blocked)();
        return 0;
    }
    struct tally_set_opts opts = { .size = sizeof opts, .events = "instructions,loads,flops" };
    struct tally_error why;
    struct tally_set *set;
    int status = tally_set_open(&set, &opts, &why);
    if (status == 0) {
        printf("%-8s %13s %12s %12s  %-9s %s\n", "", "instructions", "loads", "flops", "source",
               "last element");
        status = show(set, "naive", naive, &why) || show(set, "blocked", blocked, &why);
    }
    if (status)
        fprintf(stderr, "%s\n", why.message);
    tally_set_close(set);
    return status != 0;
}
