/* The steps of annotation_build, for this folder alone. */
#ifndef TALLY_REPORT_ANNOTATE_PARTS_H
#define TALLY_REPORT_ANNOTATE_PARTS_H

#include "report/annotate/annotation.h"

/* Each is in the file that its name starts with, and false without memory. */
bool instructions_list(struct annotation *annotation);
bool loops_find(struct annotation *annotation);
bool lines_gather(struct annotation *annotation);

#endif
