/* A set's settings, as the translator's config. */
#ifndef TALLY_BACKEND_SOFT_SETTINGS_H
#define TALLY_BACKEND_SOFT_SETTINGS_H

#include "translator/interface.h"

#include <tally/common.h>

/* Fills in the filter, the size of the code cache and the geometry that is given; zeroes the rest.
 * Without an translator, opcodes are not looked up. */
int soft_settings_parse(struct soft_config *config, const char *settings,
                        const struct soft_translator *translator, struct tally_error *why);
/* Gives this machine's geometry to the caches and TLBs that have none. */
void soft_geometry_complete(struct soft_geometry geometry[CACHE_COUNT]);

#endif
