#ifndef TALLY_CLI_ROOFLINE_PRINT_H
#define TALLY_CLI_ROOFLINE_PRINT_H

#include "cli/roofline/model.h"
#include "output/output.h"

/* print_table.c */
int roofline_print_table(const struct roofline *roofline, const struct output *out,
                         struct tally_error *why);
/* What else holds a piece back, in a few words; or "". */
struct words piece_remark(const struct code_piece *piece);
/* print_data.c */
void roofline_print_data(const struct roofline *roofline, const struct output *out, bool as_csv);
/* chart.c: SVG, alone or in a page. */
void roofline_print_chart(const struct roofline *roofline, const struct output *out, bool as_page);

#endif
