/* One HTML file that needs nothing else: a style, a script, and the data from which that script
 * builds the page. Users' text is only ever data, so it cannot become markup. */
#ifndef TALLY_OUTPUT_PAGE_H
#define TALLY_OUTPUT_PAGE_H

#include "base/embedded.h"
#include "output/output.h"

/* Of `files`, those named *.css, *.html and *.js become the style, the body and the script, each
 * kind in the order given. Between the two calls, write the data with a data_writer; the script
 * finds it as the text of the element "data".
 *
 * The *.js files are modules that are joined into one. So an import renames
 * nothing, no two files declare one name, and none uses another before all have been read. */
void page_begin(const struct output *out, const struct embedded_file *files);
void page_end(const struct output *out, const struct embedded_file *files);

#endif
