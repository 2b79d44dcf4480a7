/* usage: multiply ROUNDS. A matrix multiply whose inner loop the compiler vectorises. */
#include <stdio.h>
#include <stdlib.h>

enum {
    N = 512
};

static double a[N][N], b[N][N], c[N][N];

__attribute__((noinline)) static void multiply(void)
{
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                c[i][j] += a[i][k] * b[k][j];
}

int main(int argc, char **argv)
{
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            a[i][j] = i + j;
            b[i][j] = i - j;
        }
    }
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
        multiply();
    printf("%g\n", c[N / 2][N / 3]);
    return 0;
}
