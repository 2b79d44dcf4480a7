/* The events that perf_event knows by number on every machine: hardware, software and cache. */
#ifndef TALLY_CATALOG_PERF_NAMES_H
#define TALLY_CATALOG_PERF_NAMES_H

#include "catalog/listing.h"

/* Gives perf_event_attr's type and config for any of an event's spellings. */
bool perf_name_lookup(const char *name, uint32_t *type, uint64_t *config);
/* The reverse, as perf spells it. False if the event has no such name. */
bool perf_name_of(uint32_t type, uint64_t config, char *name, size_t size);
/* Shortens libpfm4's name for one of these to perf's, in place, and leaves any other name alone:
 * "perf::PERF_COUNT_HW_CPU_CYCLES:u" becomes "CPU-CYCLES:u". */
void perf_name_from_libpfm(char *name);
/* "r01c2" and "r0x1c2" are a processor's own code. */
bool perf_name_raw(const char *name, uint64_t *config);
int perf_names_list(struct listing *listing, struct tally_error *why);

#endif
