/*
 * usage: solver [thread]
 *
 * Five kernels for the roofline of the manual. With an argument, an idle thread exists beside them.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SEPARATE __attribute__((noipa))

enum {
    LARGE = 1 << 23,
    WIDTH = 2048,
    ROW_LENGTH = 7,
    ORDER = 192,
    TILE_ROWS = 4,
    TILE_VECTORS = 3,
};

typedef double vector __attribute__((vector_size(32)));

static SEPARATE void triad_in_l1(size_t n, double *restrict a, const double *b, const double *c)
{
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

static SEPARATE void triad(size_t n, double *restrict a, const double *b, const double *c)
{
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

static SEPARATE void stencil(double *restrict to, const double *from)
{
    for (size_t i = WIDTH; i < LARGE - WIDTH; i++)
        to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - WIDTH] + from[i + WIDTH]);
}

static SEPARATE void sparse(double *restrict y, const double *values, const int *columns,
                            const double *x)
{
    for (size_t row = 0; row < LARGE / ROW_LENGTH; row++) {
        double sum = 0;
        for (size_t i = row * ROW_LENGTH; i < (row + 1) * ROW_LENGTH; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
}

static inline __attribute__((always_inline)) void multiply_tile(vector *restrict c, const double *a,
                                                                const vector *b)
{
    vector sums[TILE_ROWS][TILE_VECTORS] = { 0 };
    for (size_t k = 0; k < ORDER; k++)
        for (size_t i = 0; i < TILE_ROWS; i++)
            for (size_t j = 0; j < TILE_VECTORS; j++)
                sums[i][j] += a[i * ORDER + k] * b[k * TILE_VECTORS + j];
    for (size_t i = 0; i < TILE_ROWS; i++)
        for (size_t j = 0; j < TILE_VECTORS; j++)
            c[i * ORDER / 4 + j] = sums[i][j];
}

/* The columns of b are packed tile by tile. */
static SEPARATE void dgemm(vector *restrict c, const double *a, const vector *b)
{
    for (size_t column = 0; column < ORDER / 4; column += TILE_VECTORS)
        for (size_t row = 0; row < ORDER; row += TILE_ROWS)
            multiply_tile(c + row * ORDER / 4 + column, a + row * ORDER, b + column * ORDER);
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    static _Alignas(64) double a[LARGE], b[LARGE + 128], c[LARGE + 256];
    static int columns[LARGE];
    pthread_t thread;
    if (argc > 1)
        pthread_create(&thread, NULL, stay, NULL);
    for (int i = 0; i < LARGE; i++) {
        a[i] = b[i] = c[i] = 1;
        columns[i] = i / ROW_LENGTH + i % ROW_LENGTH * 100;
    }
    for (int i = 0; i < 50000; i++)
        triad_in_l1(768, a, b, c);
    for (int i = 0; i < 2; i++) {
        triad(LARGE, a, b, c);
        stencil(b, a);
        sparse(a, b, columns, c);
    }
    for (int i = 0; i < 40; i++)
        dgemm((vector *)a, b, (const vector *)c);
    return 0;
}
