/* The tables of data/naming, for tsv_load. Each says at its top what it holds. */
#ifndef TALLY_CATALOG_NAMING_TABLES_H
#define TALLY_CATALOG_NAMING_TABLES_H

#include "base/tsv.h"

extern const struct embedded_file naming_tables[];

#endif
