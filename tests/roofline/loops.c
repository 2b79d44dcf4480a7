/*
 * usage: loops [KERNEL SIZE TIMES]...
 *
 * Kernels whose FLOPs and traffic follow from their text. Each runs in a region of its name.
 */
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tally/tally.h>

#define SEPARATE __attribute__((noipa))

enum {
    ROW_LENGTH = 7,
    UNTOUCHED = 1 << 22, /* with this many more elements, calloc leaves the zeros to the kernel */
};

static SEPARATE void triad(size_t n, double *restrict a, const double *restrict b,
                           const double *restrict c)
{
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

static SEPARATE void shared_triad(size_t n, double *a, const double *b, const double *c)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (size_t i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

static SEPARATE void stencil(size_t width, size_t n, double *restrict to,
                             const volatile double *from)
{
    for (size_t i = width; i < n - width; i++)
        to[i] = 0.25 * (from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
}

static SEPARATE void sparse(size_t rows, double *restrict y, const double *restrict values,
                            const int *restrict columns, const double *restrict x)
{
    for (size_t row = 0; row < rows; row++) {
        double sum = 0;
        for (size_t i = row * ROW_LENGTH; i < (row + 1) * ROW_LENGTH; i++)
            sum += values[i] * x[columns[i]];
        y[row] = sum;
    }
}

/* 256 FLOPs for each load, in single precision. */
static SEPARATE float polynomial(size_t n, const float *x)
{
    __m128 sum = _mm_setzero_ps();
    for (size_t i = 0; i < n; i += 4) {
        __m128 point = _mm_loadu_ps(x + i);
        for (int term = 0; term < 32; term++)
            sum = _mm_add_ps(_mm_mul_ps(sum, point), point);
    }
    return _mm_cvtss_f32(sum);
}

/* Of 8 + 16 + 16 + 1 + 8 FLOPs, the mask lets through its bits, twice those, and so on. */
static SEPARATE __attribute__((target("avx512f"))) void masked(size_t mask, double *a)
{
    __asm__ volatile("kmovw %k1, %%k1\n\t"
                     "vaddpd %%zmm0, %%zmm0, %%zmm0%{%%k1%}\n\t"
                     "vfmadd231pd (%0), %%zmm0, %%zmm0%{%%k1%}\n\t"
                     "vmulps (%0)%{1to16%}, %%zmm0, %%zmm0%{%%k1%}%{z%}\n\t"
                     "vaddsd %%xmm0, %%xmm0, %%xmm0%{%%k1%}\n\t"
                     "vsubpd %%zmm0, %%zmm0, %%zmm0"
                     :
                     : "r"(a), "r"(mask)
                     : "xmm0", "k1", "memory");
}

static void run(const char *kernel, size_t n, long times)
{
    double *arrays = calloc(3 * n + UNTOUCHED, sizeof *arrays);
    if (!arrays)
        abort();
    double *a = arrays + 8 - (size_t)arrays % 64 / 8, *b = a + n, *c = b + n;
    for (size_t i = 0; strcmp(kernel, "sparse") == 0 && i < n; i++)
        ((int *)c)[i] = (int)(i / ROW_LENGTH + i % ROW_LENGTH);
    tally_region_begin(kernel);
    for (long i = 0; i < times; i++) {
        if (strcmp(kernel, "triad") == 0)
            triad(n, a, b, c);
        else if (strcmp(kernel, "shared_triad") == 0)
            shared_triad(n, a, b, c);
        else if (strcmp(kernel, "stencil") == 0)
            stencil(256, n, a, b);
        else if (strcmp(kernel, "sparse") == 0)
            sparse(n / ROW_LENGTH, a, b, (int *)c, a + n / 2);
        else if (strcmp(kernel, "masked") == 0)
            masked(n, a);
        else
            polynomial(n, (float *)a);
    }
    tally_region_end(kernel);
    free(arrays);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 2 < argc; i += 3)
        run(argv[i], strtoul(argv[i + 1], NULL, 0), strtol(argv[i + 2], NULL, 0));
    puts("done");
    return 0;
}
