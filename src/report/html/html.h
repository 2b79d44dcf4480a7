/* Writes the HTML page: its data is made here, and ../page holds the script that draws it. */
#ifndef TALLY_REPORT_HTML_HTML_H
#define TALLY_REPORT_HTML_HTML_H

#include "report/model/view.h"

void html_write(struct report *report);

#endif
