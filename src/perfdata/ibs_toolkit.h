/* The dumps that the AMD IBS Toolkit's ibs_monitor writes, as a source of samples. */
#ifndef TALLY_PERFDATA_IBS_TOOLKIT_H
#define TALLY_PERFDATA_IBS_TOOLKIT_H

#include "perfdata/reader.h"

#define IBS_TOOLKIT_MAGIC "IBS "

int ibs_toolkit_open(struct tally_samples **samples, const struct opened_file *opened,
                     struct tally_error *why);

#endif
