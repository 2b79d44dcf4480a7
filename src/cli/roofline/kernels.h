/* The loops that measure the ceilings, on x86-64. */
#ifndef TALLY_CLI_ROOFLINE_KERNELS_H
#define TALLY_CLI_ROOFLINE_KERNELS_H

#include <stddef.h>

enum {
    PEAK_FORMS = 7,
    PEAK_INSTRUCTIONS = 28, /* in one iteration */
    SWEEP_FORMS = 5,
    SWEEP_WIDTHS = 3,
    SWEEP_STEP = 512, /* the size of an array is a multiple of this */
};

/*
 * For double and then single precision: adds and multiplies on one lane, and fused ones; adds and
 * multiplies on 128, 256 and 512 bits; fused ones on 256 and 512 bits.
 */
extern void (*const peak_kernels[2][PEAK_FORMS])(size_t iterations);

/*
 * Load a; load and store a; copy b to a; load b, and load and store a; load b and c, and store a.
 * Each on 128, 256 and 512 bits. The arrays lie `distance` apart.
 */
extern void (*const sweep_kernels[SWEEP_FORMS][SWEEP_WIDTHS])(char *a, size_t distance, size_t size,
                                                              size_t passes);

#endif
